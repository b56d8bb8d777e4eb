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

// A cell outside the input is clamped onto one that the window has anyway, so that every load is
// unconditional and, with Size known, all are in flight together.
template <class T, int Size>
__global__ __launch_bounds__(128, 4) void max_pool(dnt_tensor in, dnt_tensor out, dnt_window window,
                                                   Places places) {
    Place at;
    if (!places.find_mine(at)) return;
    int size = Size ? Size : window.size;
    int top = at.y * window.stride_y - window.pad, left = at.x * window.stride_x - window.pad;
    Pack<T, DNT_CHANNEL_PACK> best;
#pragma unroll
    for (int i = 0; i < DNT_CHANNEL_PACK; i++)
        best.at[i] = T(-INFINITY);
#pragma unroll
    for (int dy = 0; dy < size; dy++)
#pragma unroll
        for (int dx = 0; dx < size; dx++) {
            int y = min(max(top + dy, 0), in.h - 1), x = min(max(left + dx, 0), in.w - 1);
            auto cell = load_pack<DNT_CHANNEL_PACK>(address<T>(in, at.n, y, x, at.channel));
#pragma unroll
            for (int i = 0; i < DNT_CHANNEL_PACK; i++)
                best.at[i] = larger(best.at[i], cell.at[i]);
        }
    store_pack(const_cast<T *>(address<T>(out, at.n, at.y, at.x, at.channel)), best);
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

template <class T>
dnt_status pool_as(const dnt_task &task, Queue queue) {
    constexpr int TEAM = 128;
    Places places(task.output);
    Grid grid = flat_grid(places.count, queue, TEAM);
    int size = task.op.pool.size;
    if (task.op.kind == DNT_OP_MAX_POOL) {
        auto kernel = size == 2   ? max_pool<T, 2>
                      : size == 3 ? max_pool<T, 3>
                      : size == 5 ? max_pool<T, 5>
                                  : max_pool<T, 0>;
        return launch(kernel, grid, task.inputs[0], task.output, task.op.pool, places);
    }
    bool large = size >= 8;
    if (large) grid.blocks = places.count;
    return launch(large ? average_pool<T, TEAM> : average_pool<T, 1>, grid, task.inputs[0],
                  task.output, task.op.pool, places, task.overflow);
}

} // namespace

dnt_status pool(const dnt_task &task, Queue queue) {
    return task.output.type == DNT_F16 ? pool_as<half>(task, queue) : pool_as<float>(task, queue);
}

} // namespace dnt
