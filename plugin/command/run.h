/* A job's inputs, model and queue, and the steps that take one frame from the queue to the sink. */
#pragma once
#include "command/class_choice.h"
#include "command/inputs.h"
#include "command/supervisor.h"

typedef struct {
    void *context;
    /* On many threads at once. A failure skips that frame. */
    dnt_status (*prepare)(void *context, frame *f);
    /* One at a time, and in order unless the job is live. A failure ends the run. */
    dnt_status (*emit)(void *context, frame *f);
    /* Frees a frame's `result` that is not null. */
    void (*discard)(void *result);
    /* In place of `emit`, for a frame that was skipped. May be null. */
    dnt_status (*emit_problem)(void *context, frame *f);
} sink;

enum { MOST_CORES = 64 };

typedef struct {
    inputs from;
    dnt_detector *detector;
    dnt_queue *queue;
    names classes;
    class_choice *choices;
    dnt_crop roi;
    int batch;
    int cores; /* that the job has work for */
    bool loads_nvjpeg;
    int before_nvjpeg; /* pictures that do not wait for it */
    sink to;
    job_state state;
} run;

/* For a run whose inputs are listed: opens the model and its names, and chooses the batch and the
 * decoder. Close the run whether or not this succeeds. */
dnt_status open_run(const arguments *a, run *r);
/* Skipped frames are reported and counted, and are no failure here. Ctrl-C is one, unless the job
 * is live. */
dnt_status run_all(run *r, sink to);
/* Fails if any frame was skipped. */
dnt_status check_nothing_skipped(const run *r);
void close_run(run *r);

/* The steps, for any thread. Each marks a frame that it fails on as skipped. */
bool submit_frame(run *r, frame *f, long long tag);
/* The frame takes the result over. */
void prepare_frame(run *r, frame *f, dnt_result *found);
void prepare_earlier_frame(run *r, frame *f);
void emit_frame(run *r, frame *f);
/* Frees all but its pixels and planes. */
void forget_frame(const run *r, frame *f);
