// Implicit GEMM with mma.sync, for compute capability 7.5 and later and any shape.
//
// Blocks of 64 values of k pass through a ring of stages in shared memory, each the tile's input
// rows and then its filter rows, swizzled as filter.cuh says.
#include "conv/epilogue.cuh"
#include "conv/gemm.cuh"
#include "conv/kernels.cuh"

#include <iterator>
#include <utility>

namespace dnt {
namespace {

// A thread's 16-byte copies into one stage. Turing has no cp.async, so there they wait in registers
// while the tensor cores work.
template <int Count>
struct Copies {
#if __CUDA_ARCH__ >= 800
    __device__ void start(int, char *target, const void *source, bool exists) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(target)),
                     "l"(source), "r"(exists ? 16 : 0)
                     : "memory");
    }
    __device__ void end(char *, int, bool) {
        asm volatile("cp.async.commit_group;" ::: "memory");
    }
    __device__ static void await_oldest(int stages) {
        if (stages == 2)
            asm volatile("cp.async.wait_group 0;" ::: "memory");
        else if (stages == 3)
            asm volatile("cp.async.wait_group 1;" ::: "memory");
        else
            asm volatile("cp.async.wait_group 2;" ::: "memory");
    }
#else
    uint4 values[Count];
    __device__ void start(int i, char *, const void *source, bool exists) {
        values[i] = exists ? *static_cast<const uint4 *>(source) : uint4{};
    }
    __device__ void end(char *stage, int step, bool started) {
#pragma unroll
        for (int i = 0; i < Count && started; i++)
            *reinterpret_cast<uint4 *>(stage + i * step) = values[i];
    }
    __device__ static void await_oldest(int) {}
#endif
};

// A row takes a thread for each chunk, so the block fills PASS rows at a time.
template <int Height, int Width, int Threads>
struct Loader {
    static constexpr int PASS = Threads / ROW_CHUNKS, INPUTS = Height / PASS,
                         FILTERS = Width / PASS;
    InputRow rows[INPUTS];
    Copies<INPUTS + FILTERS> copies;
    int filter_row;

    __device__ Loader(const Gemm &gemm, int pixel, int channel)
        : filter_row(channel + int(threadIdx.x / ROW_CHUNKS)) {
#pragma unroll
        for (int i = 0; i < INPUTS; i++)
            rows[i] = InputRow(gemm, pixel + int(threadIdx.x / ROW_CHUNKS) + i * PASS);
    }

    __device__ void start(const Gemm &gemm, char *stage, int block) {
        char *target = stage + CHUNK_BYTES * threadIdx.x;
        // Inputs are swizzled as they are gathered; filters were packed so.
        unsigned swizzled_chunk = (threadIdx.x ^ threadIdx.x / ROW_CHUNKS) % ROW_CHUNKS;
        Tap tap(gemm, block * BLOCK_K + int(swizzled_chunk * CHUNK_HALVES));
#pragma unroll
        for (int i = 0; i < INPUTS; i++)
            copies.start(i, target + i * PASS * ROW_BYTES, rows[i].template at<half>(gemm, tap),
                         rows[i].has(gemm, tap));
        const half *filter = static_cast<const half *>(gemm.weights) +
                             ((block * gemm.filter.rows + filter_row) * BLOCK_K +
                              int(threadIdx.x % ROW_CHUNKS * CHUNK_HALVES));
#pragma unroll
        for (int i = 0; i < FILTERS; i++)
            copies.start(INPUTS + i, target + (INPUTS + i) * PASS * ROW_BYTES,
                         filter + i * PASS * BLOCK_K, filter_row + i * PASS < gemm.filter.rows);
    }

    __device__ void end(char *stage, bool started) {
        copies.end(stage + CHUNK_BYTES * threadIdx.x, PASS * ROW_BYTES, started);
    }
};

__device__ inline void load_matrices(unsigned (&registers)[4], const char *stage, int row,
                                     int chunk) {
#if __CUDA_ARCH__ >= 750
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(registers[0]), "=r"(registers[1]), "=r"(registers[2]), "=r"(registers[3])
                 : "r"(shared_address(stage) + row * ROW_BYTES +
                       (chunk ^ int(threadIdx.x % ROW_CHUNKS)) * CHUNK_BYTES)
                 : "memory");
#endif
}

// ldmatrix loads four 8x8 matrices, each from the row addresses that eight lanes give. For the
// input they are the quarters of 16 pixels by 16 values of k; for the filter, two 16x8 operands.
template <int Slabs, int Sums>
__device__ inline void multiply_stage(float (&sums)[Slabs][Sums], const char *stage, int input_row,
                                      int filter_row) {
    int lane = int(threadIdx.x % WARP_SIZE);
#pragma unroll
    for (int chunk = 0; chunk < ROW_CHUNKS; chunk += 2) {
        unsigned a[Slabs][4] = {}, b[4] = {};
#pragma unroll
        for (int slab = 0; slab < Slabs; slab++)
            load_matrices(a[slab], stage, input_row + 16 * slab + lane % 16, chunk + lane / 16);
#pragma unroll
        for (int j = 0; j < Sums; j += 8) {
            load_matrices(b, stage, filter_row + 2 * j + lane / 16 * 8 + lane % 8,
                          chunk + lane / 8 % 2);
#pragma unroll
            for (int slab = 0; slab < Slabs; slab++) {
                mma(&sums[slab][j], a[slab], b[0], b[1]);
                mma(&sums[slab][j + 4], a[slab], b[2], b[3]);
            }
        }
    }
}

