/* What the hooks share. This folder is compiled inside a darknet tree with that tree's header and
 * flags, since both change its structs. */
#pragma once
#include "engine/mode.h"
#include "graph/graph.h"

#include <darknet.h>

#ifdef DNT_ALEXEYAB
#include "hosts/alexeyab/dialect.h"
#else
#include "hosts/pjreddie/dialect.h"
#endif

/* Declares the stock body of a hooked function; see yield.h. */
#define DNT_STOCK(function)                                                                        \
    extern __typeof__(function) dnt_stock_##function __attribute__((visibility("hidden")))

typedef struct {
    bool layers; /* the per-layer hooks run */
    bool whole;  /* and all the others */
    const dnt_backend *backend;
    dnt_type type;
    int device;
} dnt_hooks;

static inline int dnt_host_device(const network *net) {
#ifdef GPU
    return net->gpu_index;
#else
    return 0;
#endif
}

/* Decided, and told to the user, at the first call. All false once training has started. */
dnt_hooks dnt_active_hooks(void);
bool dnt_hooks_decided(void);
/* DARKNET_TURBO does not turn them off. This decides nothing, and starts no GPU. */
bool dnt_hooks_wanted(void);
void dnt_note_training(void);
/* Forgets the decision and that training has started, so that a test or benchmark can compare
 * modes in one process. */
void dnt_restart_hooks(void);

/* Runs the network and fills its heads' host outputs. False leaves it to stock. */
bool dnt_predict(const network *net, const float *input);
/* It is about to be freed. */
void dnt_forget_network(const network *net);
/* Its weights have changed, by loading `path` if that is not null. */
void dnt_note_weights(const network *net, const char *path);
void dnt_forget_plans(void);

/* Free the graph whether or not this succeeds. It points into the network's weights. */
dnt_status dnt_describe_network(const network *net, dnt_graph *graph);
dnt_status dnt_check_shapes(const network *net, const dnt_shape *shapes);
/* As in a dnt_layer. False if it is no head, or one with an option that only stock has. */
bool dnt_describe_head(const layer *from, dnt_head *head);

/* Null leaves it to stock. */
detection *dnt_find_boxes(const network *net, int width, int height, float threshold, bool relative,
                          bool letterbox, int *count);

/* False leaves it to stock. */
bool dnt_suppress_by_class(detection *dets, int total, int classes, dnt_nms_rule rule);

/* One pass over fewer boxes leaves nothing to save, so do_nms_obj leaves them to stock. */
enum { DNT_FEWEST_FOR_NMS_OBJ = 48 };

typedef struct {
    long long done, failed;
} dnt_gpu_nms_jobs;

/* So far. The CPU does a failed job again, so that its result shows nothing of the failure. */
dnt_gpu_nms_jobs dnt_count_gpu_nms_jobs(void);

/* ---- Each fork's file has these. ---- */

/* Adds what only this fork has to a layer whose common keys are filled in. */
dnt_status dnt_describe_dialect(const network *net, const layer *from, dnt_layer *to);
bool dnt_describe_head_dialect(const layer *from, dnt_head *head);
dnt_activation dnt_host_activation(ACTIVATION activation);
/* Whether stock does more for this head's boxes than dnt_find_boxes. */
bool dnt_boxes_need_stock(const layer *head);
/* `found` has its box, objectness and scores. */
void dnt_finish_detection(const layer *head, detection *found, float threshold);
