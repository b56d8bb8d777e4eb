// Implicit GEMM on Hopper. One thread has the copy engine fill a ring of stages, each the tile's
// input rows and then its filter rows; the warpgroups before it multiply them with wgmma.
//
// A block takes one tile, or many if persistent, or shares one with the rest of its cluster.
#include "conv/epilogue.cuh"
#include "conv/gemm.cuh"
#include "conv/hopper.cuh"
#include "conv/input_map.cuh"
#include "conv/kernels.cuh"

#include <iterator>
#include <utility>

// For other architectures the kernel is empty, and leaves its helpers unused.
#if defined(__NVCC__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
#pragma nv_diag_suppress declared_but_not_referenced
#endif

namespace dnt {
namespace {

constexpr int K_STEPS = BLOCK_K / 16;

struct Job {
    Gemm gemm;
    Epilogue epilogue;
    TileOrder order;
    int stages;
    int tile_step; // from a block's tile to its next
    bool pointwise;
    int copy_lanes;
    // A stage's input as wgmma sees it, in units of 16 bytes. Worked out in the main loop, these
    // would take longer than a small tile's products.
    unsigned input_layout, warpgroup_step, k_starts[K_STEPS];
};

// Each warpgroup has 64 of the rows.
template <int Height, int Width>
struct Shape {
    static constexpr int HEIGHT = Height, WIDTH = Width;
    static constexpr int INPUT_BYTES = Height * ROW_BYTES,
                         STAGE_BYTES = (Height + Width) * ROW_BYTES;
    static constexpr int CONSUMERS = 2 * Height, RUNS = Width / 2 / DNT_LANES;
    static constexpr int RESIDENT = wgmma_most_resident(Height, Width);
    // The widest tile needs the producer's registers, which only a whole warpgroup can give up.
    static constexpr bool TRADES_REGISTERS = Width == WIDEST_TILE;
    static constexpr int THREADS = CONSUMERS + (TRADES_REGISTERS ? 128 : 32);
    static constexpr bool SHORT_OF_REGISTERS = Height == 128 && Width == 128;
    using ThreadTile = Tile<1, Width, SHORT_OF_REGISTERS ? 2 : RUNS>;
};

// A position in the ring. Each stage has a barrier that says it is full and one that says it is
// free again; they follow the stages.
struct Ring {
    unsigned base, barriers;
    int stages, stage = 0, parity = 0;

