// Packs darknet's weights on the card, which is much quicker than the host at it.
#include "conv/filter.cuh"
#include "runtime/operators.cuh"

namespace dnt {
namespace {

// `input` counts from the start of the output's band. Zero for padding channels and between groups.
__device__ float plain_weight(const dnt_filter_source &source, int bands, int output, int tap,
                              int input) {
    dnt_filter_shape shape = source.shape;
    int inputs = shape.inputs / shape.groups, taps = shape.size * shape.size;
    input -= output / (shape.outputs / shape.groups) % (shape.groups / bands) * inputs;
    if (output >= shape.outputs || tap >= taps || input < 0 || input >= inputs) return 0;
    return source.weights[(size_t(output) * inputs + input) * taps + tap];
}

__device__ float folded_weight(const dnt_filter_source &source, int bands, int output, int tap,
                               int input) {
    float weight = plain_weight(source, bands, output, tap, input);
    return weight == 0 ? 0 : weight * source.scales[output];
}

__global__ void pack_for_tensor_cores(dnt_filter_source source, FilterLayout layout, half *packed) {
    int k = int(blockIdx.x * blockDim.x + threadIdx.x), channels = layout.inputs;
    for (int row = int(blockIdx.y); row < layout.rows; row += int(gridDim.y)) {
        int output = output_of_row(row);
        float weight = folded_weight(source, layout.bands, output, k / channels, k % channels);
        // NaN reaches the overflow check through any activation; infinity would not.
        packed[packed_index(layout.rows, row, k)] =
            half(fabsf(weight) < HALF_OVERFLOW ? weight : NAN);
    }
}

__global__ void pack_integers(dnt_filter_source source, FilterLayout layout, float2 *biases,
                              char2 *packed) {
    int k = int(blockIdx.x * blockDim.x + threadIdx.x), tap = k / layout.inputs,
        input = k % layout.inputs * 2;
    for (int row = int(blockIdx.y); row < layout.rows; row += int(gridDim.y)) {
        int output = output_of_row(row);
        packed[packed_index(layout.rows, row, k)] = {
            int8_t(plain_weight(source, layout.bands, output, tap, input)),
            int8_t(plain_weight(source, layout.bands, output, tap, input + 1))};
        if (k == 0 && output < source.shape.outputs)
            biases[output] = {source.scales[output] * source.input_scale, source.biases[output]};
    }
}

__global__ void pack_floats(dnt_filter_source source, FilterLayout layout, bool depthwise,
                            float *packed) {
    int output = int(blockIdx.y * blockDim.x + threadIdx.x), k = int(blockIdx.x),
        channels = layout.inputs;
    if (output >= layout.padded_outputs) return;
    packed[size_t(k) * layout.padded_outputs + output] =
        depthwise ? folded_weight(source, layout.bands, output, k, output)
                  : folded_weight(source, layout.bands, output, k / channels, k % channels);
}

int float_rows(dnt_filter_shape shape) {
    return dnt_is_depthwise(shape) ? shape.size * shape.size : FilterLayout(shape).depth;
}

bool uses_tensor_cores(dnt_filter_shape shape, dnt_type type) {
    return type != DNT_F32 && !dnt_is_depthwise(shape);
}

} // namespace

size_t filter_bytes(dnt_filter_shape shape, dnt_type type) {
    FilterLayout layout(as_packed(shape, type));
    // The last tile reads on past the last output, and in fp32 the last step past the last k.
    size_t spare = layout.biases / layout.bias_floats - layout.padded_outputs;
    size_t rows = dnt_round_up(float_rows(shape), dnt_is_depthwise(shape) ? 1 : BLOCK_K);
    size_t weights = uses_tensor_cores(shape, type)
                         ? (size_t(layout.blocks) * layout.rows + spare) * ROW_BYTES
                         : (rows * layout.padded_outputs + spare) * sizeof(float);
    return layout.biases * sizeof(float) + weights;
}

dnt_status pack_filter(const dnt_filter_source *source, dnt_type type, void *packed, void *staging,
                       dnt_stream stream) {
    dnt_filter_shape shape = source->shape;
    if (type != DNT_F32 && current_card().code < 75)
        return DNT_FAIL(DNT_NO_DEVICE, "fp16 needs compute capability 7.5; use fp32 on this card");
    float *scales = static_cast<float *>(staging), *weights = scales + shape.outputs;
    float *biases =
        type == DNT_I8 ? weights + dnt_filter_weights(shape) : static_cast<float *>(packed);
    DNT_CUDA(cudaMemcpyAsync(biases, source->biases, shape.outputs * sizeof(float),
                             cudaMemcpyHostToDevice, stream));
    DNT_CUDA(cudaMemcpyAsync(scales, source->scales, shape.outputs * sizeof(float),
                             cudaMemcpyHostToDevice, stream));
    DNT_CUDA(cudaMemcpyAsync(weights, source->weights, dnt_filter_weights(shape) * sizeof(float),
                             cudaMemcpyHostToDevice, stream));

    dnt_filter_source staged = {shape, weights, scales, biases, source->input_scale};
    FilterLayout layout(as_packed(shape, type));
    float *target = static_cast<float *>(packed) + layout.biases;
    Grid blocks = {dim3(layout.blocks, min(layout.rows, 128)), BLOCK_K, stream};
    if (type == DNT_I8)
        return launch(pack_integers, blocks, staged, layout, static_cast<float2 *>(packed),
                      reinterpret_cast<char2 *>(target));
    if (uses_tensor_cores(shape, type))
        return launch(pack_for_tensor_cores, blocks, staged, layout,
                      reinterpret_cast<half *>(target));
    return launch(pack_floats,
                  {dim3(float_rows(shape), dnt_divide_up(layout.padded_outputs, 128)), 128, stream},
                  staged, layout, dnt_is_depthwise(shape), target);
}

} // namespace dnt
