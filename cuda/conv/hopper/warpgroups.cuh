// What Hopper's two kernels share. One thread has TMA fill a ring of stages with blocks of the
// filter, and the warpgroups before it multiply them with wgmma. wgmma.cu and halo.cu each bring
// the input in a way of their own.
//
// A block takes one tile, or many if persistent, or shares one with the rest of its cluster.
#pragma once
#include "conv/hopper/follower.cuh"
#include "conv/hopper/plan.cuh"

#include <stddef.h>

// For other architectures the kernels are empty, and leave their helpers unused.
#if defined(__NVCC__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
#pragma nv_diag_suppress declared_but_not_referenced
#endif

namespace dnt {

constexpr int WARPGROUP_WARPS = 4, WARPGROUP_ROWS = WARPGROUP_WARPS * WARP_ROWS;

// A stage has `InputRows` before its filter rows. `Ahead` runs of the residual wait in registers. A
// `Bare` kernel has no residual, upsample or follower.
template <class T, int Height, int Width, int InputRows, int ProducerWarps, int Resident, int Ahead,
          bool Bare = false>
struct WarpgroupShape {
    using Element = T;
    static constexpr int HEIGHT = Height, WIDTH = Width, RESIDENT = Resident;
    static constexpr int INPUT_BYTES = InputRows * ROW_BYTES,
                         STAGE_BYTES = INPUT_BYTES + Width * ROW_BYTES;
    static constexpr int WARPS = Height / WARP_ROWS, CONSUMERS = WARPS * WARP_SIZE;
    using ThreadTile = WarpTile<T, Width, Ahead>;
    static constexpr int RUNS = ThreadTile::RUNS;
    static constexpr bool BARE = Bare, FOLLOWS = !Bare && Width >= BLOCK_K;
    static constexpr int FOLLOWER_SLICES = Width * sizeof(T) / SLICE_BYTES,
                         FOLLOWER_BLOCKS = (FOLLOWER_SLICES + K_STEPS - 1) / K_STEPS;
    // The largest tiles need the producers' registers, which only a whole warpgroup can give up.
    static constexpr bool TRADES_REGISTERS = Height * Width >= 192 * 128;
    static constexpr int PRODUCER_REGISTERS = 40, CONSUMER_REGISTERS = Height == 128 ? 232 : 152;
    static constexpr int THREADS =
        CONSUMERS + (TRADES_REGISTERS ? WARPGROUP_WARPS : ProducerWarps) * WARP_SIZE;
};

struct WarpgroupJob {
    Gemm gemm;
    FilterRows filter;
    TileOrder order;
    int stages;
    int tile_step; // from a block's tile to its next
    bool starts_next_at_once;
    bool has_all_biases; // in shared memory, and not just those of its one tile
    int biases;          // floats
    unsigned transposing_at, biases_at, barriers_at;

    // `gathered` is the convolution whose windows TMA is to gather.
    WarpgroupJob(const Convolution &conv, const Convolution &gathered, const WarpgroupPlan &plan)
        : gemm(gathered), filter{static_cast<const char *>(gemm.weights), gemm.filter.rows},
          order(conv, plan.shape.width, plan.tiles, conv.then_pool ? plan.steps : plan.parts),
          stages(plan.stages), tile_step(plan.tiles_at_once),
          // A launch takes longer than a small 1x1 convolution does.
          starts_next_at_once(plan.is_one_wave && conv.window.size == 1),
          has_all_biases(plan.turns > 1), biases(plan.biases), transposing_at(plan.transposing_at),
          biases_at(plan.biases_at), barriers_at(plan.barriers_at) {}

    __device__ unsigned barrier(unsigned base, size_t offset) const {
        return base + barriers_at + unsigned(offset);
    }
};

// The rest of a job, which depends on the type.
template <class T>
struct Endings {
    EpilogueOf<T> epilogue;
    Follower<T> follower;

    Endings(const dnt_task &task, const WarpgroupPlan &plan)
        : epilogue(Convolution(task)), follower{epilogue, {}, 0, false} {
        if (!plan.follower_passes) return;
        Convolution next = follower_of(task);
        FilterLayout layout(next.filter_shape);
        follower = {EpilogueOf<T>(next),
                    {layout.weights<char>(next.filter), layout.rows},
                    plan.follower_passes,
                    task.op.convolution.only_follower_reads};
    }
};

template <class Job, class T>
struct TypedJob : Job, Endings<T> {};

template <class S>
Grid grid_of(const Convolution &conv, const WarpgroupPlan &plan, Queue queue) {
    Grid grid = {unsigned(plan.tiles_at_once * conv.kernel.splits), S::THREADS, queue,
                 plan.shared_bytes};
    grid.cluster = conv.kernel.splits;
    return grid;
}

// Calls `function` with a value of the task's type and its tile as a constant, which can choose a
// template.
template <const TileShape *Shapes, size_t Count, class Function>
dnt_status with_type_and_tile(const dnt_task &task, Function function) {
    if constexpr (Count > 1)
        if (size_t(task.kernel.tile) < Count - 1)
            return with_type_and_tile<Shapes, Count - 1>(task, function);
    constexpr Types TYPES = Shapes[Count - 1].types;
    std::integral_constant<size_t, Count - 1> tile;
    if (task.inputs[0].type == DNT_I8)
        return function(std::conditional_t<TYPES == NOT_INT8, half, int8_t>(), tile);
    return function(std::conditional_t<TYPES == ONLY_INT8, int8_t, half>(), tile);
}

// A block's first tile, and its part of that tile's sum.
struct Share {
    int tile, split, first_block, blocks;

