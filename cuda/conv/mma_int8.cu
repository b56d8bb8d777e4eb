#include "conv/tensor_cores.cuh"

dnt_status dnt::convolve_int8_with_mma(const Convolution &conv, Queue queue) {
    return WithTensorCores<int8_t>::convolve(conv, queue);
}
