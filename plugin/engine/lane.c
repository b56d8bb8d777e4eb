#include "engine/lane.h"

#include "core/thread_pool.h"

#include <stdlib.h>
#include <string.h>

/* With tiles, no more is loaded while this many batches wait. That bounds a large frame's memory.
 */
enum { MOST_WAITING_BATCHES = 2 };

/* The memory of one frame on its way, or of one part of it. */
typedef struct dnt_slot {
    dnt_feed feed;
    dnt_job *job;
    bool is_last; /* of the job's parts */
    dnt_slots *home;
    STAILQ_ENTRY(dnt_slot) link;
    dnt_frame crops[];
} slot;

static slot *pop_slot(dnt_slots *slots) {
    slot *first = STAILQ_FIRST(slots);
    if (first) STAILQ_REMOVE_HEAD(slots, link);
    return first;
}

static void close_slot(slot *closed) {
    dnt_feed_close(&closed->feed);
    free(closed);
}

static dnt_status take_slot(dnt_lane *lane, bool on_device, slot **taken) {
    bool has_tiles = lane->pipeline.tiling.width;
    pthread_mutex_lock(&lane->lock);
    while (has_tiles && lane->waiting_crops >= MOST_WAITING_BATCHES * lane->batch)
        pthread_cond_wait(&lane->has_moved, &lane->lock);
    *taken = pop_slot(&lane->spares[on_device]);
    pthread_mutex_unlock(&lane->lock);
    if (*taken) return DNT_OK;
    int room = has_tiles ? lane->batch : 1;
    slot *made = malloc(sizeof *made + room * sizeof *made->crops);
    if (!made) return DNT_OUT_OF_MEMORY;
    made->home = &lane->spares[on_device];
    dnt_status status =
        dnt_feed_open(&made->feed, lane->model->backend, lane->pipeline.fitting, room);
    if (status)
        close_slot(made);
    else
        *taken = made;
    return status;
}

/* Once the last part is waiting, the job is the lane's. */
static dnt_status submit_part(dnt_lane *lane, dnt_job *job, const dnt_frame *frame,
                              const dnt_grid *grid, int first) {
    slot *own;
    DNT_TRY(take_slot(lane, frame->on_device, &own));
    int count = dnt_min(grid->crops - first, lane->batch);
    for (int i = 0; i < count; i++)
        own->crops[i] = dnt_cut_frame(*frame, grid, first + i);
    own->job = job;
    own->is_last = first + count == grid->crops;
    dnt_status status =
        dnt_feed_load(&own->feed, own->crops, count, DNT_UPLOAD_AND_LET_GO, lane->uploads);
    pthread_mutex_lock(&lane->lock);
    if (status) {
        STAILQ_INSERT_HEAD(own->home, own, link);
    } else {
        STAILQ_INSERT_TAIL(&lane->waiting, own, link);
        job->parts_out++;
        lane->waiting_crops += count;
        pthread_cond_signal(&lane->has_work);
    }
    pthread_mutex_unlock(&lane->lock);
    return status;
}

/* Its earlier parts may still read the caller's pixels on the card. */
static void withdraw(dnt_lane *lane, dnt_job *job) {
    pthread_mutex_lock(&lane->lock);
    while (job->parts_out > 0)
        pthread_cond_wait(&lane->has_moved, &lane->lock);
    pthread_mutex_unlock(&lane->lock);
    dnt_result_free(&job->result);
    lane->load--;
}

dnt_status dnt_lane_submit(dnt_lane *lane, const dnt_frame *frame, long long tag) {
    dnt_job *job = malloc(sizeof *job);
    if (!job) return DNT_OUT_OF_MEMORY;
    lane->load++;
    dnt_grid grid = dnt_grid_of(frame, lane->pipeline.tiling);
    *job = (dnt_job){.result = {.tag = tag, .error = ""}, .findings = {.grid = grid}};
    void *callers_device = dnt_visit_card(lane->model->backend, lane->model->device);
    dnt_status status = submit_part(lane, job, frame, &grid, 0);
    for (int first = lane->batch; status == DNT_OK && first < grid.crops; first += lane->batch)
        status = submit_part(lane, job, frame, &grid, first);
    lane->model->backend->device->restore(callers_device);
    if (status) withdraw(lane, job);
    return status;
}

/* With `may_wait`, it is empty only when the lane closes. Returns whether it has any. */
static bool take_batch(dnt_lane *lane, bool may_wait, dnt_slots *batch) {
    STAILQ_INIT(batch);
    pthread_mutex_lock(&lane->lock);
    while (may_wait && STAILQ_EMPTY(&lane->waiting) && !lane->is_closing)
        pthread_cond_wait(&lane->has_work, &lane->lock);
    int crops = 0;
    for (slot *next;
         (next = STAILQ_FIRST(&lane->waiting)) && crops + next->feed.count <= lane->batch;) {
        crops += pop_slot(&lane->waiting)->feed.count;
        STAILQ_INSERT_TAIL(batch, next, link);
    }
    lane->waiting_crops -= crops;
    pthread_cond_broadcast(&lane->has_moved);
    pthread_mutex_unlock(&lane->lock);
    return crops > 0;
}

