// OpenCV's resize. dnt_resize is the one for tensors, with darknet's coordinates.
#include "image/gather.cuh"

namespace dnt {
namespace {

// In doubles, worked out as OpenCV does: where a position is all but whole, its rounding decides
// which pixel is read.
struct Steps {
    double across, down;

    Steps(const dnt_image &source, const dnt_image &target)
        : across(dnt_opencv_step(source.width, target.width)),
          down(dnt_opencv_step(source.height, target.height)) {}
};

struct Nearest {
    Steps steps;

    template <int Channels, class T>
    DNT_THREAD Pixel<T, Channels> at(const Rows<T> &source, int x, int y) const {
        return read_pixel<T, Channels>(source[dnt_min(int(y * steps.down), source.height - 1)],
                                       dnt_min(int(x * steps.across), source.width - 1));
    }
};

struct Linear {
    dnt_axis across, down;

    template <int Channels, class T>
    DNT_THREAD Pixel<T, Channels> at(const Rows<T> &source, int x, int y) const {
        return blend_corners<T, Channels>(
            dnt_bilinear_taps(across, x, DNT_HALF_PIXEL, false),
            dnt_bilinear_taps(down, y, DNT_HALF_PIXEL, true),
            [&](int column, int row) { return read_pixel<T, Channels>(source[row], column); });
    }
};

// If either side grows, "area" blends just two pixels along each, by how far the target pixel
// reaches into the second.
struct EnlargedArea {
    Steps steps;
    double growth_across, growth_down;

    DNT_THREAD static dnt_taps taps(int i, double step, double growth, int length) {
        int near = int(i * step);
        auto reach = float(i + 1 - (near + 1) * growth);
        float share = reach <= 0 ? 0 : reach - floorf(reach);
        return {dnt_min(near, length - 1), dnt_min(near + 1, length - 1), 1 - share, share};
    }

    template <int Channels, class T>
    DNT_THREAD Pixel<T, Channels> at(const Rows<T> &source, int x, int y) const {
        return blend_corners<T, Channels>(
            taps(x, steps.across, growth_across, source.width),
            taps(y, steps.down, growth_down, source.height),
            [&](int column, int row) { return read_pixel<T, Channels>(source[row], column); });
    }
};

// The mean over the target pixel's footprint.
struct Area {
    float across, down;

    struct Span {
        float start, end;
        int first, last;

        DNT_THREAD Span(int i, float step, int length)
            : start(float(i) * step), end(fminf(float(i + 1) * step, float(length))),
              first(int(start)), last(int(ceilf(end)) - 1) {}
        DNT_THREAD float share(float i) const { return fminf(i + 1, end) - fmaxf(i, start); }
    };

    template <int Channels, class T>
    DNT_THREAD Pixel<T, Channels> at(const Rows<T> &source, int x, int y) const {
        Span columns(x, across, source.width), rows(y, down, source.height);
        float sums[Channels] = {};
#pragma unroll 1
        for (int row = rows.first; row <= rows.last; row++) {
            float height = rows.share(float(row)), position = float(columns.first);
#pragma unroll 1
            for (int column = columns.first; column <= columns.last; column++, position++) {
                auto pixel = read_pixel<T, Channels>(source[row], column);
#pragma unroll
                for (int c = 0; c < Channels; c++)
                    sums[c] += height * columns.share(position) * real(pixel.at[c]);
            }
        }
        float scale = quick_ratio(1, (columns.end - columns.start) * (rows.end - rows.start));
        Pixel<T, Channels> mean;
#pragma unroll
        for (int c = 0; c < Channels; c++)
            mean.at[c] = saturated<T>(sums[c] * scale);
        return mean;
    }
};

} // namespace
} // namespace dnt

dnt_status dnt_image_resize(dnt_image source, dnt_image target, dnt_interpolation interpolation,
                            dnt_stream stream) {
    using namespace dnt;
    DNT_TRY(check_images(source, target, OTHER_SIZE));
    auto with = [&](auto sampler) {
        return by_kind(
            source, [&](auto kind) { return gather(kind, source, target, sampler, stream, 64); });
    };
    Steps steps(source, target);
    dnt_axis across = dnt_make_axis(source.width, target.width, DNT_HALF_PIXEL),
             down = dnt_make_axis(source.height, target.height, DNT_HALF_PIXEL);
    switch (interpolation) {
    case DNT_IMAGE_NEAREST: return with(Nearest{steps});
    case DNT_IMAGE_LINEAR: return with(Linear{across, down});
    case DNT_IMAGE_AREA:
        if (target.width <= source.width && target.height <= source.height)
            return with(Area{across.step, down.step});
        return with(EnlargedArea{steps, double(target.width) / source.width,
                                 double(target.height) / source.height});
    }
    return DNT_FAIL(DNT_BAD_ARGUMENT, "interpolation %d is unknown", interpolation);
}
