// How filters lie in device memory. All start with fp32 biases, padded for the widest tile.
//
// Tensor-core filters are fp16 [k / 64][row][k % 64], where k counts (y, x, input channel). A block
// of rows is then one contiguous copy, and arrives in shared memory ready for wgmma and ldmatrix:
//  - the eight 16-byte chunks of a row are swizzled, chunk ^ row % 8;
//  - within 32 rows, outputs are ordered so that the columns a thread gets from four 16x8 products
//    are eight consecutive channels, which it stores at once.
//
// An int8 filter is the same with a pair of weights in place of each half, so k counts pairs of
// channels. Each of its biases has the factor before it that turns the output's sum into a float.
//
// A grouped convolution is cut into bands, each of as few groups as fill a tile. A band is a dense
// convolution of its own inputs, with zeros between its groups.
//
// Depthwise filters are fp32 [tap][channel], and those of fp32 mode [k][output channel]. Zeros
// follow a filter, so that a tile which overhangs it needs no check.
#pragma once
#include "runtime/int8.cuh"

namespace dnt {

constexpr int BLOCK_K = 64;
constexpr int ROW_BYTES = BLOCK_K * sizeof(half);
// The swizzle moves whole chunks, which are also what a thread copies at once.
constexpr int CHUNK_BYTES = 16, CHUNK_HALVES = CHUNK_BYTES / sizeof(half);
constexpr int ROW_CHUNKS = ROW_BYTES / CHUNK_BYTES;
constexpr int CHANNEL_GROUP = 32;
constexpr int WIDEST_TILE = 256, WIDEST_INT8_TILE = 128;

inline dnt_filter_shape as_packed(dnt_filter_shape shape, dnt_type type) {
    if (type == DNT_I8) shape.padded_inputs /= 2;
    return shape;
}

inline bool is_in_pairs(dnt_filter_shape shape) {
    return shape.padded_inputs < shape.inputs;
}

// The floats for each output that come before the weights.
template <class T>
constexpr int BIAS_FLOATS = IS_INT8<T> ? 2 : 1;

inline int count_bands(dnt_filter_shape shape) {
    constexpr int TILE_WIDTH = 64, PRODUCT_DEPTH = 16;
    int bands = dnt_is_depthwise(shape) ? 1 : shape.groups;
    while (bands > 1 && (shape.groups % bands || shape.outputs / bands % TILE_WIDTH ||
                         min(shape.inputs, shape.padded_inputs) / bands % PRODUCT_DEPTH))
        bands--;
    return bands;
}

struct FilterLayout {
    int bands;
    int inputs;              // of one band, padding included
    int bias_floats, biases; // for each output, and in all
    int depth;               // values of k
    int blocks, rows;
    int padded_outputs;

    explicit FilterLayout(dnt_filter_shape shape)
        : bands(count_bands(shape)), inputs(shape.padded_inputs / bands),
          bias_floats(is_in_pairs(shape) ? BIAS_FLOATS<int8_t> : 1),
          biases(bias_floats * dnt_round_up(shape.outputs, WIDEST_TILE)),
          depth(shape.size * shape.size * inputs), blocks(dnt_divide_up(depth, BLOCK_K)),
          rows(dnt_round_up(shape.outputs, CHANNEL_GROUP)),
          padded_outputs(dnt_round_up(shape.outputs, DNT_CHANNEL_PACK)) {}

    template <class T>
    __host__ __device__ const T *weights(const void *filter) const {
        return reinterpret_cast<const T *>(static_cast<const float *>(filter) + biases);
    }
};

// Within 32 rows, the output channel that a row of the packed filter holds. A thread's sums come
// from rows 8 * product + 2 * thread + pair, and are to be channels 8 * thread + 2 * product +
// pair.
__device__ inline int output_of_row(int row) {
    constexpr int THREAD_BITS = 0b00110, PRODUCT_BITS = 0b11000;
    return (row & ~(THREAD_BITS | PRODUCT_BITS)) | (row & THREAD_BITS) << 2 |
           (row & PRODUCT_BITS) >> 2;
}

__device__ inline int packed_index(unsigned rows, unsigned row, unsigned k) {
    return int((k / BLOCK_K * rows + row) * BLOCK_K +
               (k % BLOCK_K ^ row % ROW_CHUNKS * CHUNK_HALVES));
}

} // namespace dnt
