/* What the hooks share. This folder is compiled inside a darknet tree with that tree's header and
 * flags, since both change its structs. The host's own folder is on the include path. */
#pragma once
#include "engine/drop_in.h"

#include <darknet.h>

#include "dialect.h"

/* Declares the stock body of a hooked function; see yield.h. */
#define DNT_STOCK(function)                                                                        \
    extern __typeof__(function) dnt_stock_##function __attribute__((visibility("hidden")))

extern const dnt_host dnt_this_host;

static inline bool dnt_hooks_everything(void) {
    return dnt_hook_decide(&dnt_this_host) == DNT_HOOK_EVERYTHING;
}

/* False or null leaves the job to stock. */
bool dnt_predict(const network *net, const float *input);
detection *dnt_find_boxes(const network *net, int width, int height, float threshold, bool relative,
                          bool letterbox, int *count);
bool dnt_suppress_by_class(detection *dets, int total, int classes, float overlap, float beta);

/* As dnt_hook_note_weights and dnt_hook_forget. */
void dnt_note_weights(const network *net, const char *path);
void dnt_forget_network(const network *net);

/* With its grid. False if it is no head, or one with an option that only stock has. */
bool dnt_describe_head(const layer *from, dnt_head *head);

/* One pass over fewer boxes leaves nothing to save, so do_nms_obj leaves them to stock. */
enum { DNT_FEWEST_FOR_NMS_OBJ = 48 };

/* Whether a per-layer hook may run. A pass of training turns all hooks off. */
bool dnt_hooks_layer(const dnt_layer_context *context);
bool dnt_run_head(const layer *l, const dnt_layer_context *context);

#ifdef GPU
#define DNT_FORWARD(prefix, kind) prefix##forward_##kind##_layer_gpu
#else
#define DNT_FORWARD(prefix, kind) prefix##forward_##kind##_layer
#endif

/* Defines a layer's forward function, on the GPU in a GPU build, as `ours` or else stock's. */
#define DNT_HOOK_LAYER(kind, ours)                                                                 \
    __attribute__((visibility("hidden"))) void DNT_FORWARD(dnt_stock_, kind)(                      \
        layer l, dnt_layer_context context);                                                       \
    void DNT_FORWARD(, kind)(layer l, dnt_layer_context context) {                                 \
        if (!dnt_hooks_layer(&context) || !(ours)(&l, &context))                                   \
            DNT_FORWARD(dnt_stock_, kind)(l, context);                                             \
    }

/* ---- Each host's folder has these. ---- */

/* Adds what only this host has to a layer whose common keys are filled in. */
void dnt_describe_dialect(const network *net, const layer *from, dnt_host_layer *to);
bool dnt_describe_head_dialect(const layer *from, dnt_head *head);
/* As cfgs spell it. Empty for one that has no name here. */
const char *dnt_host_activation(ACTIVATION activation);
/* Whether stock does more for this head's boxes than dnt_find_boxes. */
bool dnt_boxes_need_stock(const layer *head);
/* `found` has its box, objectness and scores. */
void dnt_finish_detection(const layer *head, detection *found, float threshold);
