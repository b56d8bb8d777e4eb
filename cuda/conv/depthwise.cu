// Depthwise convolutions, whose sums are too short for tensor cores.
#include "conv/kernels.cuh"
#include "runtime/tensor.cuh"

namespace dnt {
namespace {

template <class T, int Count>
__device__ inline void finish_channels(const Convolution &conv, Place at, Pack<float, Count> sums) {
    activate_channels(conv.activation, sums);
    if (conv.has_shortcut) {
        auto other = load_channels<T, Count>(conv.shortcut, at.n, at.y, at.x, at.channel);
#pragma unroll
        for (int i = 0; i < Count; i++)
            sums.at[i] += other.at[i];
    }
    int repeat = conv.then_upsample ? 2 : 1;
#pragma unroll 1
    for (int i = 0; i < repeat * repeat; i++)
        store_channels<T>(conv.out, at.n, at.y * repeat + i / 2, at.x * repeat + i % 2, at.channel,
                          sums, conv.overflow);
}

// A thread has four channels, so that the weights of a 5x5 window fit in its registers.
constexpr int QUAD = 4;
using Quad = Pack<float, QUAD>;

template <class T>
__device__ inline Pack<T, QUAD> load_cell(const dnt_tensor &in, const T *corner, int top, int left,
                                          int dy, int dx) {
    Pack<T, QUAD> cell = {};
    if (unsigned(top + dy) < unsigned(in.h) && unsigned(left + dx) < unsigned(in.w))
        cell = load_pack<QUAD>(corner + (dy * in.w + dx) * in.pitch);
    return cell;
}

template <class T>
__device__ inline void accumulate(Quad &sums, const Pack<T, QUAD> &cell, const Quad &weights) {
#pragma unroll
    for (int i = 0; i < QUAD; i++)
        sums.at[i] += float(cell.at[i]) * weights.at[i];
}

constexpr __host__ __device__ int depthwise_resident(int size) {
    return size == 5 ? 2 : 5;
}

// `threads` is a multiple of a pixel's quads, so a thread keeps its channels from pixel to pixel.
// Size 0 stands for any.
template <class T, int Size>
__global__ __launch_bounds__(128, depthwise_resident(Size)) void depthwise_convolution(
    Convolution conv, FilterLayout filter, Places places, int threads) {
    constexpr int TAPS = Size ? Size * Size : 1;
    int thread = int(blockIdx.x * blockDim.x + threadIdx.x), channel = places.at(thread).channel;
    const float *weights = filter.weights<float>(conv.filter) + channel;
    Quad bias = load_pack<QUAD>(static_cast<const float *>(conv.filter) + channel), held[TAPS];
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++)
        held[tap] = load_pack<QUAD>(weights + tap * filter.padded_outputs);
    await_previous_kernel();
    dnt_window window = conv.window;
    for (int index = thread; index < places.count && thread < threads; index += threads) {
        Place at = places.at(index);
        int top = at.y * window.stride_y - window.pad, left = at.x * window.stride_x - window.pad;
        const T *corner = address<T>(conv.in, at.n, top, left, channel);
        Quad sums = bias;
        if constexpr (Size > 0) {
            Pack<T, QUAD> cells[TAPS];
#pragma unroll
            for (int tap = 0; tap < TAPS; tap++)
                cells[tap] = load_cell(conv.in, corner, top, left, tap / Size, tap % Size);
#pragma unroll
            for (int tap = 0; tap < TAPS; tap++)
                accumulate(sums, cells[tap], held[tap]);
        } else {
            for (int ky = 0, tap = 0; ky < window.size; ky++)
                for (int kx = 0; kx < window.size; kx++, tap++)
                    accumulate(sums,
                               load_cell(conv.in, corner, top, left, ky * window.dilation,
                                         kx * window.dilation),
                               load_pack<QUAD>(weights + tap * filter.padded_outputs));
        }
        finish_channels<T>(conv, at, sums);
    }
}

} // namespace

dnt_status convolve_depthwise(const Convolution &conv, Queue queue) {
    int size = conv.in.type == DNT_F16 && conv.window.dilation == 1 ? conv.window.size : 0;
    auto kernel = conv.in.type == DNT_F32 ? depthwise_convolution<float, 0>
                  : size == 3             ? depthwise_convolution<half, 3>
                  : size == 5             ? depthwise_convolution<half, 5>
                                          : depthwise_convolution<half, 0>;
    dnt_tensor result = conv.result;
    result.c = dnt_round_up(result.c, DNT_CHANNEL_PACK);
    Places places(result, QUAD);
    int room = 128 * depthwise_resident(size) * current_card().multiprocessors;
    int threads = min(places.count, max(room / places.packs.value, 1) * places.packs.value);
    return launch(kernel, flat_grid(threads, queue), conv, FilterLayout(conv.filter_shape), places,
                  threads);
}

} // namespace dnt
