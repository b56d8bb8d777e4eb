// Padding and flipping, which move runs of pixels unchanged.
#include "image/border.cuh"
#include "image/checks.cuh"

namespace dnt {
namespace {

template <class T>
struct Pad {
    static constexpr int COUNT = 16 / sizeof(T);
    Rows<T> source, target;
    int left, top;
    Border<T> border;

    DNT_THREAD void operator()(int column, int y) const {
        int first = column * COUNT, channels = source.channels, from = first - left * channels;
        int row = border.inside(y - top, source.height);
        Run<T, COUNT> run;
        if (row != FILLED && from >= 0 && from + COUNT <= source.elements()) {
            run = run.load(source[row] + from, source.elements() - from);
        } else {
            int x = first / channels - left, c = first % channels;
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                int at = border.inside(x, source.width);
                run.set(i, row == FILLED || at == FILLED ? border.fill[c]
                                                         : source[row][at * channels + c]);
                c = c + 1 == channels ? 0 : c + 1;
                x += c == 0;
            }
        }
        run.store(target[y] + first, target.elements() - first);
    }
};

template <class T, int Channels>
struct Flip {
    static constexpr int PIXELS = pixels_in_run<T>(Channels), COUNT = PIXELS * Channels;
    Rows<T> source, target;
    bool left_right, up_down;

    DNT_THREAD void operator()(int column, int y) const {
        int first = column * COUNT, left = target.elements() - first;
        const T *row = source[up_down ? source.height - 1 - y : y];
        Run<T, COUNT> run;
        auto mirrored = [](int i) {
            return COUNT - Channels - i / Channels * Channels + i % Channels;
        };
        if (!left_right) {
            run = run.load(row + first, left);
        } else if (left >= COUNT) {
            auto read = Run<T, COUNT>::load(row + left - COUNT, first + COUNT);
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                run.set(i, read[mirrored(i)]);
        } else {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                if (i < left) run.set(i, row[left - COUNT + mirrored(i)]);
        }
        run.store(target[y] + first, left);
    }
};

} // namespace
} // namespace dnt

using namespace dnt;

dnt_status dnt_image_pad(dnt_image source, dnt_image target, int left, int top, dnt_border border,
                         const float *fill, dnt_stream stream) {
    DNT_TRY(check_images(source, target, OTHER_SIZE));
    if (left < 0 || top < 0 || left > target.width - source.width ||
        top > target.height - source.height)
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "a source of %dx%d at (%d, %d) is not inside a target of %dx%d",
                        source.width, source.height, left, top, target.width, target.height);
    return by_type(source, [&](auto zero) {
        using T = decltype(zero);
        Pad<T> work = {Rows<T>(source), Rows<T>(target), left, top, {}};
        DNT_TRY(work.border.set(border, fill, source.channels));
        return for_each(dnt_divide_up(target.width * target.channels, work.COUNT), target.height,
                        work, stream);
    });
}

dnt_status dnt_image_flip(dnt_image source, dnt_image target, dnt_flip flip, dnt_stream stream) {
    DNT_TRY(check_images(source, target));
    if (flip < DNT_FLIP_LEFT_RIGHT || flip > DNT_FLIP_BOTH)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "flip %d is unknown", flip);
    return by_kind(source, [&](auto kind) {
        using T = typename decltype(kind)::Element;
        Flip<T, decltype(kind)::CHANNELS> work = {Rows<T>(source), Rows<T>(target),
                                                  flip != DNT_FLIP_UP_DOWN,
                                                  flip != DNT_FLIP_LEFT_RIGHT};
        return for_each(dnt_divide_up(target.width, work.PIXELS), target.height, work, stream);
    });
}
