/* The layers and keys that AlexeyAB's darknet added, and hank-ai's has kept. */
#include "hosts/common/hooks.h"

const char *dnt_host_activation(ACTIVATION activation) {
    static const char *const names[] = {[LOGISTIC] = "logistic", [RELU] = "relu",
                                        [RELU6] = "relu6",       [RELIE] = "relie",
                                        [LINEAR] = "linear",     [RAMP] = "ramp",
                                        [TANH] = "tanh",         [PLSE] = "plse",
                                        [REVLEAKY] = "leaky",    [LEAKY] = "leaky",
                                        [ELU] = "elu",           [LOGGY] = "loggy",
                                        [STAIR] = "stair",       [HARDTAN] = "hardtan",
                                        [LHTAN] = "lhtan",       [SELU] = "selu",
                                        [GELU] = "gelu",         [SWISH] = "swish",
                                        [MISH] = "mish",         [HARD_MISH] = "hard_mish"};
    return activation <= HARD_MISH ? names[activation] : "";
}

static void describe_wider_window(const network *net, const layer *from, dnt_host_layer *to) {
    const layer *last_part = from->antialiasing ? from->input_layer : from;
    to->size = from->size;
    to->padding = from->pad;
    to->antialiasing = from->antialiasing;
    to->stride_x = last_part->stride_x;
    to->stride_y = last_part->stride_y;
    to->outputs = last_part->outputs;
    if (from->type == CONVOLUTIONAL) to->dilation = from->dilation;
    if (from->share_layer) to->share_index = (int)(from->share_layer - net->layers);
    if (from->maxpool_depth || from->maxpool_zero_nonmax || from->coordconv || from->deform)
        to->obstacle = "coordconv, deformed weights and pooling over channels are not supported";
}

static void describe_shortcut(const layer *from, dnt_host_layer *to) {
    to->sources = from->input_layers;
    to->source_count = from->n;
    if (from->weights_type == PER_FEATURE) to->weights_type = "per_feature";
    if (from->weights_type == PER_CHANNEL) to->weights_type = "per_channel";
    if (from->weights_normalization == RELU_NORMALIZATION) to->weights_normalization = "relu";
    if (from->weights_normalization == SOFTMAX_NORMALIZATION) to->weights_normalization = "softmax";
}

void dnt_describe_dialect(const network *net, const layer *from, dnt_host_layer *to) {
    switch (from->type) {
    case LOCAL_AVGPOOL:
        to->section = "local_avgpool";
        describe_wider_window(net, from, to);
        break;
    case CONVOLUTIONAL:
    case MAXPOOL: describe_wider_window(net, from, to); break;
    case SHORTCUT: describe_shortcut(from, to); break;
    case ROUTE:
        to->groups = from->groups;
        to->group_id = from->group_id;
        break;
    case SCALE_CHANNELS:
    case SAM:
        to->section = from->type == SAM ? "sam" : "scale_channels";
        to->activation = dnt_host_activation(from->activation);
        to->sources = &from->index;
        to->source_count = 1;
        to->scale_wh = from->scale_wh;
        break;
    default: break;
    }
    /* Not cases, since hank-ai's enum has no BATCHNORM or REORG_OLD. */
    if (from->type == BATCHNORM) {
        to->section = "batchnorm";
        to->filters = from->out_c;
        to->batch_normalize = true;
    } else if (from->type == REORG || from->type == REORG_OLD) {
        if (from->reverse == 0) to->section = from->type == REORG ? "reorg3d" : "reorg";
        to->stride_x = from->stride;
    }
}

bool dnt_describe_head_dialect(const layer *from, dnt_head *head) {
    if (from->type == REGION) {
        head->kind = DNT_REGION_INTERLEAVED;
        return true;
    }
    head->kind = from->type == YOLO ? DNT_YOLO : DNT_GAUSSIAN_YOLO;
    head->scale_x_y = from->scale_x_y;
    head->new_coords = from->type == YOLO && from->new_coords;
    bool averages_frames = from->mean_alpha != 0 && from->output_avg_gpu;
    return (from->type == YOLO || from->type == GAUSSIAN_YOLO) && !from->embedding_output &&
           !averages_frames;
}

bool dnt_boxes_need_stock(const layer *head) {
    return head->classfix == -1 || (head->type == REGION && !DNT_MAKES_REGION_BOXES);
}

void dnt_finish_detection(const layer *head, detection *found, float threshold) {
    if (head->type != REGION) return;
    found->objectness = 1;
    found->best_class_idx = -1;
    for (int c = 0; c < found->classes; c++)
        if (found->prob[c] > (found->best_class_idx < 0 ? 0 : found->prob[found->best_class_idx]))
            found->best_class_idx = c;
}
