#include "graph/graph.h"

#include <stdlib.h>
#include <string.h>

dnt_layer dnt_plain_layer(dnt_layer_kind kind, int index) {
    return (dnt_layer){.kind = kind,
                       .sources = {index - 1},
                       .source_count = 1,
                       .size = 1,
                       .stride_x = 1,
                       .stride_y = 1,
                       .dilation = 1,
                       .groups = 1,
                       .alpha = 1,
                       .beta = 1,
                       .scale = 1,
                       .head.size = sizeof(dnt_head)};
}

void dnt_graph_free(dnt_graph *graph) {
    free(graph->layers);
    free(graph->weights);
    free(graph->parents);
    free(graph->tree_path);
    free(graph->int8_scales);
    *graph = (dnt_graph){0};
}

int dnt_last_head(const dnt_graph *graph) {
    int index = graph->count - 1;
    while (index >= 0 && graph->layers[index].kind != DNT_LAYER_HEAD)
        index--;
    return index;
}

const char *dnt_layer_name(const dnt_layer *layer) {
    static const char *const names[] = {"convolutional", "maxpool",  "local_avgpool",  "avgpool",
                                        "route",         "shortcut", "scale_channels", "sam",
                                        "upsample",      "reorg",    "reorg3d",        "dropout",
                                        "batchnorm"};
    static const char *const heads[] = {"yolo", "Gaussian_yolo", "region", "region"};
    return layer->kind == DNT_LAYER_HEAD ? heads[layer->head.kind] : names[layer->kind];
}

const char *dnt_activation_name(dnt_activation activation) {
    static const char *const names[DNT_ACTIVATIONS] = {
        "linear", "leaky",     "relu",  "relie",   "relu6", "logistic", "swish",
        "mish",   "hard_mish", "gelu",  "elu",     "selu",  "tanh",     "loggy",
        "ramp",   "plse",      "stair", "hardtan", "lhtan"};
    return names[activation];
}

const char *dnt_ending_suffix(dnt_ending ending) {
    static const char *const suffixes[] = {
        [DNT_THEN_STORE] = "", [DNT_THEN_UPSAMPLE] = " +upsample", [DNT_THEN_POOL] = " +maxpool"};
    return suffixes[ending];
}

dnt_activation dnt_find_activation(const char *name) {
    if (strcmp(name, "revleaky") == 0) return DNT_LEAKY;
    dnt_activation activation = 0;
    while (activation < DNT_ACTIVATIONS && strcmp(name, dnt_activation_name(activation)) != 0)
        activation++;
    return activation;
}

int dnt_padded_input_channels(const dnt_graph *graph) {
    const dnt_layer *first = graph->layers;
    bool thin = graph->input.c <= 4 && first->kind == DNT_LAYER_CONVOLUTION && first->groups == 1;
    return thin ? 4 : dnt_round_up(graph->input.c, DNT_CHANNEL_PACK);
}

bool dnt_has_filter(const dnt_graph *graph, int index, dnt_filter_role role) {
    const dnt_layer *layer = &graph->layers[index];
    if (role == DNT_JOINT_FILTER) return dnt_find_siblings(graph, index, (int[2]){0});
    if (role == DNT_BLUR_FILTER) return layer->blur_size > 0;
    return layer->kind == DNT_LAYER_CONVOLUTION || layer->kind == DNT_LAYER_BATCH_NORM;
}

static bool has_stored_weights(const dnt_layer *layer, dnt_filter_role role) {
    return role != DNT_BLUR_FILTER && layer->kind == DNT_LAYER_CONVOLUTION;
}

dnt_filter_shape dnt_layer_filter(const dnt_graph *graph, const dnt_shape *shapes, int index,
                                  dnt_filter_role role) {
    const dnt_layer *layer = &graph->layers[index];
    if (!has_stored_weights(layer, role)) {
        int channels = dnt_shape_of(shapes, index).c;
        return (dnt_filter_shape){channels, channels, channels,
                                  role == DNT_BLUR_FILTER ? layer->blur_size : 1,
                                  dnt_round_up(channels, DNT_CHANNEL_PACK)};
    }
    int inputs = dnt_shape_of(shapes, layer->sources[0]).c;
    int padded =
        index == 0 ? dnt_padded_input_channels(graph) : dnt_round_up(inputs, DNT_CHANNEL_PACK);
    int outputs = layer->filters, siblings[2];
    if (role == DNT_JOINT_FILTER && dnt_find_siblings(graph, index, siblings))
        outputs = graph->layers[siblings[0]].filters + graph->layers[siblings[1]].filters;
    return (dnt_filter_shape){inputs, outputs, layer->groups, layer->size, padded};
}

