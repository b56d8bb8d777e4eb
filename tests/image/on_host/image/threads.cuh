// Takes the place of cuda/image/threads.cuh, so that the image operators run on host memory.
#pragma once
#include "core/op.h"
#include "core/status.h"

#include <algorithm>

#define DNT_THREAD inline

namespace dnt {

template <class Work>
dnt_status for_each(int columns, int rows, const Work &work, dnt_stream stream,
                    int block_width = 0) {
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++)
            work(column, row);
    return DNT_OK;
}

inline bool is_aligned(const void *pointer, size_t bytes) {
    return uintptr_t(pointer) % bytes == 0;
}
inline float quick_power(float base, float exponent) {
    return powf(base, exponent);
}
inline float quick_ratio(float a, float b) {
    return a / b;
}
inline uint32_t bytes_across(uint32_t low, uint32_t high, unsigned skipped) {
    return uint32_t((uint64_t(high) << 32 | low) >> 8 * skipped);
}
inline uint32_t larger_halves(uint32_t a, uint32_t b) {
    return std::max(a >> 16, b >> 16) << 16 | std::max(a & 0xffff, b & 0xffff);
}
inline uint32_t lesser_halves(uint32_t a, uint32_t b) {
    return ~larger_halves(~a, ~b);
}

} // namespace dnt
