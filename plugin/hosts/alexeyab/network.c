/* What only AlexeyAB's darknet has. */
#include "hosts/common/hooks.h"

void load_weights_upto(network *net, char *filename, int cutoff);

DNT_STOCK(network_predict);
DNT_STOCK(get_network_boxes);
DNT_STOCK(free_network);
DNT_STOCK(load_weights_upto);
DNT_STOCK(fuse_conv_batchnorm);
DNT_STOCK(diounms_sort);

float *network_predict(network net, float *input) {
    return dnt_predict(&net, input) ? net.layers[net.n - 1].output
                                    : dnt_stock_network_predict(net, input);
}

detection *get_network_boxes(network *net, int w, int h, float thresh, float hier, int *map,
                             int relative, int *num, int letter) {
    detection *ours = dnt_find_boxes(net, w, h, thresh, relative, letter, num);
    return ours ? ours
                : dnt_stock_get_network_boxes(net, w, h, thresh, hier, map, relative, num, letter);
}

void free_network(network net) {
    dnt_forget_network(&net);
    dnt_stock_free_network(net);
}

void load_weights_upto(network *net, char *filename, int cutoff) {
    dnt_stock_load_weights_upto(net, filename, cutoff);
    dnt_note_weights(net, cutoff >= net->n ? filename : NULL);
}

void fuse_conv_batchnorm(network net) {
    dnt_note_weights(&net, NULL);
    dnt_stock_fuse_conv_batchnorm(net);
}

/* Despite its name, greedynms is DIoU with a fixed exponent. */
void diounms_sort(detection *dets, int total, int classes, float thresh, NMS_KIND nms_kind,
                  float beta1) {
    float beta = nms_kind == GREEDY_NMS ? 0.6f : nms_kind == DIOU_NMS ? beta1 : 0;
    if ((nms_kind != CORNERS_NMS && beta <= 0) ||
        !dnt_suppress_by_class(dets, total, classes, thresh, beta))
        dnt_stock_diounms_sort(dets, total, classes, thresh, nms_kind, beta1);
}

DNT_HOOK_LAYER(gaussian_yolo, dnt_run_head)

#ifdef GPU
void cuda_convert_f32_to_f16(float *input, size_t size, float *output);
void cuda_convert_f16_to_f32(float *input, size_t size, float *output);
DNT_STOCK(cuda_convert_f32_to_f16);
DNT_STOCK(cuda_convert_f16_to_f32);

/* Loading converts weights too, before anything says whether training follows. */
static bool cast(dnt_cast_sample sample, dnt_type from, dnt_type to) {
    return dnt_hook_is_decided() && dnt_hook_decide(&dnt_this_host) != DNT_HOOK_NOTHING &&
           dnt_hook_cast(&dnt_this_host, sample, from, to, dnt_host_stream());
}

void cuda_convert_f32_to_f16(float *input, size_t size, float *output) {
    if (!cast((dnt_cast_sample){input, output, size}, DNT_F32, DNT_F16))
        dnt_stock_cuda_convert_f32_to_f16(input, size, output);
}

void cuda_convert_f16_to_f32(float *input, size_t size, float *output) {
    if (!cast((dnt_cast_sample){input, output, size}, DNT_F16, DNT_F32))
        dnt_stock_cuda_convert_f16_to_f32(input, size, output);
}
#endif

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

static void describe_window(const network *net, const layer *from, dnt_host_layer *to) {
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
        describe_window(net, from, to);
        break;
    case CONVOLUTIONAL:
    case MAXPOOL: describe_window(net, from, to); break;
    case SHORTCUT: describe_shortcut(from, to); break;
    case BATCHNORM:
        to->section = "batchnorm";
        to->filters = from->out_c;
        to->batch_normalize = true;
        break;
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
    case REORG:
    case REORG_OLD:
        if (from->reverse == 0) to->section = from->type == REORG ? "reorg3d" : "reorg";
        to->stride_x = from->stride;
        break;
    default: break;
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
    return head->classfix == -1;
}

void dnt_finish_detection(const layer *head, detection *found, float threshold) {
    if (head->type != REGION) return;
    found->objectness = 1;
    found->best_class_idx = -1;
    for (int c = 0; c < found->classes; c++)
        if (found->prob[c] > (found->best_class_idx < 0 ? 0 : found->prob[found->best_class_idx]))
            found->best_class_idx = c;
}
