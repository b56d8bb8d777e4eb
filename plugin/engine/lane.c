#include "engine/lane.h"

#include "core/thread_pool.h"

#include <stdlib.h>
#include <string.h>

/* The memory of one frame on its way. */
typedef struct dnt_slot {
    dnt_feed feed;
    struct dnt_slot **home, *next;
} slot;

static void close_slot(slot *closed) {
    dnt_feed_close(&closed->feed);
    free(closed);
}

static dnt_status take_slot(dnt_lane *lane, bool on_device, slot **taken) {
    slot **home = &lane->spares[on_device];
    pthread_mutex_lock(&lane->lock);
    slot *spare = *taken = *home;
    if (spare) *home = spare->next;
    pthread_mutex_unlock(&lane->lock);
    if (spare) return DNT_OK;
    slot *made = malloc(sizeof *made);
    if (!made) return DNT_OUT_OF_MEMORY;
    made->home = home;
    dnt_status status = dnt_feed_open(&made->feed, lane->model->backend, lane->pipeline.fitting, 1);
    if (status)
        close_slot(made);
    else
        *taken = made;
    return status;
}

static void leave_lane(dnt_lane *lane, slot *used) {
    lane->load--;
    if (!used) return;
    pthread_mutex_lock(&lane->lock);
    used->next = *used->home;
    *used->home = used;
    pthread_mutex_unlock(&lane->lock);
}

dnt_status dnt_lane_submit(dnt_lane *lane, const dnt_frame *frame, long long tag) {
    lane->load++;
    void *callers_device = dnt_visit_card(lane->model->backend, lane->model->device);
    slot *own = NULL;
    dnt_job *job = malloc(sizeof *job);
    dnt_status status = job ? take_slot(lane, frame->on_device, &own) : DNT_OUT_OF_MEMORY;
    if (status == DNT_OK)
        status = dnt_feed_load(&own->feed, frame, 1, DNT_UPLOAD_AND_LET_GO, lane->uploads);
    lane->model->backend->device->restore(callers_device);
    if (status) {
        leave_lane(lane, own);
        free(job);
        return status;
    }
    *job = (dnt_job){.result = {.tag = tag, .error = ""}, .slot = own};
    pthread_mutex_lock(&lane->lock);
    dnt_append_job(&lane->waiting, job);
    pthread_cond_signal(&lane->changed);
    pthread_mutex_unlock(&lane->lock);
    return DNT_OK;
}

/* With `may_wait`, it is empty only when the lane closes. */
static dnt_jobs take_batch(dnt_lane *lane, bool may_wait) {
    dnt_jobs batch = {0};
    pthread_mutex_lock(&lane->lock);
    while (may_wait && !lane->waiting.first && !lane->is_closing)
        pthread_cond_wait(&lane->changed, &lane->lock);
    for (int room = lane->pipeline.network->batch; room > 0 && lane->waiting.first; room--)
        dnt_append_job(&batch, dnt_remove_job(&lane->waiting, DNT_ANY_TAG));
    pthread_mutex_unlock(&lane->lock);
    return batch;
}

static dnt_status start_batch(dnt_lane *lane, dnt_jobs batch) {
    DNT_TRY(lane->model->backend->device->select(lane->model->device));
    for (const dnt_job *job = batch.first; job; job = job->next)
        DNT_TRY(dnt_pipeline_add(&lane->pipeline, &job->slot->feed));
    return dnt_pipeline_start(&lane->pipeline);
}

static dnt_status take_boxes(const dnt_pipeline *pipeline, int picture, dnt_job *job) {
    int count;
    DNT_TRY(dnt_pipeline_outcome(pipeline, picture, &count));
    job->result.boxes = job->owned = malloc((count + 1) * sizeof(dnt_box));
    if (!job->owned) return DNT_OUT_OF_MEMORY;
    dnt_pipeline_copy_boxes(pipeline, picture, job->owned);
    job->result.count = count;
    return DNT_OK;
}

static void note_failure(dnt_job *job, dnt_status status) {
    job->result.status = status;
    job->owned = strdup(dnt_error());
    job->result.error = job->owned ? job->owned : "out of host memory";
}

