// How filters lie in device memory. All start with fp32 biases, padded for the widest tile.
//
// Tensor-core filters are fp16 [k / 64][row][k % 64], where k counts (y, x, input lane). A block of
// rows is then one contiguous copy, and arrives in shared memory ready for wgmma and ldmatrix:
//  - the eight 16-byte chunks of a row are swizzled, chunk ^ row % 8;
//  - within 32 rows, outputs are ordered so that the columns a thread gets from four 16x8 products
//    are eight consecutive channels, which it stores at once.
// A grouped convolution is a dense one with zeros between the groups.
//
// Depthwise filters are fp32 [tap][lane], and those of fp32 mode [k][output lane].
#pragma once
#include "runtime/runtime.cuh"

namespace dnt {

constexpr int BLOCK_K = 64;
constexpr int ROW_BYTES = BLOCK_K * sizeof(half);
constexpr int CHANNEL_GROUP = 32;
constexpr int WIDEST_TILE = 256;

struct FilterLayout {
    int biases; // floats before the weights
    int depth;  // values of k
    int blocks, rows;
    int lanes; // outputs with their spare lanes

    explicit FilterLayout(dnt_filter_shape shape)
        : biases(dnt_round_up(shape.outputs, WIDEST_TILE)),
          depth(shape.size * shape.size * shape.input_lanes), blocks(dnt_divide_up(depth, BLOCK_K)),
          rows(dnt_round_up(shape.outputs, CHANNEL_GROUP)),
          lanes(dnt_round_up(shape.outputs, DNT_LANES)) {}

    template <class T>
    __host__ __device__ const T *weights(const void *filter) const {
        return reinterpret_cast<const T *>(static_cast<const float *>(filter) + biases);
    }
};

__device__ inline int packed_index(int rows, int row, int k) {
    return (k / BLOCK_K * rows + row) * BLOCK_K + (k % BLOCK_K ^ row % 8 * 8);
}

} // namespace dnt
