#pragma once
#include "engine/model.h"
#include "engine/timing.h"

typedef struct {
    const char *cfg, *weights, *path;
    const dnt_frame *frames;
    int count;
    dnt_options options; /* complete; their mode does not matter */
    dnt_clock *now;
} dnt_calibration_task;

/* dnt_calibrate for a model that is already in memory, on whatever back end it has. */
dnt_status dnt_calibrate_model(dnt_model *model, dnt_calibration_task task, char **report);
