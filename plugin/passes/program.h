/* A graph at one input size, as ops on views of buffers. It holds for any batch: sizes and offsets
 * are those of one picture. */
#pragma once
#include "graph/graph.h"

enum { DNT_NO_BUFFER = -1 };

typedef struct {
    int buffer;
    int channel; /* the first */
    dnt_shape shape;
} dnt_view;

typedef struct {
    int pixels, pitch;
    /* A route's source is written straight into the route's buffer, from this channel on. */
    int parent, parent_channel;
    int first_step, last_step;
    bool kept; /* never reused: the input, the heads and what side steps touch */
    size_t bytes, offset;
} dnt_buffer;

typedef struct {
    dnt_op op; /* without pointers or batch */
    dnt_view in, other, out;
    int layer;
    dnt_filter_role role; /* of a convolution */
    int term;             /* which source of a shortcut `other` is */
    bool side; /* the last head does not need it, so it may run beside the steps that follow */
} dnt_step;

typedef struct {
    dnt_type type;
    dnt_shape *shapes;
    dnt_view *views; /* each layer's output, after the input's; a head's is its raw input */
    dnt_step *steps;
    dnt_buffer *buffers;
    int step_count, buffer_count;
    size_t kept_bytes, reused_bytes;
} dnt_plan;

/* Free the plan whether or not this succeeds. */
dnt_status dnt_make_plan(const dnt_graph *graph, const dnt_backend *backend, dnt_type type,
                         int width, int height, dnt_plan *plan);
void dnt_plan_free(dnt_plan *plan);

static inline dnt_view dnt_view_of(const dnt_plan *plan, int layer) {
    return plan->views[layer + 1];
}

/* The last stage of dnt_make_plan: leaves every view on a buffer that has memory. */
dnt_status dnt_place_buffers(const dnt_graph *graph, dnt_plan *plan);
