// The convolutions that run without tensor cores: depthwise, and all of fp32 mode.
#include "conv/gemm.cuh"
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

// A block makes 64 pixels by 64 channels, and a thread 4 pixels by 8 channels.
constexpr int SIDE = 64, DEPTH = 16, THREADS = 128, PIXELS = 4;

struct FloatStage {
    float inputs[DEPTH][SIDE + 4], filters[DEPTH][SIDE];
};

// Padding channels are masked, not trusted to be finite: in fp32 nothing flags an infinity.
__device__ inline Pack<float, 4> fetch_inputs(const Gemm &gemm, const InputRow &row, int k) {
    Tap tap(gemm, k);
    Pack<float, 4> values = {};
    if (row.has(gemm, tap)) values = load_pack<4>(row.at<float>(gemm, tap));
#pragma unroll
    for (int i = 0; i < 4; i++)
        values.at[i] = tap.channel + i < gemm.in.c ? values.at[i] : 0;
    return values;
}

__global__ __launch_bounds__(THREADS) void float_convolution(Convolution conv, Gemm gemm,
                                                             TileOrder order) {
    __shared__ __align__(16) FloatStage stage;
    int thread = int(threadIdx.x), tile_row, tile_column;
    order.locate(int(blockIdx.x), tile_row, tile_column);
    int column = thread % 8 * DNT_CHANNEL_PACK, channel = tile_column * SIDE + column,
        first_pixel = thread / 8 * PIXELS;
    InputRow row(gemm, tile_row * SIDE + thread / 2);
    Channels sums[PIXELS];
    for (Channels &pixel : sums)
        pixel = load_pack<DNT_CHANNEL_PACK>(static_cast<const float *>(conv.filter) + channel);
    await_previous_kernel();

    // Each pass fetches a stage while it multiplies the one before.
    for (int k = 0; k < gemm.filter.depth + DEPTH; k += DEPTH) {
        Pack<float, 4> inputs[] = {fetch_inputs(gemm, row, k + thread % 2 * 8),
                                   fetch_inputs(gemm, row, k + thread % 2 * 8 + 4)};
        Channels filters = {};
        if (k + thread / 8 < gemm.filter.depth && channel < gemm.filter.padded_outputs)
            filters = load_pack<DNT_CHANNEL_PACK>(
                static_cast<const float *>(gemm.weights) +
                size_t(k + thread / 8) * gemm.filter.padded_outputs + channel);
#pragma unroll
        for (int i = 0; i < DEPTH && k > 0; i++) {
            auto a = load_pack<PIXELS>(&stage.inputs[i][first_pixel]);
            Channels b = load_pack<DNT_CHANNEL_PACK>(&stage.filters[i][column]);
#pragma unroll
            for (int j = 0; j < PIXELS * DNT_CHANNEL_PACK; j++)
                sums[j / DNT_CHANNEL_PACK].at[j % DNT_CHANNEL_PACK] +=
                    a.at[j / DNT_CHANNEL_PACK] * b.at[j % DNT_CHANNEL_PACK];
        }
        __syncthreads();
#pragma unroll
        for (int i = 0; i < 8; i++)
            stage.inputs[thread % 2 * 8 + i][thread / 2] = inputs[i / 4].at[i % 4];
        store_pack(&stage.filters[thread / 8][column], filters);
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < PIXELS; i++) {
        int rest = tile_row * SIDE + first_pixel + i;
        if (rest >= gemm.pixels || channel >= gemm.filter.padded_outputs) return;
        int x = gemm.out_width.split(rest), y = gemm.out_height.split(rest);
        finish_channels<float>(conv, {rest, y, x, channel}, sums[i]);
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

dnt_status convolve_floats(const Convolution &conv, Queue queue) {
    Gemm gemm(conv);
    TileOrder order(gemm, SIDE, SIDE, 1, conv.reversed);
    return launch(float_convolution, {unsigned(order.count), THREADS, queue}, conv, gemm, order);
}

} // namespace dnt
