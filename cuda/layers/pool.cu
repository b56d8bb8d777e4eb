#include "runtime/operators.cuh"
#include "runtime/tensor.cuh"

namespace dnt {
namespace {

__device__ inline half larger(half a, half b) {
#if __CUDA_ARCH__ >= 800
    return __hmax(a, b);
#else
    return half(fmaxf(float(a), float(b)));
#endif
}
__device__ inline float larger(float a, float b) {
    return fmaxf(a, b);
}

__device__ inline char2 larger(char2 a, char2 b) {
    return {a.x > b.x ? a.x : b.x, a.y > b.y ? a.y : b.y};
}

// A cell outside the input is clamped onto one that the window has anyway, so that every load is
// unconditional and, with Size known, all are in flight together.
template <class T, int Size>
__global__ __launch_bounds__(128, 4) void max_pool(dnt_tensor in, dnt_tensor out, dnt_window window,
                                                   Places places) {
    Place at;
    if (!places.find_mine(at)) return;
    int size = Size ? Size : window.size;
    int top = at.y * window.stride_y - window.pad, left = at.x * window.stride_x - window.pad;
    Pack<T, DNT_CHANNEL_PACK> best = {};
#pragma unroll
    for (int dy = 0; dy < size; dy++)
#pragma unroll
        for (int dx = 0; dx < size; dx++) {
            int y = min(max(top + dy, 0), in.h - 1), x = min(max(left + dx, 0), in.w - 1);
            auto cell = load_pack<DNT_CHANNEL_PACK>(address<T>(in, at.n, y, x, at.channel));
#pragma unroll
            for (int i = 0; i < DNT_CHANNEL_PACK; i++)
                best.at[i] = dy + dx > 0 ? larger(best.at[i], cell.at[i]) : cell.at[i];
        }
    store_pack(const_cast<T *>(address<T>(out, at.n, at.y, at.x, at.channel)), best);
}

// A thread block holds one picture's plane for the channels of a memory sector, a cell to a thread.
constexpr int CELL_BYTES = 16, CELLS_A_PIXEL = 2, MOST_SPP_THREADS = 768;
constexpr int SPP_PIXEL_BYTES = 2 * CELLS_A_PIXEL * CELL_BYTES; // a plane, and its rows' maxima
constexpr int MOST_SPP_PIXELS = (48 << 10) / SPP_PIXEL_BYTES;

template <class T>
using Cell = Pack<T, CELL_BYTES / sizeof(T)>;

// Of a line of `length` cells, `step` apart, `centre` is number `at`. The loop's bounds are not cut
// to the line, because CUDA 13.0's ptxas loses the sign in max(-reach, -at) on sm_90.
template <class T>
__device__ inline Cell<T> largest_along(const Cell<T> *centre, int step, int at, int length,
                                        int reach) {
    Cell<T> best = *centre;
#pragma unroll 2
    for (int away = 1; away <= reach; away++) {
        Cell<T> before = *(centre - min(away, at) * step),
                after = centre[min(away, length - 1 - at) * step];
#pragma unroll
        for (int c = 0; c < int(CELL_BYTES / sizeof(T)); c++)
            best.at[c] = larger(best.at[c], larger(before.at[c], after.at[c]));
    }
    return best;
}

template <class T>
__global__ __launch_bounds__(MOST_SPP_THREADS) void spp_pools(dnt_tensor in, dnt_tensor out,
                                                              int first_size, dnt_later_pools later,
                                                              Divisor width) {
    constexpr int CHANNELS = CELL_BYTES / sizeof(T);
    extern __shared__ uint4 spp_memory[];
    int cells = in.h * in.w * CELLS_A_PIXEL, n = int(blockIdx.y), threads = int(blockDim.x);
    int channel = int(blockIdx.x * CELLS_A_PIXEL + threadIdx.x % CELLS_A_PIXEL) * CHANNELS;
    int first = channel < in.c ? int(threadIdx.x) : cells;
    Cell<T> *plane = reinterpret_cast<Cell<T> *>(spp_memory), *rows = plane + cells;
    await_previous_kernel();
    for (int i = first; i < cells; i += threads)
        plane[i] = load_pack<CHANNELS>(address<T>(in, n, 0, i / CELLS_A_PIXEL, channel));
#pragma unroll
    for (int pool = 0; pool <= DNT_MOST_LATER_POOLS; pool++) {
        if (pool > later.count) break;
        int reach = (pool == 0 ? first_size : later.sizes[max(pool - 1, 0)]) / 2;
        __syncthreads();
        for (int i = first; i < cells; i += threads) {
            int y = i / CELLS_A_PIXEL, x = width.split(y);
            rows[i] = largest_along<T>(plane + i, CELLS_A_PIXEL, x, in.w, reach);
        }
        __syncthreads();
        for (int i = first; i < cells; i += threads) {
            int y = i / CELLS_A_PIXEL, x = width.split(y);
            Cell<T> best = plane[i] =
                largest_along<T>(rows + i, in.w * CELLS_A_PIXEL, y, in.h, reach);
            store_pack(
                const_cast<T *>(address<T>(out, n, y, x, (later.count - pool) * in.c + channel)),
                best);
        }
    }
}

template <class T>
dnt_status spp_pools_as(const dnt_task &task, Queue queue) {
    dnt_tensor in = task.inputs[0];
    int pixels = in.h * in.w;
    if (pixels > MOST_SPP_PIXELS)
        return DNT_FAIL(DNT_UNSUPPORTED, "%dx%d pixels are too many to pool in one pass", in.w,
                        in.h);
    dim3 blocks(dnt_divide_up(in.c * int(sizeof(T)), CELLS_A_PIXEL * CELL_BYTES), in.n);
    int threads = dnt_min(dnt_round_up(pixels * CELLS_A_PIXEL, WARP_SIZE), MOST_SPP_THREADS);
    return launch(spp_pools<T>, {blocks, unsigned(threads), queue, pixels * SPP_PIXEL_BYTES}, in,
                  task.output, task.op.pool.size, task.op.later_pools, Divisor(in.w));
}

// `Team` threads share a window: one for small windows, a block for those of [avgpool].
template <class T, int Team>
__global__ void average_pool(dnt_tensor in, dnt_tensor out, dnt_window window, Places places,
                             int *overflow) {
    __shared__ Channels partial[Team];
    unsigned index = Team > 1 ? blockIdx.x : blockIdx.x * blockDim.x + threadIdx.x;
    int member = Team > 1 ? int(threadIdx.x) : 0;
    await_previous_kernel();
    if (index >= unsigned(places.count)) return;
    Place at = places.at(int(index));
    int top = at.y * window.stride_y - window.pad, left = at.x * window.stride_x - window.pad;
    int rows = min(top + window.size, in.h) - max(top, 0),
        columns = min(left + window.size, in.w) - max(left, 0);
    Channels sum = {};
    for (int cell = member; cell < rows * columns; cell += Team) {
        Channels value = load_channels<T>(in, at.n, max(top, 0) + cell / columns,
                                          max(left, 0) + cell % columns, at.channel);
        for (int i = 0; i < DNT_CHANNEL_PACK; i++)
            sum.at[i] += value.at[i];
    }
    for (int half = Team / 2; half > 0; half /= 2) {
        if (member >= half && member < 2 * half) partial[member] = sum;
        __syncthreads();
        for (int i = 0; i < DNT_CHANNEL_PACK && member < half; i++)
            sum.at[i] += partial[member + half].at[i];
    }
    for (int i = 0; i < DNT_CHANNEL_PACK; i++)
        sum.at[i] /= float(rows * columns);
    if (member == 0) store_channels<T>(out, at.n, at.y, at.x, at.channel, sum, overflow);
}

constexpr int TEAM = 128;

template <class T>
dnt_status max_pool_as(const dnt_task &task, Queue queue) {
    if (task.op.later_pools.count > 0) return spp_pools_as<T>(task, queue);
    Places places(task.output);
    int size = task.op.pool.size;
    auto kernel = size == 2   ? max_pool<T, 2>
                  : size == 3 ? max_pool<T, 3>
                  : size == 5 ? max_pool<T, 5>
                              : max_pool<T, 0>;
    return launch(kernel, flat_grid(places.count, queue, TEAM), task.inputs[0], task.output,
                  task.op.pool, places);
}

template <class T>
dnt_status pool_as(const dnt_task &task, Queue queue) {
    if (task.op.kind == DNT_OP_MAX_POOL) return max_pool_as<T>(task, queue);
    Places places(task.output);
    Grid grid = flat_grid(places.count, queue, TEAM);
    bool large = task.op.pool.size >= 8;
    if (large) grid.blocks = places.count;
    return launch(large ? average_pool<T, TEAM> : average_pool<T, 1>, grid, task.inputs[0],
                  task.output, task.op.pool, places, task.overflow);
}

dnt_status pool_int8(dnt_task task, Queue queue) {
    task.inputs[0] = in_pairs(task.inputs[0]);
    task.output = in_pairs(task.output);
    return max_pool_as<char2>(task, queue);
}

} // namespace

bool fuses_pools(const dnt_task &task) {
    return task.inputs[0].h * task.inputs[0].w <= MOST_SPP_PIXELS;
}

dnt_status pool(const dnt_task &task, Queue queue) {
    if (task.output.type == DNT_I8) return pool_int8(task, queue);
    return task.output.type == DNT_F16 ? pool_as<half>(task, queue) : pool_as<float>(task, queue);
}

} // namespace dnt
