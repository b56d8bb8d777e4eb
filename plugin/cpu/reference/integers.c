/* The sums of a convolution whose input is int8. Its integers are multiplied and added exactly, in
 * 32 bits. The total then becomes a float, and one fused multiply-add applies the scales and the
 * bias.
 *
 * A packed filter is the biases, then each output's scale times the input's, then the integers as
 * [output][y][x][input of the output's group]. */
#include "core/math/int8.h"
#include "cpu/reference/reference.h"

#include <stdlib.h>

size_t dnt_cpu_integer_filter_bytes(dnt_filter_shape shape) {
    return 2 * sizeof(float) * shape.outputs + dnt_filter_weights(shape) * sizeof(int16_t);
}

void dnt_cpu_pack_integer_filter(const dnt_filter_source *source, void *packed) {
    dnt_filter_shape shape = source->shape;
    size_t inputs = shape.inputs / shape.groups, taps = (size_t)shape.size * shape.size;
    float *biases = packed, *factors = biases + shape.outputs;
    int16_t *weights = (int16_t *)(factors + shape.outputs);
    for (int o = 0; o < shape.outputs; o++) {
        biases[o] = source->biases[o];
        factors[o] = source->scales[o] * source->input_scale;
        for (size_t tap = 0; tap < taps; tap++)
            for (size_t i = 0; i < inputs; i++)
                *weights++ = (int16_t)source->weights[(o * inputs + i) * taps + tap];
    }
}

/* One group's integers under the window of an output pixel, with zeros outside the picture. */
static void gather(const dnt_task *task, int n, int y, int x, int group, int16_t *integers) {
    dnt_window window = task->op.convolution.window;
    dnt_tensor in = task->inputs[0];
    int inputs = in.c / task->op.convolution.filter.groups;
    for (int ky = 0; ky < window.size; ky++)
        for (int kx = 0; kx < window.size; kx++) {
            int in_y = y * window.stride_y - window.pad + ky * window.dilation;
            int in_x = x * window.stride_x - window.pad + kx * window.dilation;
            bool is_inside = in_y >= 0 && in_y < in.h && in_x >= 0 && in_x < in.w;
            for (int c = group * inputs; c < (group + 1) * inputs; c++) {
                float value = is_inside ? dnt_cpu_pixel(in, n, in_y, in_x)[c] : 0;
                *integers++ = (int16_t)(isnan(value) ? 0 : dnt_nearest_int8(value / in.scale));
            }
        }
}

dnt_status dnt_cpu_sum_row_of_integers(const dnt_task *task, int n, int y, int width, float *sums) {
    dnt_filter_shape shape = task->op.convolution.filter;
    size_t terms = dnt_filter_weights(shape) / shape.outputs;
    const float *biases = task->constants[0], *factors = biases + shape.outputs;
    const int16_t *weights = (const int16_t *)(factors + shape.outputs);
    int16_t *integers = calloc(terms, sizeof *integers);
    if (!integers) return DNT_OUT_OF_MEMORY;
    for (int x = 0, outputs = shape.outputs / shape.groups; x < width; x++)
        for (int o = 0; o < shape.outputs; o++) {
            if (o % outputs == 0) gather(task, n, y, x, o / outputs, integers);
            int32_t total = 0;
            for (size_t i = 0; i < terms; i++)
                total += integers[i] * weights[o * terms + i];
            *sums++ = fmaf((float)total, factors[o], biases[o]);
        }
    free(integers);
    return DNT_OK;
}

void dnt_cpu_round_output(dnt_tensor output) {
    for (size_t pixel = 0; output.scale && pixel < (size_t)dnt_pixels(output); pixel++)
        dnt_round_to_int8((float *)output.data + pixel * output.pitch, output.c, output.scale);
}
