/* fp16 conversion by the CPU's own instructions. */
#include "runtime/transfer.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>

bool dnt_host_converts_halves(void) {
    unsigned eax, ebx, ecx, edx;
    return __builtin_cpu_supports("avx") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
           (ecx & bit_F16C);
}

/* The processor's own prefetching stops at each page. */
static void fetch_ahead(const void *source) {
    __builtin_prefetch((const char *)source + 2048);
}

__attribute__((target("avx,f16c"))) void dnt_host_to_halves(uint16_t *halves, const float *floats,
                                                            size_t count, bool past_cache) {
    size_t i = 0;
    for (; i < count && (uintptr_t)(halves + i) % 16; i++)
        halves[i] = _cvtss_sh(floats[i], _MM_FROUND_TO_NEAREST_INT);
    for (; i + 8 <= count; i += 8) {
        fetch_ahead(floats + i);
        __m128i eight = _mm256_cvtps_ph(_mm256_loadu_ps(floats + i), _MM_FROUND_TO_NEAREST_INT);
        if (past_cache)
            _mm_stream_si128((__m128i *)(halves + i), eight);
        else
            _mm_store_si128((__m128i *)(halves + i), eight);
    }
    for (; i < count; i++)
        halves[i] = _cvtss_sh(floats[i], _MM_FROUND_TO_NEAREST_INT);
    _mm_sfence();
}

__attribute__((target("avx,f16c"))) void dnt_host_from_halves(float *floats, const uint16_t *halves,
                                                              size_t count, bool past_cache) {
    size_t i = 0;
    for (; i < count && (uintptr_t)(floats + i) % 32; i++)
        floats[i] = _cvtsh_ss(halves[i]);
    for (; i + 8 <= count; i += 8) {
        fetch_ahead(halves + i);
        __m256 eight = _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(halves + i)));
        if (past_cache)
            _mm256_stream_ps(floats + i, eight);
        else
            _mm256_store_ps(floats + i, eight);
    }
    for (; i < count; i++)
        floats[i] = _cvtsh_ss(halves[i]);
    _mm_sfence();
}

#else /* aarch64, CUDA's only other host */

bool dnt_host_converts_halves(void) {
    return true;
}

void dnt_host_to_halves(uint16_t *halves, const float *floats, size_t count, bool past_cache) {
    for (size_t i = 0; i < count; i++)
        ((__fp16 *)halves)[i] = (__fp16)floats[i];
}

void dnt_host_from_halves(float *floats, const uint16_t *halves, size_t count, bool past_cache) {
    for (size_t i = 0; i < count; i++)
        floats[i] = ((const __fp16 *)halves)[i];
}

#endif
