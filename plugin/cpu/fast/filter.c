#include "cpu/fast/filter.h"

static int first_input_of_group(dnt_filter_shape shape, int output) {
    return output / (shape.outputs / shape.groups) * (shape.inputs / shape.groups);
}

static int widest_band(dnt_filter_shape shape, int panel) {
    int widest = 0;
    for (int first = 0; first < shape.outputs; first += panel) {
        int last = dnt_min(first + panel, shape.outputs) - 1;
        widest =
            dnt_max(widest, first_input_of_group(shape, last) - first_input_of_group(shape, first));
    }
    return widest + shape.inputs / shape.groups;
}

static int count_biases(const dnt_filter *filter) {
    return dnt_round_up(filter->channels, dnt_fast_kernels->panel);
}

/* Narrow panels span fewer groups, and so have fewer zeros. */
static dnt_filter lay_out(dnt_filter_shape shape) {
    dnt_filter filter = {shape, dnt_in_packs(shape.outputs), dnt_fast_kernels->panel,
                         .depth = shape.inputs};
    if (dnt_is_depthwise(shape)) {
        filter.panel = dnt_fast_kernels->lanes;
        filter.depth = 1;
    } else if (shape.groups > 1) {
        if (shape.outputs / shape.groups % filter.panel) filter.panel /= 2;
        filter.depth = widest_band(shape, filter.panel);
    }
    return filter;
}

dnt_filter dnt_packed_filter(dnt_filter_shape shape, const void *packed) {
    dnt_filter filter = lay_out(shape);
    filter.biases = packed;
    filter.weights = filter.biases + count_biases(&filter);
    return filter;
}

int dnt_panel_width(const dnt_filter *filter, int channel) {
    int half = dnt_fast_kernels->panel / 2;
    return filter->channels - channel <= half ? dnt_min(half, filter->panel) : filter->panel;
}

int dnt_first_input(const dnt_filter *filter, int channel) {
    if (dnt_is_depthwise(filter->shape)) return channel;
    return dnt_min(first_input_of_group(filter->shape, channel),
                   filter->shape.inputs - filter->depth);
}

size_t dnt_fast_filter_bytes(dnt_filter_shape shape, dnt_type type) {
    dnt_filter filter = lay_out(shape);
    size_t weights = dnt_weights_before(&filter, dnt_round_up(filter.channels, filter.panel));
    return (count_biases(&filter) + weights) * sizeof(float);
}

/* A few inputs at a time, so that the lines which the panel's outputs share stay in the cache. */
static void pack_panel(const dnt_filter_source *source, const dnt_filter *filter, int first,
                       float *panel) {
    enum { INPUTS_AT_ONCE = 16 };
    dnt_filter_shape shape = source->shape;
    int width = dnt_panel_width(filter, first), inputs = shape.inputs / shape.groups;
    size_t taps = (size_t)shape.size * shape.size;
    for (int start = 0; start < inputs; start += INPUTS_AT_ONCE)
        for (int output = first; output < dnt_min(first + width, shape.outputs); output++) {
            int in_band = dnt_is_depthwise(shape) ? 0
                                                  : first_input_of_group(shape, output) -
                                                        dnt_first_input(filter, first);
            const float *weight = source->weights + ((size_t)output * inputs + start) * taps;
            for (int input = start; input < dnt_min(start + INPUTS_AT_ONCE, inputs); input++)
                for (size_t tap = 0; tap < taps; tap++)
                    panel[(tap * filter->depth + in_band + input) * width + output - first] =
                        *weight++ * source->scales[output];
        }
}

dnt_status dnt_fast_pack_filter(const dnt_filter_source *source, dnt_type type, void *packed,
                                void *staging, dnt_stream stream) {
    dnt_filter filter = lay_out(source->shape);
    float *biases = packed, *weights = biases + count_biases(&filter);
    for (int output = 0; output < source->shape.outputs; output++)
        biases[output] = source->biases[output];
    for (int first = 0; first < source->shape.outputs; first += filter.panel)
        pack_panel(source, &filter, first, weights + dnt_weights_before(&filter, first));
    return DNT_OK;
}
