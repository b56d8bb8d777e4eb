/* The formulas in this folder compile as C for the CPU and as CUDA for the card. */
#pragma once
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define DNT_FORMULA static inline __host__ __device__
#else
#define DNT_FORMULA static inline
#endif

DNT_FORMULA int dnt_min(int a, int b) {
    return a < b ? a : b;
}
DNT_FORMULA int dnt_max(int a, int b) {
    return a > b ? a : b;
}
DNT_FORMULA int dnt_divide_up(int a, int b) {
    return (a + b - 1) / b;
}
DNT_FORMULA int dnt_round_up(int a, int b) {
    return dnt_divide_up(a, b) * b;
}

/* Keeps every tensor and filter on a cache line of its own. */
DNT_FORMULA size_t dnt_align(size_t bytes) {
    return (bytes + 255) / 256 * 256;
}

/* A product that is rounded before use, as stock's is: CUDA would fuse it into the next sum. */
DNT_FORMULA float dnt_product(float a, float b) {
#ifdef __CUDA_ARCH__
    return __fmul_rn(a, b);
#else
    return a * b;
#endif
}

DNT_FORMULA double dnt_double_product(double a, double b) {
#ifdef __CUDA_ARCH__
    return __dmul_rn(a, b);
#else
    return a * b;
#endif
}

DNT_FORMULA float dnt_logistic(float x) {
#ifdef __CUDA_ARCH__
    return __fdividef(1, 1 + __expf(-x));
#else
    return 1 / (1 + expf(-x));
#endif
}
