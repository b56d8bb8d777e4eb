/* Each source has a thread that reads it, and one that waits for its frame in the library's queue.
 * The queue makes the batches. */
#include "command/live.h"

#include "command/live_source.h"
#include "command/picture.h"
#include "command/progress.h"

#include <stdlib.h>

typedef struct {
    run *run;
    long long tag;
    live_source source;
} channel;

typedef struct {
    channel *channels;
    size_t count;
    crew workers; /* each channel's reading thread, and then its detecting one */
} live_job;

static void detect_frame(const channel *c, frame *f) {
    dnt_result *found;
    if (name_source(&f->from, c->source.input->source.path) || decode_video_frame(f))
        skip_source(&f->from);
    else if (submit_frame(c->run, f, c->tag) &&
             dnt_queue_receive(c->run->queue, c->tag, DNT_FOREVER, &found) == DNT_OK)
        prepare_frame(c->run, f, found);
    emit_frame(c->run, f);
    forget_frame(c->run, f);
    free(f->decoded);
    f->decoded = NULL;
}

static void *detect_frames(void *argument) {
    channel *c = argument;
    const char *path = c->source.input->source.path;
    frame f = {0};
    for (bool has_warned = false; take_newest_frame(&c->source, &f); detect_frame(c, &f)) {
        if (f.dropped && !has_warned)
            warn_user("%s: frames come faster than they are done, so some are dropped", path);
        has_warned = f.dropped;
    }
    free_bytes(&f.stored);
    if (c->source.received)
        tell_user("%s: dropped %lld of %lld frames", path, c->source.dropped, c->source.received);
    if (!c->source.failed.is_skipped) return NULL;
    name_source(&c->source.failed, path);
    emit_frame(c->run, &(frame){.from = c->source.failed});
    return NULL;
}

static void interrupt_overdue_readers(void *context) {
    live_job *job = context;
    for (int i = 0; i < job->workers.count; i += 2)
        if (is_overdue(&job->channels[i / 2].source)) interrupt_thread(job->workers.threads[i]);
}

static void run_channels(run *r, live_job *job) {
    for (size_t i = 0; i < job->count; i++) {
        channel *c = &job->channels[i];
        *c = (channel){r, (long long)i};
        open_live_source(&c->source, listed_at(&r->from.listed, i), &r->state);
        if (!add_to_crew(&job->workers, read_live_source, &c->source, &r->state) ||
            !add_to_crew(&job->workers, detect_frames, c, &r->state))
            break;
    }
    supervise(&r->state, &job->workers, interrupt_overdue_readers, job);
    for (size_t i = 0; i < job->count; i++)
        close_live_source(&job->channels[i].source);
}

dnt_status run_live(run *r) {
    size_t count = r->from.listed.count;
    live_job job = {
        calloc(count, sizeof *job.channels), count, {calloc(2 * count, sizeof(pthread_t)), 0}};
    dnt_status status = job.channels && job.workers.threads ? DNT_OK : OUT_OF_MEMORY;
    if (status == DNT_OK) run_channels(r, &job);
    free(job.channels);
    free(job.workers.threads);
    return status;
}
