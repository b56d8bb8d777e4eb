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
    dnt_nms_rule rule = {thresh, nms_kind == GREEDY_NMS ? 0.6f : nms_kind == DIOU_NMS ? beta1 : 0};
    if ((nms_kind != CORNERS_NMS && rule.beta <= 0) ||
        !dnt_suppress_by_class(dets, total, classes, rule))
        dnt_stock_diounms_sort(dets, total, classes, thresh, nms_kind, beta1);
}

#ifdef GPU
void cuda_convert_f32_to_f16(float *input, size_t size, float *output);
void cuda_convert_f16_to_f32(float *input, size_t size, float *output);
DNT_STOCK(cuda_convert_f32_to_f16);
DNT_STOCK(cuda_convert_f16_to_f32);

/* Loading converts weights too, before anything says whether training follows. */
static bool cast(dnt_cast_sample sample, dnt_type from, dnt_type to) {
    return dnt_hooks_decided() && dnt_active_hooks().layers && dnt_cuda_backend() &&
           dnt_cuda_backend()->operators->cast(&sample, 1, from, to, 1, 0, dnt_host_stream()) ==
               DNT_OK;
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

dnt_activation dnt_host_activation(ACTIVATION activation) {
    static const dnt_activation ours[] = {[LOGISTIC] = DNT_LOGISTIC, [RELU] = DNT_RELU,
                                          [RELU6] = DNT_RELU6,       [RELIE] = DNT_RELIE,
                                          [LINEAR] = DNT_LINEAR,     [RAMP] = DNT_RAMP,
                                          [TANH] = DNT_TANH,         [PLSE] = DNT_PLSE,
                                          [REVLEAKY] = DNT_LEAKY,    [LEAKY] = DNT_LEAKY,
                                          [ELU] = DNT_ELU,           [LOGGY] = DNT_LOGGY,
                                          [STAIR] = DNT_STAIR,       [HARDTAN] = DNT_HARDTAN,
                                          [LHTAN] = DNT_LHTAN,       [SELU] = DNT_SELU,
                                          [GELU] = DNT_GELU,         [SWISH] = DNT_SWISH,
                                          [MISH] = DNT_MISH,         [HARD_MISH] = DNT_HARD_MISH};
    return activation <= HARD_MISH ? ours[activation] : DNT_ACTIVATIONS;
}

static dnt_status describe_window(const network *net, const layer *from, dnt_layer *to) {
    to->size = from->size;
    to->padding = from->pad;
    to->blur_size = dnt_blur_size(from->antialiasing);
    const layer *strided = from->antialiasing ? from->input_layer : from;
    to->stride_x = strided->stride_x;
    to->stride_y = strided->stride_y;
    if (from->type == CONVOLUTIONAL) to->dilation = from->dilation;
    if (from->share_layer) to->shared = (int)(from->share_layer - net->layers) + 1;
    if (from->maxpool_depth || from->maxpool_zero_nonmax || from->coordconv || from->deform)
        return DNT_FAIL(DNT_UNSUPPORTED,
                        "coordconv, deformed weights and pooling over channels are not supported");
    return DNT_OK;
}

static dnt_status describe_shortcut(const layer *from, dnt_layer *to) {
    if (from->n >= DNT_MAX_SOURCES)
        return DNT_FAIL(DNT_UNSUPPORTED, "a shortcut is limited to %d sources",
                        DNT_MAX_SOURCES - 1);
    to->kind = DNT_LAYER_SHORTCUT;
    for (int i = 0; i < from->n; i++)
        to->sources[to->source_count++] = from->input_layers[i];
    to->weights = from->weights;
    to->mix = from->weights_type == PER_FEATURE   ? DNT_PER_SOURCE
              : from->weights_type == PER_CHANNEL ? DNT_PER_CHANNEL
                                                  : DNT_UNWEIGHTED;
    to->normalisation = from->weights_normalization == RELU_NORMALIZATION      ? DNT_MIX_RELU
                        : from->weights_normalization == SOFTMAX_NORMALIZATION ? DNT_MIX_SOFTMAX
                                                                               : DNT_MIX_AS_IS;
    return DNT_OK;
}

dnt_status dnt_describe_dialect(const network *net, const layer *from, dnt_layer *to) {
    switch (from->type) {
    case LOCAL_AVGPOOL: to->kind = DNT_LAYER_LOCAL_AVGPOOL; return describe_window(net, from, to);
    case CONVOLUTIONAL:
    case MAXPOOL: return describe_window(net, from, to);
    case SHORTCUT: return describe_shortcut(from, to);
    case BATCHNORM:
        to->kind = DNT_LAYER_BATCH_NORM;
        to->batch_normalize = true;
        break;
    case ROUTE:
        to->groups = from->groups;
        to->group = from->group_id;
        break;
    case SCALE_CHANNELS:
    case SAM:
        to->kind = from->type == SAM ? DNT_LAYER_SAM : DNT_LAYER_SCALE_CHANNELS;
        to->sources[to->source_count++] = from->index;
        to->scale_wh = from->scale_wh;
        break;
    case REORG: /* the cfg's [reorg3d] */
    case REORG_OLD:
        if (from->reverse == 0)
            to->kind = from->type == REORG ? DNT_LAYER_REORG3D : DNT_LAYER_REORG;
        to->stride_x = from->stride;
        break;
    default: break;
    }
    return DNT_OK;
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
    return head->type == GAUSSIAN_YOLO || head->classfix == -1;
}

void dnt_finish_detection(const layer *head, detection *found, float threshold) {
    if (head->type != REGION) return;
    found->objectness = 1;
    found->best_class_idx = -1;
    for (int c = 0; c < found->classes; c++)
        if (found->prob[c] > (found->best_class_idx < 0 ? 0 : found->prob[found->best_class_idx]))
            found->best_class_idx = c;
}