    __device__ explicit Share(const TileOrder &order)
        : tile(int(blockIdx.x)), split(order.splits.split(tile)) {
        first_block = order.first_block(split);
        blocks = order.first_block(split + 1) - first_block;
    }
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

template <class S>
__device__ inline void copy_filter_block(const WarpgroupJob &job, const Ring &ring, int column,
                                         int block) {
    job.filter.copy<S>(ring, block, column * S::WIDTH, S::WIDTH, S::INPUT_BYTES);
}

// By all of a block's threads, before they meet. The sums start from the biases, so those set out
// ahead of the weights.
template <class S, class Job>
__device__ inline void start_block(const Job &job, const Share &share, const Ring &ring) {
    if (job.starts_next_at_once) start_next_kernel();
    ring.set_up(S::WARPS);
    if (threadIdx.x != WARP_SIZE) return;
    unsigned arrived = job.barrier(ring.base, offsetof(Barriers, biases));
    barrier_init(job.barrier(ring.base, offsetof(Barriers, cluster)), 1);
    barrier_init(arrived, 1);
    publish_barriers();
    constexpr int FLOATS = BIAS_FLOATS<typename S::Element>;
    int row, column, bytes = job.biases * int(sizeof(float));
    int followers = job.follower.passes * S::WIDTH / 2 * FLOATS * int(sizeof(float));
    job.order.locate(share.tile, row, column);
    barrier_expect(arrived, bytes + followers);
    tma_load_bytes(ring.base + job.biases_at,
                   job.epilogue.biases + (job.has_all_biases ? 0 : column * S::WIDTH * FLOATS),
                   bytes, arrived);
    if (followers)
        tma_load_bytes(ring.base + job.biases_at + bytes, job.follower.epilogue.biases, followers,
                       arrived);
}

// Each block of the cluster finishes every splits-th run. All send it their sums, to where its ring
// was, and it adds them in the order of their ranks.
template <class S, class Job>
__device__ inline void finish_in_cluster(const typename S::ThreadTile &tile, const Job &job,
                                         int rank, const float4 *pieces) {
    constexpr int PIECE_BYTES = S::CONSUMERS * sizeof(float4);
    const Divisor &splits = job.order.splits;
    unsigned arrived = job.barrier(shared_address(pieces), offsetof(Barriers, cluster));
    if (threadIdx.x == 0)
        barrier_expect(arrived, splits.divide(S::RUNS - rank + splits.value - 1) * splits.value *
                                    2 * PIECE_BYTES);
    meet_cluster();
    pieces += threadIdx.x;
#pragma unroll
    for (int run = 0; run < S::RUNS; run++) {
        int quotient = run, owner = splits.split(quotient);
        unsigned target =
            in_block(shared_address(pieces), owner) + (run - owner + rank) * 2 * PIECE_BYTES;
        Channels sums = tile.run(run);
        send_to_block(target, sums.at, in_block(arrived, owner));
        send_to_block(target + PIECE_BYTES, sums.at + 4, in_block(arrived, owner));
    }
    auto added = tile.residuals[0];
#pragma unroll 1
    for (int run = rank; run < S::RUNS; run += splits.value) {
        int later = run + splits.value;
        auto next = later < S::RUNS
                        ? job.epilogue.load_residual(tile.pixel_of(later), tile.channel_of(later))
                        : decltype(added){};
        barrier_wait(arrived, 0);
        Channels sum = {};
#pragma unroll 2
        for (int from = 0; from < splits.value; from++, pieces += 2 * S::CONSUMERS)
            add_spilled(sum, pieces[0], pieces[S::CONSUMERS]);
        job.epilogue.finish_run(tile.pixel_of(run), tile.channel_of(run), sum, added);
        added = next;
    }
}

// `input.place(tile, row)` says which pixels a warp's rows are, from that row of the product on.
// `input.multiply(tile, ring)` adds the block's share of their products.
template <class S, class Job, class Input>
__device__ inline void consume(const Job &job, const Share &share, int warp, Ring ring,
                               const float4 *memory, Input input) {
    if (S::TRADES_REGISTERS) take_registers<S::CONSUMER_REGISTERS>();
    bool whole = S::BARE || job.order.splits.value == 1;
    const float *biases = reinterpret_cast<const float *>(memory) + job.biases_at / sizeof(float);
    barrier_wait(job.barrier(ring.base, offsetof(Barriers, biases)), 0);
    for (int index = share.tile; index < job.order.count; index += job.tile_step) {
        int row, column;
        job.order.locate(index, row, column);
        typename S::ThreadTile tile;
        const float *own_biases =
            biases -
            (job.has_all_biases ? 0 : column * S::WIDTH * BIAS_FLOATS<typename S::Element>);
        tile.start_from(own_biases, column * S::WIDTH, share.split == 0);
        input.place(tile, row * S::HEIGHT + warp * WARP_ROWS);
        if (index == share.tile) await_previous_kernel();
        if (whole && !S::BARE) tile.fetch_residuals(job.epilogue);
        if (!whole && share.split < S::RUNS)
            tile.residuals[0] = job.epilogue.load_residual(tile.pixel_of(share.split),
                                                           tile.channel_of(share.split));
        input.multiply(tile, ring);
        tile.take_integers(own_biases, share.split == 0);
        if (!whole) return finish_in_cluster<S>(tile, job, share.split, memory);
        tile.template finish<!S::BARE>(job.epilogue, !job.follower.is_only_reader);
        if constexpr (S::FOLLOWS) {
            if (!job.follower.passes) continue;
            unsigned operands[S::FOLLOWER_SLICES][4];
            take_as_operands<S>(tile, job.epilogue,
                                ring.base + job.transposing_at + warp * TRANSPOSING_BYTES,
                                operands);
            follow<S>(tile, job.follower, operands, biases + job.biases, ring);
        }
    }
}

#endif

} // namespace dnt
