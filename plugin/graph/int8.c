#include "graph/int8.h"

#include "core/math/int8.h"

#include <stdlib.h>
#include <string.h>

enum {
    CHANNELS_AT_ONCE = 16, /* which kernels copy as 16 bytes */
    LONGEST_SUM = 1 << 16, /* well within 32 bits */
    FEWEST_GAINING = 32    /* channels: the depth of one product */
};

typedef struct {
    const dnt_graph *graph;
    dnt_shape *shapes;
    int *groups;    /* while they are joined: an earlier layer of the group, or the layer itself */
    bool *is_float; /* by layer, and then by group */
} grouping;

static bool passes_values_on(const dnt_layer *layer) {
    switch (layer->kind) {
    case DNT_LAYER_ROUTE:
    case DNT_LAYER_DROPOUT:
    case DNT_LAYER_REORG:
    case DNT_LAYER_REORG3D: return true;
    case DNT_LAYER_MAXPOOL: return !layer->blur_size;
    case DNT_LAYER_UPSAMPLE: return layer->scale == 1;
    default: return false;
    }
}

static bool is_depthwise(const grouping *g, int index) {
    return index != DNT_NETWORK_INPUT && g->graph->layers[index].kind == DNT_LAYER_CONVOLUTION &&
           dnt_is_depthwise(dnt_layer_filter(g->graph, g->shapes, index, DNT_OWN_FILTER));
}

static bool is_dense(const grouping *g, int index) {
    return g->graph->layers[index].kind == DNT_LAYER_CONVOLUTION && !is_depthwise(g, index);
}

static bool can_read_int8(const grouping *g, int index) {
    const dnt_layer *layer = &g->graph->layers[index];
    if (!is_dense(g, index)) return passes_values_on(layer) || layer->kind == DNT_LAYER_SHORTCUT;
    dnt_filter_shape filter = dnt_layer_filter(g->graph, g->shapes, index, DNT_OWN_FILTER);
    return dnt_filter_weights(filter) / filter.outputs <= LONGEST_SUM;
}

/* A layer that takes several steps does not, since their results have ranges of their own. */
static bool can_write_int8(const grouping *g, int index) {
    const dnt_layer *layer = &g->graph->layers[index];
    if (dnt_shape_of(g->shapes, index).c % CHANNELS_AT_ONCE) return false;
    if (layer->kind == DNT_LAYER_ROUTE) return layer->groups == 1 || layer->source_count == 1;
    if (is_dense(g, index)) return layer->activation < DNT_FIRST_UNFUSED && !layer->blur_size;
    return passes_values_on(layer) ||
           (layer->kind == DNT_LAYER_SHORTCUT && layer->source_count == 2);
}

static int first_of_group(const grouping *g, int index) {
    while (g->groups[index] != index)
        index = g->groups[index];
    return index;
}

static void join(const grouping *g, int a, int b) {
    a = first_of_group(g, a);
    b = first_of_group(g, b);
    g->groups[dnt_max(a, b)] = dnt_min(a, b);
}

static void join_with_sources(const grouping *g, int index) {
    const dnt_layer *layer = &g->graph->layers[index];
    int siblings[2];
    if (dnt_find_siblings(g->graph, index, siblings)) join(g, siblings[0], siblings[1]);
    g->is_float[index] |= !can_write_int8(g, index);
    for (int i = 0; i < layer->source_count; i++) {
        int source = layer->sources[i];
        if (source == DNT_NETWORK_INPUT) {
            g->is_float[index] |= passes_values_on(layer);
            continue;
        }
        if (passes_values_on(layer)) join(g, source, index);
        g->is_float[source] |= !can_read_int8(g, index);
    }
}

static void name_groups_by_their_first(const grouping *g) {
    for (int i = 0; i < g->graph->count; i++)
        g->groups[i] = first_of_group(g, i);
}

static void drop_groups_with_floats(const grouping *g) {
    for (int i = 0; i < g->graph->count; i++)
        g->is_float[g->groups[i]] |= g->is_float[i];
    for (int i = 0; i < g->graph->count; i++)
        if (g->is_float[g->groups[i]]) g->groups[i] = DNT_NO_GROUP;
}

static void join_what_shares_a_scale(const grouping *g) {
    int last = dnt_last_head(g->graph);
    for (int i = 0; i < g->graph->count; i++) {
        g->groups[i] = i;
        g->is_float[i] = i > last;
    }
    for (int i = 0; i <= last; i++)
        join_with_sources(g, i);
    name_groups_by_their_first(g);
}

/* In fp16 these results are never stored: they stay within a stem's or a bottleneck's kernel. */
static bool belongs_to_fused_floats(const grouping *g, int index) {
    const dnt_layer *layer = &g->graph->layers[index];
    bool leads_to_siblings = index == 1 && dnt_find_siblings(g->graph, 2, (int[2]){0});
    return index == 0 || leads_to_siblings || is_depthwise(g, layer->sources[0]);
}

