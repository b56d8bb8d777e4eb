/* .cfg and .weights files to a graph, in AlexeyAB's dialect. Messages name the file. Free the graph
 * whether or not these succeed. */
#pragma once
#include "graph/graph.h"
#include "reader/cfg.h"

/* `listener` gets a warning for each line that darknet reads otherwise than it looks. */
dnt_status dnt_read_graph(const char *cfg, const dnt_listener *listener, dnt_graph *graph);

/* A file that is too long fails unless the graph has `ignores_extra_weights`. */
dnt_status dnt_read_weights(const char *path, dnt_graph *graph);
/* The floats that a .weights file holds behind its header. */
dnt_status dnt_count_weights(const dnt_graph *graph, size_t *count);
/* Points the layers into graph->weights, which holds that many. */
dnt_status dnt_assign_weights(dnt_graph *graph);
/* Checks no more than the file's header and length. Sets *is_too_long, which may be null. */
dnt_status dnt_check_weights_size(const char *path, const dnt_graph *graph, bool *is_too_long);

bool dnt_is_idle_key(const char *section, const char *key);
/* The keys of [yolo], [Gaussian_yolo] and [region]. */
void dnt_read_head(dnt_section *section, dnt_head_kind kind, dnt_graph *graph, dnt_layer *layer);
