#pragma once
#include "engine/pipeline.h"

struct dnt_detector {
    dnt_options options; /* with the mode that was chosen */
    dnt_model *model;
    dnt_pipeline pipeline;
    atomic_flag busy;
    bool submitted;
    /* Picture i's boxes are [ends[i - 1], ends[i]). */
    dnt_box *boxes;
    size_t *ends;
    size_t box_room, picture_room, pictures;
};

/* dnt_open for a model that is already in memory. `options` is complete. */
dnt_status dnt_open_model(dnt_model *model, const dnt_options *options, dnt_detector **detector);
