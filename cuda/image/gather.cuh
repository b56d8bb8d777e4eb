// The driver of the operators that make each pixel from anywhere in their source.
#pragma once
#include "image/checks.cuh"
#include "image/rows.cuh"

namespace dnt {

template <class T, int Channels>
DNT_THREAD Pixel<T, Channels> read_pixel(const T *row, int x) {
    const T *at = row + x * Channels;
    Pixel<T, Channels> pixel;
    if constexpr (Channels == 4) {
        auto run = Run<T, 4>::load(at, 4);
        pixel = {{run[0], run[1], run[2], run[3]}};
    } else {
#pragma unroll
        for (int c = 0; c < Channels; c++)
            pixel.at[c] = at[c];
    }
    return pixel;
}

// read(x, y) gives each of the four corners.
template <class T, int Channels, class Read>
DNT_THREAD Pixel<T, Channels> blend_corners(dnt_taps column, dnt_taps row, Read read) {
    Pixel<T, Channels> corner = read(column.near, row.near), right = read(column.far, row.near),
                       below = read(column.near, row.far), across = read(column.far, row.far);
#pragma unroll
    for (int c = 0; c < Channels; c++)
        corner.at[c] =
            rounded<T>(dnt_blend(row, dnt_blend(column, real(corner.at[c]), real(right.at[c])),
                                 dnt_blend(column, real(below.at[c]), real(across.at[c]))));
    return corner;
}

// A thread makes a few neighbours of bytes, so that it stores whole words.
template <class T, int Channels, class Sampler>
struct Gather {
    static constexpr int PIXELS = sizeof(T) == 1 || Channels == 1 ? 4 : 1;
    Rows<T> source, target;
    Sampler sampler;

    DNT_THREAD void operator()(int column, int y) const {
        int x = column * PIXELS;
        Run<T, PIXELS * Channels> run;
#pragma unroll
        for (int p = 0; p < PIXELS; p++) {
            auto pixel = sampler.template at<Channels>(source, dnt_min(x + p, target.width - 1), y);
#pragma unroll
            for (int c = 0; c < Channels; c++)
                run.set(p * Channels + c, pixel.at[c]);
        }
        run.store(target[y] + x * Channels, (target.width - x) * Channels);
    }
};

template <class Kind, class Sampler>
dnt_status gather(Kind, const dnt_image &source, const dnt_image &target, const Sampler &sampler,
                  dnt_stream stream, int block_width) {
    using T = typename Kind::Element;
    using Work = Gather<T, Kind::CHANNELS, Sampler>;
    return for_each(dnt_divide_up(target.width, Work::PIXELS), target.height,
                    Work{Rows<T>(source), Rows<T>(target), sampler}, stream, block_width);
}

} // namespace dnt
