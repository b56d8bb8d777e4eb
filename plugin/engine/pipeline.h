/* One batch from pixels that the card can read to boxes. For one thread at a time, which has the
 * model's device current. */
#pragma once
#include "engine/feed.h"
#include "engine/mode.h"
#include "engine/network.h"
#include "engine/tiles.h"

typedef struct {
    dnt_network *network;
    dnt_network *resting; /* with keep_fp16, after an overflow: the network of the other type */
    bool keep_fp16;
    dnt_listener listener;
    dnt_fitting fitting;
    dnt_tiling tiling;
    float threshold; /* the lowest of any class */
    dnt_suppression nms;

    int count; /* of the batch's pictures */
    dnt_input *inputs;
    dnt_source *sources;
    dnt_correction *corrections;
    dnt_box_lists found; /* on the device */
    dnt_box_lists kept;  /* boxes in pinned memory; its counts follow those of `found` */
    int *counts;         /* both kinds, downloaded */
    int *not_finite;     /* one a picture, in the pinned memory behind `counts` */
} dnt_pipeline;

/* Close the pipeline whether or not this succeeds. `options` is complete. */
dnt_status dnt_pipeline_open(dnt_pipeline *pipeline, dnt_model *model, const dnt_options *options);
void dnt_pipeline_close(dnt_pipeline *pipeline);

/* Adds the feed's frames to the batch. It must keep them until the batch ends. */
dnt_status dnt_pipeline_add(dnt_pipeline *pipeline, const dnt_feed *feed);
/* Queues no more than the network's input. */
dnt_status dnt_pipeline_preprocess(const dnt_pipeline *pipeline);
/* Queues the whole batch. */
dnt_status dnt_pipeline_start(const dnt_pipeline *pipeline);
/* Waits, and runs the batch again where it needed fp32 or more room. A picture whose output is not
 * finite is no failure here. */
dnt_status dnt_pipeline_collect(dnt_pipeline *pipeline);
/* After an overflow: for good or, with keep_fp16, until the batch ends. */
dnt_status dnt_pipeline_turn_to_fp32(dnt_pipeline *pipeline);

/* How one picture of the collected batch fared, and the number of its boxes. */
dnt_status dnt_pipeline_outcome(const dnt_pipeline *pipeline, int picture, int *count);
/* As fractions of its frame, and in no order. */
void dnt_pipeline_copy_boxes(const dnt_pipeline *pipeline, int picture, dnt_box *boxes);
/* The network that made the batch's result lasts until this, which also ends a batch that failed.
 */
void dnt_pipeline_end_batch(dnt_pipeline *pipeline, dnt_status status);

#define DNT_NOT_FINITE_TEXT                                                                        \
    "the network's output is infinite or NaN: the weights are damaged or do not suit the cfg"
