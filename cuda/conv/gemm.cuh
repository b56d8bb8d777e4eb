// A convolution as a matrix product: a row for each output pixel, a column for each output channel,
// summed over k = (y, x, input channel).
#pragma once
#include "conv/convolution.cuh"
#include "conv/filter.cuh"

namespace dnt {

// The corner of an output pixel's window.
struct Corner {
    int n, y, x;
};

struct Gemm {
    dnt_tensor in;
    dnt_window window;
    FilterLayout filter;
    const void *weights;
    Divisor out_width, out_height, picture; // a picture in output pixels
    Divisor band_inputs, band_outputs, size;
    int pixels;

    explicit Gemm(const Convolution &conv)
        : in(conv.in), window(conv.window), filter(conv.filter_shape),
          weights(filter.weights<char>(conv.filter)), out_width(conv.result.w),
          out_height(conv.result.h), picture(conv.result.w * conv.result.h),
          band_inputs(filter.inputs), band_outputs(filter.rows / filter.bands),
          size(conv.window.size), pixels(dnt_pixels(conv.result)) {}

    // The first input channel of an output channel's band.
    __device__ int band_start(int channel) const {
        return band_outputs.divide(channel) * band_inputs.value;
    }

    __device__ Corner corner(int pixel) const {
        int x = out_width.split(pixel), y = out_height.split(pixel);
        return {pixel, y * window.stride_y - window.pad, x * window.stride_x - window.pad};
    }
};

// Where in a window one value of k lies.
struct Tap {
    int dy, dx, channel;
    bool exists;

    Tap() = default;
    __device__ Tap(const Gemm &gemm, int k) : exists(k < gemm.filter.depth) {
        channel = gemm.band_inputs.split(k);
        dx = gemm.size.split(k) * gemm.window.dilation;
        dy = k * gemm.window.dilation;
    }
};

// One row of the product, for kernels that gather their input themselves.
struct InputRow {
    int y, x, offset;

    InputRow() = default;
    __device__ InputRow(const Gemm &gemm, int pixel, int band_start) {
        // Rows past the end repeat the last; their results are never stored.
        Corner corner = gemm.corner(min(pixel, gemm.pixels - 1));
        y = corner.y;
        x = corner.x;
        offset = ((corner.n * gemm.in.h + y) * gemm.in.w + x) * gemm.in.pitch + band_start;
    }

    __device__ bool has(const Gemm &gemm, const Tap &tap) const {
        return tap.exists && unsigned(y + tap.dy) < unsigned(gemm.in.h) &&
               unsigned(x + tap.dx) < unsigned(gemm.in.w);
    }

    template <class T>
    __device__ const T *at(const Gemm &gemm, const Tap &tap) const {
        return static_cast<const T *>(gemm.in.data) +
               (offset + ((tap.dy * gemm.in.w + tap.dx) * gemm.in.pitch + tap.channel));
    }
};

// Splits a grid's blocks into tiles, and a tile's blocks of k among those that share it.
struct TileOrder {
    Divisor columns, splits;
    int count, blocks;
    bool backwards;

    TileOrder(const Convolution &conv, int tile_width, int tiles, int blocks_of_k)
        : columns(dnt_divide_up(FilterLayout(conv.filter_shape).rows, tile_width)),
          splits(conv.kernel.splits), count(tiles), blocks(blocks_of_k), backwards(conv.reversed) {}

    // Neighbours share their input, so they run together.
    __device__ void locate(int tile, int &row, int &column) const {
        row = backwards ? count - 1 - tile : tile;
        column = columns.split(row);
    }
    __device__ int first_block(int split) const { return splits.divide(blocks * split); }
};

__device__ inline unsigned shared_address(const void *pointer) {
    return unsigned(__cvta_generic_to_shared(pointer));
}

// sums[0..3] += a (16x16) times b (16x8)
__device__ inline void mma(float *sums, const unsigned (&a)[4], unsigned b0, unsigned b1) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#elif __CUDA_ARCH__ >= 750
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%8}, "
        "{%0,%1,%2,%3};\n"
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%6,%7}, {%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#endif
}

// The same in int8, with a pair of values in place of each half.
__device__ inline void mma(int *sums, const unsigned (&a)[4], unsigned b0, unsigned b1) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#elif __CUDA_ARCH__ >= 750
#pragma unroll
    for (int i = 0; i < 4; i++)
        asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
            : "+r"(sums[i % 2 * 2]), "+r"(sums[i % 2 * 2 + 1])
            : "r"(a[i]), "r"(i < 2 ? b0 : b1));
#endif
}

} // namespace dnt