/* A shortcut's first source is no such use: its convolution adds before anything is stored. */
static bool has_gaining_reader(const grouping *g, int group) {
    for (int i = group + 1, last = dnt_last_head(g->graph); i <= last; i++) {
        const dnt_layer *layer = &g->graph->layers[i];
        int source = layer->sources[layer->source_count - 1];
        if ((layer->kind == DNT_LAYER_CONVOLUTION || layer->kind == DNT_LAYER_SHORTCUT) &&
            source != DNT_NETWORK_INPUT && g->groups[source] == group)
            return true;
    }
    return false;
}

static void join_shortcut(const grouping *g, int index) {
    const dnt_layer *layer = &g->graph->layers[index];
    bool ends_convolution = index > 0 && layer[-1].kind == DNT_LAYER_CONVOLUTION;
    const int others[] = {layer->sources[1], layer[ends_convolution ? -1 : 0].sources[0]};
    for (int i = 0; i < 2; i++)
        if (others[i] == DNT_NETWORK_INPUT)
            g->is_float[index] = true;
        else
            join(g, others[i], index);
}

static void join_stages(const grouping *g) {
    for (int i = 0; i < g->graph->count; i++)
        g->is_float[i] |= dnt_shape_of(g->shapes, i).c < FEWEST_GAINING ||
                          belongs_to_fused_floats(g, i) ||
                          (g->groups[i] == i && !has_gaining_reader(g, i));
    for (int i = 0, last = dnt_last_head(g->graph); i <= last; i++)
        if (g->graph->layers[i].kind == DNT_LAYER_SHORTCUT) join_shortcut(g, i);
    name_groups_by_their_first(g);
}

static dnt_status find_groups(const dnt_graph *graph, bool as_stages, int **groups) {
    *groups = NULL;
    grouping g = {.graph = graph};
    DNT_TRY(dnt_infer_shapes(graph, graph->input.w, graph->input.h, &g.shapes));
    g.groups = calloc(graph->count, sizeof *g.groups);
    g.is_float = calloc(graph->count, sizeof *g.is_float);
    if (g.groups && g.is_float) {
        join_what_shares_a_scale(&g);
        if (as_stages) join_stages(&g);
        drop_groups_with_floats(&g);
        *groups = g.groups;
    } else {
        free(g.groups);
    }
    free(g.shapes);
    free(g.is_float);
    return *groups ? DNT_OK : DNT_OUT_OF_MEMORY;
}

dnt_status dnt_find_int8_groups(const dnt_graph *graph, int **groups) {
    return find_groups(graph, false, groups);
}

dnt_status dnt_find_int8_stages(const dnt_graph *graph, int **stages) {
    return find_groups(graph, true, stages);
}

dnt_status dnt_invent_int8_scales(dnt_graph *graph) {
    const float scale = 8.0f / DNT_LARGEST_INT8;
    float *old = graph->int8_scales;
    int *groups;
    DNT_TRY(dnt_find_int8_stages(graph, &groups));
    float *scales = graph->int8_scales = calloc(graph->count, sizeof *scales);
    for (int i = 0; scales && i < graph->count; i++)
        if (old ? old[i] > 0 : groups[i] != DNT_NO_GROUP) scales[i] = scale;
    free(old);
    free(groups);
    return scales ? DNT_OK : DNT_OUT_OF_MEMORY;
}

/* As integers, which the compiler vectorises. NaN is larger than any number. */
static float largest_magnitude(const float *values, size_t count) {
    int32_t largest = 0, bits;
    for (size_t i = 0; i < count; i++) {
        memcpy(&bits, values + i, sizeof bits);
        largest = dnt_max(largest, bits & INT32_MAX);
    }
    float magnitude;
    memcpy(&magnitude, &largest, sizeof magnitude);
    return magnitude;
}

dnt_filter_source dnt_quantize_filter(dnt_filter_source source, float input_scale, float *floats) {
    const float negligible = 1e-30f;
    size_t each = dnt_filter_weights(source.shape) / source.shape.outputs;
    float *scales = floats, *whole = scales + source.shape.outputs;
    for (int output = 0; output < source.shape.outputs; output++) {
        const float *weights = source.weights + output * each;
        float step = largest_magnitude(weights, each) / DNT_LARGEST_INT8;
        float inverse = step > negligible ? copysignf(1 / step, source.scales[output]) : 0;
        for (size_t i = 0; i < each; i++)
            whole[output * each + i] = dnt_nearest_int8(weights[i] * inverse);
        scales[output] = step * fabsf(source.scales[output]);
    }
    return (dnt_filter_source){source.shape, whole, scales, source.biases, input_scale};
}
