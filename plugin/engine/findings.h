/* One frame's boxes, gathered from its crops in their order. Those may span several batches. */
#pragma once
#include "engine/pipeline.h"

/* Zeroed at first. The owner frees `boxes`. */
typedef struct {
    dnt_grid grid;
    int crops_taken;
    bool is_not_finite;
    dnt_box *boxes;
    int count;
    size_t room;
} dnt_findings;

void dnt_findings_begin(dnt_findings *findings, dnt_grid grid);
/* Takes the next crop from a collected batch. A failure is for lack of memory. */
dnt_status dnt_findings_take(dnt_findings *findings, const dnt_pipeline *pipeline, int picture);

static inline bool dnt_findings_are_whole(const dnt_findings *findings) {
    return findings->crops_taken == findings->grid.crops;
}

/* Leaves the frame's boxes best first, or none if it was not finite. It reads only the pipeline's
 * settings, so another batch may be running. */
dnt_status dnt_findings_settle(dnt_findings *findings, const dnt_pipeline *pipeline);

void dnt_sort_boxes(dnt_box *boxes, int count);