dnt_head dnt_sized_head(dnt_head head, dnt_shape grid, dnt_shape input) {
    dnt_shape unit = dnt_is_region(&head) ? grid : input;
    head.width = grid.w;
    head.height = grid.h;
    for (int anchor = 0; anchor < head.anchors; anchor++) {
        head.anchor_sizes[anchor][0] /= (float)unit.w;
        head.anchor_sizes[anchor][1] /= (float)unit.h;
    }
    return head;
}

/* Each channel's are binomial and add up to 1; for a size of 1 they change nothing. */
static const float *fill_binomial_weights(dnt_filter_shape shape, float *weights) {
    static const float of_size[][3] = {{1}, {0.5f, 0.5f}, {0.25f, 0.5f, 0.25f}};
    const float *taps = of_size[shape.size - 1];
    for (size_t i = 0; i < dnt_filter_weights(shape); i++)
        weights[i] = taps[i % shape.size] * taps[i / shape.size % shape.size];
    return weights;
}

static const dnt_layer *owner_of_weights(const dnt_graph *graph, int index) {
    const dnt_layer *owner = &graph->layers[index];
    while (owner->shared)
        owner = &graph->layers[owner->shared - 1];
    return owner;
}

static void fold_batch_norm(const dnt_layer *owner, dnt_filter_role role, int outputs,
                            float *scales, float *biases) {
    for (int f = 0; f < outputs; f++) {
        double scale = 1, bias = role == DNT_OWN_FILTER ? owner->biases[f] : 0;
        if (role == DNT_OWN_FILTER && owner->batch_normalize) {
            scale = owner->scales[f] / sqrt(owner->variances[f] + 1e-5);
            bias -= scale * owner->means[f];
        }
        scales[f] = (float)scale;
        biases[f] = (float)bias;
    }
}

size_t dnt_folded_floats(dnt_filter_shape shape, dnt_filter_role role) {
    size_t weights = role == DNT_JOINT_FILTER ? shape.inputs : 3 * 3;
    return (2 + weights) * shape.outputs;
}

dnt_filter_source dnt_fold_filter(const dnt_graph *graph, const dnt_shape *shapes, int index,
                                  dnt_filter_role role, float *floats) {
    dnt_filter_shape shape = dnt_layer_filter(graph, shapes, index, role);
    float *scales = floats, *biases = scales + shape.outputs, *made = biases + shape.outputs;
    int siblings[2];
    if (role == DNT_JOINT_FILTER && dnt_find_siblings(graph, index, siblings)) {
        for (int i = 0, at = 0; i < 2; at += graph->layers[siblings[i++]].filters) {
            const dnt_layer *owner = owner_of_weights(graph, siblings[i]);
            int outputs = graph->layers[siblings[i]].filters;
            fold_batch_norm(owner, DNT_OWN_FILTER, outputs, scales + at, biases + at);
            memcpy(made + (size_t)at * shape.inputs, owner->weights,
                   (size_t)outputs * shape.inputs * sizeof *made);
        }
        return (dnt_filter_source){shape, made, scales, biases, 0};
    }
    const dnt_layer *owner = owner_of_weights(graph, index);
    fold_batch_norm(owner, role, shape.outputs, scales, biases);
    const float *weights =
        has_stored_weights(owner, role) ? owner->weights : fill_binomial_weights(shape, made);
    return (dnt_filter_source){shape, weights, scales, biases, 0};
}

bool dnt_is_weighted(const dnt_layer *shortcut) {
    return shortcut->mix != DNT_UNWEIGHTED || shortcut->alpha != 1 || shortcut->beta != 1;
}

float dnt_shortcut_weight(const dnt_layer *shortcut, const dnt_shape *shapes, int source,
                          int channel) {
    if (shortcut->mix == DNT_UNWEIGHTED) {
        bool common = channel < dnt_shape_of(shapes, shortcut->sources[1]).c;
        return source > 0 ? shortcut->beta : common ? shortcut->alpha : 1;
    }
    bool per_channel = shortcut->mix == DNT_PER_CHANNEL;
    size_t step = per_channel ? dnt_shape_of(shapes, shortcut->sources[0]).c : 1;
    const float *weights = shortcut->weights + (per_channel ? channel : 0);
    if (shortcut->normalisation == DNT_MIX_AS_IS) return weights[source * step];

    float largest = -INFINITY, sum = 1e-4f, own = 0;
    for (int i = 0; i < shortcut->source_count; i++)
        largest = fmaxf(largest, weights[i * step]);
    for (int i = 0; i < shortcut->source_count; i++) {
        float weight = weights[i * step];
        weight = shortcut->normalisation == DNT_MIX_RELU ? fmaxf(weight, 0.001f)
                                                         : expf(weight - largest);
        sum += weight;
        if (i == source) own = weight;
    }
    return own / sum;
}
