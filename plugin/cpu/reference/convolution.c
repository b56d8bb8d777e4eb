/* A packed filter is the biases, then weights as [y][x][input][output of the input's group]. */
#include "core/parts.h"
#include "cpu/reference/reference.h"

#include <stdlib.h>
#include <string.h>

size_t dnt_cpu_filter_bytes(dnt_filter_shape shape, dnt_type type) {
    if (type == DNT_I8) return dnt_cpu_integer_filter_bytes(shape);
    return (shape.outputs + dnt_filter_weights(shape)) * sizeof(float);
}

dnt_status dnt_cpu_pack_filter(const dnt_filter_source *source, dnt_type type, void *packed,
                               void *staging, dnt_stream stream) {
    if (type == DNT_I8) {
        dnt_cpu_pack_integer_filter(source, packed);
        return DNT_OK;
    }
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
static void sum_row(const dnt_task *task, int n, int y, int width, float *sums) {
    dnt_window window = task->op.convolution.window;
    size_t channels = task->output.c, taps = (size_t)window.size * window.size;
    const float *biases = task->constants[0], *weights = biases + channels;
    for (int x = 0; x < width; x++)
        memcpy(sums + x * channels, biases, channels * sizeof(float));
    for (int ky = 0; ky < window.size; ky++)
        for (int kx = 0; kx < window.size;
             kx++, weights += dnt_filter_weights(task->op.convolution.filter) / taps)
            for (int x = 0; x < width; x++) {
                int in_y = y * window.stride_y - window.pad + ky * window.dilation;
                int in_x = x * window.stride_x - window.pad + kx * window.dilation;
                if (in_y >= 0 && in_y < task->inputs[0].h && in_x >= 0 && in_x < task->inputs[0].w)
                    add_tap(task->op.convolution.filter,
                            dnt_cpu_pixel(task->inputs[0], n, in_y, in_x), weights,
                            sums + x * channels);
            }
}

static void finish_pixel(const dnt_task *task, int n, int y, int x, float *sums) {
    int channels = task->output.c;
    for (int c = 0; c < channels; c++)
        sums[c] = dnt_activate(task->op.convolution.activation, sums[c]);
    for (int c = 0; task->input_count > 1 && c < channels; c++)
        sums[c] = dnt_activate(task->op.convolution.sum_activation,
                               sums[c] + dnt_cpu_pixel(task->inputs[1], n, y, x)[c]);
    if (task->op.convolution.ending == DNT_THEN_POOL) {
        float *out = dnt_cpu_pixel(task->output, n, y / 2, x / 2);
        for (int c = 0; c < channels; c++)
            out[c] = (y % 2 || x % 2) && out[c] > sums[c] ? out[c] : sums[c];
        return;
    }
    int repeat = task->op.convolution.ending == DNT_THEN_UPSAMPLE ? 2 : 1;
    for (int dy = 0; dy < repeat; dy++)
        for (int dx = 0; dx < repeat; dx++)
            memcpy(dnt_cpu_pixel(task->output, n, y * repeat + dy, x * repeat + dx), sums,
                   channels * sizeof(float));
}

static dnt_status convolve_part(const dnt_task *task) {
    dnt_tensor result = dnt_convolved(task);
    float *sums = calloc((size_t)result.w * result.c, sizeof(float));
    if (!sums) return DNT_OUT_OF_MEMORY;
    dnt_status status = DNT_OK;
    for (int n = 0; n < result.n; n++)
        for (int y = 0; y < result.h && status == DNT_OK; y++) {
            if (task->inputs[0].scale)
                status = dnt_cpu_sum_row_of_integers(task, n, y, result.w, sums);
            else
                sum_row(task, n, y, result.w, sums);
            for (int x = 0; x < result.w; x++)
                finish_pixel(task, n, y, x, sums + (size_t)x * result.c);
        }
    free(sums);
    dnt_cpu_round_output(task->output);
    return status;
}

/* A lead's result lives until the next part has read it. */
static dnt_status convolve_picture(const dnt_task *task) {
    dnt_task parts[DNT_MOST_PARTS];
    dnt_status status = DNT_OK;
    float *held = NULL;
    for (int i = 0, count = dnt_take_apart(task, parts); i < count && status == DNT_OK; i++) {
        float *made = NULL;
        if (held) parts[i].inputs[0].data = held;
        if (i < task->op.convolution.lead_count)
            parts[i].output.data = made =
                malloc(dnt_pixel_offset(parts[i].output, 1, 0, 0) * sizeof *made);
        status = parts[i].output.data ? convolve_part(&parts[i]) : DNT_OUT_OF_MEMORY;
        free(held);
        held = made;
    }
    free(held);
    return status;
}

static dnt_tensor picture_of(dnt_tensor tensor, int n) {
    if (tensor.data) tensor.data = dnt_cpu_pixel(tensor, n, 0, 0);
    tensor.n = 1;
    return tensor;
}

dnt_status dnt_cpu_convolve(const dnt_task *task) {
    for (int n = 0; n < task->output.n; n++) {
        dnt_task one = *task;
        for (int i = 0; i < task->input_count; i++)
            one.inputs[i] = picture_of(task->inputs[i], n);
        one.output = picture_of(task->output, n);
        one.follower_output = picture_of(task->follower_output, n);
        DNT_TRY(convolve_picture(&one));
    }
    return DNT_OK;
}
