// Depthwise convolutions that run by themselves. bottleneck.cu has those that are fused.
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
        if (conv.sum_activation != DNT_LINEAR) activate_channels(conv.sum_activation, sums);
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

// Halves are taken as words. Otherwise each load is followed by moves, which wait for it.
template <class T>
using Cell = Pack<unsigned, QUAD * sizeof(T) / sizeof(unsigned)>;

// `corner` is the offset of the cell at (left, top).
template <class T>
__device__ inline Cell<T> load_cell(const dnt_tensor &in, int corner, int top, int left, int dy,
                                    int dx) {
    Cell<T> cell = {};
    const T *from =
        static_cast<const T *>(in.data) + (corner + dy * in.w * in.pitch + dx * in.pitch);
    if (unsigned(top + dy) < unsigned(in.h) && unsigned(left + dx) < unsigned(in.w))
        cell = *reinterpret_cast<const Cell<T> *>(from);
    return cell;
}

__device__ inline Quad widened(const Cell<float> &cell) {
    return {__uint_as_float(cell.at[0]), __uint_as_float(cell.at[1]), __uint_as_float(cell.at[2]),
            __uint_as_float(cell.at[3])};
}
__device__ inline Quad widened(const Cell<half> &cell) {
    float2 low = __half22float2(reinterpret_cast<const half2 &>(cell.at[0])),
           high = __half22float2(reinterpret_cast<const half2 &>(cell.at[1]));
    return {low.x, low.y, high.x, high.y};
}

__device__ inline void accumulate(Quad &sums, const Quad &values, const Quad &weights) {
#pragma unroll
    for (int i = 0; i < QUAD; i++)
        sums.at[i] += values.at[i] * weights.at[i];
}

// Windows below each other share most of their cells, which a thread then loads and converts once.
constexpr int TALL_COLUMN = 4;
constexpr int BLOCK_THREADS = 128;

constexpr __host__ __device__ int depthwise_resident(int size, int rows) {
    return size == 5 ? 2 : rows > 1 ? 4 : 5;
}

// A place is a column of `Rows` results; more than one need a stride of 1. `threads` is a multiple
// of a pixel's quads, so a thread keeps its channels from place to place. Size 0 stands for any.
template <class T, int Size, int Rows>
__global__
__launch_bounds__(BLOCK_THREADS, depthwise_resident(Size, Rows)) void depthwise_convolution(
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
        at.y *= Rows;
        int top = at.y * window.stride_y - window.pad, left = at.x * window.stride_x - window.pad;
        int corner = ((at.n * conv.in.h + top) * conv.in.w + left) * conv.in.pitch + channel;
        Quad sums[Rows];
#pragma unroll
        for (Quad &row : sums)
            row = bias;
        if constexpr (Size > 0) {
            constexpr int CELLS = (Size + Rows - 1) * Size;
            Cell<T> cells[CELLS];
#pragma unroll
            for (int cell = 0; cell < CELLS; cell++)
                cells[cell] = load_cell<T>(conv.in, corner, top, left, cell / Size, cell % Size);
#pragma unroll
            for (int cell = 0; cell < CELLS; cell++) {
                Quad values = widened(cells[cell]);
#pragma unroll
                for (int row = 0; row < Rows; row++)
                    if (int tap = cell - row * Size; tap >= 0 && tap < TAPS)
                        accumulate(sums[row], values, held[tap]);
            }
        } else {
            for (int ky = 0, tap = 0; ky < window.size; ky++)
                for (int kx = 0; kx < window.size; kx++, tap++)
                    accumulate(sums[0],
                               widened(load_cell<T>(conv.in, corner, top, left,
                                                    ky * window.dilation, kx * window.dilation)),
                               load_pack<QUAD>(weights + tap * filter.padded_outputs));
        }
#pragma unroll
        for (int row = 0; row < Rows; row++, at.y++)
            if (row == 0 || at.y < conv.result.h) finish_channels<T>(conv, at, sums[row]);
    }
}

Places columns_of(dnt_tensor result, int rows) {
    result.h = dnt_divide_up(result.h, rows);
    result.c = dnt_round_up(result.c, DNT_CHANNEL_PACK);
    return Places(result, QUAD);
}

template <class T, int Size, int Rows = 1>
dnt_status launch_columns(const Convolution &conv, Queue queue) {
    Places places = columns_of(conv.result, Rows);
    int room = BLOCK_THREADS * depthwise_resident(Size, Rows) * current_card().multiprocessors;
    int threads = min(places.count, max(room / places.packs.value, 1) * places.packs.value);
    return launch(depthwise_convolution<T, Size, Rows>, flat_grid(threads, queue, BLOCK_THREADS),
                  conv, FilterLayout(conv.filter_shape), places, threads);
}

// Tall columns give the same bits, and are quicker once they keep every scheduler busy.
template <int Size>
dnt_status launch_halves(const Convolution &conv, Queue queue) {
    bool is_tall = conv.window.stride_y == 1 && columns_of(conv.result, TALL_COLUMN).count >=
                                                    BLOCK_THREADS * current_card().multiprocessors;
    return is_tall ? launch_columns<half, Size, TALL_COLUMN>(conv, queue)
                   : launch_columns<half, Size>(conv, queue);
}

} // namespace

dnt_status convolve_depthwise(const Convolution &conv, Queue queue) {
    if (conv.in.type == DNT_F32) return launch_columns<float, 0>(conv, queue);
    int size = conv.window.dilation == 1 ? conv.window.size : 0;
    return size == 3   ? launch_halves<3>(conv, queue)
           : size == 5 ? launch_halves<5>(conv, queue)
                       : launch_columns<half, 0>(conv, queue);
}

} // namespace dnt
