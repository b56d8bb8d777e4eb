#pragma once
#include "engine/heads.h"

typedef struct {
    size_t end; /* its boxes are those from the end of the picture before */
    dnt_status status;
    dnt_frame refused; /* with DNT_BAD_ARGUMENT: kept to say why, and never read from */
} dnt_outcome;

struct dnt_detector {
    dnt_options options;                   /* with the mode that was chosen */
    dnt_class_threshold *class_thresholds; /* the list that they point to */
    dnt_model *model;
    dnt_pipeline pipeline;
    dnt_feed feeds[2]; /* one is loaded while the other's batch runs */
    dnt_stream uploads;
    dnt_frame *frames; /* room for a batch */
    atomic_flag busy;
    void *callers_device; /* with keep_current_device, during a call */
    dnt_status failure;   /* of the whole of the latest detect or collect */
    dnt_box *boxes;
    dnt_outcome *outcomes;
    size_t box_room, picture_room, pictures;
    dnt_heads heads;
};

/* Settles the options' mode, makes their card current, and says what runs. */
dnt_status dnt_choose_backend(dnt_options *options, const dnt_backend **backend);
/* dnt_open for a model that is already in memory. `options` is complete. */
dnt_status dnt_open_model(dnt_model *model, const dnt_options *options, dnt_detector **detector);
