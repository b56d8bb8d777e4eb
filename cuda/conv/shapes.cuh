// The tiles that the convolution kernels come in, and what each needs of a multiprocessor.
#pragma once
#include "conv/filter.cuh"

namespace dnt {

constexpr int BANK_BYTES = 128;           // across all the banks of shared memory
constexpr int LARGEST_SHARED = 224 << 10; // of any card so far
constexpr int REGISTER_FILE = 65536, MOST_REGISTERS = 255;

// The convolutions that a tile is for.
enum WindowKind {
    ANY_WINDOW,
    POINTWISE,
    // 3x3 windows that move a pixel at a time. A stage has a whole row of the window, and its input
    // serves all three taps.
    THREE_TAPS,
    // The same windows. The tile counts a pixel more in each row, and a row more in each picture.
    FRAMED,
    POOLED // 1x1 windows before a 2x2 maxpool. The tile counts the pooled pixels.
};
constexpr int POOLED_PIXELS = 4;

// Each kernel adds to the time of a build, so a type has only the tiles that it gains by.
enum Types { BOTH_TYPES, NOT_INT8, ONLY_INT8 };

struct TileShape {
    int height, width; // pixels and channels
    // The warps (for wgmma, warpgroups) that stand side by side along pixels, channels and k.
    int down, across, deep = 1;
    int row_bytes = ROW_BYTES; // of one pixel in a stage
    WindowKind window = ANY_WINDOW;
    int oldest = 0; // the architecture before which its stage would not fit in the registers
    Types types = BOTH_TYPES;

