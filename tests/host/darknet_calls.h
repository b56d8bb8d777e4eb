/* Darknet's own calls, spelled alike for both forks, for programs linked against a darknet build.
 */
#pragma once
#include "engine/drop_in/state.h"
#include "hosts/common/hooks.h"
#include "support/agreement.h"

#ifdef DNT_ALEXEYAB
void load_weights(network *net, char *filename);
int resize_network(network *net, int w, int h);

static inline network *load_for_detection(char *cfg, char *weights, int batch) {
    return load_network_custom(cfg, weights, 0, batch);
}
static inline float *predict(network *net, float *input) {
    return network_predict(*net, input);
}

static inline void unload(network *net) {
    free_network(*net);
    free(net);
}

static inline detection *get_boxes(network *net, int width, int height, float threshold,
                                   int *count) {
    return get_network_boxes(net, width, height, threshold, 0.5f, NULL, 1, count, 1);
}

static inline void suppress(const network *net, detection *dets, int count, float overlap) {
    const layer *last = &net->layers[net->n - 1];
    if (last->nms_kind == DEFAULT_NMS)
        do_nms_sort(dets, count, last->classes, overlap);
    else
        diounms_sort(dets, count, last->classes, overlap, last->nms_kind, last->beta_nms);
}

#else

/* The buffers are those of the cfg's batch, which must be no smaller. */
static inline network *load_for_detection(char *cfg, char *weights, int batch) {
    network *net = load_network(cfg, weights, 0);
    set_batch_network(net, batch);
    return net;
}

static inline float *predict(network *net, float *input) {
    return network_predict(net, input);
}
static inline void unload(network *net) {
    free_network(net);
}

static inline detection *get_boxes(network *net, int width, int height, float threshold,
                                   int *count) {
    return get_network_boxes(net, width, height, threshold, 0.5f, NULL, 1, count);
}

static inline void suppress(const network *net, detection *dets, int count, float overlap) {
    do_nms_sort(dets, count, net->layers[net->n - 1].classes, overlap);
}

#endif

/* A value of DARKNET_TURBO. */
static inline void switch_mode(const char *mode) {
    setenv("DARKNET_TURBO", mode, 1);
    dnt_restart_hooks();
}

/* pjreddie's CPU path divides by sqrt(variance) + 1e-6, unlike the GPU path that weights are
 * trained on. This gives it the variances that make up for that, after which only stock may run
 * `net`.
 *
 * AlexeyAB's antialiasing moves the process to a stream that its im2col does not wait for. This
 * keeps it on the usual one. */
static inline void make_oracle(network *net) {
#if !defined(DNT_ALEXEYAB) && !defined(GPU)
    for (layer *l = net->layers; l < net->layers + net->n; l++)
        for (int f = 0; l->batch_normalize && f < l->n; f++)
            l->rolling_variance[f] = (float)pow(sqrt(l->rolling_variance[f] + 1e-5) - 1e-6, 2);
#elif defined(DNT_ALEXEYAB)
    for (layer *l = net->layers; l < net->layers + net->n; l++)
        if (l->antialiasing) l->input_layer->stream = -1;
#endif
}

/* As load_image makes it from packed RGB or gray. */
static inline image to_image(dnt_picture picture) {
    image made = make_image(picture.width, picture.height, picture.format == DNT_GRAY ? 1 : 3);
    size_t pixels = (size_t)made.w * made.h;
    const unsigned char *bytes = picture.pixels;
    for (int c = 0; c < made.c; c++)
        for (size_t i = 0; i < pixels; i++)
            made.data[c * pixels + i] = (float)(bytes[i * made.c + c] / 255.0);
    return made;
}

/* The caller frees its boxes. */
static inline box_list list_detections(const network *net, const detection *dets, int count) {
    int classes = net->layers[net->n - 1].classes;
    box_list list = {calloc((size_t)count * classes + 1, sizeof(dnt_box)), 0};
    for (int i = 0; list.boxes && i < count; i++)
        for (int c = 0; c < classes; c++) {
            box b = dets[i].bbox;
            if (dets[i].prob[c] != 0)
                list.boxes[list.count++] =
                    (dnt_box){b.x, b.y, b.w, b.h, dets[i].prob[c], dets[i].objectness, c, i};
        }
    return list;
}
