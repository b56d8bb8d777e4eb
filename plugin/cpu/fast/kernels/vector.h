/* The vector type, and all that differs between instruction sets. A product keeps ROWS x VECTORS
 * sums in registers, beside one row of weights. */
#pragma once
#include "cpu/fast/kernels.h"

#include <string.h>

#if defined(DNT_AVX512)
#include <immintrin.h>
#define KERNEL_TABLE dnt_avx512_kernels
#define INSTRUCTION_SET "avx512"
#define FUSED _mm512_fmadd_ps
#define LARGER _mm512_max_ps
#define SMALLER _mm512_min_ps
enum { LANES = 16, ROWS = 8, VECTORS = 2 };
#elif defined(DNT_AVX2)
#include <immintrin.h>
#define KERNEL_TABLE dnt_avx2_kernels
#define INSTRUCTION_SET "avx2"
#define FUSED _mm256_fmadd_ps
#define LARGER _mm256_max_ps
#define SMALLER _mm256_min_ps
enum { LANES = 8, ROWS = 6, VECTORS = 2 };
#elif defined(__x86_64__)
#include <xmmintrin.h>
#define KERNEL_TABLE dnt_baseline_kernels
#define INSTRUCTION_SET "sse2"
#define FUSED(a, b, c) ((a) * (b) + (c))
#define LARGER _mm_max_ps
#define SMALLER _mm_min_ps
enum { LANES = 4, ROWS = 6, VECTORS = 2 };
#elif defined(__aarch64__)
#include <arm_neon.h>
#define KERNEL_TABLE dnt_baseline_kernels
#define INSTRUCTION_SET "neon"
#define FUSED(a, b, c) vfmaq_f32(c, a, b)
#define LARGER vmaxq_f32
#define SMALLER vminq_f32
enum { LANES = 4, ROWS = 6, VECTORS = 4 };
#else
#define KERNEL_TABLE dnt_baseline_kernels
#define INSTRUCTION_SET "generic"
#define FUSED(a, b, c) ((a) * (b) + (c))
#define LARGER(a, b) pick((a) > (b), a, b)
#define SMALLER(a, b) pick((a) < (b), a, b)
enum { LANES = 4, ROWS = 6, VECTORS = 2 };
#endif

enum { PANEL = LANES * VECTORS };

/* Arrays of vectors stay in registers only if their loops have constant bounds and are unrolled. */
#define INLINE static inline __attribute__((always_inline))
#define SEPARATE static __attribute__((noinline))
#define UNROLLED_FOR(i, count) _Pragma("GCC unroll 16") for (int(i) = 0; (i) < (count); (i)++)

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t integers __attribute__((vector_size(sizeof(vector))));
typedef float unaligned __attribute__((vector_size(sizeof(vector)), aligned(4)));

/* Unlike adding 0, subtracting it changes no value, so it costs nothing. */
INLINE vector splat(float value) {
    return value - (vector){0};
}

INLINE vector pick(integers condition, vector if_so, vector otherwise) {
    return (vector)((condition & (integers)if_so) | (~condition & (integers)otherwise));
}

INLINE vector multiply_add(vector a, vector b, vector c) {
    return FUSED(a, b, c);
}

/* Both keep a NaN in `x`. */
INLINE vector at_least(vector bound, vector x) {
    return LARGER(bound, x);
}
INLINE vector at_most(vector bound, vector x) {
    return SMALLER(bound, x);
}

INLINE vector load(const float *from) {
    return *(const unaligned *)from;
}
INLINE void store(float *to, vector value) {
    *(unaligned *)to = value;
}

/* Of a tensor with so many channels left, in whole packs. Only AVX-512's vector is wider than one.
 */
INLINE bool is_whole_vector(int channels) {
    return LANES <= (int)DNT_CHANNEL_PACK || channels > DNT_CHANNEL_PACK;
}

INLINE vector load_channels(const float *from, int channels) {
#ifdef DNT_AVX512
    if (!is_whole_vector(channels)) return _mm512_zextps256_ps512(_mm256_loadu_ps(from));
#endif
    return load(from);
}

INLINE void store_channels(float *to, vector value, int channels) {
#ifdef DNT_AVX512
    if (!is_whole_vector(channels)) _mm256_storeu_ps(to, _mm512_castps512_ps256(value));
#endif
    if (is_whole_vector(channels)) store(to, value);
}
