/* From a picture's bytes to the network's input. */
#pragma once
#include "core/math/sampling.h"

typedef struct {
    int r, g, b, a;
} dnt_colour;

DNT_FORMULA int dnt_clamp_byte(int value) {
    return dnt_min(dnt_max(value, 0), 255);
}

/* BT.601 with video range, in 20-bit fixed point. */
DNT_FORMULA dnt_colour dnt_from_yuv(int y, int u, int v) {
    int luma = dnt_max(y - 16, 0) * 1220542 + (1 << 19);
    u -= 128;
    v -= 128;
    dnt_colour colour = {dnt_clamp_byte((luma + 1673527 * v) >> 20),
                         dnt_clamp_byte((luma - 852492 * v - 409993 * u) >> 20),
                         dnt_clamp_byte((luma + 2116026 * u) >> 20), 255};
    return colour;
}

typedef struct {
    int y, u, v;
} dnt_yuv;

DNT_FORMULA dnt_yuv dnt_to_yuv(dnt_colour c) {
    dnt_yuv yuv = {(269484 * c.r + 528482 * c.g + 102760 * c.b + (33 << 19)) >> 20,
                   (460324 * c.b - 155188 * c.r - 305135 * c.g + (257 << 19)) >> 20,
                   (460324 * c.r - 385875 * c.g - 74448 * c.b + (257 << 19)) >> 20};
    return yuv;
}

DNT_FORMULA size_t dnt_row_bytes(dnt_format format, int width) {
    size_t pixels = width, even = pixels + pixels % 2;
    switch (format) {
    case DNT_RGB:
    case DNT_BGR: return 3 * pixels;
    case DNT_RGBA:
    case DNT_BGRA: return 4 * pixels;
    case DNT_NV12:
    case DNT_NV21: return even;
    case DNT_YUYV:
    case DNT_UYVY: return 2 * even;
    default: return pixels;
    }
}

/* Up to the last sample: the last row of a region of interest has no padding behind it. */
DNT_FORMULA size_t dnt_picture_bytes(const dnt_picture *picture) {
    size_t rows = picture->height, chroma_rows = (rows + 1) / 2, pitch = picture->pitch;
    size_t last = dnt_row_bytes(picture->format, picture->width);
    if (picture->format == DNT_I420)
        return rows * pitch + (2 * chroma_rows - 1) * ((pitch + 1) / 2) + (last + 1) / 2;
    if (picture->format == DNT_NV12 || picture->format == DNT_NV21) rows += chroma_rows;
    return (rows - 1) * pitch + last;
}

DNT_FORMULA dnt_colour dnt_read_yuv(const dnt_picture *picture, size_t x, size_t y) {
    const uint8_t *row = (const uint8_t *)picture->pixels + y * picture->pitch;
    const uint8_t *chroma = (const uint8_t *)picture->pixels + picture->height * picture->pitch;
    dnt_format format = picture->format;
    if (format == DNT_YUYV || format == DNT_UYVY) {
        const uint8_t *u = row + x / 2 * 4 + (format == DNT_YUYV);
        return dnt_from_yuv(row[2 * x + (format == DNT_UYVY)], u[0], u[2]);
    }
    if (format == DNT_I420) {
        size_t pitch = (picture->pitch + 1) / 2, plane = pitch * ((picture->height + 1) / 2);
        const uint8_t *u = chroma + y / 2 * pitch + x / 2;
        return dnt_from_yuv(row[x], u[0], u[plane]);
    }
    const uint8_t *pair = chroma + y / 2 * picture->pitch + x / 2 * 2;
    return dnt_from_yuv(row[x], pair[format == DNT_NV21], pair[format == DNT_NV12]);
}

DNT_FORMULA dnt_colour dnt_read_pixel(const dnt_picture *picture, size_t x, size_t y) {
    dnt_format format = picture->format;
    if (format > DNT_GRAY) return dnt_read_yuv(picture, x, y);
    const uint8_t *row = (const uint8_t *)picture->pixels + y * picture->pitch;
    if (format == DNT_GRAY) {
        dnt_colour gray = {row[x], row[x], row[x], 255};
        return gray;
    }
    bool alpha = format == DNT_RGBA || format == DNT_BGRA;
    int red = format == DNT_BGR || format == DNT_BGRA ? 2 : 0;
    const uint8_t *pixel = row + x * (alpha ? 4 : 3);
    dnt_colour colour = {pixel[red], pixel[1], pixel[2 - red], alpha ? pixel[3] : 255};
    return colour;
}

/* A picture with its pitch filled in, and where it goes in the input. */
typedef struct {
    dnt_picture picture;
    dnt_placement inner;
    float step_x, step_y;
} dnt_source;

DNT_FORMULA dnt_source dnt_make_source(dnt_picture picture, int width, int height, bool letterbox) {
    dnt_placement inner = dnt_place(picture.width, picture.height, width, height, letterbox);
    dnt_source source = {picture, inner,
                         dnt_make_axis(picture.width, inner.width, DNT_DARKNET_COORDINATES).step,
                         dnt_make_axis(picture.height, inner.height, DNT_DARKNET_COORDINATES).step};
    return source;
}

/* One-channel networks get the luma of stb_image, which stock loads with. */
DNT_FORMULA void dnt_read_channels(const dnt_picture *picture, int x, int y, int channels,
                                   float values[4]) {
    dnt_colour colour = dnt_read_pixel(picture, x, y);
    int luma = (77 * colour.r + 150 * colour.g + 29 * colour.b) >> 8;
    values[0] = (float)(channels == 1 ? luma : colour.r);
    values[1] = (float)colour.g;
    values[2] = (float)colour.b;
    values[3] = (float)colour.a;
}

/* One pixel of the input, as stock's load, resize and letterbox make it. Spare channels are 0. */
DNT_FORMULA void dnt_input_pixel(const dnt_source *source, int x, int y, int channels,
                                 float values[4]) {
    for (int c = 0; c < 4; c++)
        values[c] = c < channels ? 0.5f : 0;
    if (!dnt_covers(source->inner, x, y)) return;
    const dnt_picture *picture = &source->picture;
    dnt_axis across = {picture->width, source->inner.width, source->step_x};
    dnt_axis down = {picture->height, source->inner.height, source->step_y};
    dnt_taps column = dnt_darknet_column(across, x - source->inner.left);
    dnt_taps row = dnt_darknet_row(down, y - source->inner.top);
    float corners[4][4];
    dnt_read_channels(picture, column.near, row.near, channels, corners[0]);
    dnt_read_channels(picture, column.far, row.near, channels, corners[1]);
    dnt_read_channels(picture, column.near, row.far, channels, corners[2]);
    dnt_read_channels(picture, column.far, row.far, channels, corners[3]);
    for (int c = 0; c < 4; c++) {
        float value = dnt_blend(row, dnt_blend(column, corners[0][c], corners[1][c]),
                                dnt_blend(column, corners[2][c], corners[3][c]));
        if (c < channels) values[c] = value * (1.0f / 255);
    }
}
