// The conversions with shared chroma, by the formulas that the detector reads its pictures with.
#pragma once
#include "core/math/pixel.h"
#include "image/rows.cuh"

namespace dnt {

// Two pixels of UYVY or YUYV, whose first luma is at `Y`.
template <int Y>
struct FromYuvPair {
    DNT_THREAD Pixel<uint8_t, 6> operator()(const uint8_t *pair) const {
        dnt_colour a = dnt_from_yuv(pair[Y], pair[1 - Y], pair[3 - Y]),
                   b = dnt_from_yuv(pair[Y + 2], pair[1 - Y], pair[3 - Y]);
        return {
            {uint8_t(a.b), uint8_t(a.g), uint8_t(a.r), uint8_t(b.b), uint8_t(b.g), uint8_t(b.r)}};
    }
};

// The row of I420's U (plane 0) or V (plane 1) that belongs to luma row y.
DNT_THREAD uint8_t *chroma_row(const Rows<uint8_t> &luma, int plane, int y) {
    return luma[luma.height] + unsigned(plane * (luma.height / 2) + y / 2) * ((luma.pitch + 1) / 2);
}

template <dnt_format Format, int Channels>
struct FromYuv420 {
    static constexpr int PIXELS = Channels == 3 ? 16 : 8;
    Rows<uint8_t> source, target;

    DNT_THREAD void operator()(int column, int y) const {
        int x = column * PIXELS, left = source.width - x;
        Run<uint8_t, PIXELS> luma, pairs;
        luma = luma.load(source[y] + x, left);
        Run<uint8_t, PIXELS / 2> u, v;
        if (Format == DNT_I420) {
            u = u.load(chroma_row(source, 0, y) + x / 2, left / 2);
            v = v.load(chroma_row(source, 1, y) + x / 2, left / 2);
        } else {
            pairs = pairs.load(source[source.height + y / 2] + x, left);
        }
        Run<uint8_t, PIXELS * Channels> output;
#pragma unroll
        for (int p = 0; p < PIXELS; p++) {
            dnt_colour colour = Format == DNT_I420
                                    ? dnt_from_yuv(luma[p], u[p / 2], v[p / 2])
                                    : dnt_from_yuv(luma[p], pairs[p / 2 * 2 + (Format == DNT_NV21)],
                                                   pairs[p / 2 * 2 + (Format == DNT_NV12)]);
            const int bgra[] = {colour.b, colour.g, colour.r, colour.a};
#pragma unroll
            for (int c = 0; c < Channels; c++)
                output.set(p * Channels + c, uint8_t(bgra[c]));
        }
        output.store(target[y] + x * Channels, left * Channels);
    }
};

// As in OpenCV, four pixels get the chroma of the top left one.
template <int Channels>
struct ToI420 {
    static constexpr int PIXELS = 16;
    Rows<uint8_t> source, target;

    DNT_THREAD void operator()(int column, int y) const {
        int x = column * PIXELS, left = source.width - x;
        auto input =
            Run<uint8_t, PIXELS * Channels>::load(source[y] + x * Channels, left * Channels);
        auto yuv = [&](int p) {
            return dnt_to_yuv(
                {input[p * Channels + 2], input[p * Channels + 1], input[p * Channels], 0});
        };
        Run<uint8_t, PIXELS> luma;
#pragma unroll
        for (int p = 0; p < PIXELS; p++)
            luma.set(p, uint8_t(yuv(p).y));
        luma.store(target[y] + x, left);
        if (y % 2) return;
        Run<uint8_t, PIXELS / 2> u, v;
#pragma unroll
        for (int p = 0; p < PIXELS; p += 2) {
            u.set(p / 2, uint8_t(yuv(p).u));
            v.set(p / 2, uint8_t(yuv(p).v));
        }
        u.store(chroma_row(target, 0, y) + x / 2, left / 2);
        v.store(chroma_row(target, 1, y) + x / 2, left / 2);
    }
};

} // namespace dnt
