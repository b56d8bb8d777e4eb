/* Takes every input through a detector. */
#pragma once
#include "command/arguments.h"
#include "command/inputs.h"

enum { MOST_WORKERS = 64 };

typedef struct {
    void *context;
    /* On many threads at once. A failure skips that frame. */
    dnt_status (*prepare)(void *context, frame *f);
    /* In order, one at a time. A failure ends the run. */
    dnt_status (*emit)(void *context, frame *f);
    /* Frees a frame's `result` that is not null. */
    void (*discard)(void *result);
} sink;

typedef struct {
    inputs from;
    long long total; /* -1 if unknown */
    dnt_options options;
    dnt_detector *detector;
    int workers, detectors;
    long long first_for_nvjpeg; /* a place among the frames, from 1; 0 for none */
    long long emitted, skipped;
} run;

/* For a run whose inputs are listed: opens the model, and chooses the batch and the decoder. Close
 * the run whether or not this succeeds. */
dnt_status open_run(const arguments *a, run *r);
/* Skipped frames are reported and counted, and are no failure here. Ctrl-C is one. */
dnt_status run_all(run *r, sink to);
/* Fails if any frame was skipped. */
dnt_status check_nothing_skipped(const run *r);
void close_run(run *r);
