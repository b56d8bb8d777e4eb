/* Which of a graph's tensors can be int8, and the filters that read them. A convolution multiplies
 * integers if its input is int8. Its output may be of either kind. */
#pragma once
#include "graph/graph.h"

/* Of a layer's output or of DNT_NETWORK_INPUT, or 0 if that is floats. */
static inline float dnt_int8_scale(const dnt_graph *graph, int layer) {
    return graph->int8_scales && layer != DNT_NETWORK_INPUT ? graph->int8_scales[layer] : 0;
}

enum { DNT_NO_GROUP = -1 };

/* Routes, maxpools and the like pass integers on as they are, so their outputs form a group with
 * their sources, which has one scale. Gives the first layer of each layer's group, or DNT_NO_GROUP
 * where that must be floats. The caller frees *groups.
 *
 * Stored calibrations are checked against the groups, so these may only ever become smaller, and
 * more. */
dnt_status dnt_find_int8_groups(const dnt_graph *graph, int **groups);
/* The same for stages, which are the groups that gain time in int8 only if all of them are in it:
 * a convolution takes in its shortcut only within one type. What gains no time is in none. */
dnt_status dnt_find_int8_stages(const dnt_graph *graph, int **stages);
/* To show or tune a program without its weights. The layers that have a scale, or else the
 * stages, get one that suits values of about 1. */
dnt_status dnt_invent_int8_scales(dnt_graph *graph);

/* Rounds each output's weights to whole numbers up to 127, with a scale above or at zero. `floats`
 * has room for the weights and the scales. */
dnt_filter_source dnt_quantize_filter(dnt_filter_source source, float input_scale, float *floats);
