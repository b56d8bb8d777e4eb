// Thin convolutions, the first layer above all, straight from global memory: with a short sum,
// staging through shared memory costs more than it saves.
//
// A warp makes 32 pixels by 32 channels. The order of k within a product is free as long as both
// sides agree, so each thread simply takes the next `Step` values of its rows.
#include "conv/gemm.cuh"
#include "conv/kernels.cuh"
#include "conv/tile.cuh"

namespace dnt {
namespace {

constexpr int WARPS = 4, ROWS = 4; // a thread has four rows, 8 pixels apart

// To pool, a thread's four rows are made the four pixels of one window.
__device__ inline int pooled_source(const Gemm &gemm, int pooled, int row) {
    int width = gemm.out_width.value, pooled_row = gemm.out_width.divide(2 * pooled);
    int top_left = 2 * pooled + pooled_row * width;
    return top_left + row / 2 * width + row % 2;
}

template <class T, class WarpTile>
__device__ inline void finish_pooled(const EpilogueOf<T> &epilogue, WarpTile &tile, int pooled) {
#pragma unroll
    for (auto &slab : tile.sums)
        epilogue.activate(slab);
    Channels best = tile.run(0);
#pragma unroll
    for (int row = 1; row < ROWS; row++)
#pragma unroll
        for (int i = 0; i < DNT_CHANNEL_PACK; i++)
            best.at[i] = fmaxf(best.at[i], tile.run(row).at[i]);
    OverflowWatch watch;
    epilogue.store(pooled, tile.channel, best, {}, watch);
    watch.report(epilogue.overflow);
}

// `Count` steps of k, whose loads are all in flight together.
template <int Step, int Count>
struct Steps {
    static constexpr int DEPTH = 4 * Step * Count;
    using Values = Pack<unsigned, Step / 2>;
    Tap taps[Count];
    Values filters[Count][4];

    __device__ void load_filters(const Gemm &gemm, int first, int channel) {
#pragma unroll
        for (int s = 0; s < Count; s++) {
            int k = first + (4 * s + int(threadIdx.x % 4)) * Step;
            taps[s] = Tap(gemm, k);
            // Past the end the inputs are zeros, so any weights will do.
            const half *weights =
                static_cast<const half *>(gemm.weights) +
                packed_index(gemm.filter.rows, channel + int(threadIdx.x % WARP_SIZE / 4),
                             taps[s].exists ? k : 0);
#pragma unroll
            for (int j = 0; j < 4; j++)
                filters[s][j] = *reinterpret_cast<const Values *>(weights + 8 * j * BLOCK_K);
        }
    }

    template <class Sum>
    __device__ void multiply(const Gemm &gemm, const InputRow (&rows)[ROWS],
                             Sum (&sums)[2][16]) const {
        Values inputs[Count][ROWS] = {};
#pragma unroll
        for (int s = 0; s < Count; s++)
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                if (rows[row].has(gemm, taps[s]))
                    inputs[s][row] =
                        *reinterpret_cast<const Values *>(rows[row].at<half>(gemm, taps[s]));
        // Keeps the compiler from waiting for the first loads before it issues the last.
        __syncwarp();
#pragma unroll
        for (int s = 0; s < Count; s++)
#pragma unroll
            for (int i = 0; i < Step / 2; i += 2)
#pragma unroll
                for (int product = 0; product < 8; product++) {
                    const Values &upper = inputs[s][product / 4 * 2],
                                 &lower = inputs[s][product / 4 * 2 + 1],
                                 &filter = filters[s][product % 4];
                    mma(&sums[product / 4][product % 4 * 4],
                        {upper.at[i], lower.at[i], upper.at[i + 1], lower.at[i + 1]}, filter.at[i],
                        filter.at[i + 1]);
                }
    }
};

constexpr __host__ __device__ int resident_blocks(int step, int count) {
    return step * count > 12 ? 3 : 4;
}

// `warps` is a multiple of the tiles in a row, so a warp keeps its channels, and if the sum is
// short its weights too.
template <class T, int Step, int Count, bool Pool>
__global__
__launch_bounds__(WARP_SIZE *WARPS, resident_blocks(Step, Count)) void direct_convolution(
    Gemm gemm, EpilogueOf<T> epilogue, TileOrder order, int warps) {
    int warp = int(blockIdx.x * WARPS + threadIdx.x / WARP_SIZE), tile_row, tile_column;
    order.locate(min(warp, warps - 1), tile_row, tile_column);
    int channel = CHANNEL_GROUP * tile_column;
    Steps<Step, Count> steps;
    steps.load_filters(gemm, 0, channel);
    await_previous_kernel();
    for (int index = warp; index < order.count && warp < warps; index += warps) {
        order.locate(index, tile_row, tile_column);
        Tile<T, 2, CHANNEL_GROUP, Step == 4 ? 1 : ROWS> tile;
        tile.start(epilogue, DIRECT_HEIGHT * tile_row, channel, true);
        if (!Pool) tile.fetch_residuals(epilogue);
        int pooled = DIRECT_HEIGHT / ROWS * tile_row + int(threadIdx.x % WARP_SIZE / 4);
        InputRow rows[ROWS];
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            rows[row] = InputRow(gemm, Pool ? pooled_source(gemm, pooled, row) : tile.pixel_of(row),
                                 gemm.band_start(channel));
#pragma unroll 1
        for (int first = 0; first < gemm.filter.depth; first += steps.DEPTH) {
            steps.multiply(gemm, rows, tile.accumulators());
            int next = first + steps.DEPTH;
            if (gemm.filter.depth > steps.DEPTH)
                steps.load_filters(gemm, next < gemm.filter.depth ? next : 0, channel);
        }
        tile.take_integers(epilogue.biases, true);
        if (Pool)
            finish_pooled(epilogue, tile, pooled);
        else
            tile.finish(epilogue);
    }
}

template <class T, int Step, int Count>
dnt_status launch_steps(const Convolution &conv, Queue queue) {
    Gemm gemm(conv);
    TileOrder order(conv, CHANNEL_GROUP, count_tiles(conv, shape_of(conv.kernel)),
                    gemm.filter.blocks);
    int room = WARPS * resident_blocks(Step, Count) * current_card().multiprocessors;
    int warps = min(order.count, max(room / order.columns.value, 1) * order.columns.value);
    return launch(conv.then_pool ? direct_convolution<T, Step, Count, true>
                                 : direct_convolution<T, Step, Count, false>,
                  {unsigned(dnt_divide_up(warps, WARPS)), WARP_SIZE * WARPS, queue}, gemm,
                  EpilogueOf<T>(conv), order, warps);
}

} // namespace

dnt_status convolve_directly(const Convolution &conv, Queue queue) {
    if (conv.is_int8) return launch_steps<int8_t, 8, 1>(conv, queue);
    if (conv.filter_shape.padded_inputs == 4) return launch_steps<half, 4, 3>(conv, queue);
    return FilterLayout(conv.filter_shape).depth <= Steps<8, 1>::DEPTH
               ? launch_steps<half, 8, 1>(conv, queue)
               : launch_steps<half, 8, 3>(conv, queue);
}

} // namespace dnt
