// 3x3 convolutions of stride 1 on Hopper. A tile's input comes to shared memory once, with its
// halo, and serves all nine taps. The halos have a ring and a producer of their own.
#include "conv/hopper/halo_products.cuh"
#include "conv/hopper/input_map.cuh"

#include <iterator>

namespace dnt {
namespace {

// The runs of a residual that the registers have room for.
constexpr int runs_ahead(TileShape shape, bool int8) {
    int runs = shape.width / 2 / DNT_CHANNEL_PACK;
    return int8 || shape.window == FRAMED || shape.down == 1 ? runs : runs / 2;
}

template <class T, size_t Index>
struct Shape
    : WarpgroupShape<T, HALO_SHAPES[Index].height, HALO_SHAPES[Index].width, 0, 2,
                     halo_most_resident(HALO_SHAPES[Index].height, HALO_SHAPES[Index].width),
                     runs_ahead(HALO_SHAPES[Index], IS_INT8<T>)> {
    using Job = TypedJob<HaloJob, T>;
    static constexpr bool IS_FRAMED = HALO_SHAPES[Index].window == FRAMED;
    static constexpr int PIXEL_BYTES = HALO_SHAPES[Index].row_bytes,
                         TAP_SLICES = PIXEL_BYTES / SLICE_BYTES;
    static constexpr int SLICES = Halo::TAPS * TAP_SLICES, STEPS = (SLICES + K_STEPS - 1) / K_STEPS;
};

// A 2x2 window with a padding of 1 has a place for each pixel, and for a frame above and to the
// left. That also frames the row and the picture before.
Convolution framed(Convolution conv) {
    conv.window = {2, 1, 1, 1, 1};
    conv.result = tiled_pixels(conv, shape_of(conv.kernel));
    return conv;
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

// Weights do not depend on the previous layer, so this waits for no other kernel.
template <class S>
__device__ inline void produce_filters(const typename S::Job &job, const Share &share, Ring ring) {
    for (int tile = share.tile; tile < job.order.count; tile += job.tile_step) {
        int row, column;
        job.order.locate(tile, row, column);
        for (int part = share.first_block; part < share.first_block + share.blocks; part++)
#pragma unroll 1
            for (int step = 0; step < S::STEPS; step++, ring.advance()) {
                ring.await_vacant();
                copy_filter_block<S>(job, ring, column, step * job.order.blocks + part);
            }
        copy_follower<S>(job.follower, ring);
        if (job.keeps_filter) return;
    }
}

template <class S>
__device__ inline void copy_halo(const HaloJob &job, const CUtensorMap &map, const Ring &halos,
                                 int channel, int row) {
    barrier_expect(halos.full(), job.halo.boxes * job.halo.box_bytes);
#pragma unroll 1
    for (int box = 0; box < job.halo.boxes; box++, row += job.halo.box_step) {
        unsigned target = job.start_of(halos) + box * job.halo.box_bytes;
        if constexpr (S::IS_FRAMED) {
            Corner corner = job.gemm.corner(row);
            tma_load_im2col(target, map, channel, corner.x, corner.y, corner.n, 0, 0, halos.full());
        } else {
            tma_load_rows(target, map, channel, row - job.gemm.in.w - 1, halos.full());
        }
    }
}

template <class S>
__device__ inline void produce_halos(const HaloJob &job, const CUtensorMap &map, const Share &share,
                                     Ring halos) {
    prefetch_tensor_map(map);
    for (int tile = share.tile; tile < job.order.count; tile += job.tile_step) {
        int row, column;
        job.order.locate(tile, row, column);
        int channel = job.gemm.band_start(column * S::WIDTH) + share.first_block * BLOCK_K;
        if (tile == share.tile) await_previous_kernel();
#pragma unroll 1
        for (int part = 0; part < share.blocks; part++, halos.advance()) {
            halos.await_vacant();
            copy_halo<S>(job, map, halos, channel + part * BLOCK_K, row * S::HEIGHT);
        }
    }
}

__device__ inline void clear_last_lines(const HaloJob &job, float4 *memory) {
    unsigned halo = threadIdx.x / ROW_CHUNKS,
             end = job.halos_at + (halo + 1) * job.halo.stage_bytes;
    if (halo < job.halos) memory[(end - BANK_BYTES) / CHUNK_BYTES + threadIdx.x % ROW_CHUNKS] = {};
}

#endif

template <class S>
__global__ __launch_bounds__(S::THREADS,
                             S::RESIDENT) void halo_convolution(DNT_IN_PLACE CUtensorMap map,
                                                                DNT_IN_PLACE typename S::Job job) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    extern __shared__ __align__(SWIZZLE_BYTES) float4 memory[];
    unsigned base = shared_address(memory), turns = job.barrier(base, offsetof(Barriers, turns));
    Ring ring = {base, job.barrier(base, offsetof(Barriers, stages)), job.stages,
                 !job.keeps_filter};
    Ring halos = {base + job.halos_at, job.barrier(base, offsetof(Barriers, halos)), job.halos};
    int warp = __shfl_sync(FULL_WARP, int(threadIdx.x / WARP_SIZE), 0);
    Share share(job.order);
    start_block<S>(job, share, ring);
    halos.set_up(S::WARPS);
    if (threadIdx.x < MOST_WARPGROUPS)
        barrier_init(turns + threadIdx.x * MBARRIER_BYTES, WARPGROUP_WARPS);
    if (!S::IS_FRAMED) clear_last_lines(job, memory);
    __syncthreads();
    if (warp < S::WARPS) {
        using Input = std::conditional_t<S::IS_FRAMED, FramedInput<S>, MaskedInput<S>>;
        Lag lag(job, turns, warp / WARPGROUP_WARPS, S::WARPS / WARPGROUP_WARPS);
        consume<S>(job, share, warp, ring, memory, Input{job, share.blocks, warp, halos, lag});
    } else {
        if (S::TRADES_REGISTERS) yield_registers<S::PRODUCER_REGISTERS>();
        if (warp == S::WARPS && elect_one()) produce_filters<S>(job, share, ring);
        if (warp == S::WARPS + 1 && elect_one()) produce_halos<S>(job, map, share, halos);
    }
#endif
}

template <class T, size_t Index>
dnt_status launch_shape(const dnt_task &task, Queue queue) {
    using S = Shape<T, Index>;
    Convolution conv(task), gathered = S::IS_FRAMED ? framed(conv) : conv;
    WarpgroupPlan plan(conv, conv.kernel, current_card());
    CUtensorMap map;
    DNT_TRY((S::IS_FRAMED ? map_windows : map_pixels)(gathered, plan.halo.channels,
                                                      plan.halo.box_rows, map));
    return launch(halo_convolution<S>, grid_of<S>(conv, plan, queue), map,
                  {{conv, gathered, plan}, {task, plan}});
}

} // namespace

dnt_status convolve_with_halos(const dnt_task &task, Queue queue) {
    return with_type_and_tile<HALO_SHAPES, std::size(HALO_SHAPES)>(
        task, [&](auto value, auto tile) {
            return launch_shape<decltype(value), decltype(tile)::value>(task, queue);
        });
}

} // namespace dnt
