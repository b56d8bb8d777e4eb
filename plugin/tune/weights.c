/* Follows the root mean square of the values, their size, from layer to layer, and scales each
 * filter so that its sums have a size of 1, as a batch norm would. */
#include "tune/weights.h"

#include "engine/noise.h"
#include "reader/reader.h"

#include <stdlib.h>

/* Of values that are spread evenly from -1 to 1. */
static const float SIZE_OF_NOISE = 0.57735f;
static const float LARGEST_BIAS = 0.25f;
static const float GAIN_OF_MAXPOOL = 1.5f, SHARED_BY_SUMMANDS = 0.6f;

/* The layers see the graph's own weights as constants. Null is an array that the layer lacks. */
static void fill(const float *values, size_t count, float lowest, float highest, dnt_seed *seed) {
    for (size_t i = 0; values && i < count; i++)
        ((float *)values)[i] = dnt_random_between(seed, lowest, highest);
}

static void invent_filter(const dnt_layer *layer, dnt_filter_shape shape, float input_size,
                          dnt_seed *seed) {
    size_t count = dnt_filter_weights(shape);
    float reach = 1 / (SIZE_OF_NOISE * input_size * sqrtf((float)count / (float)shape.outputs));
    float scale = layer->kind == DNT_LAYER_BATCH_NORM ? 1 / input_size : 1;
    fill(layer->weights, count, -reach, reach, seed);
    fill(layer->biases, shape.outputs, -LARGEST_BIAS, LARGEST_BIAS, seed);
    fill(layer->scales, shape.outputs, scale, scale, seed);
    fill(layer->variances, shape.outputs, 1, 1, seed);
}

static float size_after(dnt_activation activation, float size) {
    float above = dnt_activate(activation, size), below = dnt_activate(activation, -size);
    return sqrtf((above * above + below * below) / 2);
}

static float size_before_activation(const dnt_layer *layer, const float *sizes) {
    float first = sizes[layer->sources[0]], sum = 0, squares = 0;
    for (int i = 0; i < layer->source_count; i++) {
        sum += sizes[layer->sources[i]];
        squares += sizes[layer->sources[i]] * sizes[layer->sources[i]];
    }
    switch (layer->kind) {
    case DNT_LAYER_CONVOLUTION:
    case DNT_LAYER_BATCH_NORM: return 1;
    case DNT_LAYER_MAXPOOL: return GAIN_OF_MAXPOOL * first;
    /* Activated values are mostly positive, so they add up as if they were partly the same. */
    case DNT_LAYER_SHORTCUT: return sqrtf(squares + SHARED_BY_SUMMANDS * (sum * sum - squares));
    case DNT_LAYER_ROUTE: return sqrtf(squares / (float)layer->source_count);
    case DNT_LAYER_SCALE_CHANNELS:
    case DNT_LAYER_SAM: return first * sizes[layer->sources[1]];
    default: return first;
    }
}

/* `sizes` is indexed by layer, from DNT_NETWORK_INPUT on. */
static void invent_layers(const dnt_graph *graph, const dnt_shape *shapes, float *sizes) {
    dnt_seed seed = 1;
    sizes[DNT_NETWORK_INPUT] = SIZE_OF_NOISE;
    for (int i = 0; i < graph->count; i++) {
        const dnt_layer *layer = &graph->layers[i];
        if (dnt_has_filter(graph, i, DNT_OWN_FILTER))
            invent_filter(layer, dnt_layer_filter(graph, shapes, i, DNT_OWN_FILTER),
                          sizes[layer->sources[0]], &seed);
        size_t channels = layer->mix == DNT_PER_CHANNEL ? dnt_shape_of(shapes, i).c : 1;
        if (layer->mix != DNT_UNWEIGHTED)
            fill(layer->weights, layer->source_count * channels, 1, 1, &seed);
        sizes[i] = size_after(layer->activation, size_before_activation(layer, sizes));
    }
}

dnt_status dnt_invent_weights(dnt_graph *graph) {
    size_t count;
    DNT_TRY(dnt_count_weights(graph, &count));
    graph->weights = calloc(count + 1, sizeof(float));
    if (!graph->weights) return DNT_OUT_OF_MEMORY;
    DNT_TRY(dnt_assign_weights(graph));
    dnt_shape *shapes;
    DNT_TRY(dnt_infer_shapes(graph, graph->input.w, graph->input.h, &shapes));
    float *sizes = calloc(graph->count + 1, sizeof *sizes);
    dnt_status status = sizes ? DNT_OK : DNT_OUT_OF_MEMORY;
    if (sizes) invent_layers(graph, shapes, sizes - DNT_NETWORK_INPUT);
    free(sizes);
    free(shapes);
    return status;
}
