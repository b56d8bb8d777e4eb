/* A network struct as a graph: what the forks have in common. */
#include "hosts/common/hooks.h"

bool dnt_describe_head(const layer *from, dnt_head *head) {
    *head = (dnt_head){.size = sizeof *head,
                       .kind = from->type == YOLO ? DNT_YOLO : DNT_REGION,
                       .anchors = from->n,
                       .classes = from->classes};
    if (!dnt_describe_head_dialect(from, head) || from->n > DNT_MAX_ANCHORS) return false;
    for (int i = 0; i < from->n; i++) {
        size_t anchor = dnt_is_region(head) ? i : from->mask[i];
        /* A cfg that AlexeyAB's ships has such a mask. The size stays 0. */
        if (!dnt_is_region(head) && anchor >= (size_t)from->total) continue;
        memcpy(head->anchor_sizes[i], from->biases + 2 * anchor, sizeof head->anchor_sizes[i]);
    }
    if (!dnt_is_region(head)) return true;
    head->softmax = from->softmax;
    if (from->softmax_tree) head->parents = from->softmax_tree->parent;
    return from->coords == 4 && !from->background &&
           (!from->softmax_tree || from->softmax_tree->n == from->classes);
}

static dnt_status describe_common(const layer *from, dnt_layer *to) {
    switch (from->type) {
    case CONVOLUTIONAL:
        to->kind = DNT_LAYER_CONVOLUTION;
        to->groups = from->groups;
        to->batch_normalize = from->batch_normalize;
        to->weights = from->weights;
        if (from->binary || from->xnor)
            return DNT_FAIL(DNT_UNSUPPORTED, "binary and xnor convolutions are not supported");
        break;
    case MAXPOOL: to->kind = DNT_LAYER_MAXPOOL; break;
    case AVGPOOL: to->kind = DNT_LAYER_AVGPOOL; return DNT_OK;
    case DROPOUT: to->kind = DNT_LAYER_DROPOUT; return DNT_OK;
    case ROUTE:
        if (from->n > DNT_MAX_SOURCES)
            return DNT_FAIL(DNT_UNSUPPORTED, "a route is limited to %d sources", DNT_MAX_SOURCES);
        to->kind = DNT_LAYER_ROUTE;
        to->source_count = from->n;
        memcpy(to->sources, from->input_layers, from->n * sizeof(int));
        return DNT_OK;
    case UPSAMPLE:
        to->kind = DNT_LAYER_UPSAMPLE;
        to->scale = from->scale;
        to->stride_x = from->stride;
        return from->reverse ? DNT_FAIL(DNT_UNSUPPORTED, "a negative stride is not supported")
                             : DNT_OK;
    default: return DNT_OK;
    }
    to->size = from->size;
    to->stride_x = to->stride_y = from->stride;
    to->padding = from->pad;
    return DNT_OK;
}

static dnt_status describe_layer(const network *net, int index, dnt_layer *to) {
    const layer *from = &net->layers[index];
    *to = dnt_plain_layer(DNT_LAYER_HEAD, index);
    DNT_TRY(describe_common(from, to));
    DNT_TRY(dnt_describe_dialect(net, from, to));
    if (dnt_has_filter(to, DNT_OWN_FILTER)) {
        to->filters = from->out_c;
        to->biases = from->biases;
        to->scales = from->scales;
        to->means = from->rolling_mean;
        to->variances = from->rolling_variance;
    }
    if (to->kind == DNT_LAYER_HEAD && !dnt_describe_head(from, &to->head))
        return DNT_FAIL(DNT_UNSUPPORTED,
                        "this kind of layer, or one of its options, is not supported");
    if (to->kind == DNT_LAYER_CONVOLUTION || to->kind == DNT_LAYER_SHORTCUT ||
        to->kind == DNT_LAYER_SCALE_CHANNELS || to->kind == DNT_LAYER_SAM)
        to->activation = dnt_host_activation(from->activation);
    return to->activation < DNT_ACTIVATIONS
               ? DNT_OK
               : DNT_FAIL(DNT_UNSUPPORTED, "its activation is not supported");
}

dnt_status dnt_describe_network(const network *net, dnt_graph *graph) {
    *graph = (dnt_graph){.input = {net->w, net->h, net->c}};
    if (net->n > DNT_MAX_LAYERS)
        return DNT_FAIL(DNT_UNSUPPORTED, "it has over %d layers", DNT_MAX_LAYERS);
    graph->layers = calloc(net->n + 1, sizeof *graph->layers);
    if (!graph->layers) return DNT_OUT_OF_MEMORY;
    for (; graph->count < net->n; graph->count++)
        if (describe_layer(net, graph->count, &graph->layers[graph->count]))
            return DNT_FAIL(DNT_UNSUPPORTED, "layer %d: %s", graph->count, dnt_error());
    /* network_predict returns the last layer's output, and the plan fills only those of heads. */
    return dnt_last_head(graph) == net->n - 1
               ? DNT_OK
               : DNT_FAIL(DNT_UNSUPPORTED,
                          "its last layer is not [yolo], [Gaussian_yolo] or [region]");
}

/* Heads are written to the host's buffers, so they must be of the size that the host believes. */
dnt_status dnt_check_shapes(const network *net, const dnt_shape *shapes) {
    for (int i = 0; i < net->n; i++) {
        dnt_shape shape = dnt_shape_of(shapes, i);
        int outputs = dnt_host_outputs(&net->layers[i]);
        if (outputs != shape.w * shape.h * shape.c && net->layers[i].type != DROPOUT)
            return DNT_FAIL(DNT_UNSUPPORTED, "layer %d: darknet gives it %d outputs, not %dx%dx%d",
                            i, outputs, shape.w, shape.h, shape.c);
    }
    return DNT_OK;
}
