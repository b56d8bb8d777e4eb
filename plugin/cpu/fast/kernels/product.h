/* The register-tiled convolutions. Each sum takes its terms in the same order, wherever in a tile
 * or a rectangle its pixel lies, so the bits do not depend on how the work was divided. */
#pragma once
#include "cpu/fast/kernels/activation.h"

/* Narrow tiles take more pixels, so as to have enough sums in flight. */
enum { FEW_ROWS = 4, MOST_ROWS = 8 };

/* Goes through a rectangle's pixels, across the ends of its rows. */
typedef struct {
    const float *input;
    float *output;
    int x, left;
} cursor;

typedef struct {
    const float *inputs[MOST_ROWS];
    float *outputs[MOST_ROWS];
} tile;

INLINE cursor first_pixel(const dnt_product_job *job) {
    return (cursor){job->input.start, job->output.start, 0, job->width * job->height};
}

/* The last pixel repeats to fill the tile. Kernels read all of a tile before they write it. */
INLINE void take_pixels(const dnt_product_job *job, cursor *at, int rows, tile *taken) {
    size_t input_step = job->input.pixel, output_step = job->output.pixel;
    if (at->x + rows < job->width) {
        UNROLLED_FOR (r, rows) {
            taken->inputs[r] = at->input + r * input_step;
            taken->outputs[r] = at->output + r * output_step;
        }
        *at = (cursor){at->input + rows * input_step, at->output + rows * output_step, at->x + rows,
                       at->left - rows};
        return;
    }
    for (int r = 0; r < rows; r++) {
        taken->inputs[r] = at->input;
        taken->outputs[r] = at->output;
        if (--at->left <= 0) continue;
        at->input += input_step;
        at->output += output_step;
        if (++at->x < job->width) continue;
        at->x = 0;
        at->input += job->input.row - job->width * input_step;
        at->output += job->output.row - job->width * output_step;
    }
}

INLINE void store_sums(const dnt_product_job *job, const tile *pixels, int channel, int rows,
                       int vectors, vector sums[MOST_ROWS][VECTORS]) {
    vector slope = splat(job->rectifier.slope), cap = splat(job->rectifier.cap);
    if (job->rectifier.slope != 1) {
        UNROLLED_FOR (r, rows)
            UNROLLED_FOR (v, vectors)
                sums[r][v] = at_least(slope * sums[r][v], sums[r][v]);
    }
    if (job->rectifier.cap != INFINITY) {
        UNROLLED_FOR (r, rows)
            UNROLLED_FOR (v, vectors)
                sums[r][v] = at_most(cap, sums[r][v]);
    }
    bool is_whole = is_whole_vector(job->channels - channel - (vectors - 1) * LANES);
    UNROLLED_FOR (v, vectors)
        if (v + 1 < vectors || is_whole) {
            UNROLLED_FOR (r, rows)
                store(pixels->outputs[r] + channel + v * LANES, sums[r][v]);
        } else {
            UNROLLED_FOR (r, rows)
                store_channels(pixels->outputs[r] + channel + v * LANES, sums[r][v],
                               DNT_CHANNEL_PACK);
        }
}

typedef struct {
    const char *next;
    size_t step; /* bytes for each row of weights that is used */
} prefetcher;

INLINE void multiply_tile(const dnt_product_job *job, const tile *pixels, int channel, int rows,
                          int vectors, prefetcher *ahead) {
    vector sums[MOST_ROWS][VECTORS];
    const float *inputs[MOST_ROWS];
    UNROLLED_FOR (r, rows)
        inputs[r] = pixels->inputs[r];
    if (job->biases) {
        UNROLLED_FOR (r, rows)
            UNROLLED_FOR (v, vectors)
                sums[r][v] = load(job->biases + channel + v * LANES);
    } else {
        UNROLLED_FOR (r, rows)
            UNROLLED_FOR (v, vectors)
                sums[r][v] = load(pixels->outputs[r] + channel + v * LANES);
    }
    const float *weights = job->weights + (size_t)channel * job->terms;
    const size_t *offset = job->offsets, *end = offset + job->terms;
    do {
        vector row[VECTORS];
        UNROLLED_FOR (v, vectors)
            row[v] = load(weights + v * LANES);
        weights += vectors * LANES;
        UNROLLED_FOR (r, rows)
            UNROLLED_FOR (v, vectors)
                sums[r][v] = multiply_add(splat(inputs[r][*offset]), row[v], sums[r][v]);
        if (!ahead) continue;
        __builtin_prefetch(ahead->next, 0, 2);
        ahead->next += ahead->step;
    } while (++offset < end);
    store_sums(job, pixels, channel, rows, vectors, sums);
}

