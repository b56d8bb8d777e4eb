/* An int8 value stands for itself times its tensor's scale. */
#pragma once
#include "core/math/common.h"

enum { DNT_LARGEST_INT8 = 127 };

/* The nearest whole number from -128 to 127, with ties to even. NaN stays NaN. */
DNT_FORMULA float dnt_nearest_int8(float x) {
    const float no_fraction = 0x1.8p23f; /* unlike rintf, adding it vectorises everywhere */
    x = x < -128 ? -128 : x;
    x = x > 127 ? 127 : x;
    return (x + no_fraction) - no_fraction;
}

/* In place, to what they stand for once they are stored as int8. */
DNT_FORMULA void dnt_round_to_int8(float *values, int count, float scale) {
    float inverse = 1 / scale;
    for (int i = 0; i < count; i++)
        values[i] = dnt_nearest_int8(values[i] * inverse) * scale;
}
