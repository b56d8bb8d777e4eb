/* Darknet's own calls, spelled alike for all forks, for programs linked against a darknet build. */
#pragma once
#include "engine/drop_in/state.h"

#include <stdlib.h>
#include <string.h>

#if defined(DNT_HANK)
#include "host/hank/calls.h"
#else
#include "host/c_forks.h"
#endif

#if defined(DNT_HANK) || defined(DNT_ALEXEYAB)
#ifdef DNT_HANK
#define HANDLE_OF(net) (net)->real
#else
#define HANDLE_OF(net) (net)
#endif

static inline detection *get_boxes(network *net, int width, int height, float threshold,
                                   int *count) {
    return get_network_boxes(HANDLE_OF(net), width, height, threshold, 0.5f, NULL, 1, count, 1);
}

static inline void suppress(const network *net, detection *dets, int count, float overlap) {
    const layer *last = &net->layers[net->n - 1];
    if (last->nms_kind == DEFAULT_NMS)
        do_nms_sort(dets, count, last->classes, overlap);
    else
        diounms_sort(dets, count, last->classes, overlap, last->nms_kind, last->beta_nms);
}

#else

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
