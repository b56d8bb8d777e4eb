// Implicit GEMM on Hopper. One thread has TMA fill a ring of stages, each the tile's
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

constexpr int WGMMA_K = 16, K_STEPS = BLOCK_K / WGMMA_K;
constexpr int WARPGROUP_WARPS = 4, WARP_ROWS = 16, WARPGROUP_ROWS = WARPGROUP_WARPS * WARP_ROWS;
constexpr int UNIT_HALVES = DESCRIPTOR_UNIT / sizeof(half);
// A thread's registers after setmaxnreg. Two warpgroups of one and one of the other fill the file.
constexpr int CONSUMER_REGISTERS = 232, PRODUCER_REGISTERS = 40;

struct Job {
    Gemm gemm;
    Epilogue epilogue;
    TileOrder order;
    int stages;
    int tile_step; // from a block's tile to its next
    bool pointwise;
    int box_channels;
    // A stage's input as wgmma sees it, in descriptor units. Worked out in the main loop, these
    // would take longer than a small tile's products.
    unsigned input_layout, warpgroup_step, k_starts[K_STEPS];
};

template <int Height, int Width>
struct Shape {
    static constexpr int HEIGHT = Height, WIDTH = Width;
    static constexpr int INPUT_BYTES = Height * ROW_BYTES,
                         STAGE_BYTES = (Height + Width) * ROW_BYTES;
    static constexpr int CONSUMERS = Height / WARP_ROWS * WARP_SIZE,
                         RUNS = Width / 2 / DNT_CHANNEL_PACK;
    static constexpr int RESIDENT = wgmma_most_resident(Height, Width);
    // The widest tile needs the producer's registers, which only a whole warpgroup can give up.
    static constexpr bool TRADES_REGISTERS = Width == WIDEST_TILE;
    static constexpr int THREADS = CONSUMERS + (TRADES_REGISTERS ? WARPGROUP_WARPS : 1) * WARP_SIZE;
    static constexpr bool SHORT_OF_REGISTERS = Height == 128 && Width == 128;
    using ThreadTile = Tile<1, Width, SHORT_OF_REGISTERS ? 2 : RUNS>;
};

// A position in the ring. Each stage has a barrier that says it is full and one that says it is
// free again; they follow the stages.
struct Ring {
    unsigned base, barriers;
    int stages, stage = 0, parity = 0;

    __device__ unsigned full() const { return barriers + 2 * MBARRIER_BYTES * stage; }
    __device__ unsigned vacant() const { return full() + MBARRIER_BYTES; }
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
    tma_load_bytes(ring.base + ring.stage * S::STAGE_BYTES + S::INPUT_BYTES,
                   static_cast<const char *>(job.gemm.weights) +
                       size_t(block * job.gemm.filter.rows + first_row) * ROW_BYTES,
                   bytes, ring.full());
}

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
        int band_start = job.gemm.band_start(column * S::WIDTH);
        Tap tap = first_tap;
