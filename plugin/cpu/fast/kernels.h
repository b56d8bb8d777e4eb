/* The innermost loops. kernels.c is compiled once for each instruction set, into one such table. */
#pragma once
#include "core/backend.h"

/* Pixels of floats, with the steps to the next pixel and to the next row. Channels are read and
 * written in whole packs. */
typedef struct {
    float *start;
    size_t pixel, row;
} dnt_area;

/* min(max(x, slope * x), cap), which is cheap enough for a kernel to apply in its registers. */
typedef struct {
    float slope, cap;
} dnt_rectifier;

/* output = rectifier(biases + the sum over a window of input * weights), on a rectangle. */
typedef struct {
    dnt_area input, output; /* the input's steps include the stride; no window leaves it */
    int width, height, channels;
    int terms;             /* of each sum */
    const size_t *offsets; /* of each term's input, from its pixel's */
    const float *weights;  /* as filter.h lays them out */
    const float *biases;   /* null to add to what the output holds */
    dnt_rectifier rectifier;
    /* Weights that are needed next. They come into the cache while these are used. */
    const float *upcoming;
    size_t upcoming_floats;
} dnt_product_job;

/* output = ending(sum_rectifier(rectifier(sums) + addend)). The size is that of `sums`. */
typedef struct {
    dnt_area sums, addend, output; /* the addend's start may be null */
    int width, height, channels;
    dnt_rectifier rectifier, sum_rectifier;
    dnt_ending ending;
} dnt_epilogue;

/* Winograd's F(4x4, 3x3): a tile of 4x4 results comes from 6x6 cells, by 36 products. */
enum {
    DNT_TILE_SIDE = 4,
    DNT_CELL_SIDE = 6,
    DNT_CELLS = DNT_CELL_SIDE * DNT_CELL_SIDE,
};

/* The four corners and the weights of each value in a row of the input, four values a pixel. */
typedef struct {
    const uint8_t *corners[2][2]; /* [upper, lower][left, right] */
    const float *left_weights, *right_weights;
    dnt_taps row;
    dnt_resizing resize;
    int values;
} dnt_row_blend;

typedef struct {
    const char *name;
    int lanes; /* floats in a vector */
    int panel; /* outputs that a product computes together; the last panel may be half as wide */
    int rows;  /* pixels that it computes together */

    void (*multiply)(const dnt_product_job *job);
    void (*multiply_depthwise)(const dnt_product_job *job);
    void (*finish)(const dnt_epilogue *epilogue);
    void (*activate)(dnt_activation activation, dnt_area area, int width, int height, int channels);

    /* Each cell's channels go to `target`, `cell_step` apart. */
    void (*transform_input)(float *const cells[DNT_CELLS], int first, int end, float *target,
                            size_t cell_step);
    /* One row of cells, of `floats` weights each. The nine taps are `tap_step` apart. */
    void (*transform_filter)(const float *weights, size_t tap_step, int floats, int row,
                             float *target, size_t cell_step);
    void (*transform_output)(const float *cells, size_t cell_step, const float *biases,
                             int channels, dnt_area tile);

    /* One row of the task's output. */
    void (*pool)(const dnt_task *task, int n, int y);
    void (*copy)(const dnt_task *task, int n, int y);
    void (*combine)(const dnt_task *task, int n, int y, dnt_rectifier rectifier);

    /* In place, from four bytes a pixel in the source's order to the network's channels. */
    void (*convert_colours)(const dnt_source *source, int channels, uint32_t *pixels, int count);
    void (*blend_row)(const dnt_row_blend *blend, float *values);
} dnt_cpu_kernels;

extern const dnt_cpu_kernels dnt_baseline_kernels, dnt_avx2_kernels, dnt_avx512_kernels;

static inline dnt_area dnt_area_of(dnt_tensor tensor, int n) {
    return (dnt_area){(float *)tensor.data + dnt_pixel_offset(tensor, n, 0, 0), tensor.pitch,
                      (size_t)tensor.w * tensor.pitch};
}

static inline dnt_area dnt_area_from(dnt_area area, int x, int y, int channel) {
    area.start += y * area.row + x * area.pixel + channel;
    return area;
}

static inline int dnt_in_packs(int channels) {
    return dnt_round_up(channels, DNT_CHANNEL_PACK);
}

/* As four bytes, red first. */
static inline uint32_t dnt_pack_colour(dnt_colour colour) {
    return (uint32_t)(colour.r | colour.g << 8 | colour.b << 16) | (uint32_t)colour.a << 24;
}
