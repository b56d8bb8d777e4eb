/* Colours and resizing. These loops use the shared formulas, so that they give the reference's
 * bits, and the compiler vectorises them. */
#pragma once
#include "cpu/fast/kernels/vector.h"

INLINE dnt_colour unpack_colour(uint32_t bytes) {
    return (dnt_colour){(int)(bytes & 0xff), (int)(bytes >> 8 & 0xff), (int)(bytes >> 16 & 0xff),
                        (int)(bytes >> 24)};
}

/* Each choice has a loop of its own. Spare channels become 0. */
static void convert_colours(const dnt_source *source, int channels, uint32_t *pixels, int count) {
    dnt_format format = source->format;
    dnt_gains gains = dnt_gains_of(source->matrix, source->full_range);
    if (format > DNT_GRAY && format != DNT_PLANAR_RGB)
        for (int i = 0; i < count; i++) {
            dnt_colour yuv = unpack_colour(pixels[i]);
            pixels[i] = dnt_pack_colour(dnt_apply_gains(gains, yuv.r, yuv.g, yuv.b));
        }
    if (format == DNT_BGR || format == DNT_BGRA)
        for (int i = 0; i < count; i++) {
            dnt_colour bgr = unpack_colour(pixels[i]);
            pixels[i] = dnt_pack_colour((dnt_colour){bgr.b, bgr.g, bgr.r, bgr.a});
        }
    uint32_t opaque = format == DNT_RGBA || format == DNT_BGRA ? 0 : 0xff000000,
             kept = channels == 4 ? UINT32_MAX : 0xffffff;
    if (channels == 1)
        for (int i = 0; i < count; i++)
            pixels[i] = dnt_luma(unpack_colour(pixels[i]));
    else
        for (int i = 0; i < count; i++)
            pixels[i] = (pixels[i] | opaque) & kept;
}

INLINE void blend_by(dnt_resizing resize, dnt_row_blend b, float *restrict values) {
    for (int i = 0; i < b.values; i++) {
        dnt_taps column = {0, 1, b.left_weights[i], b.right_weights[i]};
        values[i] = dnt_interpolate(resize, column, b.row, b.corners[0][0][i], b.corners[0][1][i],
                                    b.corners[1][0][i], b.corners[1][1][i]) *
                    (1.0f / 255);
    }
}

static void blend_row(const dnt_row_blend *blend, float *values) {
    if (blend->resize == DNT_RESIZE_OPENCV)
        blend_by(DNT_RESIZE_OPENCV, *blend, values);
    else
        blend_by(DNT_RESIZE_DARKNET, *blend, values);
}
