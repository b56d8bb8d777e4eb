/* The file that has a model's int8 scales, in stored_text.h's frame:
 *
 *     darknet-turbo calibration 1
 *     cfg NAME CHECKSUM            of the layers, so that size, batch and comments may change
 *     weights NAME CHECKSUM        of the whole file
 *     layer NUMBER scale SCALE     a line for each layer whose output is int8, in order
 *     end CHECKSUM
 *
 * A null path stands for the file beside the weights. */
#pragma once
#include "graph/graph.h"

#include <limits.h>

const char *dnt_calibration_path(const char *path, const char *weights, char room[PATH_MAX]);

/* Sets the graph's int8 scales. With null `weights`, any will do. */
dnt_status dnt_read_calibration(const char *path, const char *weights, dnt_graph *graph);

/* Fails if writing there would fail, or would replace anything but a calibration. */
dnt_status dnt_check_calibration_place(const char *path);
/* `scales` has one for each layer. */
dnt_status dnt_write_calibration(const char *path, const char *cfg, const char *weights,
                                 const dnt_graph *graph, const float *scales);
