/* The hooks that AlexeyAB's darknet has in a form of its own, which hank-ai's has kept. */
#include "hosts/common/hooks.h"

DNT_STOCK(network_predict);
DNT_STOCK(get_network_boxes);
DNT_STOCK(free_network);
DNT_STOCK(load_weights_upto);
DNT_STOCK(fuse_conv_batchnorm);
DNT_STOCK(diounms_sort);

float *network_predict(DNT_PASSED(network) net, float *input) {
    return dnt_predict(&net, input) ? net.layers[net.n - 1].output
                                    : dnt_stock_network_predict(net, input);
}

detection *get_network_boxes(dnt_network_handle net, int w, int h, float thresh, float hier,
                             int *map, int relative, int *num, int letter) {
    detection *ours = dnt_find_boxes((const network *)net, w, h, thresh, relative, letter, num);
    return ours ? ours
                : dnt_stock_get_network_boxes(net, w, h, thresh, hier, map, relative, num, letter);
}

void free_network(DNT_PASSED(network) net) {
    dnt_forget_network(&net);
    dnt_stock_free_network(net);
}

void load_weights_upto(network *net, dnt_path filename, int cutoff) {
    dnt_stock_load_weights_upto(net, filename, cutoff);
    dnt_note_weights(net, cutoff >= net->n ? filename : NULL);
}

void fuse_conv_batchnorm(DNT_PASSED(network) net) {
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
