/* A host's network as a graph. */
#include "engine/drop_in/state.h"

#include <stdlib.h>
#include <string.h>

static dnt_host_layer ask_host(const dnt_host_network *network, int index) {
    dnt_host_layer layer = {.activation = "linear",
                            .weights_type = "none",
                            .weights_normalization = "none",
                            .size = 1,
                            .stride_x = 1,
                            .stride_y = 1,
                            .dilation = 1,
                            .groups = 1,
                            .share_index = -1,
                            .alpha = 1,
                            .beta = 1,
                            .scale = 1};
    network->describe(network->network, index, &layer);
    return layer;
}

static bool find_kind(const dnt_host_layer *from, dnt_layer *to) {
    for (to->kind = 0; to->kind < DNT_LAYER_HEAD; to->kind++)
        if (from->section && strcmp(from->section, dnt_layer_name(to)) == 0) return true;
    return from->is_head;
}

static dnt_status take_sources(const dnt_host_layer *from, dnt_layer *to) {
    if (to->kind == DNT_LAYER_ROUTE) to->source_count = 0;
    if (to->source_count + from->source_count > DNT_MAX_SOURCES)
        return DNT_FAIL(DNT_UNSUPPORTED, "a %s is limited to %d sources", from->section,
                        DNT_MAX_SOURCES - to->source_count);
    for (int i = 0; i < from->source_count; i++)
        to->sources[to->source_count++] = from->sources[i];
    return DNT_OK;
}

static void take_mix(const dnt_host_layer *from, dnt_layer *to) {
    to->alpha = from->alpha;
    to->beta = from->beta;
    if (strcmp(from->weights_type, "per_feature") == 0) to->mix = DNT_PER_SOURCE;
    if (strcmp(from->weights_type, "per_channel") == 0) to->mix = DNT_PER_CHANNEL;
    if (strcmp(from->weights_normalization, "relu") == 0) to->normalisation = DNT_MIX_RELU;
    if (strcmp(from->weights_normalization, "softmax") == 0) to->normalisation = DNT_MIX_SOFTMAX;
}

static dnt_status take_layer(const dnt_host_layer *from, int index, dnt_layer *to) {
    if (from->obstacle) return DNT_FAIL(DNT_UNSUPPORTED, "%s", from->obstacle);
    *to = dnt_plain_layer(DNT_LAYER_HEAD, index);
    if (!find_kind(from, to))
        return DNT_FAIL(DNT_UNSUPPORTED,
                        "this kind of layer, or one of its options, is not supported");
    to->activation = dnt_find_activation(from->activation);
    if (to->activation == DNT_ACTIVATIONS)
        return DNT_FAIL(DNT_UNSUPPORTED, "its activation is not supported");
    to->size = from->size;
    to->stride_x = from->stride_x;
    to->stride_y = from->stride_y;
    to->dilation = from->dilation;
    to->padding = from->padding;
    to->blur_size = dnt_blur_size(from->antialiasing);
    to->filters = from->filters;
    to->groups = from->groups;
    to->group = from->group_id;
    to->batch_normalize = from->batch_normalize;
    to->shared = from->share_index + 1;
    to->weights = from->weights;
    to->biases = from->biases;
    to->scales = from->scales;
    to->means = from->means;
    to->variances = from->variances;
    to->scale_wh = from->scale_wh;
    to->scale = from->scale;
    if (from->is_head) to->head = from->head;
    take_mix(from, to);
    return take_sources(from, to);
}

dnt_status dnt_graph_of_host(const dnt_host_network *network, dnt_graph *graph) {
    *graph = (dnt_graph){.input = {network->width, network->height, network->channels}};
    if (network->layer_count > DNT_MAX_LAYERS)
        return DNT_FAIL(DNT_UNSUPPORTED, "it has over %d layers", DNT_MAX_LAYERS);
    graph->layers = calloc(network->layer_count + 1, sizeof *graph->layers);
    if (!graph->layers) return DNT_OUT_OF_MEMORY;
    for (; graph->count < network->layer_count; graph->count++) {
        dnt_host_layer layer = ask_host(network, graph->count);
        if (take_layer(&layer, graph->count, &graph->layers[graph->count]))
            return DNT_FAIL(DNT_UNSUPPORTED, "layer %d: %s", graph->count, dnt_error());
    }
    /* network_predict returns the last layer's output, and we fill only those of heads. */
    return dnt_last_head(graph) == graph->count - 1
               ? DNT_OK
               : DNT_FAIL(DNT_UNSUPPORTED,
                          "its last layer is not [yolo], [Gaussian_yolo] or [region]");
}

/* Heads are written to the host's buffers, so they must be of the size that the host believes. */
dnt_status dnt_check_host_shapes(const dnt_host_network *network, const dnt_shape *shapes) {
    for (int i = 0; i < network->layer_count; i++) {
        dnt_shape shape = dnt_shape_of(shapes, i);
        dnt_host_layer layer = ask_host(network, i);
        bool is_dropout = layer.section && strcmp(layer.section, "dropout") == 0;
        if (layer.outputs != shape.w * shape.h * shape.c && !is_dropout)
            return DNT_FAIL(DNT_UNSUPPORTED, "layer %d: darknet gives it %d outputs, not %dx%dx%d",
                            i, layer.outputs, shape.w, shape.h, shape.c);
    }
    return DNT_OK;
}
