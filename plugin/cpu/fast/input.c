/* From frames to the network's input. For each of its rows, the pixels that it blends are gathered
 * from two rows of the frame, as four bytes each. Colours and blending are then loops over arrays.
 */
#include "cpu/fast/fast.h"

#include <string.h>

enum { STORED = 4, ROWS_IN_ITEM = 8, WORK_A_PIXEL = 200 };

typedef struct {
    const dnt_source *sources;
    dnt_tensor input;
    int bands; /* items in a picture */
    size_t lines, offsets, weights, pixels, values;
} plan;

/* All that lies left of the input's columns comes first, and then all that lies right of them. */
typedef struct {
    int count;
    dnt_line *lines;
    int *offsets; /* in a row of the first plane */
    float *weights;
} columns;

static void find_columns(const dnt_source *source, columns *found) {
    int width = source->inner.width;
    found->count = 2 * width;
    for (int x = 0; x < width; x++) {
        dnt_taps taps = dnt_source_columns(source, x);
        /* As dnt_opencv_blend_across does it. */
        if (source->resize == DNT_RESIZE_OPENCV && taps.near == taps.far)
            taps = (dnt_taps){taps.near, taps.far, DNT_OPENCV_UNIT, 0};
        found->lines[x] = (dnt_line){taps.near, 2 * x};
        found->lines[width + x] = (dnt_line){taps.far, 2 * x + 1};
        for (int c = 0; c < STORED; c++) {
            found->weights[STORED * x + c] = taps.near_weight;
            found->weights[STORED * (width + x) + c] = taps.far_weight;
        }
    }
    const uint8_t *row = source->planes->start;
    for (int i = 0; i < found->count; i++)
        found->offsets[i] =
            (int)(dnt_find_element(source, 0, found->lines[i], (dnt_line){0}) - row);
}

/* With a constant format, all but the column's offset moves out of the loop. */
static inline __attribute__((always_inline)) void
gather_as(dnt_format format, dnt_source source, columns across, dnt_line y, uint32_t *pixels) {
    source.format = format;
    for (int i = 0; i < across.count; i++)
        if (format == DNT_PLANAR_RGB || format == DNT_GRAY) {
            pixels[i] = dnt_pack_colour(dnt_read_pixel(&source, across.lines[i], y));
        } else {
            dnt_yuv yuv = dnt_read_yuv(&source, across.lines[i], y);
            pixels[i] = dnt_pack_colour((dnt_colour){yuv.y, yuv.u, yuv.v, 0});
        }
}

/* A pixel of three bytes is read as four, unless it is the last one that the row needs. */
static void gather_interleaved(const uint8_t *row, const int *offsets, int count, size_t bytes,
                               uint32_t *pixels) {
    int last = offsets[count - 1];
    for (; bytes < sizeof *pixels && count > 0 && offsets[count - 1] == last; count--)
        pixels[count - 1] =
            dnt_pack_colour((dnt_colour){row[last], row[last + 1], row[last + 2], 0});
#pragma GCC unroll 4
    for (int i = 0; i < count; i++)
        memcpy(&pixels[i], row + offsets[i], sizeof *pixels);
}

static void gather_row(const dnt_source *source, columns across, dnt_line y, int channels,
                       uint32_t *pixels) {
    dnt_format format = source->format;
    switch (format) {
    case DNT_GRAY: gather_as(DNT_GRAY, *source, across, y, pixels); break;
    case DNT_NV12: gather_as(DNT_NV12, *source, across, y, pixels); break;
    case DNT_NV21: gather_as(DNT_NV21, *source, across, y, pixels); break;
    case DNT_I420: gather_as(DNT_I420, *source, across, y, pixels); break;
    case DNT_YUYV: gather_as(DNT_YUYV, *source, across, y, pixels); break;
    case DNT_UYVY: gather_as(DNT_UYVY, *source, across, y, pixels); break;
    case DNT_PLANAR_RGB: gather_as(DNT_PLANAR_RGB, *source, across, y, pixels); break;
    default:
        for (int first = 0, half = across.count / 2; first < across.count; first += half)
            gather_interleaved(dnt_find_element(source, 0, (dnt_line){0}, y),
                               across.offsets + first, half, dnt_element_of(format, 0).bytes,
                               pixels + first);
    }
    dnt_fast_kernels->convert_colours(source, channels, pixels, across.count);
}

