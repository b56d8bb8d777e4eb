// All that the image operators use of CUDA. The tests put a plain loop in this file's place, and so
// check the same code without a GPU.
#pragma once
#include "runtime/runtime.cuh"

#define DNT_THREAD __device__ __forceinline__

namespace dnt {

template <class Work>
__global__ __launch_bounds__(256) void work_on_image(DNT_IN_PLACE Work work, int columns,
                                                     int rows) {
    int column = int(blockIdx.x * blockDim.x + threadIdx.x),
        row = int(blockIdx.y * blockDim.y + threadIdx.y);
    await_previous_kernel();
    if (column < columns && row < rows) work(column, row);
}

// Calls work(column, row) for each place of a grid. Work that reads its source at an angle does
// better with a squarer block.
template <class Work>
dnt_status for_each(int columns, int rows, const Work &work, dnt_stream stream,
                    int block_width = 64) {
    dim3 threads(block_width, 256 / block_width),
        blocks(dnt_divide_up(columns, block_width), dnt_divide_up(rows, int(threads.y)));
    Card card;
    DNT_TRY(find_card(card));
    return launch(work_on_image<Work>, {blocks, threads, stream, 0, true}, work, columns, rows);
}

DNT_THREAD float quick_power(float base, float exponent) {
    return __powf(base, exponent);
}
DNT_THREAD float quick_ratio(float a, float b) {
    return __fdividef(a, b);
}
// The four bytes from byte `skipped` of `low` on.
DNT_THREAD uint32_t bytes_across(uint32_t low, uint32_t high, unsigned skipped) {
    return __funnelshift_r(low, high, 8 * skipped);
}
// Of each 16-bit half.
DNT_THREAD uint32_t larger_halves(uint32_t a, uint32_t b) {
    return __vmaxu2(a, b);
}
DNT_THREAD uint32_t lesser_halves(uint32_t a, uint32_t b) {
    return __vminu2(a, b);
}

} // namespace dnt