#pragma unroll 1
        for (int i = 0; i < share.blocks; i++, ring.advance()) {
            if (i >= early) {
                barrier_wait(ring.vacant(), ring.parity ^ 1);
                copy_filter_block<S>(job, ring, column, share.first_block + i);
            }
            copy_input_block<S>(job, map, ring, row * S::HEIGHT, corner, band_start, tap);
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
        unsigned stage = ring.stage * (S::STAGE_BYTES / DESCRIPTOR_UNIT);
#pragma unroll
        for (int k = 0; k < K_STEPS; k++)
            wgmma(tile.sums[0], matrix(inputs + stage + job.k_starts[k], job.input_layout),
                  matrix(filters + stage + k * WGMMA_K / UNIT_HALVES, matrix_layout(ROW_BYTES)));
        wgmma_commit();
        wgmma_wait<1>();
        if (i > 0 && threadIdx.x % WARP_SIZE == 0) barrier_arrive(previous);
        previous = ring.vacant();
    }
    wgmma_wait<0>();
    pin(tile.sums);
    if (threadIdx.x % WARP_SIZE == 0) barrier_arrive(previous);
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
        Channels sum = {};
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
        tile.start(job.epilogue, row * S::HEIGHT + warp * WARP_ROWS, column * S::WIDTH,
                   share.split == 0);
        if (index == share.tile) await_previous_kernel();
        if (whole) tile.fetch_residuals(job.epilogue);
        multiply_tile<S>(tile, job, share.blocks, warp / WARPGROUP_WARPS, ring);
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
    int warp = __shfl_sync(FULL_WARP, int(threadIdx.x / WARP_SIZE), 0);
    if (threadIdx.x == S::CONSUMERS) prefetch_tensor_map(map);
    if (threadIdx.x < job.stages) {
        Ring own = ring;
        own.stage = int(threadIdx.x);
        barrier_init(own.full(), 1);
        barrier_init(own.vacant(), S::CONSUMERS / WARP_SIZE);
        publish_barriers();
    }
    __syncthreads();
    Share share(job.order);
    if (warp < S::CONSUMERS / WARP_SIZE) {
        if (S::TRADES_REGISTERS) take_registers<CONSUMER_REGISTERS>();
        consume<S>(job, share, warp, ring, memory);
    } else {
        if (S::TRADES_REGISTERS) yield_registers<PRODUCER_REGISTERS>();
        if (warp == S::CONSUMERS / WARP_SIZE && elect_one()) produce<S>(job, map, share, ring);
    }
#endif
}

template <size_t Index>
dnt_status launch_shape(const Convolution &conv, Queue queue) {
    constexpr TileShape SHAPE = WGMMA_SHAPES[Index];
    using S = Shape<SHAPE.height, SHAPE.width>;
    Card card = current_card();
    InputMap input;
    DNT_TRY(map_input(conv, S::HEIGHT, input));
    Gemm gemm(conv);
    int splits = conv.kernel.splits;
    TileOrder order(gemm, S::HEIGHT, S::WIDTH, splits, conv.reversed);
    int tiles_at_once = conv.kernel.persistent
                            ? min(order.count, card.multiprocessors * conv.kernel.resident)
                            : order.count;
    int blocks = dnt_divide_up(order.blocks, splits) * dnt_divide_up(order.count, tiles_at_once);
    int spilled =
        splits > 1 ? dnt_divide_up(S::HEIGHT * S::WIDTH * sizeof(float), S::STAGE_BYTES) : 0;
    int stages = min(min(stages_that_fit(card, SHAPE, conv.kernel.resident), MOST_STAGES),
                     max(blocks, spilled));
    Job job = {gemm,
               Epilogue(conv),
               order,
               stages,
               tiles_at_once,
               input.pointwise,
               input.box_channels,
               matrix_layout(input.box_channels * int(sizeof(half))),
               unsigned(WARPGROUP_ROWS * input.box_channels / UNIT_HALVES),
               {}};
    // A stage holds one TMA box after another, each with all the tile's rows.
    for (int k = 0; k < BLOCK_K; k += WGMMA_K) {
        int box = k / input.box_channels, within = k % input.box_channels;
        job.k_starts[k / WGMMA_K] = (box * input.box_channels * S::HEIGHT + within) / UNIT_HALVES;
    }
    Grid grid = {unsigned(tiles_at_once * splits), S::THREADS, queue,
                 stages * S::STAGE_BYTES + BARRIER_BYTES};
    grid.cluster = splits;
    return launch(wgmma_convolution<S>, grid, input.map, job);
}

template <size_t... Index>
auto launcher_of(int shape, std::index_sequence<Index...>) {
    decltype(&launch_shape<0>) const launchers[] = {launch_shape<Index>...};
    return launchers[shape];
}

} // namespace

dnt_status convolve_with_wgmma(const Convolution &conv, Queue queue) {
    return launcher_of(conv.kernel.tile,
                       std::make_index_sequence<std::size(WGMMA_SHAPES)>())(conv, queue);
}

} // namespace dnt
