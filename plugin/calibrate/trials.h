/* Runs a model with some int8 scales, and says how it does beside fp32 and fp16. */
#pragma once
#include "calibrate/verdict.h"
#include "engine/detector.h"
#include "engine/timing.h"

/* Some pictures, with a detector that has fp32's candidates for them. */
typedef struct {
    dnt_model *model;
    dnt_options options; /* for fp32 */
    const dnt_frame *frames;
    int count;
    dnt_detector *exact;
} dnt_sample;

/* Close `exact` whether or not this succeeds. */
dnt_status dnt_sample_open(dnt_sample *sample);

/* Null scales give fp16. The verdict starts afresh. */
dnt_status dnt_try_scales(const dnt_sample *sample, const float *scales, dnt_verdict *verdict);

/* The network alone, on a card, in microseconds. Null scales give fp16's time. */
dnt_status dnt_time_network(const dnt_sample *sample, dnt_clock *now, const float *scales,
                            int batch, double *time);
