/* A CSP block starts with two 1x1 convolutions of one tensor, which can run as one. Their joint
 * filter is packed once for all sizes, so the graph alone must tell who they are and their order.
 */
#include "graph/graph.h"

/* Keeps the joint filter within DNT_MAX_ELEMENTS. */
enum { MOST_JOINT_OUTPUTS = 8192 };

static bool only_renames(const dnt_layer *layer) {
    return layer->kind == DNT_LAYER_DROPOUT ||
           (layer->kind == DNT_LAYER_ROUTE && layer->source_count == 1 && layer->groups == 1);
}

/* The layer that computes this source. */
static int origin_of(const dnt_graph *graph, const dnt_layer *layer, int source) {
    int index = layer->sources[source];
    while (index != DNT_NETWORK_INPUT && only_renames(&graph->layers[index]))
        index = graph->layers[index].sources[0];
    return index;
}

static bool is_plain_1x1(const dnt_layer *layer) {
    return layer->kind == DNT_LAYER_CONVOLUTION && layer->size == 1 && layer->stride_x == 1 &&
           layer->stride_y == 1 && layer->padding == 0 && layer->groups == 1 && !layer->blur_size &&
           layer->activation < DNT_FIRST_UNFUSED;
}

/* Each is written straight into its route's buffer, where the other must find room beside it. */
static bool later_goes_first(const dnt_graph *graph, int earlier, int later) {
    for (const dnt_layer *route = &graph->layers[later]; route < graph->layers + graph->count;
         route++)
        for (int i = 1; route->kind == DNT_LAYER_ROUTE && i < route->source_count; i++) {
            int left = origin_of(graph, route, i - 1), right = origin_of(graph, route, i);
            if (left == earlier && right == later) return false;
            if (left == earlier || right == later || (left == later && right == earlier))
                return true;
        }
    return false;
}

bool dnt_find_siblings(const dnt_graph *graph, int index, int siblings[2]) {
    int later = index + 2;
    if (index == 0 || later >= graph->count) return false;
    const dnt_layer *a = &graph->layers[index], *b = &graph->layers[later];
    if (!is_plain_1x1(a) || !is_plain_1x1(b) || a->activation != b->activation ||
        origin_of(graph, a, 0) != origin_of(graph, b, 0) ||
        a->filters + b->filters > MOST_JOINT_OUTPUTS)
        return false;
    bool swapped = later_goes_first(graph, index, later);
    siblings[0] = swapped ? later : index;
    siblings[1] = swapped ? index : later;
    return graph->layers[siblings[0]].filters % DNT_CHANNEL_PACK == 0;
}
