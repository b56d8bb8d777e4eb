// The driver of every operator that makes each pixel from those at the same place. A thread takes
// one run of each image, and the functor sees only pixels.
#pragma once
#include "image/checks.cuh"
#include "image/rows.cuh"

namespace dnt {

// A pixel here is In elements of each source and Out of the target, whatever the images' channels.
template <class T, int In, int Out, int Sources, class Functor>
struct PerPixel {
    static constexpr int PIXELS = pixels_in_run<T>(Out);
    Rows<T> sources[Sources], target;
    Functor functor;

    DNT_THREAD void operator()(int column, int y) const {
        int x = column * PIXELS;
        Run<T, PIXELS * In> inputs[Sources];
#pragma unroll
        for (int s = 0; s < Sources; s++)
            inputs[s] = inputs[s].load(sources[s][y] + x * In, sources[s].elements() - x * In);
        Run<T, PIXELS * Out> output;
#pragma unroll
        for (int p = 0; p < PIXELS; p++) {
            Pixel<T, In * Sources> given;
#pragma unroll
            for (int i = 0; i < In * Sources; i++)
                given.at[i] = inputs[i / In][p * In + i % In];
            Pixel<T, Out> made = functor(given.at);
#pragma unroll
            for (int i = 0; i < Out; i++)
                output.set(p * Out + i, made.at[i]);
        }
        output.store(target[y] + x * Out, target.elements() - x * Out);
    }
};

// functor(elements) gets one pixel of each source, end to end. The images have been checked.
template <class T, int In, int Out, class Functor, class... Images>
dnt_status map_pixels(Functor functor, dnt_stream stream, const dnt_image &target,
                      const Images &...sources) {
    using Work = PerPixel<T, In, Out, sizeof...(sources), Functor>;
    return for_each(dnt_divide_up(target.width * target.channels, Work::PIXELS * Out),
                    target.height, Work{{Rows<T>(sources)...}, Rows<T>(target), functor}, stream);
}

} // namespace dnt
