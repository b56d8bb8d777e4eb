/* Takes a convolution's sums from scratch memory to its output. */
#pragma once
#include "cpu/fast/kernels/activation.h"

/* Rectifiers keep the order of values, so the largest sum is the only one to rectify. */
INLINE void finish_pooled(const dnt_epilogue *e, int c) {
    int left = e->channels - c;
    for (int y = 0; y < e->height; y += 2) {
        const float *upper = dnt_area_from(e->sums, 0, y, c).start, *lower = upper + e->sums.row;
        float *output = dnt_area_from(e->output, 0, y / 2, c).start;
        for (size_t at = 0, step = e->sums.pixel; at < e->width * step;
             at += 2 * step, output += e->output.pixel) {
            vector largest = at_least(
                at_least(load_channels(upper + at, left), load_channels(upper + at + step, left)),
                at_least(load_channels(lower + at, left), load_channels(lower + at + step, left)));
            store_channels(output, rectify(e->rectifier, largest), left);
        }
    }
}

INLINE void finish_pixel(const dnt_epilogue *e, int x, int y) {
    int repeat = e->ending == DNT_THEN_UPSAMPLE ? 2 : 1;
    const float *sums = dnt_area_from(e->sums, x, y, 0).start;
    const float *addend = e->addend.start ? dnt_area_from(e->addend, x, y, 0).start : NULL;
    float *output = dnt_area_from(e->output, x * repeat, y * repeat, 0).start;
    for (int c = 0, left = e->channels; left > 0; c += LANES, left -= LANES) {
        vector value = rectify(e->rectifier, load_channels(sums + c, left));
        if (addend) value = rectify(e->sum_rectifier, value + load_channels(addend + c, left));
        store_channels(output + c, value, left);
        if (repeat == 1) continue;
        store_channels(output + e->output.pixel + c, value, left);
        store_channels(output + e->output.row + c, value, left);
        store_channels(output + e->output.row + e->output.pixel + c, value, left);
    }
}

static void finish(const dnt_epilogue *epilogue) {
    dnt_epilogue e = *epilogue; /* which no store can change */
    if (e.ending == DNT_THEN_POOL) {
        for (int c = 0; c < e.channels; c += LANES)
            finish_pooled(&e, c);
        return;
    }
    for (int y = 0; y < e.height; y++)
        for (int x = 0; x < e.width; x++)
            finish_pixel(&e, x, y);
}
