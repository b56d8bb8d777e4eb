/* What the hooks share. This folder is compiled inside a darknet tree with that tree's header and
 * flags, since both change its structs. The host's own folder is on the include path. For hank-ai's
 * darknet it is compiled as C++, so it keeps to what both languages take. */
#pragma once
#include "engine/drop_in.h"

#include "dialect.h"

#include <stdint.h>

#ifdef __cplusplus
#define DNT_EXTERN extern "C"
#define DNT_PASSED(type) type & /* NOLINT(bugprone-macro-parentheses) */
#define DNT_SCOPED(function) Darknet::function
#else
#define DNT_EXTERN extern
#define DNT_PASSED(type) type
#define DNT_SCOPED(function) function
#endif

/* Declares the stock body of a hooked function; see yield.h. */
#define DNT_STOCK(function)                                                                        \
    DNT_EXTERN __typeof__(function) dnt_stock_##function __attribute__((visibility("hidden")))

DNT_EXTERN const dnt_host dnt_this_host;

static inline bool dnt_hooks_everything(void) {
    return dnt_hook_decide(&dnt_this_host) == DNT_HOOK_EVERYTHING;
}

/* False or null leaves the job to stock. */
bool dnt_predict(const network *net, const float *input);
detection *dnt_find_boxes(const network *net, int width, int height, float threshold, bool relative,
                          bool letterbox, int *count);
bool dnt_suppress_by_class(detection *dets, int total, int classes, float overlap, float beta);

/* The network as the engine's calls take it. */
dnt_host_network dnt_for_engine(const network *net);
/* As dnt_hook_note_weights and dnt_hook_forget. */
void dnt_note_weights(const network *net, const char *path);
void dnt_forget_network(const network *net);

/* With its grid. False if it is no head, or one with an option that only stock has. */
bool dnt_describe_head(const layer *from, dnt_head *head);

/* For weights that a file is about to replace. The state is odd, and stays so. */
static inline float dnt_quick_uniform(uint32_t *state, float min, float max) {
    *state *= 1664525;
    return min + (max - min) * (float)(*state >> 8) * 0x1p-24f;
}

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
    DNT_EXTERN __attribute__((visibility("hidden"))) void DNT_FORWARD(dnt_stock_, kind)(           \
        DNT_PASSED(layer) l, dnt_layer_context context);                                           \
    void DNT_FORWARD(, kind)(DNT_PASSED(layer) l, dnt_layer_context context) {                     \
        if (!dnt_hooks_layer(&context) || !(ours)(&l, &context))                                   \
            DNT_FORWARD(dnt_stock_, kind)(l, context);                                             \
    }

/* ---- Each host's dialect has these. ---- */

/* Adds what only this host has to a layer whose common keys are filled in. */
void dnt_describe_dialect(const network *net, const layer *from, dnt_host_layer *to);
bool dnt_describe_head_dialect(const layer *from, dnt_head *head);
/* As cfgs spell it. Empty for one that has no name here. */
const char *dnt_host_activation(ACTIVATION activation);
/* Whether stock does more for this head's boxes than dnt_find_boxes. */
bool dnt_boxes_need_stock(const layer *head);
/* `found` has its box, objectness and scores. */
void dnt_finish_detection(const layer *head, detection *found, float threshold);
