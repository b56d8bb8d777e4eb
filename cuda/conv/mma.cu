// Each type has a file of its own, so that they compile side by side.
#include "conv/tensor_cores.cuh"

dnt_status dnt::convolve_with_mma(const Convolution &conv, Queue queue) {
    return WithTensorCores<half>::convolve(conv, queue);
}