/* Whether one frame's overflow would take others to fp32 with it, and so change their bits. */
static bool must_run_apart(const dnt_lane *lane) {
    const dnt_network *network = lane->pipeline.network;
    return lane->same_bits && lane->pipeline.count > 1 &&
           network->backend->streams->finish(network->stream) == DNT_OK && *network->overflow;
}

/* `status` is that of its start. The jobs go on to `finished`, each with its result. */
static void finish_batch(dnt_lane *lane, dnt_jobs batch, dnt_status status, dnt_jobs *finished) {
    dnt_pipeline *pipeline = &lane->pipeline;
    if (status == DNT_OK && must_run_apart(lane)) {
        dnt_pipeline_end_batch(pipeline, DNT_OK);
        while (batch.first) {
            dnt_jobs alone = {0};
            dnt_append_job(&alone, dnt_remove_job(&batch, DNT_ANY_TAG));
            finish_batch(lane, alone, start_batch(lane, alone), finished);
        }
        return;
    }
    if (status == DNT_OK) status = dnt_pipeline_collect(pipeline);
    int picture = 0;
    for (dnt_job *job = batch.first; job; job = job->next) {
        dnt_status own = status ? status : take_boxes(pipeline, picture++, job);
        if (own) note_failure(job, own);
    }
    dnt_pipeline_end_batch(pipeline, status);
    if (status) lane->model->backend->streams->finish(lane->uploads);
    for (dnt_job *job; (job = dnt_remove_job(&batch, DNT_ANY_TAG));) {
        leave_lane(lane, job->slot);
        dnt_append_job(finished, job);
    }
}

static void deliver(dnt_lane *lane, dnt_jobs *finished) {
    for (dnt_job *job; (job = dnt_remove_job(finished, DNT_ANY_TAG));) {
        dnt_sort_boxes(job->owned, job->result.count);
        dnt_mailbox_post(lane->results, job);
    }
}

/* Sorting and waking the receivers take time, so a card gets its next batch first. */
static void *serve(void *argument) {
    dnt_lane *lane = argument;
    for (dnt_jobs finished = {0};;) {
        if (!lane->model->backend->is_gpu) deliver(lane, &finished);
        dnt_jobs batch = take_batch(lane, !finished.first);
        if (!batch.first && !finished.first) return NULL;
        dnt_status status = batch.first ? start_batch(lane, batch) : DNT_OK;
        deliver(lane, &finished);
        if (batch.first) finish_batch(lane, batch, status, &finished);
    }
}

dnt_status dnt_lane_open(dnt_lane *lane, dnt_model *model, const dnt_options *options,
                         bool same_bits, dnt_mailbox *results) {
    *lane = (dnt_lane){.same_bits = same_bits,
                       .results = results,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .changed = PTHREAD_COND_INITIALIZER};
    dnt_status status = dnt_pipeline_open(&lane->pipeline, model, options);
    if (!lane->pipeline.network) return status;
    lane->model = model;
    DNT_TRY(status);
    lane->pipeline.keep_fp16 |= same_bits;
    lane->pipeline.network->keeps_kernels = same_bits;
    DNT_TRY(model->backend->streams->open(&lane->uploads));
    lane->has_thread = dnt_start_thread(&lane->thread, serve, lane);
    return lane->has_thread ? DNT_OK : DNT_FAIL(DNT_NO_MEMORY, "could not start a thread");
}

void dnt_lane_close(dnt_lane *lane) {
    if (!lane->model) return;
    pthread_mutex_lock(&lane->lock);
    lane->is_closing = true;
    pthread_cond_signal(&lane->changed);
    pthread_mutex_unlock(&lane->lock);
    if (lane->has_thread) pthread_join(lane->thread, NULL);

    const dnt_backend *backend = lane->model->backend;
    void *callers_device = dnt_visit_card(backend, lane->model->device);
    backend->streams->close(lane->uploads);
    for (int i = 0; i < 2; i++)
        for (slot *spare = lane->spares[i], *next; spare; spare = next) {
            next = spare->next;
            close_slot(spare);
        }
    dnt_pipeline_close(&lane->pipeline);
    backend->device->restore(callers_device);
    pthread_cond_destroy(&lane->changed);
    pthread_mutex_destroy(&lane->lock);
}