static void blend_row(const dnt_source *source, columns across, int y, int channels,
                      uint32_t *upper, float *values) {
    uint32_t *lower = upper + across.count;
    int width = source->inner.width;
    dnt_taps row = dnt_source_rows(source, y);
    gather_row(source, across, (dnt_line){row.near, 2 * y}, channels, upper);
    gather_row(source, across, (dnt_line){row.far, 2 * y + 1}, channels, lower);
    dnt_row_blend blend = {{{(uint8_t *)upper, (uint8_t *)(upper + width)},
                            {(uint8_t *)lower, (uint8_t *)(lower + width)}},
                           across.weights,
                           across.weights + STORED * width,
                           row,
                           source->resize,
                           STORED * width};
    dnt_fast_kernels->blend_row(&blend, values);
}

static void make_row(const plan *p, float *scratch, columns across, int n, int y) {
    const dnt_source *source = &p->sources[n];
    dnt_placement inner = source->inner;
    dnt_area output = dnt_area_from(dnt_area_of(p->input, n), 0, y, 0);
    float *values = output.pixel == STORED ? output.start : scratch + p->values, border[STORED];
    bool is_covered = dnt_covers(inner, inner.left, y);
    dnt_input_pixel(source, -1, -1, p->input.c, border);
    for (int x = 0; x < p->input.w; x++)
        if (is_covered && x == inner.left)
            x += inner.width - 1;
        else
            memcpy(values + STORED * x, border, sizeof border);
    if (is_covered)
        blend_row(source, across, y - inner.top, p->input.c, (uint32_t *)(scratch + p->pixels),
                  values + STORED * inner.left);
    for (int x = 0; x < p->input.w && values != output.start; x++)
        memcpy(output.start + x * output.pixel, values + STORED * x, sizeof border);
}

static void work(const void *context, dnt_worker *worker) {
    const plan *p = context;
    float *scratch = worker->scratch;
    columns across = {0, (dnt_line *)(scratch + p->lines), (int *)(scratch + p->offsets),
                      scratch + p->weights};
    int found_for = -1;
    for (size_t item; dnt_next_item(worker, &item);) {
        int n = (int)(item / p->bands), top = (int)(item % p->bands) * ROWS_IN_ITEM;
        if (n != found_for) find_columns(&p->sources[n], &across);
        found_for = n;
        for (int y = top; y < dnt_min(top + ROWS_IN_ITEM, p->input.h); y++)
            make_row(p, scratch, across, n, y);
    }
}

dnt_status dnt_fast_preprocess(const dnt_source *sources, dnt_tensor input, dnt_stream stream) {
    plan p = {sources, input, .bands = dnt_divide_up(input.h, ROWS_IN_ITEM)};
    size_t taps = 2 * (size_t)input.w, used = 0;
    p.lines = dnt_lay_out(&used, taps * sizeof(dnt_line) / sizeof(float));
    p.offsets = dnt_lay_out(&used, taps);
    p.weights = dnt_lay_out(&used, taps * STORED);
    p.pixels = dnt_lay_out(&used, taps * 2);
    p.values = dnt_lay_out(&used, (size_t)input.w * STORED);
    int threads = dnt_threads_for((double)dnt_pixels(input) * WORK_A_PIXEL);
    return dnt_compute(NULL, (dnt_shared_job){work, &p, (size_t)input.n * p.bands,
                                              used * sizeof(float), .most_threads = threads});
}
