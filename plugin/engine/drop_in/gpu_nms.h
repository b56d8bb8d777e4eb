/* Large NMS jobs of the hooks, on the GPU. */
#pragma once
#include "engine/drop_in/state.h"

enum { DNT_ON_OBJECTNESS = 0 }; /* in place of a number of classes */

typedef struct {
    dnt_host_box *boxes; /* of equal scores, the earlier is better */
    int count, classes;
    dnt_nms_rule rule;
    double pairs; /* of boxes that the CPU would compare */
    /* Runs while the card works, and must leave the boxes alone. May be null. */
    void (*meanwhile)(void *context);
    void *context;
} dnt_nms_job;

/* False, with the boxes as they were, if the CPU is quicker or the GPU is busy or fails. */
bool dnt_suppress_on_gpu(const dnt_host *host, const dnt_nms_job *job);

static inline dnt_rect dnt_rect_of(const dnt_host_box *box) {
    return (dnt_rect){box->x, box->y, box->width, box->height};
}
