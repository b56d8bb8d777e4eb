// The convolution kernels, and what candidates.cuh must know to list them.
#pragma once
#include "conv/convolution.cuh"
#include "conv/shapes.cuh"
#include "runtime/operators.cuh"

namespace dnt {

constexpr int DIRECT_HEIGHT = 32;   // the pixels of a warp's tile in the direct kernel
constexpr int DEEPEST_DIRECT = 32;  // beyond this sum its repeated reads lose
constexpr int MOST_SPLITS = 8;      // the largest portable cluster
constexpr int COUNTER_BYTES = 4096; // at the start of the workspace, an int for each split tile

inline TileShape shape_of(dnt_kernel kernel) {
    switch (kernel.family) {
    case WGMMA_KERNEL: return WGMMA_SHAPES[kernel.tile];
    case HALO_KERNEL: return HALO_SHAPES[kernel.tile];
    case MMA_KERNEL: return MMA_SHAPES[kernel.tile];
    case FP32_KERNEL: return FP32_SHAPES[kernel.tile];
    default: return {DIRECT_HEIGHT, CHANNEL_GROUP, 1, 1};
    }
}

// The pixels that are the rows of a shape's tiles.
inline dnt_tensor tiled_pixels(const Convolution &conv, TileShape shape) {
    dnt_tensor pixels = shape.window == POOLED ? conv.out : conv.result;
    pixels.w += shape.window == FRAMED;
    pixels.h += shape.window == FRAMED;
    return pixels;
}

inline int count_tiles(const Convolution &conv, TileShape shape) {
    dnt_tensor pixels = tiled_pixels(conv, shape);
    int last_frame = shape.window == FRAMED ? pixels.w + 1 : 0;
    return dnt_divide_up(dnt_pixels(pixels) - last_frame, shape.height) *
           dnt_divide_up(FilterLayout(conv.filter_shape).rows, shape.width);
}

// The shared memory of each block when `resident` of them share a multiprocessor.
inline int shared_bytes_each(const Card &card, int resident) {
    return min(card.shared_per_multiprocessor / resident - card.shared_reserved,
               card.shared_per_block);
}

// How the mma.sync or the fp32 kernel goes through a convolution.
struct TiledPlan {
    TileShape shape;
    // The tiles that are split are those left over when all multiprocessors have had equal shares.
    int tiles, split_tiles;
    int steps, stages, shared_bytes;

    TiledPlan(const Convolution &conv, dnt_kernel kernel, const Card &card)
        : shape(shape_of(kernel)) {
        int depth = shape.row_bytes / int(dnt_type_bytes(conv.in.type));
        FilterLayout filter(conv.filter_shape);
        tiles = count_tiles(conv, shape);
        split_tiles = kernel.splits > 1 ? tiles % card.multiprocessors : 0;
        steps = dnt_divide_up(filter.depth, shape.taps() * depth);
        int longest = split_tiles < tiles ? steps : dnt_divide_up(steps, kernel.splits);
        int useful = copies_asynchronously(card.code) ? min(longest + 1, shape.most_stages()) : 2;
        stages =
            max(min(shared_bytes_each(card, kernel.resident) / shape.stage_bytes(), useful), 2);
        shared_bytes =
            max(stages * shape.stage_bytes(), shape.deep > 1 ? shape.deep * shape.sum_bytes() : 0);
    }
};

inline bool is_plain_3x3(dnt_window window) {
    return window.size == 3 && window.stride_x == 1 && window.stride_y == 1 && window.pad == 1 &&
           window.dilation == 1;
}

// The fp32 tiles are all for any window, since their products leave time to gather.
inline bool suits(const Convolution &conv, TileShape shape) {
    dnt_window window = conv.window;
    if (shape.window == POINTWISE) return dnt_is_pointwise(window);
    if (shape.window == ANY_WINDOW) return !dnt_is_pointwise(window) || conv.in.type == DNT_F32;
    return is_plain_3x3(window) &&
           FilterLayout(conv.filter_shape).inputs * sizeof(half) % shape.row_bytes == 0;
}

// The channels that one TMA load brings: fewer than a block where a tap has no whole
// blocks.
inline int tma_box_channels(const Convolution &conv) {
    int channels = FilterLayout(conv.filter_shape).inputs;
    return conv.window.size == 1 || channels % 64 == 0 ? 64 : channels % 32 == 0 ? 32 : 16;
}

dnt_status convolve_directly(const Convolution &conv, Queue queue);
dnt_status convolve_with_mma(const Convolution &conv, Queue queue);
dnt_status convolve_int8_with_mma(const Convolution &conv, Queue queue);
dnt_status convolve_with_wgmma(const dnt_task &task, Queue queue);
dnt_status convolve_with_halos(const dnt_task &task, Queue queue);
dnt_status convolve_depthwise(const Convolution &conv, Queue queue);
dnt_status convolve_floats(const Convolution &conv, Queue queue);

// Whether TMA can gather this convolution's input.
inline bool suits_wgmma(const Convolution &conv) {
    constexpr int LARGEST_STRIDE = 8;
    int channels = FilterLayout(conv.filter_shape).inputs;
    return channels % (conv.window.size == 1 ? DNT_CHANNEL_PACK : 16) == 0 &&
           max(conv.window.stride_x, conv.window.stride_y) <= LARGEST_STRIDE &&
           (conv.window.dilation == 1 ||
            2 * conv.window.pad == (conv.window.size - 1) * conv.window.dilation);
}

// That kernel pools before it activates, so the activation must never fall.
inline bool suits_pooled_wgmma(const Convolution &conv) {
    return dnt_is_pointwise(conv.window) && conv.activation <= DNT_LOGISTIC &&
           FilterLayout(conv.filter_shape).inputs % BLOCK_K == 0;
}

} // namespace dnt
