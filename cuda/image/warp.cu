#include "image/border.cuh"
#include "image/gather.cuh"

namespace dnt {
namespace {

// From target to source positions.
struct Affine {
    float xx, xy, x0, yx, yy, y0;
};

template <class T, bool IsLinear>
struct Warp {
    Affine map;
    Border<T> border;

    template <int Channels>
    DNT_THREAD Pixel<T, Channels> read_anywhere(const Rows<T> &source, int x, int y) const {
        x = border.inside(x, source.width);
        y = border.inside(y, source.height);
        if (x != FILLED && y != FILLED) return read_pixel<T, Channels>(source[y], x);
        Pixel<T, Channels> filled;
#pragma unroll
        for (int c = 0; c < Channels; c++)
            filled.at[c] = border.fill[c];
        return filled;
    }

    DNT_THREAD static dnt_taps taps_at(float position) {
        float whole = floorf(position);
        return {int(whole), int(whole) + 1, 1 - (position - whole), position - whole};
    }

    template <int Channels>
    DNT_THREAD Pixel<T, Channels> at(const Rows<T> &source, int x, int y) const {
        float u = map.xx * float(x) + (map.xy * float(y) + map.x0),
              v = map.yx * float(x) + (map.yy * float(y) + map.y0);
        if (!IsLinear) return read_anywhere<Channels>(source, int(rintf(u)), int(rintf(v)));
        dnt_taps column = taps_at(u), row = taps_at(v);
        if (unsigned(column.near) < unsigned(source.width - 1) &&
            unsigned(row.near) < unsigned(source.height - 1))
            return blend_corners<T, Channels>(
                column, row, [&](int i, int j) { return read_pixel<T, Channels>(source[j], i); });
        return blend_corners<T, Channels>(
            column, row, [&](int i, int j) { return read_anywhere<Channels>(source, i, j); });
    }
};

dnt_status invert(const double *m, const dnt_image &target, Affine &inverse) {
    if (!m) return DNT_FAIL(DNT_BAD_ARGUMENT, "the matrix is null");
    double scale = 1 / (m[0] * m[4] - m[1] * m[3]);
    const double rows[2][3] = {{m[4] * scale, -m[1] * scale, (m[1] * m[5] - m[4] * m[2]) * scale},
                               {-m[3] * scale, m[0] * scale, (m[3] * m[2] - m[0] * m[5]) * scale}};
    for (const double *row : rows)
        if (!(fabs(row[0]) * target.width + fabs(row[1]) * target.height + fabs(row[2]) < 1e9))
            return DNT_FAIL(DNT_BAD_ARGUMENT,
                            "the matrix has no inverse, or reads from over 10^9 pixels away");
    inverse = {float(rows[0][0]), float(rows[0][1]), float(rows[0][2]),
               float(rows[1][0]), float(rows[1][1]), float(rows[1][2])};
    return DNT_OK;
}

} // namespace
} // namespace dnt

dnt_status dnt_image_warp_affine(dnt_image source, dnt_image target, const double matrix[6],
                                 dnt_interpolation interpolation, dnt_border border,
                                 const float *fill, dnt_stream stream) {
    using namespace dnt;
    DNT_TRY(check_images(source, target, OTHER_SIZE));
    if (unsigned(interpolation) > DNT_IMAGE_LINEAR)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "a warp's interpolation is nearest or linear");
    Affine map;
    DNT_TRY(invert(matrix, target, map));
    return by_kind(source, [&](auto kind) {
        using T = typename decltype(kind)::Element;
        Border<T> outside;
        DNT_TRY(outside.set(border, fill, source.channels));
        return interpolation == DNT_IMAGE_LINEAR
                   ? gather(kind, source, target, Warp<T, true>{map, outside}, stream, 8)
                   : gather(kind, source, target, Warp<T, false>{map, outside}, stream, 8);
    });
}