    __device__ unsigned full() const { return barriers + 16 * stage; }
    __device__ unsigned vacant() const { return full() + 8; }
    __device__ void advance() {
        if (++stage < stages) return;
        stage = 0;
        parity ^= 1;
    }
};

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
__device__ inline void copy_filter_block(const Job &job, const Ring &ring, int column, int block) {
    int first_row = column * S::WIDTH,
        bytes = min(S::WIDTH, job.gemm.filter.rows - first_row) * ROW_BYTES;
    barrier_expect(ring.full(), S::INPUT_BYTES + bytes);
    copy_bytes(ring.base + ring.stage * S::STAGE_BYTES + S::INPUT_BYTES,
               static_cast<const char *>(job.gemm.weights) +
                   size_t(block * job.gemm.filter.rows + first_row) * ROW_BYTES,
               bytes, ring.full());
}

// Moves `tap` on by a block. Past the filter's end it asks for lanes that do not exist, and so
// gets zeros.
template <class S>
__device__ inline void copy_input_block(const Job &job, const CUtensorMap &map, const Ring &ring,
                                        int pixel, Corner corner, Tap &tap) {
    unsigned target = ring.base + ring.stage * S::STAGE_BYTES;
    if (job.pointwise) {
        copy_rows(target, map, tap.lane, pixel, ring.full());
        tap.lane += BLOCK_K;
        return;
    }
    int dilation = job.gemm.window.dilation, last = (job.gemm.window.size - 1) * dilation;
#pragma unroll 1
    for (int done = 0; done < BLOCK_K; done += job.copy_lanes) {
        copy_windows(target + done * S::HEIGHT * int(sizeof(half)), map, tap.lane, corner.x,
                     corner.y, corner.n, tap.dx, tap.dy, ring.full());
        tap.lane += job.copy_lanes;
        if (tap.lane < job.gemm.input_lanes.value || (tap.dx == last && tap.dy == last)) continue;
        tap.lane = 0;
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
        copy_filter_block<S>(job, ring, column, share.first_block + i);
    return early;
}

template <class S>
__device__ inline void produce(const Job &job, const CUtensorMap &map, const Share &share,
                               Ring ring) {
    int early = copy_weights_early<S>(job, share, ring);
    const Tap first_tap(job.gemm, share.first_block * BLOCK_K);
    await_previous_kernel();
    for (int tile = share.tile; tile < job.order.count; tile += job.tile_step, early = 0) {
        int row, column;
        job.order.locate(tile, row, column);
        Corner corner = job.gemm.corner(row * S::HEIGHT);
        Tap tap = first_tap;
#pragma unroll 1
        for (int i = 0; i < share.blocks; i++, ring.advance()) {
            if (i >= early) {
                barrier_wait(ring.vacant(), ring.parity ^ 1);
                copy_filter_block<S>(job, ring, column, share.first_block + i);
            }
            copy_input_block<S>(job, map, ring, row * S::HEIGHT, corner, tap);
        }
    }
}

template <class S>
__device__ inline void multiply_tile(typename S::ThreadTile &tile, const Job &job, int blocks,
                                     int warpgroup, Ring &ring) {
    unsigned inputs = matrix_start(ring.base) + warpgroup * job.warpgroup_step,
             filters = matrix_start(ring.base + S::INPUT_BYTES);
    unsigned previous = 0;
    pin(tile.sums);
#pragma unroll 1
    for (int i = 0; i < blocks; i++, ring.advance()) {
        barrier_wait(ring.full(), ring.parity);
        wgmma_begin();
        unsigned stage = ring.stage * (S::STAGE_BYTES / 16);
#pragma unroll
        for (int k = 0; k < K_STEPS; k++)
            wgmma(tile.sums[0], matrix(inputs + stage + job.k_starts[k], job.input_layout),
                  matrix(filters + stage + 2 * k, matrix_layout(ROW_BYTES)));
        wgmma_commit();
        wgmma_wait<1>();
        if (i > 0 && threadIdx.x % 32 == 0) barrier_arrive(previous);
        previous = ring.vacant();
    }
    wgmma_wait<0>();
    pin(tile.sums);
    if (threadIdx.x % 32 == 0) barrier_arrive(previous);
}

// Each block of the cluster leaves its sums where its ring was, then finishes every splits-th run
// from all of them, added in the order of their ranks.
template <class S>
__device__ inline void finish_in_cluster(const typename S::ThreadTile &tile, const Job &job,
                                         int rank, float4 *pieces) {
    constexpr int PIECE_BYTES = S::CONSUMERS * sizeof(float4);
    int splits = job.order.splits.value;
    sync_first_threads(S::CONSUMERS);
    tile.spill(pieces + threadIdx.x, S::CONSUMERS);
    cluster_arrive();
    Run added = rank < S::RUNS
                    ? job.epilogue.load_residual(tile.pixel_of(rank), tile.channel_of(rank))
                    : Run{};
    cluster_wait();
#pragma unroll 1
    for (int run = rank; run < S::RUNS; run += splits) {
        unsigned address = shared_address(pieces + threadIdx.x) + 2 * run * PIECE_BYTES;
        Run next = run + splits < S::RUNS
                       ? job.epilogue.load_residual(tile.pixel_of(run + splits),
                                                    tile.channel_of(run + splits))
                       : Run{};
        Lanes sum = {};
#pragma unroll 1
        for (int first = 0; first < splits; first += 4) {
            float4 low[4] = {}, high[4] = {};
#pragma unroll
            for (int i = 0; i < 4; i++)
                if (first + i < splits) {
                    low[i] = load_from_block(address, first + i);
                    high[i] = load_from_block(address + PIECE_BYTES, first + i);
                }
#pragma unroll
            for (int i = 0; i < 4; i++)
                add_spilled(sum, low[i], high[i]);
        }
        job.epilogue.finish_run(tile.pixel_of(run), tile.channel_of(run), sum, added);
        added = next;
    }
    // No block may leave while another still reads its shared memory.
    cluster_arrive_unordered();
    cluster_wait();
}

template <class S>
__device__ inline void consume(const Job &job, const Share &share, int warp, Ring ring,
                               float4 *pieces) {
    bool whole = job.order.splits.value == 1;
    for (int index = share.tile; index < job.order.count; index += job.tile_step) {
        int row, column;
        job.order.locate(index, row, column);
        typename S::ThreadTile tile;
        tile.start(job.epilogue, row * S::HEIGHT + warp * 16, column * S::WIDTH, share.split == 0);
        if (index == share.tile) await_previous_kernel();
        if (whole) tile.fetch_residuals(job.epilogue);
        multiply_tile<S>(tile, job, share.blocks, warp / 4, ring);
        if (!whole) return finish_in_cluster<S>(tile, job, share.split, pieces);
        tile.finish(job.epilogue);
    }
}

#endif

template <class S>
__global__ __launch_bounds__(S::THREADS,
                             S::RESIDENT) void wgmma_convolution(DNT_IN_PLACE CUtensorMap map,
                                                                 DNT_IN_PLACE Job job) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    extern __shared__ __align__(1024) float4 memory[];
    Ring ring = {shared_address(memory), shared_address(memory) + job.stages * S::STAGE_BYTES,
                 job.stages};
    int warp = __shfl_sync(ALL_LANES, int(threadIdx.x / 32), 0);
    if (threadIdx.x == S::CONSUMERS) prefetch_map(map);
    if (threadIdx.x < job.stages) {
        barrier_init(ring.barriers + 16 * threadIdx.x, 1);
        barrier_init(ring.barriers + 16 * threadIdx.x + 8, S::CONSUMERS / 32);
        publish_barriers();
    }
    __syncthreads();
    Share share(job.order);
    if (warp < S::CONSUMERS / 32) {
        if (S::TRADES_REGISTERS) take_registers<232>();
        consume<S>(job, share, warp, ring, memory);
    } else {
        if (S::TRADES_REGISTERS) yield_registers<40>();
        if (warp == S::CONSUMERS / 32 && elect_one()) produce<S>(job, map, share, ring);
    }
#endif
}

template <size_t Index>
dnt_status launch_shape(const dnt_op &op, const dnt_launch &how) {
    constexpr TileShape SHAPE = WGMMA_SHAPES[Index];
    using S = Shape<SHAPE.height, SHAPE.width>;
    Card card = current_card();
    InputMap input;
    DNT_TRY(map_input(op, S::HEIGHT, input));
    Gemm gemm(op);
    int splits = op.tiling.splits;
    TileOrder order(gemm, S::HEIGHT, S::WIDTH, splits, how.backwards);
    int tiles_at_once = op.tiling.persistent
                            ? min(order.count, card.multiprocessors * op.tiling.resident)
                            : order.count;
    int blocks = dnt_divide_up(order.blocks, splits) * dnt_divide_up(order.count, tiles_at_once);
    int spilled =
        splits > 1 ? dnt_divide_up(S::HEIGHT * S::WIDTH * sizeof(float), S::STAGE_BYTES) : 0;
    int stages = min(min(stages_that_fit(card, SHAPE, op.tiling.resident), MOST_STAGES),
                     max(blocks, spilled));
    Job job = {gemm,
               Epilogue(op, how),
               order,
               stages,
               tiles_at_once,
               input.pointwise,
               input.lanes,
               matrix_layout(input.lanes * 2),
               64 * input.lanes / 8u,
               {}};
    for (int k = 0; k < BLOCK_K; k += 16)
        job.k_starts[k / 16] = (k / input.lanes * input.lanes * S::HEIGHT + k % input.lanes) / 8;
    Grid grid = {unsigned(tiles_at_once * splits),        S::THREADS,  how.stream,
                 stages * S::STAGE_BYTES + BARRIER_BYTES, how.overlap, splits};
    return launch(wgmma_convolution<S>, grid, input.map, job);
}

template <size_t... Index>
auto launcher_of(int shape, std::index_sequence<Index...>) {
    decltype(&launch_shape<0>) const launchers[] = {launch_shape<Index>...};
    return launchers[shape];
}

} // namespace

dnt_status convolve_with_wgmma(const dnt_op &op, const dnt_launch &how) {
    return launcher_of(op.tiling.shape, std::make_index_sequence<std::size(WGMMA_SHAPES)>())(op,
                                                                                             how);
}

} // namespace dnt
