/* From a frame's bytes to the network's input. */
#pragma once
#include "core/math/pixel.h"
#include "core/math/sampling.h"

/* A plane may be thinned along either axis. It then holds only what the resize reads: the near and
 * the far element of each of the input's columns or rows, in turn. */
typedef struct {
    const uint8_t *start;
    int pitch;
    bool thin_columns, thin_rows;
} dnt_plane;

/* The crop's pixels for each of the input's, along one axis. */
typedef union {
    float darknet;
    double opencv;
} dnt_pace;

/* A frame's crop, and where it goes in the input. */
typedef struct {
    dnt_plane planes[DNT_MOST_PLANES];
    dnt_format format;
    dnt_matrix matrix;
    bool full_range;
    uint8_t left, top; /* 1 where the crop starts in the middle of an element */
    int width, height;
    dnt_placement inner;
    dnt_resizing resize;
    dnt_pace across, down;
} dnt_source;

/* A column or a row of the crop, by its own number and by its place in a thinned plane. */
typedef struct {
    int whole, thin;
} dnt_line;

DNT_FORMULA dnt_taps dnt_source_columns(const dnt_source *source, int x) {
    if (source->resize == DNT_RESIZE_OPENCV)
        return dnt_opencv_taps(source->across.opencv, x, source->width);
    dnt_axis across = {source->width, source->inner.width, source->across.darknet};
    return dnt_darknet_column(across, x);
}

DNT_FORMULA dnt_taps dnt_source_rows(const dnt_source *source, int y) {
    if (source->resize == DNT_RESIZE_OPENCV)
        return dnt_opencv_taps(source->down.opencv, y, source->height);
    dnt_axis down = {source->height, source->inner.height, source->down.darknet};
    return dnt_darknet_row(down, y);
}

DNT_FORMULA const uint8_t *dnt_find_element(const dnt_source *source, int index, dnt_line x,
                                            dnt_line y) {
    dnt_plane plane = source->planes[index];
    dnt_element element = dnt_element_of(source->format, index);
    int column = plane.thin_columns ? x.thin : (x.whole + source->left) >> element.shift_x;
    int row = plane.thin_rows ? y.thin : (y.whole + source->top) >> element.shift_y;
    return plane.start + (size_t)row * plane.pitch + (size_t)(column * element.bytes);
}

DNT_FORMULA dnt_yuv dnt_read_yuv(const dnt_source *source, dnt_line x, dnt_line y) {
    dnt_format format = source->format;
    const uint8_t *first = dnt_find_element(source, 0, x, y);
    if (format == DNT_YUYV || format == DNT_UYVY) {
        const uint8_t *u = first + (format == DNT_YUYV);
        dnt_yuv packed = {first[(x.whole + source->left) % 2 * 2 + (format == DNT_UYVY)], u[0],
                          u[2]};
        return packed;
    }
    const uint8_t *second = dnt_find_element(source, 1, x, y);
    dnt_yuv planar = {*first, second[format == DNT_NV21],
                      format == DNT_I420 ? *dnt_find_element(source, 2, x, y)
                                         : second[format == DNT_NV12]};
    return planar;
}

DNT_FORMULA dnt_colour dnt_read_pixel(const dnt_source *source, dnt_line x, dnt_line y) {
    dnt_format format = source->format;
    if (format == DNT_PLANAR_RGB) {
        dnt_colour planar = {*dnt_find_element(source, 0, x, y), *dnt_find_element(source, 1, x, y),
                             *dnt_find_element(source, 2, x, y), 255};
        return planar;
    }
    if (format > DNT_GRAY) {
        dnt_yuv yuv = dnt_read_yuv(source, x, y);
        return dnt_apply_gains(dnt_gains_of(source->matrix, source->full_range), yuv.y, yuv.u,
                               yuv.v);
    }
    const uint8_t *pixel = dnt_find_element(source, 0, x, y);
    if (format == DNT_GRAY) {
        dnt_colour gray = {*pixel, *pixel, *pixel, 255};
        return gray;
    }
    bool alpha = format == DNT_RGBA || format == DNT_BGRA;
    int red = format == DNT_BGR || format == DNT_BGRA ? 2 : 0;
    dnt_colour colour = {pixel[red], pixel[1], pixel[2 - red], alpha ? pixel[3] : 255};
    return colour;
}

/* One-channel networks get the luma of stb_image, which stock loads with. */
DNT_FORMULA int dnt_luma(dnt_colour colour) {
    return (77 * colour.r + 150 * colour.g + 29 * colour.b) >> 8;
}

DNT_FORMULA void dnt_read_channels(const dnt_source *source, dnt_line x, dnt_line y, int channels,
                                   float values[4]) {
    dnt_colour colour = dnt_read_pixel(source, x, y);
    values[0] = (float)(channels == 1 ? dnt_luma(colour) : colour.r);
    values[1] = (float)colour.g;
    values[2] = (float)colour.b;
    values[3] = (float)colour.a;
}

DNT_FORMULA float dnt_interpolate(dnt_resizing resize, dnt_taps column, dnt_taps row,
                                  float top_left, float top_right, float bottom_left,
                                  float bottom_right) {
    if (resize == DNT_RESIZE_OPENCV)
        return (float)dnt_opencv_blend_down(
            row, dnt_opencv_blend_across(column, top_left, top_right),
            dnt_opencv_blend_across(column, bottom_left, bottom_right));
    return dnt_blend(row, dnt_blend(column, top_left, top_right),
                     dnt_blend(column, bottom_left, bottom_right));
}

/* One pixel of the input, as stock's load, resize and letterbox make it. Spare channels are 0. */
DNT_FORMULA void dnt_input_pixel(const dnt_source *source, int x, int y, int channels,
                                 float values[4]) {
    for (int c = 0; c < 4; c++)
        values[c] = c < channels ? 0.5f : 0;
    if (!dnt_covers(source->inner, x, y)) return;
    x -= source->inner.left;
    y -= source->inner.top;
    dnt_taps column = dnt_source_columns(source, x), row = dnt_source_rows(source, y);
    dnt_line left = {column.near, 2 * x}, right = {column.far, 2 * x + 1}, top = {row.near, 2 * y},
             bottom = {row.far, 2 * y + 1};
    float corners[4][4];
    dnt_read_channels(source, left, top, channels, corners[0]);
    dnt_read_channels(source, right, top, channels, corners[1]);
    dnt_read_channels(source, left, bottom, channels, corners[2]);
    dnt_read_channels(source, right, bottom, channels, corners[3]);
    for (int c = 0; c < 4; c++) {
        float value = dnt_interpolate(source->resize, column, row, corners[0][c], corners[1][c],
                                      corners[2][c], corners[3][c]);
        if (c < channels) values[c] = value * (1.0f / 255);
    }
}
