/* A packed filter is the biases, then panels of outputs, each as [tap][input][output]. All is
 * filled up with zeros.
 *
 * A depthwise filter has panels of one vector, and one input. With other groups, a panel has the
 * band of inputs that its outputs' groups read, with zeros for the groups that are not an output's
 * own. */
#pragma once
#include "cpu/fast/fast.h"

typedef struct {
    dnt_filter_shape shape;
    int channels; /* the outputs, in whole packs */
    int panel, depth;
    const float *biases, *weights;
} dnt_filter;

dnt_filter dnt_packed_filter(dnt_filter_shape shape, const void *packed);

/* Of the panel that starts at this output. */
int dnt_panel_width(const dnt_filter *filter, int channel);
int dnt_first_input(const dnt_filter *filter, int channel);

/* Of each sum. */
static inline int dnt_count_terms(const dnt_filter *filter) {
    return filter->shape.size * filter->shape.size * filter->depth;
}

static inline size_t dnt_weights_before(const dnt_filter *filter, int channel) {
    return (size_t)channel * dnt_count_terms(filter);
}

size_t dnt_fast_filter_bytes(dnt_filter_shape shape, dnt_type type);
dnt_status dnt_fast_pack_filter(const dnt_filter_source *source, dnt_type type, void *packed,
                                void *staging, dnt_stream stream);
