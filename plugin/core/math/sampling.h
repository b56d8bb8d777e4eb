/* Where a resized pixel comes from. */
#pragma once
#include "core/math/common.h"
#include "darknet_turbo_ops.h"

/* Two source indices along one axis, with their weights. */
typedef struct {
    int near, far;
    float near_weight, far_weight;
} dnt_taps;

typedef struct {
    int source, target; /* lengths */
    float step;
} dnt_axis;

DNT_FORMULA dnt_axis dnt_make_axis(int source, int target, dnt_coordinates coordinates) {
    dnt_axis axis = {source, target, 0};
    if (coordinates == DNT_HALF_PIXEL)
        axis.step = (float)source / (float)target;
    else if (target > 1)
        axis.step = (float)(source - 1) / (float)(target - 1);
    return axis;
}

DNT_FORMULA dnt_taps dnt_taps_at(float position, int source) {
    int near = dnt_min((int)position, source - 1);
    float fraction = position - (float)near;
    dnt_taps taps = {near, dnt_min(near + 1, source - 1), 1 - fraction, fraction};
    return taps;
}

DNT_FORMULA dnt_taps dnt_darknet_column(dnt_axis axis, int x) {
    bool last = x == axis.target - 1;
    return dnt_taps_at(last ? (float)(axis.source - 1) : dnt_product((float)x, axis.step),
                       axis.source);
}

/* Stock drops the far tap of the last row, even where rounding gave it nearly all the weight. */
DNT_FORMULA dnt_taps dnt_darknet_row(dnt_axis axis, int y) {
    dnt_taps taps = dnt_taps_at(dnt_product((float)y, axis.step), axis.source);
    if (y == axis.target - 1) taps.far_weight = 0;
    return taps;
}

DNT_FORMULA dnt_taps dnt_bilinear_taps(dnt_axis axis, int i, dnt_coordinates coordinates,
                                       bool row) {
    if (coordinates == DNT_DARKNET_COORDINATES)
        return row ? dnt_darknet_row(axis, i) : dnt_darknet_column(axis, i);
    if (coordinates == DNT_ALIGN_CORNERS)
        return dnt_taps_at(dnt_product((float)i, axis.step), axis.source);
    return dnt_taps_at(fmaxf(dnt_product((float)i + 0.5f, axis.step) - 0.5f, 0), axis.source);
}

/* In integers, so that whole-number factors are exact at any size. */
DNT_FORMULA int dnt_nearest_tap(dnt_axis axis, int i, dnt_coordinates coordinates) {
    uint64_t source = axis.source, target = axis.target, at = i;
    if (coordinates == DNT_DARKNET_COORDINATES) return (int)(at * source / target);
    if (coordinates == DNT_HALF_PIXEL) return (int)((2 * at + 1) * source / (2 * target));
    return target == 1 ? 0 : (int)((2 * at * (source - 1) + target - 1) / (2 * (target - 1)));
}

DNT_FORMULA float dnt_blend(dnt_taps taps, float near, float far) {
    return taps.near_weight * near + taps.far_weight * far;
}

/* OpenCV's INTER_LINEAR for bytes, to the bit. Its positions are worked out in doubles, and its
 * weights are whole numbers out of this. */
enum { DNT_OPENCV_UNIT = 2048 };

DNT_FORMULA double dnt_opencv_step(int source, int target) {
    return 1 / ((double)target / source);
}

DNT_FORMULA dnt_taps dnt_opencv_taps(double step, int i, int source) {
    float position = (float)(dnt_double_product(i + 0.5, step) - 0.5);
    int near = position < 0 ? -1 : (int)position;
    float fraction = position - (float)near;
    dnt_taps taps = {dnt_max(near, 0), dnt_min(near + 1, source - 1),
                     rintf((1 - fraction) * DNT_OPENCV_UNIT), rintf(fraction * DNT_OPENCV_UNIT)};
    return taps;
}

/* Past an edge, one column takes all the weight. Rows keep both of theirs, which rounds lower. */
DNT_FORMULA int dnt_opencv_blend_across(dnt_taps column, float near, float far) {
    return (int)(column.near == column.far ? near * DNT_OPENCV_UNIT : dnt_blend(column, near, far));
}

DNT_FORMULA int dnt_opencv_blend_down(dnt_taps row, int near, int far) {
    int upper = (int)row.near_weight * (near >> 4) >> 16,
        lower = (int)row.far_weight * (far >> 4) >> 16;
    return (upper + lower + 2) >> 2;
}

/* The part of the target that the picture covers. */
typedef struct {
    int left, top, width, height;
} dnt_placement;

/* letterbox_image's, but never empty. */
DNT_FORMULA dnt_placement dnt_place(int source_width, int source_height, int width, int height,
                                    bool letterbox) {
    dnt_placement inner = {0, 0, width, height};
    if (!letterbox) return inner;
    if ((float)width / (float)source_width < (float)height / (float)source_height)
        inner.height = dnt_max(1, (int)((int64_t)source_height * width / source_width));
    else
        inner.width =
            dnt_min(width, dnt_max(1, (int)((int64_t)source_width * height / source_height)));
    inner.left = (width - inner.width) / 2;
    inner.top = (height - inner.height) / 2;
    return inner;
}

DNT_FORMULA bool dnt_covers(dnt_placement inner, int x, int y) {
    return x >= inner.left && x < inner.left + inner.width && y >= inner.top &&
           y < inner.top + inner.height;
}