// The last of a tile's blocks to arrive adds up all their sums, always in the same order.
template <class WarpTile>
__device__ inline void finish_split(const WarpTile &tile, const Epilogue &epilogue, int index,
                                    int split, int splits, char *workspace) {
    int threads = int(blockDim.x), block_pieces = 2 * WarpTile::RUNS * threads;
    int *arrived = reinterpret_cast<int *>(workspace) + index;
    float4 *pieces = reinterpret_cast<float4 *>(workspace + COUNTER_BYTES) +
                     index * splits * block_pieces + threadIdx.x;
    tile.spill(pieces + split * block_pieces, threads);
    __threadfence();
    __syncthreads();
    if (!__syncthreads_or(threadIdx.x == 0 && atomicAdd(arrived, 1) == splits - 1)) return;
    __threadfence();
    if (threadIdx.x == 0) *arrived = 0;
    constexpr int TOGETHER = WarpTile::RUNS < 4 ? WarpTile::RUNS : 4;
#pragma unroll 1
    for (int first = 0; first < WarpTile::RUNS; first += TOGETHER) {
        Channels sums[TOGETHER] = {};
        Run added[TOGETHER];
#pragma unroll
        for (int i = 0; i < TOGETHER; i++)
            added[i] = epilogue.load_residual(tile.pixel_of(first + i), tile.channel_of(first + i));
#pragma unroll 2
        for (int from = 0; from < splits; from++)
#pragma unroll
            for (int i = 0; i < TOGETHER; i++) {
                const float4 *piece = pieces + from * block_pieces + 2 * (first + i) * threads;
                add_spilled(sums[i], __ldcg(piece), __ldcg(piece + threads));
            }
#pragma unroll
        for (int i = 0; i < TOGETHER; i++)
            epilogue.finish_run(tile.pixel_of(first + i), tile.channel_of(first + i), sums[i],
                                added[i]);
    }
}

template <int Height, int Width, int Down, int Across>
__global__ __launch_bounds__(WARP_SIZE *Down *Across) void mma_convolution(
    Gemm gemm, Epilogue epilogue, TileOrder order, int stages, char *workspace) {
    constexpr int STAGE_BYTES = (Height + Width) * ROW_BYTES;
    extern __shared__ __align__(128) char ring[];
    int index = int(blockIdx.x), split = order.splits.split(index), tile_row, tile_column;
    order.locate(index, tile_row, tile_column);
    int warp = int(threadIdx.x / WARP_SIZE), warp_row = warp / Across * (Height / Down),
        warp_column = warp % Across * (Width / Across);
    int first = order.first_block(split), blocks = order.first_block(split + 1) - first;

    Tile<Height / Down / 16, Width / Across, 2> tile;
    tile.start(epilogue, tile_row * Height + warp_row, tile_column * Width + warp_column,
               split == 0);
    Loader<Height, Width, WARP_SIZE * Down * Across> loader(gemm, tile_row * Height,
                                                            tile_column * Width);
    await_previous_kernel();

    for (int i = 0; i < stages - 1; i++) {
        if (i < blocks) loader.start(gemm, ring + i * STAGE_BYTES, first + i);
        loader.end(ring + i * STAGE_BYTES, i < blocks);
    }
    tile.fetch_residuals(epilogue);
    for (int i = 0, ready = 0, vacant = stages - 1; i < blocks; i++) {
        loader.copies.await_oldest(stages);
        __syncthreads();
        bool more = i + stages - 1 < blocks;
        if (more) loader.start(gemm, ring + vacant * STAGE_BYTES, first + i + stages - 1);
        multiply_stage(tile.sums, ring + ready * STAGE_BYTES, warp_row, Height + warp_column);
        loader.end(ring + vacant * STAGE_BYTES, more);
        vacant = ready;
        ready = ready + 1 == stages ? 0 : ready + 1;
    }
    if (order.splits.value == 1)
        tile.finish(epilogue);
    else
        finish_split(tile, epilogue, index, split, order.splits.value, workspace);
}

template <size_t... Index>
auto kernel_of(int shape, std::index_sequence<Index...>) {
    using Kernel = void (*)(Gemm, Epilogue, TileOrder, int, char *);
    const Kernel kernels[] = {mma_convolution<MMA_SHAPES[Index].height, MMA_SHAPES[Index].width,
                                              MMA_SHAPES[Index].down, MMA_SHAPES[Index].across>...};
    return kernels[shape];
}

} // namespace

dnt_status convolve_with_mma(const Convolution &conv, Queue queue) {
    TileShape shape = MMA_SHAPES[conv.kernel.tile];
    Gemm gemm(conv);
    TileOrder order(gemm, shape.height, shape.width, conv.kernel.splits, conv.reversed);
    int useful = max(dnt_divide_up(order.blocks, conv.kernel.splits) + 1, 2);
    int stages = min(
        min(stages_that_fit(current_card(), shape, conv.kernel.resident), MOST_MMA_STAGES), useful);
    Grid grid = {unsigned(order.count * conv.kernel.splits),
                 unsigned(WARP_SIZE * shape.down * shape.across), queue,
                 stages * shape.stage_bytes()};
    return launch(kernel_of(conv.kernel.tile, std::make_index_sequence<std::size(MMA_SHAPES)>()),
                  grid, gemm, Epilogue(conv), order, stages, conv.workspace);
}

} // namespace dnt