static dnt_status start_batch(dnt_lane *lane, const dnt_slots *batch) {
    DNT_TRY(lane->model->backend->device->select(lane->model->device));
    for (const slot *part = STAILQ_FIRST(batch); part; part = STAILQ_NEXT(part, link))
        DNT_TRY(dnt_pipeline_add(&lane->pipeline, &part->feed));
    return dnt_pipeline_start(&lane->pipeline);
}

/* A job keeps its first failure. DNT_OK is none. */
static void note_failure(dnt_job *job, dnt_status status) {
    if (status == DNT_OK || job->result.status) return;
    job->result.status = status;
    job->error = strdup(dnt_error());
    job->result.error = job->error ? job->error : "out of host memory";
}

static void end_part(dnt_lane *lane, slot *part, dnt_jobs *finished) {
    if (part->is_last) {
        lane->load--;
        dnt_append_job(finished, part->job);
    }
    pthread_mutex_lock(&lane->lock);
    if (--part->job->parts_out == 0) pthread_cond_broadcast(&lane->has_moved);
    STAILQ_INSERT_HEAD(part->home, part, link);
    pthread_mutex_unlock(&lane->lock);
}

/* Whether one frame's overflow would take others to fp32 with it, and so change their bits. */
static bool must_run_apart(const dnt_lane *lane, const dnt_slots *batch) {
    const dnt_network *network = lane->pipeline.network;
    return lane->same_bits && STAILQ_FIRST(batch)->feed.count < lane->pipeline.count &&
           network->backend->streams->finish(network->stream) == DNT_OK && *network->overflow;
}

/* `status` is that of its start. The jobs that it completes go on to `finished`. */
static void finish_batch(dnt_lane *lane, dnt_slots *batch, dnt_status status, dnt_jobs *finished) {
    dnt_pipeline *pipeline = &lane->pipeline;
    if (status == DNT_OK && must_run_apart(lane, batch)) {
        dnt_pipeline_end_batch(pipeline, DNT_OK);
        for (slot *part; (part = pop_slot(batch));) {
            dnt_slots alone = STAILQ_HEAD_INITIALIZER(alone);
            STAILQ_INSERT_TAIL(&alone, part, link);
            finish_batch(lane, &alone, start_batch(lane, &alone), finished);
        }
        return;
    }
    if (status == DNT_OK) status = dnt_pipeline_collect(pipeline);
    int picture = 0;
    for (const slot *part = STAILQ_FIRST(batch); part; part = STAILQ_NEXT(part, link))
        for (int i = 0; i < part->feed.count; i++)
            note_failure(part->job,
                         status ? status
                                : dnt_findings_take(&part->job->findings, pipeline, picture++));
    dnt_pipeline_end_batch(pipeline, status);
    if (status) lane->model->backend->streams->finish(lane->uploads);
    for (slot *part; (part = pop_slot(batch));)
        end_part(lane, part, finished);
}

static dnt_status give_boxes(const dnt_lane *lane, dnt_job *job) {
    if (job->findings.is_not_finite) return DNT_FAIL(DNT_NOT_FINITE, DNT_NOT_FINITE_TEXT);
    DNT_TRY(dnt_findings_settle(&job->findings, &lane->pipeline));
    job->result.boxes = job->findings.boxes;
    job->result.count = job->findings.count;
    return DNT_OK;
}

static void deliver(dnt_lane *lane, dnt_jobs *finished) {
    for (dnt_job *job; (job = dnt_remove_job(finished, DNT_ANY_TAG));) {
        if (job->result.status == DNT_OK) note_failure(job, give_boxes(lane, job));
        dnt_mailbox_post(lane->results, job);
    }
}

/* Sorting, merging and waking the receivers take time, so a card gets its next batch first. */
static void *serve(void *argument) {
    dnt_lane *lane = argument;
    for (dnt_jobs finished = {0};;) {
        if (!lane->model->backend->is_gpu) deliver(lane, &finished);
        dnt_slots batch;
        bool has_batch = take_batch(lane, !finished.first, &batch);
        if (!has_batch && !finished.first) return NULL;
        dnt_status status = has_batch ? start_batch(lane, &batch) : DNT_OK;
        deliver(lane, &finished);
        if (has_batch) finish_batch(lane, &batch, status, &finished);
    }
}

dnt_status dnt_lane_open(dnt_lane *lane, dnt_model *model, const dnt_options *options,
                         bool same_bits, dnt_mailbox *results) {
    *lane = (dnt_lane){.same_bits = same_bits,
                       .batch = options->batch,
                       .results = results,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .has_work = PTHREAD_COND_INITIALIZER,
                       .has_moved = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&lane->waiting);
    for (int i = 0; i < 2; i++)
        STAILQ_INIT(&lane->spares[i]);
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
    pthread_cond_signal(&lane->has_work);
    pthread_mutex_unlock(&lane->lock);
    if (lane->has_thread) pthread_join(lane->thread, NULL);

    const dnt_backend *backend = lane->model->backend;
    void *callers_device = dnt_visit_card(backend, lane->model->device);
    backend->streams->close(lane->uploads);
    for (int i = 0; i < 2; i++)
        for (slot *spare; (spare = pop_slot(&lane->spares[i]));)
            close_slot(spare);
    dnt_pipeline_close(&lane->pipeline);
    backend->device->restore(callers_device);
    pthread_cond_destroy(&lane->has_work);
    pthread_cond_destroy(&lane->has_moved);
    pthread_mutex_destroy(&lane->lock);
}
