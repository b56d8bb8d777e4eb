#include "calibrate/scales.h"

#include "core/math/int8.h"
#include "graph/int8.h"

#include <stdlib.h>
#include <string.h>

/* A bin is a float's exponent and the first bits of its fraction, so no range need be known. */
enum { FRACTION_BITS = 5, DROPPED_BITS = 23 - FRACTION_BITS, BINS = 256 << FRACTION_BITS };
typedef uint64_t histogram[BINS];

static double middle_of(int bin) {
    uint32_t bits = (2u * bin + 1) << (DROPPED_BITS - 1);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Unfused, the layer has a buffer to itself. Its channels are whole packs. */
static dnt_status count_values(const dnt_network *network, int layer, histogram counts) {
    const dnt_program *program = &network->program;
    dnt_tensor tensor = dnt_tensor_of(program, dnt_view_of(program, layer), network->arena);
    size_t count = (size_t)dnt_pixels(tensor) * tensor.c;
    uint32_t *bits = malloc(count * sizeof *bits);
    if (!bits) return DNT_OUT_OF_MEMORY;
    dnt_status status =
        network->backend->memory->copy(bits, tensor.data, count * sizeof *bits, network->stream);
    if (status == DNT_OK) status = network->backend->streams->finish(network->stream);
    for (size_t i = 0; status == DNT_OK && i < count; i++)
        counts[(bits[i] & INT32_MAX) >> DROPPED_BITS]++;
    free(bits);
    return status;
}

/* The other layers of a group only pass these values on. */
static bool computes(const dnt_layer *layer) {
    return layer->kind == DNT_LAYER_CONVOLUTION || layer->kind == DNT_LAYER_SHORTCUT;
}

static dnt_status count_picture(dnt_detector *detector, const dnt_frame *frame, const int *groups,
                                histogram *of_group) {
    DNT_TRY(dnt_detect_frames(detector, frame, 1));
    const dnt_graph *graph = &detector->model->graph;
    for (int i = 0; i < graph->count; i++)
        if (groups[i] != DNT_NO_GROUP && computes(&graph->layers[i]))
            DNT_TRY(count_values(detector->pipeline.network, i, of_group[groups[i]]));
    return DNT_OK;
}

static double squared_error(const histogram counts, int end, double largest) {
    double step = largest / DNT_LARGEST_INT8, sum = 0;
    for (int bin = 0; bin < end; bin++) {
        if (!counts[bin]) continue;
        double value = middle_of(bin), clipped = fmax(value - largest, 0);
        sum += (double)counts[bin] *
               (value < step / 2 ? value * value : fmax(step * step / 12, clipped * clipped));
    }
    return sum;
}

/* 0 for values that fp16 itself would lose. */
static float best_scale(const histogram counts) {
    enum { OCTAVES = 8 };
    const double least_half = 6e-8, largest_half = 65504;
    int end = BINS;
    while (end > 0 && !counts[end - 1])
        end--;
    if (end == 0 || middle_of(end - 1) < least_half || !(middle_of(end - 1) < largest_half))
        return 0;
    double best = 0, least = INFINITY;
    for (int bin = end; bin > end - (OCTAVES << FRACTION_BITS); bin--) {
        double error = squared_error(counts, end, middle_of(bin));
        if (error < least) best = middle_of(bin), least = error;
    }
    return (float)(best / DNT_LARGEST_INT8);
}

static void ignore_layer(void *context, const dnt_layer_output *output) {}

dnt_status dnt_choose_scales(dnt_model *model, dnt_options options, const int *groups,
                             const dnt_frame *frames, int count, float *scales) {
    int layers = model->graph.count;
    dnt_detector *detector;
    /* A handler makes every layer's output last. Reporting them all would take far longer. */
    options.on_layer = ignore_layer;
    DNT_TRY(dnt_open_model(model, &options, &detector));
    detector->options.on_layer = NULL;
    histogram *of_group = calloc(layers, sizeof *of_group);
    dnt_status status = of_group ? DNT_OK : DNT_OUT_OF_MEMORY;
    for (int i = 0; i < count && status == DNT_OK; i++)
        status = count_picture(detector, &frames[i], groups, of_group);
    for (int i = 0; i < layers && status == DNT_OK; i++)
        scales[i] = groups[i] == DNT_NO_GROUP ? 0
                    : groups[i] == i          ? best_scale(of_group[i])
                                              : scales[groups[i]];
    free(of_group);
    dnt_close(detector);
    return status;
}
