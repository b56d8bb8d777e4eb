// What lies outside an image.
#pragma once
#include "image/rows.cuh"

namespace dnt {

constexpr int FILLED = -1;

template <class T>
struct Border {
    dnt_border kind = DNT_CONSTANT;
    T fill[4] = {};

    dnt_status set(dnt_border wanted, const float *values, int channels) {
        kind = wanted;
        for (int c = 0; values && c < channels; c++)
            fill[c] = T(sizeof(T) == 1 ? rintf(fminf(fmaxf(values[c], 0), 255)) : values[c]);
        return unsigned(kind) <= DNT_REFLECT_101
                   ? DNT_OK
                   : DNT_FAIL(DNT_BAD_ARGUMENT, "border %d is unknown", kind);
    }

    // The index inside 0 to `length` - 1 that stands for `i`, or FILLED.
    DNT_THREAD int inside(int i, int length) const {
        if (unsigned(i) < unsigned(length)) return i;
        if (kind == DNT_CONSTANT) return FILLED;
        if (kind == DNT_REPLICATE || length == 1) return i < 0 ? 0 : length - 1;
        int period = kind == DNT_WRAP ? length : 2 * length - (kind == DNT_REFLECT_101 ? 2 : 0);
        i %= period;
        i += i < 0 ? period : 0;
        return i < length ? i : period - i - (kind == DNT_REFLECT);
    }
};

} // namespace dnt
