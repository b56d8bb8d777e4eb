/* Pools, copies, sums and products, a row of the output at a time. */
#pragma once
#include "cpu/fast/kernels/activation.h"

INLINE vector pool_window(bool is_max, dnt_area cells, int width, int height, int channels) {
    vector result = splat(is_max ? -INFINITY : 0);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            vector value = load_channels(dnt_area_from(cells, x, y, 0).start, channels);
            result = is_max ? at_least(result, value) : result + value;
        }
    return is_max ? result : result / (float)(width * height);
}

static void pool(const dnt_task *task, int n, int y) {
    dnt_window window = task->op.pool;
    dnt_tensor in = task->inputs[0], out = task->output;
    bool is_max = task->op.kind == DNT_OP_MAX_POOL;
    int top = y * window.stride_y - window.pad, bottom = dnt_min(top + window.size, in.h);
    top = dnt_max(top, 0);
    float *output = dnt_area_from(dnt_area_of(out, n), 0, y, 0).start;
    for (int x = 0; x < out.w; x++, output += out.pitch) {
        int left = x * window.stride_x - window.pad, right = dnt_min(left + window.size, in.w);
        left = dnt_max(left, 0);
        for (int c = 0; c < dnt_in_packs(out.c); c += LANES) {
            dnt_area cells = dnt_area_from(dnt_area_of(in, n), left, top, c);
            store_channels(output + c,
                           pool_window(is_max, cells, right - left, bottom - top, out.c - c),
                           out.c - c);
        }
    }
}

static void copy(const dnt_task *task, int n, int y) {
    dnt_tensor in = task->inputs[0], out = task->output;
    int repeat = out.w / in.w, zeros = task->op.copy.zeros;
    float scale = task->op.copy.scale;
    const float *restrict input = dnt_area_from(dnt_area_of(in, n), 0, y / repeat, 0).start;
    float *restrict output = dnt_area_from(dnt_area_of(out, n), 0, y, 0).start;
    for (int x = 0; x < in.w; x++, input += in.pitch)
        for (int i = 0; i < repeat; i++, output += out.pitch) {
            int c = 0;
            for (; c + LANES <= out.c; c += LANES)
                store(output + c, load(input + c) * scale);
            for (; c < out.c + zeros; c++)
                output[c] = c < out.c ? input[c] * scale : 0;
        }
}

/* An input's share of a sum, which is 0 behind its channels. */
INLINE vector term(const float *pixel, const float *weights, int c, int channels) {
    if (c >= channels) return splat(0);
    vector value = load_channels(pixel + c, channels - c), lane;
    if (weights) value *= load_channels(weights + c, channels - c);
    UNROLLED_FOR (i, LANES)
        lane[i] = (float)i;
    return c + LANES <= channels ? value : pick(lane < (float)(channels - c), value, splat(0));
}

static void combine(const dnt_task *task, int n, int y, dnt_rectifier rectifier) {
    dnt_tensor a = task->inputs[0], b = task->inputs[task->input_count - 1], out = task->output;
    const float *a_weights = task->constants[0], *b_weights = task->constants[1];
    bool is_sum = task->op.kind == DNT_OP_ADD;
    int channels = dnt_in_packs(out.c), added = task->input_count > 1 ? b.c : 0;
    const float *first = dnt_area_from(dnt_area_of(a, n), 0, y, 0).start,
                *second = dnt_area_from(dnt_area_of(b, n), 0, y % b.h, 0).start;
    float *output = dnt_area_from(dnt_area_of(out, n), 0, y, 0).start;
    for (int x = 0; x < out.w; x++) {
        for (int c = 0; c < channels; c += LANES) {
            vector value = term(first, a_weights, c, a.c);
            if (is_sum)
                value += term(second, b_weights, c, dnt_min(added, out.c));
            else
                value *= b.c == 1 ? splat(*second) : term(second, NULL, c, b.c);
            store_channels(output + c, rectify(rectifier, value), channels - c);
        }
        first += a.pitch;
        second += b.w > 1 ? b.pitch : 0;
        output += out.pitch;
    }
}
