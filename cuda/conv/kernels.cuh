// The convolution kernels, and what candidates.cu must know to list them.
#pragma once
#include "conv/convolution.cuh"
#include "conv/filter.cuh"
#include "runtime/operators.cuh"

namespace dnt {

// Pixels by channels, and how many warps (mma) or warpgroups (wgmma) stand side by side along each.
struct TileShape {
    int height, width, down, across;

    constexpr int stage_bytes() const { return (height + width) * ROW_BYTES; }
};

constexpr TileShape MMA_SHAPES[] = {
    {32, 64, 2, 2}, {64, 64, 2, 2}, {128, 32, 4, 1}, {128, 64, 2, 2}, {128, 128, 2, 2}};
constexpr TileShape WGMMA_SHAPES[] = {{64, 32, 1, 1},   {64, 64, 1, 1},  {64, 128, 1, 1},
                                      {128, 32, 2, 1},  {128, 64, 2, 1}, {128, 128, 2, 1},
                                      {128, 256, 2, 1}, {192, 128, 3, 1}};

constexpr int DIRECT_HEIGHT = 32; // the pixels of a warp's tile in the direct kernel
constexpr int MOST_SPLITS = 8;    // the largest portable cluster
constexpr int MOST_STAGES = 8;
constexpr int MOST_MMA_STAGES = 4;
constexpr int MBARRIER_BYTES = 8;
constexpr int BARRIER_BYTES = 2 * MOST_STAGES * MBARRIER_BYTES;
constexpr int COUNTER_BYTES = 4096; // at the start of the workspace, an int for each split tile

// The pipeline stages that fit when `resident` blocks share a multiprocessor.
inline int stages_that_fit(const Card &card, TileShape shape, int resident) {
    int reserved = card.shared_per_multiprocessor - card.shared_per_block;
    int barriers = card.hopper ? BARRIER_BYTES : 0;
    return (card.shared_per_multiprocessor / resident - reserved - barriers) / shape.stage_bytes();
}

// How many of a shape's blocks the register file holds.
constexpr __host__ __device__ int wgmma_most_resident(int height, int width) {
    return height == 64 && width <= 64 ? 3 : height <= 128 && width <= 128 ? 2 : 1;
}

// The channels that one TMA load brings: fewer than a block where a tap has no whole
// blocks.
inline int tma_box_channels(const Convolution &conv) {
    int channels = conv.filter_shape.padded_inputs;
    return conv.window.size == 1 || channels % 64 == 0 ? 64 : channels % 32 == 0 ? 32 : 16;
}

dnt_status convolve_directly(const Convolution &conv, Queue queue);
dnt_status convolve_with_mma(const Convolution &conv, Queue queue);
dnt_status convolve_with_wgmma(const Convolution &conv, Queue queue);
dnt_status convolve_depthwise(const Convolution &conv, Queue queue);
dnt_status convolve_floats(const Convolution &conv, Queue queue);

// Whether TMA can gather this convolution's input.
inline bool suits_wgmma(const Convolution &conv) {
    constexpr int LARGEST_STRIDE = 8;
    int channels = conv.filter_shape.padded_inputs;
    return channels % (conv.window.size == 1 ? DNT_CHANNEL_PACK : 16) == 0 &&
           max(conv.window.stride_x, conv.window.stride_y) <= LARGEST_STRIDE &&
           (conv.window.dilation == 1 ||
            2 * conv.window.pad == (conv.window.size - 1) * conv.window.dilation);
}

} // namespace dnt