/* The upcoming weights are spread evenly over the work, a cache line at a time at most. */
INLINE prefetcher plan_prefetching(const dnt_product_job *job, int channels) {
    enum { LINE = 64 };
    if (!job->upcoming_floats) return (prefetcher){(const char *)job->weights, 0};
    size_t steps =
        (size_t)dnt_divide_up(job->width * job->height, ROWS) * job->terms * (channels / PANEL);
    size_t step = (job->upcoming_floats * sizeof(float) + steps - 1) / steps;
    return (prefetcher){(const char *)job->upcoming, step < LINE ? step : LINE};
}

INLINE void multiply_panels(const dnt_product_job *job, cursor *at, int rows, int channels,
                            prefetcher *ahead) {
    tile pixels;
    take_pixels(job, at, rows, &pixels);
    for (int channel = 0; channel < channels; channel += PANEL)
        multiply_tile(job, &pixels, channel, rows, VECTORS, ahead);
}

/* In a function of its own, each inner loop gets all the registers. */
SEPARATE void multiply_whole_panels(const dnt_product_job *job, int channels) {
    prefetcher ahead = plan_prefetching(job, channels);
    cursor at = first_pixel(job);
    while (at.left > FEW_ROWS)
        multiply_panels(job, &at, ROWS, channels, &ahead);
    if (at.left > 0) multiply_panels(job, &at, FEW_ROWS, channels, &ahead);
}

SEPARATE void multiply_half_panel(const dnt_product_job *job, int channel) {
    tile pixels;
    for (cursor at = first_pixel(job); at.left > 0;) {
        take_pixels(job, &at, MOST_ROWS, &pixels);
        multiply_tile(job, &pixels, channel, MOST_ROWS, VECTORS / 2, NULL);
    }
}

static void multiply(const dnt_product_job *job) {
    int in_whole_panels = (job->channels + PANEL / 2 - 1) / PANEL * PANEL;
    if (in_whole_panels > 0) multiply_whole_panels(job, in_whole_panels);
    if (in_whole_panels < job->channels) multiply_half_panel(job, in_whole_panels);
}

INLINE void multiply_channels(const dnt_product_job *job, const tile *pixels, int channel,
                              int channels) {
    vector sums[MOST_ROWS][VECTORS];
    const float *inputs[MOST_ROWS], *weights = job->weights + (size_t)channel * job->terms;
    UNROLLED_FOR (r, MOST_ROWS) {
        inputs[r] = pixels->inputs[r] + channel;
        sums[r][0] = load(job->biases + channel);
    }
    const size_t *offset = job->offsets, *end = offset + job->terms;
    do {
        UNROLLED_FOR (r, MOST_ROWS)
            sums[r][0] = multiply_add(load_channels(inputs[r] + *offset, channels), load(weights),
                                      sums[r][0]);
        weights += LANES;
    } while (++offset < end);
    store_sums(job, pixels, channel, MOST_ROWS, 1, sums);
}

static void multiply_depthwise(const dnt_product_job *job) {
    tile pixels;
    for (cursor at = first_pixel(job); at.left > 0;) {
        take_pixels(job, &at, MOST_ROWS, &pixels);
        for (int channel = 0; channel < job->channels; channel += LANES)
            if (is_whole_vector(job->channels - channel))
                multiply_channels(job, &pixels, channel, LANES);
            else
                multiply_channels(job, &pixels, channel, DNT_CHANNEL_PACK);
    }
}
