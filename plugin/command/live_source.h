/* One source of a live job. Its thread reads without pause, so that no frame grows old in a buffer,
 * and connects again when a URL is lost. */
#pragma once
#include "command/supervisor.h"
#include "command/video_input.h"

#include <stdatomic.h>

typedef struct {
    const listed_input *input;
    job_state *job;
    _Atomic double patience_ends; /* by seconds_now(); 0 while silence is no fault */
    atomic_bool has_stalled;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    frame newest;
    bool has_newest, has_ended;
    long long received, dropped;
    input_file failed; /* skipped, with the reason, if it ended badly or never gave a frame */
} live_source;

void open_live_source(live_source *source, const listed_input *input, job_state *job);
void close_live_source(live_source *source);

/* The thread's body. */
void *read_live_source(void *source);
/* Whether its thread has to be interrupted: the job is ending, or the source has long been silent.
 */
bool is_overdue(live_source *source);
/* Waits for the newest frame, and exchanges `used` for it. False once the source has ended. */
bool take_newest_frame(live_source *source, frame *used);