    constexpr bool serves(bool int8) const { return types != (int8 ? NOT_INT8 : ONLY_INT8); }
    constexpr int taps() const { return window == THREE_TAPS ? 3 : 1; }
    constexpr int threads() const { return WARP_SIZE * down * across * deep; }
    // Three taps read a pixel more at each end, and the picture's edges read a row of zeros.
    constexpr int input_rows() const {
        return taps() == 1 ? height : height + 2 + (BANK_BYTES + row_bytes - 1) / row_bytes;
    }
    constexpr int stage_bytes() const { return (input_rows() + taps() * width) * row_bytes; }
    // More would crowd out the blocks that keep a multiprocessor's eight warps at work.
    constexpr int most_stages() const {
        int stages = LARGEST_SHARED / (8 * WARP_SIZE) * threads() / stage_bytes();
        return stages < 2 ? 2 : stages > 6 ? 6 : stages;
    }
    constexpr int sum_bytes() const { return height * width * int(sizeof(float)); }
};

constexpr TileShape with(Types types, TileShape shape) {
    shape.types = types;
    return shape;
}

constexpr TileShape WGMMA_SHAPES[] = {{64, 32, 1, 1},
                                      {64, 64, 1, 1},
                                      with(NOT_INT8, {64, 128, 1, 1}),
                                      {128, 32, 2, 1},
                                      {128, 64, 2, 1},
                                      {128, 128, 2, 1},
                                      with(NOT_INT8, {128, 256, 2, 1}),
                                      {192, 128, 3, 1},
                                      {64, 64, 1, 1, 1, 128, POOLED},
                                      {128, 64, 2, 1, 1, 128, POOLED}};

// Those with shorter rows are for inputs of just that many bytes a pixel.
constexpr TileShape HALO_SHAPES[] = {with(NOT_INT8, {64, 128, 1, 1}),
                                     with(NOT_INT8, {128, 256, 2, 1}),
                                     {192, 128, 3, 1},
                                     {64, 32, 1, 1, 1, 128, FRAMED},
                                     {64, 64, 1, 1, 1, 128, FRAMED},
                                     {128, 64, 2, 1, 1, 128, FRAMED},
                                     {192, 64, 3, 1, 1, 128, FRAMED},
                                     {256, 64, 4, 1, 1, 128, FRAMED},
                                     {128, 64, 2, 1, 1, 64, FRAMED},
                                     {192, 64, 3, 1, 1, 64, FRAMED},
                                     with(NOT_INT8, {256, 32, 4, 1, 1, 64, FRAMED}),
                                     {256, 64, 4, 1, 1, 64, FRAMED},
                                     with(ONLY_INT8, {192, 128, 3, 1, 1, 64, FRAMED}),
                                     with(ONLY_INT8, {128, 64, 2, 1, 1, 32, FRAMED}),
                                     with(ONLY_INT8, {256, 32, 4, 1, 1, 32, FRAMED}),
                                     with(ONLY_INT8, {256, 64, 4, 1, 1, 32, FRAMED})};

constexpr TileShape MMA_SHAPES[] = {{128, 128, 2, 2, 1, 64},
                                    with(NOT_INT8, {128, 128, 2, 2, 1, 128, ANY_WINDOW, 80}),
                                    {96, 128, 2, 2, 1, 128, ANY_WINDOW, 80},
                                    with(NOT_INT8, {64, 128, 2, 2, 1, 128}),
                                    with(NOT_INT8, {256, 64, 4, 1, 1, 64, ANY_WINDOW, 80}),
                                    {128, 64, 2, 2, 1, 64},
                                    with(NOT_INT8, {96, 64, 2, 1, 2, 128}),
                                    {32, 64, 1, 2, 2, 128},
                                    {128, 32, 4, 1, 1, 64},

                                    with(NOT_INT8, {128, 128, 2, 2, 1, 64, POINTWISE}),
                                    with(NOT_INT8, {128, 128, 2, 2, 1, 128, POINTWISE, 80}),
                                    {96, 128, 2, 2, 1, 128, POINTWISE},
                                    {128, 64, 2, 2, 1, 64, POINTWISE},
                                    with(NOT_INT8, {64, 64, 2, 2, 1, 128, POINTWISE}),
                                    {48, 64, 1, 2, 2, 128, POINTWISE},
                                    with(NOT_INT8, {32, 64, 1, 2, 2, 128, POINTWISE}),
                                    {128, 32, 4, 1, 1, 64, POINTWISE},
                                    {32, 32, 1, 1, 4, 256, POINTWISE},

                                    with(NOT_INT8, {256, 64, 4, 1, 1, 64, THREE_TAPS, 80}),
                                    with(NOT_INT8, {256, 64, 4, 1, 1, 128, THREE_TAPS, 80}),
                                    {192, 64, 4, 1, 1, 64, THREE_TAPS},
                                    {192, 64, 4, 1, 1, 128, THREE_TAPS, 80},
                                    with(NOT_INT8, {128, 64, 2, 2, 1, 64, THREE_TAPS}),
                                    with(NOT_INT8, {96, 64, 2, 1, 2, 128, THREE_TAPS, 80}),
                                    {96, 64, 2, 2, 1, 128, THREE_TAPS, 80},
                                    with(NOT_INT8, {96, 64, 2, 2, 2, 128, THREE_TAPS}),
                                    with(NOT_INT8, {48, 64, 1, 2, 2, 128, THREE_TAPS, 80}),
                                    {96, 32, 1, 1, 4, 128, THREE_TAPS, 80},
                                    with(NOT_INT8, {96, 32, 2, 1, 4, 128, THREE_TAPS})};

constexpr TileShape FP32_SHAPES[] = {
    {128, 64, 2, 2, 1, 64}, {96, 64, 2, 2, 1, 64},  {64, 64, 2, 2, 1, 64}, {64, 64, 1, 2, 2, 128},
    {48, 64, 1, 2, 4, 256}, {128, 32, 4, 1, 1, 64}, {32, 32, 1, 1, 4, 128}};

// Before sm_80 there is no cp.async, so a stage waits in registers on its way to shared memory.
constexpr bool copies_asynchronously(int architecture) {
    return architecture >= 80;
}

// About what a thread of the mma.sync or the fp32 kernel needs so as not to spill.
constexpr int tiled_registers(TileShape shape, dnt_type type, int architecture) {
    constexpr int FOR_ADDRESSES = 36;
    int rows = shape.height / shape.down, columns = shape.width / shape.across;
    int operands = type == DNT_F16 ? (rows + columns) / 4 : rows / 2 + columns;
    int chunks = (shape.stage_bytes() / CHUNK_BYTES + shape.threads() - 1) / shape.threads();
    int waiting = copies_asynchronously(architecture) ? 0 : chunks * CHUNK_BYTES / 4;
    return rows * columns / WARP_SIZE + operands + (operands + waiting) / 2 + waiting +
           FOR_ADDRESSES + (shape.taps() - 1) * rows / 16;
}

// How many of a shape's blocks the register file holds. With 0 there is no such kernel.
constexpr int tiled_most_resident(TileShape shape, dnt_type type, int architecture) {
    if (architecture < shape.oldest || (type == DNT_F16 && architecture < 75)) return 0;
    int registers = tiled_registers(shape, type, architecture);
    int fitting =
        REGISTER_FILE / shape.threads() / (registers < MOST_REGISTERS ? registers : MOST_REGISTERS);
    return fitting < 4 ? fitting : 4;
}

constexpr __host__ __device__ int wgmma_most_resident(int height, int width) {
    return height == 64 && width <= 64 ? 3 : height <= 128 && width <= 128 ? 2 : 1;
}

constexpr __host__ __device__ int halo_most_resident(int height, int width) {
    return height * width <= 128 * 64 && height <= 128 ? 2 : 1;
}

} // namespace dnt
