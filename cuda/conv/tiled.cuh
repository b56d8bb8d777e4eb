// Implicit GEMM through shared memory, for any card and any shape. mma.cu and fp32.cu each give it
// a way to multiply.
//
// The sum goes in steps, each of which passes through one stage of a ring. A warp takes a stage in
// slices, and reads the operands of the next slice while it multiplies those in hand.
#pragma once
#include "conv/loader.cuh"
#include "conv/tile_end.cuh"

#include <utility>

namespace dnt {

// A TileShape as constants that device code can use. A slice is `SliceBytes` of each row.
template <class T, const TileShape *Shapes, size_t Index, int SliceBytes>
struct Tiling {
    using Element = T;
    using Moved = std::conditional_t<IS_INT8<T>, char2, T>; // what the loader counts in
    static constexpr dnt_type TYPE = sizeof(Moved) == sizeof(half) ? DNT_F16 : DNT_F32;
    static constexpr int HEIGHT = Shapes[Index].height, WIDTH = Shapes[Index].width;
    static constexpr int DOWN = Shapes[Index].down, ACROSS = Shapes[Index].across;
    static constexpr int DEEP = Shapes[Index].deep, TAPS = Shapes[Index].taps();
    static constexpr WindowKind WINDOW = Shapes[Index].window;
    static constexpr int ROW_BYTES = Shapes[Index].row_bytes, DEPTH = ROW_BYTES / sizeof(Moved);
    static constexpr int INPUT_ROWS = Shapes[Index].input_rows(),
                         INPUT_BYTES = INPUT_ROWS * ROW_BYTES;
    static constexpr int STAGE_BYTES = Shapes[Index].stage_bytes(),
                         THREADS = Shapes[Index].threads();
    static constexpr int CHUNKS = ROW_BYTES / CHUNK_BYTES, PASS = THREADS / CHUNKS;
    static constexpr int WARP_HEIGHT = HEIGHT / DOWN, WARP_WIDTH = WIDTH / ACROSS;
    static constexpr int TAP_SLICES = ROW_BYTES / SliceBytes / DEEP, SLICES = TAPS * TAP_SLICES;
    static constexpr int MOST_STAGES = Shapes[Index].most_stages();
    static constexpr bool IS_OFFERED = Shapes[Index].serves(IS_INT8<T>);
    // With 0 the kernel is empty, and is never offered.
    static constexpr int RESIDENT = tiled_most_resident(Shapes[Index], TYPE, DNT_ARCHITECTURE);
    static constexpr int LAUNCH_BOUND = RESIDENT > 0 ? RESIDENT : 1;
    static_assert(WARP_HEIGHT % 16 == 0 && WARP_WIDTH % CHANNEL_GROUP == 0 && TAP_SLICES > 0,
                  "warps take whole products");
};

// A warp's part of the tile, and which of the warps that share that part it is.
struct WarpPlace {
    int row, column, layer;
};

template <class T>
struct TiledJob {
    TileOrder order;
    int whole_tiles; // the rest are split
    int stages;
    Gemm gemm;
    EpilogueOf<T> epilogue;
    char *workspace;
};

// A thread block's tile, its steps of that tile's sum, and a warp's part of them.
template <class S>
struct TileShare {
    int among_split; // the tile's number among those that are split, or negative
    int split = 0, first = 0, end;
    int pixel, channel;
    WarpPlace warp;

