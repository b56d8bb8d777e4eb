// Implicit GEMM on Hopper, for any window. TMA gathers a block of k for each of the tile's pixels,
// into the same stage as that block of the filter.
#include "conv/hopper/input_map.cuh"
#include "conv/hopper/warpgroups.cuh"

#include <iterator>

namespace dnt {
namespace {

constexpr int UNIT_HALVES = DESCRIPTOR_UNIT / sizeof(half);

// A pooled convolution gathers as one with the pool's window would.
Convolution gathered(Convolution conv) {
    if (!conv.then_pool) return conv;
    conv.window = {2, 2, 2, 0, 1};
    conv.result = conv.out;
    return conv;
}

struct Job : WarpgroupJob {
    bool pointwise; // rows are simply pixels; otherwise TMA runs in im2col mode
    int box_channels;
    // A stage's input as wgmma sees it, in descriptor units. Worked out in the main loop, these
    // would take longer than a small tile's products.
    unsigned input_layout, warpgroup_step, k_starts[K_STEPS];

    Job(const Convolution &conv, const WarpgroupPlan &plan)
        : WarpgroupJob(conv, gathered(conv), plan), pointwise(dnt_is_pointwise(gemm.window)),
          box_channels(tma_box_channels(conv)),
          input_layout(matrix_layout(box_channels * int(sizeof(half)))),
          warpgroup_step(WARPGROUP_ROWS * box_channels / UNIT_HALVES) {
        // A stage holds one TMA box after another, each with all the tile's rows.
        for (int k = 0; k < BLOCK_K; k += WGMMA_K) {
            int box = k / box_channels, within = k % box_channels;
            k_starts[k / WGMMA_K] = (box * box_channels * plan.shape.height + within) / UNIT_HALVES;
        }
    }
};

template <class T, int Height, int Width, bool Pools>
struct Shape : WarpgroupShape<T, Height, Width, Height, 1, wgmma_most_resident(Height, Width),
                              Pools || (Height == 128 && Width == 128) ? 2 : Width / 16, Pools> {
    static constexpr bool POOLS = Pools;

    // To pool, each of a window's pixels meets the same filter.
    __device__ static int filter_block(const Job &job, int step) {
        return Pools ? step % job.gemm.filter.blocks : step;
    }
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

// Moves `tap` on by a block. Past the filter's end the weights are zeros, and the input is the next
// band's or, where channels do not exist, zeros too.
template <class S>
__device__ inline void copy_input_block(const Job &job, const CUtensorMap &map, const Ring &ring,
                                        int pixel, Corner corner, int band_start, Tap &tap) {
    unsigned target = ring.base + ring.stage * S::STAGE_BYTES;
    if (job.pointwise) {
        tma_load_rows(target, map, band_start + tap.channel, pixel, ring.full());
        tap.channel += BLOCK_K;
        return;
    }
    int dilation = job.gemm.window.dilation, last = (job.gemm.window.size - 1) * dilation;
#pragma unroll 1
    for (int done = 0; done < BLOCK_K; done += job.box_channels) {
        tma_load_im2col(target + done * S::HEIGHT * int(sizeof(half)), map,
                        band_start + tap.channel, corner.x, corner.y, corner.n, tap.dx, tap.dy,
                        ring.full());
        tap.channel += job.box_channels;
        if (tap.channel < job.gemm.band_inputs.value || (tap.dx == last && tap.dy == last))
            continue;
        tap.channel = 0;
        tap.dy += tap.dx == last ? dilation : 0;
        tap.dx = tap.dx == last ? 0 : tap.dx + dilation;
    }
}

// Weights do not depend on the previous layer, so while it still runs the first stages get theirs.
template <class S>
__device__ inline int copy_weights_early(const Job &job, const Share &share, Ring ring) {
    int row, column, early = min(ring.stages, share.blocks);
    job.order.locate(share.tile, row, column);
    for (int i = 0; i < early; i++, ring.advance())
        copy_filter_block<S>(job, ring, column, S::filter_block(job, share.first_block + i));
    return early;
}

template <class S>
__device__ inline void produce(const TypedJob<Job, typename S::Element> &job,
                               const CUtensorMap &map, const Share &share, Ring ring) {
    int early = copy_weights_early<S>(job, share, ring);
    const Tap first_tap(job.gemm, share.first_block * BLOCK_K);
    await_previous_kernel();
    for (int tile = share.tile; tile < job.order.count; tile += job.tile_step, early = 0) {
        int row, column;
        job.order.locate(tile, row, column);
        Corner corner = job.gemm.corner(row * S::HEIGHT);
        int band_start = job.gemm.band_start(column * S::WIDTH);
        Tap tap = first_tap;
#pragma unroll 1
        for (int i = 0; i < share.blocks; i++, ring.advance()) {
            if (i >= early) {
                ring.await_vacant();
                copy_filter_block<S>(job, ring, column,
                                     S::filter_block(job, share.first_block + i));
            }
            copy_input_block<S>(job, map, ring, row * S::HEIGHT, corner, band_start, tap);
        }
        copy_follower<S>(job.follower, ring);
    }
}

template <class S>
__device__ inline void multiply_tile(typename S::ThreadTile &tile, const Job &job, int blocks,
                                     int warpgroup, Ring &ring) {
    unsigned inputs = matrix_start(ring.base) + warpgroup * job.warpgroup_step;
    unsigned previous = 0;
    pin(tile.accumulators());
#pragma unroll 1
    for (int i = 0; i < blocks; i++, ring.advance()) {
        ring.await_full();
        wgmma_begin();
        unsigned stage = ring.stage * (S::STAGE_BYTES / DESCRIPTOR_UNIT);
#pragma unroll
        for (int k = 0; k < K_STEPS; k++)
            wgmma(tile.accumulators()[0],
                  matrix(inputs + stage + job.k_starts[k], job.input_layout),
                  filter_matrix<S>(ring, k));
        wgmma_commit();
        wgmma_wait<1>();
        if (i > 0) arrive_as_warp(previous);
        previous = ring.vacant();
    }
    wgmma_wait<0>();
    pin(tile.accumulators());
    arrive_as_warp(previous);
}

template <class S>
struct GatheredInput {
    using ThreadTile = typename S::ThreadTile;
    const Job &job;
    int blocks, warpgroup;

    __device__ void place(ThreadTile &tile, int row) const { tile.pixel += row; }

    __device__ void multiply(ThreadTile &tile, Ring &ring) const {
        if constexpr (S::POOLS)
            multiply_pooled(tile, ring);
        else
            multiply_tile<S>(tile, job, blocks, warpgroup, ring);
    }

    __device__ static void start_maximum(int &sum) { sum = INT_MIN; }
    // A maximum passes over NaN, unless all its values are.
    __device__ static void start_maximum(float &sum) { sum = NAN; }

    // Adds the largest of the sums of each pool's four pixels.
    __device__ void multiply_pooled(ThreadTile &tile, Ring &ring) const {
        ThreadTile one;
        std::conditional_t<IS_INT8<typename S::Element>, int, float> largest[S::WIDTH / 2];
#pragma unroll
        for (auto &sum : largest)
            start_maximum(sum);
#pragma unroll 1
        for (int pixel = 0; pixel < POOLED_PIXELS; pixel++) {
            one.take_biases(nullptr, false);
            multiply_tile<S>(one, job, job.gemm.filter.blocks, warpgroup, ring);
#pragma unroll
            for (int i = 0; i < S::WIDTH / 2; i++)
                largest[i] = max(largest[i], one.accumulators()[0][i]);
        }
#pragma unroll
        for (int i = 0; i < S::WIDTH / 2; i++)
            tile.accumulators()[0][i] += largest[i];
    }
};

#endif

template <class S>
__global__ __launch_bounds__(S::THREADS, S::RESIDENT) void wgmma_convolution(
    DNT_IN_PLACE CUtensorMap map, DNT_IN_PLACE TypedJob<Job, typename S::Element> job) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    extern __shared__ __align__(SWIZZLE_BYTES) float4 memory[];
    unsigned base = shared_address(memory);
    Ring ring = {base, job.barrier(base, offsetof(Barriers, stages)), job.stages};
    int warp = __shfl_sync(FULL_WARP, int(threadIdx.x / WARP_SIZE), 0);
    if (threadIdx.x == S::CONSUMERS) prefetch_tensor_map(map);
    Share share(job.order);
    start_block<S>(job, share, ring);
    __syncthreads();
    if (warp < S::WARPS) {
        consume<S>(job, share, warp, ring, memory,
                   GatheredInput<S>{job, share.blocks, warp / WARPGROUP_WARPS});
    } else {
        if (S::TRADES_REGISTERS) yield_registers<S::PRODUCER_REGISTERS>();
        if (warp == S::WARPS && elect_one()) produce<S>(job, map, share, ring);
    }
#endif
}

template <class T, size_t Index>
dnt_status launch_shape(const dnt_task &task, Queue queue) {
    using S = Shape<T, WGMMA_SHAPES[Index].height, WGMMA_SHAPES[Index].width,
                    WGMMA_SHAPES[Index].window == POOLED>;
    Convolution conv(task);
    WarpgroupPlan plan(conv, conv.kernel, current_card());
    Job job(conv, plan);
    CUtensorMap map;
    DNT_TRY(job.pointwise ? map_pixels(conv, BLOCK_K, S::HEIGHT, map)
                          : map_windows(gathered(conv), job.box_channels, S::HEIGHT, map));
    return launch(wgmma_convolution<S>, grid_of<S>(conv, plan, queue), map, {job, {task, plan}});
}

} // namespace

dnt_status convolve_with_wgmma(const dnt_task &task, Queue queue) {
    return with_type_and_tile<WGMMA_SHAPES, std::size(WGMMA_SHAPES)>(
        task, [&](auto value, auto tile) {
            return launch_shape<decltype(value), decltype(tile)::value>(task, queue);
        });
}

} // namespace dnt
