/* Weights for a cfg that has none, good enough to time it and to compare runtimes on it.
 *
 * Filters are random. Batch-norm statistics are measured on `picture`, with scale 0.5 and bias 1:
 * with 1 and 0 a deep random network amplifies rounding until no two runtimes agree. The heads are
 * set to find about 30 candidates in that picture, with one or two classes each. */
#pragma once
#include "darknet_turbo.h"

/* Queues the picture as the network's input, and no more. */
dnt_status load_input(dnt_detector *detector, dnt_picture picture);

dnt_status generate_weights(const char *cfg, dnt_picture picture, const char *weights);
