/* Made-up data that is the same on every run, and leaves the process's own generators alone. */
#pragma once
#include <stdint.h>

typedef uint64_t dnt_seed;

/* From 0 up to, but not including, 1. The constants are those of Knuth's MMIX. */
static inline float dnt_random_fraction(dnt_seed *seed) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (float)(int32_t)(*seed >> 40) * 0x1p-24f;
}

static inline float dnt_random_between(dnt_seed *seed, float lowest, float highest) {
    return lowest + dnt_random_fraction(seed) * (highest - lowest);
}
