// The stem's kernel. A warp walks down its strip and keeps every result in registers. Shared memory
// holds only the filters, so the warps never wait for each other, and one's activations run beside
// another's products.
//
// All parts of the batch are at work at once, so `reversed` would change nothing in the cache.
#include "conv/stem/first.cuh"
#include "conv/stem/last.cuh"
#include "conv/stem/stem.cuh"

namespace dnt::stem {
namespace {

__device__ inline void add_taps(GroupSums (&sums)[SPAN_GROUPS], const Taps &taps,
                                const Filters &filters, int dy) {
    const auto *weights = filters.second + dy * WINDOW;
#pragma unroll
    for (int group = 0; group < SPAN_GROUPS; group++) {
        sums[group].add(taps.middle, weights[1][group]);
        sums[group].add(taps.right, weights[2][group]);
        sums[group].add(taps.left, weights[0][group]);
    }
}

// Makes a strip's rows of the output from `top` up to `bottom`.
template <int Stride, Curves Known, class Out>
__device__ void walk(const Job &job, const Filters &filters, int strip, int top, int bottom) {
    int first_y = 2 * top - 1, last_y = 2 * bottom - 1;
    FirstLayer<Stride, Known> first(job, strip, first_y);
    LastLayers<Known, Out> last(job, strip);
    // The zeros are never read. Left undefined, the sums would hold their registers throughout.
    GroupSums sums[SPAN_GROUPS] = {};
#pragma unroll 1
    for (int y = first_y;; y++) {
        Taps taps = first.make_row(filters, y);
        if (y % 2 == 0) {
            first.fetch(y + 1);
            add_taps(sums, taps, filters, 1);
            continue;
        }
        // An odd row ends one row of the output and starts the next.
        if (y > first_y) {
            add_taps(sums, taps, filters, 2);
            last.finish_row(filters, sums, y / 2);
            if (y == last_y) break;
        }
        first.fetch(y + 1); // only now, since the last layers needed the registers
#pragma unroll
        for (int group = 0; group < SPAN_GROUPS; group++)
            sums[group] = GroupSums(filters.second_biases[group]);
        add_taps(sums, taps, filters, 0);
    }
    last.report_overflow();
}

template <int Stride, Curves Known, class Out>
__global__ __launch_bounds__(THREADS, 1) void stem_convolutions(DNT_IN_PLACE Job job) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 750 // as mma()
    extern __shared__ uint4 shared[];
    Filters &filters = *reinterpret_cast<Filters *>(shared);
    load_filters<Stride, Out>(job, filters);
    __syncthreads();
    await_previous_kernel();

    // The shuffle tells the compiler that the lanes branch together.
    int in_block = __shfl_sync(FULL_WARP, int(threadIdx.x / WARP_SIZE), 0);
    // A scheduler's warps have neighbouring shares, so no scheduler has two rows more than another.
    int warp =
        (int(blockIdx.x) * SCHEDULERS + in_block % SCHEDULERS) * WARPS_EACH + in_block / SCHEDULERS;
    for (int row = job.first_row_of(warp), end = job.first_row_of(warp + 1); row < end;) {
        int strip = row, top = job.height.split(strip);
        int bottom = min(top + end - row, job.height.value);
        walk<Stride, Known, Out>(job, filters, strip, top, bottom);
        row += bottom - top;
    }
#endif
}

template <int Stride, class Out>
auto kernel_for(Curves curves) {
    return curves == ONLY_SLOPES ? stem_convolutions<Stride, ONLY_SLOPES, Out>
           : curves == ONLY_MISH ? stem_convolutions<Stride, ONLY_MISH, Out>
                                 : stem_convolutions<Stride, ANY_CURVE, Out>;
}

template <class Out>
auto kernel_for(const Plan &plan) {
    return plan.first.window.stride_x == 1 ? kernel_for<1, Out>(plan.curves())
                                           : kernel_for<2, Out>(plan.curves());
}

} // namespace
} // namespace dnt::stem

dnt_status dnt::run_stem(const dnt_task &task, Queue queue) {
    using namespace stem;
    Plan plan(task);
    int blocks = plan.blocks(current_card());
    auto kernel = task.output.type == DNT_I8 ? kernel_for<int8_t>(plan) : kernel_for<half>(plan);
    return launch(kernel, {unsigned(blocks), THREADS, queue, sizeof(Filters)},
                  Job(task, plan, blocks * THREADS / WARP_SIZE));
}
