#pragma once
#include "engine/findings.h"
#include "engine/heads.h"

typedef struct {
    size_t end; /* its boxes are those from the end of the picture before */
    dnt_status status;
    dnt_frame refused; /* with DNT_BAD_ARGUMENT: kept to say why, and never read from */
} dnt_outcome;

/* The caller's pictures, or else its frames, and how far they have been taken into batches. */
typedef struct {
    const dnt_picture *pictures;
    const dnt_frame *frames;
    int count;
    int next, next_crop;
    int turn; /* of the feeds */
} dnt_call;

struct dnt_detector {
    dnt_options options;                   /* with the mode that was chosen */
    dnt_class_threshold *class_thresholds; /* the list that they point to */
    dnt_model *model;
    dnt_pipeline pipeline;
    dnt_feed feeds[2]; /* one is loaded while the other's batch runs */
    dnt_stream uploads;
    dnt_frame *frames;      /* room for a batch */
    dnt_picture *submitted; /* the same */
    dnt_call call;
    dnt_findings findings; /* of the picture that is being gathered */
    atomic_flag busy;
    void *callers_device; /* with keep_current_device, during a call */
    dnt_status failure;   /* of the whole of the latest detect or collect */
    dnt_box *boxes;
    dnt_outcome *outcomes;
    size_t box_room, picture_room, pictures;
    dnt_heads heads;
};

/* Chooses the options' mode if it is DNT_AUTO, and makes their card current. */
dnt_status dnt_settle_mode(dnt_options *options, const dnt_backend **backend);
/* The same, and says what runs. */
dnt_status dnt_choose_backend(dnt_options *options, const dnt_backend **backend);
/* dnt_open for a model that is already in memory. `options` is complete. */
dnt_status dnt_open_model(dnt_model *model, const dnt_options *options, dnt_detector **detector);
