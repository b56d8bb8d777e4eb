/* A packed filter is the biases, then weights as [y][x][input][output of the input's group]. */
#include "cpu/reference/reference.h"

#include <stdlib.h>
#include <string.h>

size_t dnt_cpu_filter_bytes(dnt_filter_shape shape, dnt_type type) {
    return (shape.outputs + dnt_filter_weights(shape)) * sizeof(float);
}

dnt_status dnt_cpu_pack_filter(const dnt_filter_source *source, dnt_type type, void *packed,
                               void *staging, dnt_stream stream) {
    dnt_filter_shape shape = source->shape;
    size_t inputs = shape.inputs / shape.groups, outputs = shape.outputs / shape.groups;
    size_t taps = (size_t)shape.size * shape.size;
    float *weights = (float *)packed + shape.outputs;
    memcpy(packed, source->biases, shape.outputs * sizeof(float));
    for (size_t i = 0; i < inputs; i++)
        for (size_t o = 0; o < (size_t)shape.outputs; o++)
            for (size_t tap = 0, input = o / outputs * inputs + i; tap < taps; tap++)
                weights[(tap * shape.inputs + input) * outputs + o % outputs] =
                    source->weights[(o * inputs + i) * taps + tap] * source->scales[o];
    return DNT_OK;
}

static void add_tap(dnt_filter_shape shape, const float *restrict pixel,
                    const float *restrict weights, float *restrict sums) {
    if (dnt_is_depthwise(shape)) {
        for (int c = 0; c < shape.outputs; c++)
            sums[c] += pixel[c] * weights[c];
        return;
    }
    size_t inputs = shape.inputs / shape.groups, outputs = shape.outputs / shape.groups;
    for (int group = 0; group < shape.groups; group++, pixel += inputs, sums += outputs) {
        size_t i = 0;
        /* Four inputs at a time, to pass over the sums less often. */
        for (; i + 4 <= inputs; i += 4, weights += 4 * outputs)
            for (size_t o = 0; o < outputs; o++)
                sums[o] += pixel[i] * weights[o] + pixel[i + 1] * weights[outputs + o] +
                           pixel[i + 2] * weights[2 * outputs + o] +
                           pixel[i + 3] * weights[3 * outputs + o];
        for (; i < inputs; i++, weights += outputs)
            for (size_t o = 0; o < outputs; o++)
                sums[o] += pixel[i] * weights[o];
    }
}

/* Taps are the outer loop so that each one's weights stay in cache for the row. */
static void sum_row(const dnt_op *op, int n, int y, int width, float *sums) {
    dnt_window window = op->window;
    size_t channels = op->out.c, taps = (size_t)window.size * window.size;
    const float *biases = op->filter, *weights = biases + channels;
    for (int x = 0; x < width; x++)
        memcpy(sums + x * channels, biases, channels * sizeof(float));
    for (int ky = 0; ky < window.size; ky++)
        for (int kx = 0; kx < window.size;
             kx++, weights += dnt_filter_weights(op->filter_shape) / taps)
            for (int x = 0; x < width; x++) {
                int in_y = y * window.stride_y - window.pad + ky * window.dilation;
                int in_x = x * window.stride_x - window.pad + kx * window.dilation;
                if (in_y >= 0 && in_y < op->in.h && in_x >= 0 && in_x < op->in.w)
                    add_tap(op->filter_shape, dnt_cpu_pixel(op->in, n, in_y, in_x), weights,
                            sums + x * channels);
            }
}

static void finish_pixel(const dnt_op *op, int n, int y, int x, float *sums) {
    int channels = op->out.c;
    for (int c = 0; c < channels; c++)
        sums[c] = dnt_activate(op->activation, sums[c]);
    for (int c = 0; op->other.data && c < channels; c++)
        sums[c] += dnt_cpu_pixel(op->other, n, y, x)[c];
    if (op->then_pool) {
        float *out = dnt_cpu_pixel(op->out, n, y / 2, x / 2);
        for (int c = 0; c < channels; c++)
            out[c] = (y % 2 || x % 2) && out[c] > sums[c] ? out[c] : sums[c];
        return;
    }
    int repeat = op->then_upsample ? 2 : 1;
    for (int dy = 0; dy < repeat; dy++)
        for (int dx = 0; dx < repeat; dx++)
            memcpy(dnt_cpu_pixel(op->out, n, y * repeat + dy, x * repeat + dx), sums,
                   channels * sizeof(float));
}

dnt_status dnt_cpu_convolve(const dnt_op *op) {
    dnt_tensor result = dnt_convolved(op);
    float *sums = calloc((size_t)result.w * result.c, sizeof(float));
    if (!sums) return DNT_OUT_OF_MEMORY;
    for (int n = 0; n < result.n; n++)
        for (int y = 0; y < result.h; y++) {
            sum_row(op, n, y, result.w, sums);
            for (int x = 0; x < result.w; x++)
                finish_pixel(op, n, y, x, sums + (size_t)x * result.c);
        }
    free(sums);
    return DNT_OK;
}
