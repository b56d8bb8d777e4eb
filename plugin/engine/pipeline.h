/* One batch from pixels to boxes. */
#pragma once
#include "engine/mode.h"
#include "engine/network.h"

enum { DNT_MAX_PICTURE_SIDE = 1 << 16, DNT_MAX_PICTURE_PIXELS = 1 << 29 };

typedef struct {
    dnt_network *network;
    dnt_network *resting; /* with keep_fp16, after an overflow: the network of the other type */
    bool keep_fp16;
    dnt_listener listener;
    bool letterbox;
    float threshold;
    dnt_nms_rule rule;

    int count; /* of the pictures submitted */
    dnt_source *sources;
    dnt_correction *corrections;
    dnt_scratch pixels;  /* on the device, for the pictures that came in host memory */
    dnt_box_lists found; /* on the device */
    dnt_box_lists kept;  /* boxes in pinned memory; its counts follow those of `found` */
    int *counts;         /* both kinds, downloaded */
    int *not_finite;     /* one a picture, in the pinned memory behind `counts` */
} dnt_pipeline;

/* Once it has a network, close the pipeline whether or not this succeeds. `options` is complete. */
dnt_status dnt_pipeline_open(dnt_pipeline *pipeline, dnt_model *model, const dnt_options *options);
void dnt_pipeline_close(dnt_pipeline *pipeline);

/* dnt_check_picture, and whether this pipeline can reach its pixels. */
dnt_status dnt_pipeline_check(const dnt_pipeline *pipeline, const dnt_picture *picture);
/* Queues no more than the network's input. */
dnt_status dnt_pipeline_load(dnt_pipeline *pipeline, const dnt_picture *pictures, int count);
dnt_status dnt_pipeline_submit(dnt_pipeline *pipeline, const dnt_picture *pictures, int count);
/* Waits, and runs the batch again where it needed fp32 or more room. A picture whose output is not
 * finite is no failure here. */
dnt_status dnt_pipeline_collect(dnt_pipeline *pipeline);
/* The network that made the batch's result lasts until this, which ends the batch. */
void dnt_pipeline_end_batch(dnt_pipeline *pipeline);
/* In no fixed order. */
const dnt_box *dnt_pipeline_boxes(const dnt_pipeline *pipeline, int picture, int *count);
