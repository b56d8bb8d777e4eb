#pragma once
#include "cpu/fast/kernels/vector.h"

INLINE vector rectify(dnt_rectifier rectifier, vector x) {
    return at_most(splat(rectifier.cap), at_least(rectifier.slope * x, x));
}

/* 2^n times a Taylor series of the rest. It is within 2e-7 of itself, and saturates. */
INLINE vector exponential(vector x) {
    const float log2_e = 1.44269504f, ln_2_high = 0.693359375f, ln_2_low = -2.12194440e-4f;
    const float whole_numbers = 0x1.8p23f; /* adding it rounds, and leaves n in the low bits */
    x = at_most(splat(88), at_least(splat(-87), x));
    vector shifted = multiply_add(x, splat(log2_e), splat(whole_numbers)),
           n = shifted - whole_numbers;
    vector rest = multiply_add(n, splat(-ln_2_low), multiply_add(n, splat(-ln_2_high), x));
    vector series = splat(1.0f / 720);
    const float terms[] = {1.0f / 120, 1.0f / 24, 1.0f / 6, 1.0f / 2, 1, 1};
    UNROLLED_FOR (i, (int)(sizeof terms / sizeof *terms))
        series = multiply_add(series, rest, splat(terms[i]));
    return series * (vector)((((integers)shifted + 127) & 0xff) << 23);
}

INLINE vector logistic(vector x) {
    return 1 / (1 + exponential(-x));
}

/* tanh(log(1 + e)) is n / (n + 2) with n = e * (e + 2), and rounds to 1 long before n overflows. */
INLINE vector mish(vector x) {
    vector e = exponential(at_most(splat(20), x)), n = e * (e + 2);
    return x * (n / (n + 2));
}

/* The piecewise linear ones that no kernel fuses are rare, and go by their definitions. */
static vector activate_lanes(dnt_activation activation, vector x) {
    float lanes[LANES];
    store(lanes, x);
    for (float *lane = lanes; lane < lanes + LANES; lane++)
        *lane = dnt_activate(activation, *lane);
    return load(lanes);
}

INLINE vector activate_vector(dnt_activation activation, vector x) {
    switch (activation) {
    case DNT_LOGISTIC: return logistic(x);
    case DNT_SWISH: return x * logistic(x);
    case DNT_MISH: return mish(x);
    case DNT_GELU: return x * logistic(2 * x * (0.797885f + 0.035677f * x * x));
    case DNT_ELU: return pick(x >= 0, x, exponential(x) - 1);
    case DNT_SELU: return 1.0507f * pick(x >= 0, x, 1.6732f * (exponential(x) - 1));
    case DNT_TANH: return 2 * logistic(2 * x) - 1;
    case DNT_LOGGY: return 2 * logistic(x) - 1;
    default: return activate_lanes(activation, x);
    }
}

/* For those that are no rectifier. */
static void activate(dnt_activation activation, dnt_area area, int width, int height,
                     int channels) {
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            float *pixel = dnt_area_from(area, x, y, 0).start;
            for (int c = 0; c < channels; c += LANES)
                store_channels(pixel + c,
                               activate_vector(activation, load_channels(pixel + c, channels - c)),
                               channels - c);
        }
}
