/* A network struct as the engine takes it: what the hosts have in common. */
#include "hosts/common/hooks.h"

bool dnt_describe_head(const layer *from, dnt_head *head) {
    bool is_region = from->type == REGION;
    *head = (dnt_head){.size = sizeof *head,
                       .kind = is_region ? DNT_REGION : DNT_YOLO,
                       .width = from->w,
                       .height = from->h,
                       .anchors = from->n,
                       .classes = from->classes};
    if (!dnt_describe_head_dialect(from, head) || from->n > DNT_MAX_ANCHORS) return false;
    for (int i = 0; i < from->n; i++) {
        size_t anchor = is_region ? i : from->mask[i];
        /* A cfg that AlexeyAB's ships has such a mask. The size stays 0. */
        if (!is_region && anchor >= (size_t)from->total) continue;
        memcpy(head->anchor_sizes[i], from->biases + 2 * anchor, sizeof head->anchor_sizes[i]);
    }
    if (!is_region) return true;
    head->softmax = from->softmax;
    if (from->softmax_tree) head->parents = from->softmax_tree->parent;
    return from->coords == 4 && !from->background &&
           (!from->softmax_tree || from->softmax_tree->n == from->classes);
}

static void describe_window(const layer *from, dnt_host_layer *to) {
    to->size = from->size;
    to->stride_x = to->stride_y = from->stride;
    to->padding = from->pad;
}

static void describe_common(const layer *from, dnt_host_layer *to) {
    switch (from->type) {
    case CONVOLUTIONAL:
        to->section = "convolutional";
        to->activation = dnt_host_activation(from->activation);
        to->filters = from->out_c;
        to->groups = from->groups;
        to->batch_normalize = from->batch_normalize;
        describe_window(from, to);
        if (from->binary || from->xnor)
            to->obstacle = "binary and xnor convolutions are not supported";
        break;
    case MAXPOOL:
        to->section = "maxpool";
        describe_window(from, to);
        break;
    case AVGPOOL: to->section = "avgpool"; break;
    case DROPOUT: to->section = "dropout"; break;
    case SHORTCUT:
        to->section = "shortcut";
        to->activation = dnt_host_activation(from->activation);
        break;
    case ROUTE:
        to->section = "route";
        to->sources = from->input_layers;
        to->source_count = from->n;
        break;
    case UPSAMPLE:
        to->section = "upsample";
        to->scale = from->scale;
        to->stride_x = from->stride;
        if (from->reverse != 0) to->obstacle = "a negative stride is not supported";
        break;
    default: to->is_head = dnt_describe_head(from, &to->head);
    }
}

static void describe_layer(const void *described, int index, dnt_host_layer *to) {
    const network *net = (const network *)described;
    const layer *from = &net->layers[index];
    to->input_channels = from->c;
    to->outputs = from->outputs;
    to->weights = from->weights;
    to->biases = from->biases;
    to->scales = from->scales;
    to->means = from->rolling_mean;
    to->variances = from->rolling_variance;
    describe_common(from, to);
    dnt_describe_dialect(net, from, to);
}

static float *layer_output(const void *net, int index) {
    return ((const network *)net)->layers[index].output;
}

/* The layers are the key, because AlexeyAB's darknet passes copies of the network itself. */
dnt_host_network dnt_for_engine(const network *net) {
    return (dnt_host_network){.key = net->layers,
                              .width = net->w,
                              .height = net->h,
                              .channels = net->c,
                              .batch = net->batch,
                              .layer_count = net->n,
                              .device = dnt_this_host.has_gpu ? net->gpu_index : 0,
                              .network = net,
                              .describe = describe_layer,
                              .output = layer_output};
}

bool dnt_predict(const network *net, const float *input) {
    dnt_host_network described = dnt_for_engine(net);
    return dnt_hook_predict(&dnt_this_host, &described, input);
}

void dnt_note_weights(const network *net, const char *path) {
    dnt_host_network described = dnt_for_engine(net);
    dnt_hook_note_weights(&described, path);
}

void dnt_forget_network(const network *net) {
    dnt_hook_forget(dnt_for_engine(net).key);
}