    __device__ explicit TileShare(const TiledJob<typename S::Element> &job)
        : end(job.order.blocks) {
        // Read afresh, so that a second TileShare keeps no registers of the first in use.
        int index, thread;
        asm volatile("mov.u32 %0, %%ctaid.x; mov.u32 %1, %%tid.x;" : "=r"(index), "=r"(thread));
        among_split = index - job.whole_tiles;
        if (among_split >= 0) {
            split = job.order.splits.split(among_split);
            index = job.whole_tiles + among_split;
            first = job.order.first_block(split);
            end = job.order.first_block(split + 1);
        }
        job.order.locate(index, pixel, channel);
        pixel *= S::HEIGHT;
        channel *= S::WIDTH;
        unsigned number = unsigned(thread) / WARP_SIZE;
        warp = {int(number / S::ACROSS % S::DOWN * S::WARP_HEIGHT),
                int(number % S::ACROSS * S::WARP_WIDTH),
                S::DEEP == 1 ? 0 : int(number / (S::ACROSS * S::DOWN))};
    }
};

template <class S, class Products>
__device__ inline void convolve_tile(const TiledJob<typename S::Element> &job, char *ring) {
    const Gemm &gemm = job.gemm;
    TileShare<S> share(job);
    int first = share.first, end = share.end;
    Loader<S> loader(gemm, share.pixel, share.channel, first, ring);
    Tile<typename S::Element, S::WARP_HEIGHT / 16, S::WARP_WIDTH, 1> tile;
    tile.start(job.epilogue, share.pixel + share.warp.row, share.channel + share.warp.column,
               share.split == 0 && share.warp.layer == 0, Products::lane());
    int stages = Loader<S>::ASYNCHRONOUS && S::MOST_STAGES > 2 ? job.stages : 2;
#pragma unroll 1
    for (int i = 1; i < stages - 1; i++) {
        loader.commit();
        loader.aim(gemm, first + i, ring + i * S::STAGE_BYTES, first + i < end);
        loader.start(gemm);
    }
    TileEnd<S, decltype(tile)> ending(tile);
    if (ending.FETCHES_EARLY) ending.fetch_residuals(job.epilogue);
    Products products(gemm, share.warp, share.pixel);

    // Makes the next stage readable. All warps are then done with the last, so it is filled again.
    int ring_bytes = stages * S::STAGE_BYTES, ready = ring_bytes - S::STAGE_BYTES;
    auto advance = [&](int step) {
        loader.commit();
        loader.await_oldest(stages);
        __syncthreads();
        int ahead = step + stages - 1;
        loader.aim(gemm, ahead, ring + ready, ahead < end);
        ready = ready + S::STAGE_BYTES == ring_bytes ? 0 : ready + S::STAGE_BYTES;
    };
    advance(first);
    auto operands = products.read(ring, ready, 0);
    loader.start_part(gemm, 0);
    int step = first;
#pragma unroll 1
    do {
#pragma unroll
        for (int slice = 1; slice <= S::SLICES; slice++) {
            if (slice == S::SLICES) advance(step + 1);
            auto next = products.read(ring, ready, slice % S::SLICES);
            loader.start_part(gemm, slice % S::SLICES);
            products.multiply(tile, operands);
            operands = next;
        }
    } while (++step < end);

    // A large tile has no registers to spare in the loop.
    if (!ending.FETCHES_EARLY) {
        share = TileShare<S>(job);
        tile.move_to(share.pixel + share.warp.row, share.channel + share.warp.column,
                     Products::lane());
    }
    tile.take_integers(job.epilogue.biases, share.split == 0 && share.warp.layer == 0);
    loader.await_all();
    ending.add_warps(reinterpret_cast<float2 *>(ring));
    if (share.among_split >= 0 &&
        !ending.add_blocks(share.among_split, share.split, job.order.splits.value, job.workspace))
        return;
    ending.finish(job.epilogue);
}

template <class Products>
__global__
__launch_bounds__(Products::S::THREADS, Products::S::LAUNCH_BOUND) void tiled_convolution(
    DNT_IN_PLACE TiledJob<typename Products::S::Element> job) {
    using S = typename Products::S;
    extern __shared__ __align__(1024) char ring[];
    if constexpr (S::RESIDENT > 0) convolve_tile<S, Products>(job, ring);
}

template <class Products>
constexpr auto kernel_if_offered() {
    using S = typename Products::S;
    void (*kernel)(TiledJob<typename S::Element>) = nullptr;
    if constexpr (S::IS_OFFERED) kernel = tiled_convolution<Products>;
    return kernel;
}

template <class T, template <size_t> class Products, size_t... Index>
dnt_status convolve_in_tiles(const Convolution &conv, Queue queue, std::index_sequence<Index...>) {
    void (*const kernels[])(TiledJob<T>) = {kernel_if_offered<Products<Index>>()...};
    TiledPlan plan(conv, conv.kernel, current_card());
    TileShape shape = plan.shape;
    TileOrder order(conv, shape.width, plan.tiles, plan.steps);
    int whole_tiles = plan.tiles - plan.split_tiles;
    Grid grid = {unsigned(whole_tiles + plan.split_tiles * conv.kernel.splits),
                 unsigned(shape.threads()), queue, plan.shared_bytes};
    return launch(
        kernels[conv.kernel.tile], grid,
        {order, whole_tiles, plan.stages, Gemm(conv), EpilogueOf<T>(conv), conv.workspace});
}

} // namespace dnt
