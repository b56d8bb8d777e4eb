#include "command/run.h"

#include "command/gpu_jpeg.h"
#include "command/in_order.h"
#include "command/live.h"
#include "command/paths.h"
#include "command/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MEDIUM_JOB = 256, /* pictures that repay the programs for batches */
    LARGE_JOB = 4000, /* and the start of nvJPEG */
    WHILE_NVJPEG_LOADS = 1000,
    LARGEST_LIVE_BATCH = 16,
    TILES_AT_ONCE = 32
};

/* Darknet's map ranks all boxes above this, whatever its -thresh. */
static const float LEAST_RANKED_SCORE = 0.005f;

static int count_useful_cores(const listing *listed) {
    size_t cores = dnt_threads();
    bool is_countable = listed->is_live || listed->pictures == listed->count;
    return (int)MIN(MIN(cores, MOST_CORES), is_countable ? listed->count : cores);
}

/* By the listing alone, so that a job gives the same bits on every run. */
static int choose_batch(const arguments *a, const listing *listed) {
    if (a->tiles) return TILES_AT_ONCE;
    if (listed->is_live) return (int)MIN(listed->count, LARGEST_LIVE_BATCH);
    return listed->pictures >= LARGE_JOB ? 32 : listed->pictures >= MEDIUM_JOB ? 8 : 1;
}

static dnt_status open_queue(run *r, bool on_gpu) {
    const listing *listed = &r->from.listed;
    int lanes = on_gpu ? 1 : r->cores;
    dnt_queue_options options = {.size = sizeof options,
                                 .batch = r->batch,
                                 .capacity = listed->is_live ? (int)listed->count
                                                             : 3 * r->batch * lanes + 1,
                                 .card_count = on_gpu ? 0 : lanes,
                                 .same_bits = !listed->is_live};
    return from_library(dnt_queue_open(r->detector, &options, &r->queue));
}

/* Names are checked against the model, so the classes can be chosen only once it is open. */
static dnt_status keep_chosen_classes(const arguments *a, dnt_options options, run *r) {
    int count = dnt_get(r->detector, DNT_CLASSES);
    TRY(read_names(a->names, count, &r->classes));
    if (!(r->choices = calloc(count, sizeof *r->choices))) return OUT_OF_MEMORY;
    TRY(choose_classes(a, &r->classes, r->choices));
    if (!a->classes && !a->class_thresholds) return DNT_OK;
    dnt_class_threshold *kept = calloc(count, sizeof *kept);
    if (!kept) return OUT_OF_MEMORY;
    for (int c = 0; c < count; c++)
        if (r->choices[c].is_kept)
            kept[options.class_threshold_count++] = (dnt_class_threshold){
                c, a->action == MAP ? LEAST_RANKED_SCORE : r->choices[c].threshold};
    options.class_thresholds = kept;
    options.threshold = 1;
    dnt_detector *of_all = r->detector;
    dnt_status status = from_library(dnt_share(of_all, &options, &r->detector));
    dnt_close(of_all);
    free(kept);
    return status;
}

static dnt_status open_model(const arguments *a, run *r) {
    dnt_options options = a->options;
    options.batch = 1;
    if (a->action == MAP) options.threshold = LEAST_RANKED_SCORE;
    TRY(from_library(dnt_open(a->cfg, a->weights, &options, &r->detector)));
    TRY(keep_chosen_classes(a, options, r));
    bool on_gpu = dnt_get(r->detector, DNT_MODE) != DNT_CPU;
    r->batch = a->options.batch ? a->options.batch : on_gpu ? choose_batch(a, &r->from.listed) : 1;
    dnt_status status = open_queue(r, on_gpu);
    if (status != DNT_NO_MEMORY || a->options.batch) return status;
    r->batch = r->cores = 1;
    return open_queue(r, on_gpu);
}

static size_t count_jpegs(const listing *listed) {
    size_t count = 0;
    for (size_t i = 0; i < listed->count; i++)
        count += listed_at(listed, i)->kind == PICTURE &&
                 has_extension(listed_at(listed, i)->source.path, ".jpg .jpeg");
    return count;
}

static dnt_status choose_decoder(const arguments *a, run *r) {
    const char *asked = a->decoder;
    if (asked ? strcmp(asked, "stb") == 0 : count_jpegs(&r->from.listed) < LARGE_JOB) return DNT_OK;
    if (dnt_get(r->detector, DNT_MODE) == DNT_CPU || dnt_get(r->detector, DNT_INPUT_CHANNELS) != 3)
        return asked ? FAIL(DNT_UNSUPPORTED,
                            "-decoder nvjpeg needs a GPU and a network of three channels")
                     : DNT_OK;
    start_loading_gpu_jpeg(a->options.device, asked);
    r->loads_nvjpeg = true;
    r->before_nvjpeg = asked ? 0 : WHILE_NVJPEG_LOADS;
    return asked && await_gpu_jpeg() ? FAIL(DNT_UNSUPPORTED, "-decoder nvjpeg: %s", last_failure())
                                     : DNT_OK;
}

dnt_status open_run(const arguments *a, run *r) {
    const listing *listed = &r->from.listed;
    TRY(take_shard(&r->from, a->shard, a->shard_count));
    long long total = (long long)(r->from.end - r->from.next);
    start_job_state(&r->state, listed->pictures == listed->count ? total : -1, listed->is_live);
    r->cores = count_useful_cores(listed);
    r->roi = a->roi;
    TRY(open_model(a, r));
    return choose_decoder(a, r);
}

dnt_status run_all(run *r, sink to) {
    r->to = to;
    catch_interruptions();
    fail_job(&r->state, r->from.listed.is_live ? run_live(r) : run_in_order(r));
    return outcome_of(&r->state);
}

dnt_status check_nothing_skipped(const run *r) {
    long long skipped = r->state.skipped;
    if (skipped == 0) return DNT_OK;
    return FAIL(DNT_BAD_FILE, "skipped %lld of %lld", skipped, skipped + r->state.emitted);
}

static void exit_at_once(int status, void *unused) {
    fflush(NULL);
    _Exit(status);
}

void close_run(run *r) {
    close_inputs(&r->from);
    free(r->state.reason);
    free_names(&r->classes);
    free(r->choices);
    /* nvJPEG may still be loading, and shutting down in order beside it takes 0.2 s longer. */
    if (r->loads_nvjpeg && on_exit(exit_at_once, NULL) == 0) return;
    dnt_queue_close(r->queue);
    dnt_close(r->detector);
}

static dnt_status crop_to(dnt_crop roi, dnt_frame *given) {
    if (!roi.width) return DNT_OK;
    given->crop = (dnt_crop){roi.left, roi.top, MIN(roi.width, given->width - roi.left),
                             MIN(roi.height, given->height - roi.top)};
    if (given->crop.width > 0 && given->crop.height > 0) return DNT_OK;
    return FAIL(DNT_BAD_ARGUMENT, "-roi lies outside its %dx%d pixels", given->width,
                given->height);
}

bool submit_frame(run *r, frame *f, long long tag) {
    dnt_frame given = dnt_frame_of(f->picture);
    given.matrix = has_bt709_matrix(&f->tags) ? DNT_BT709 : DNT_BT601;
    given.full_range = f->tags.full_range;
    /* Once it is submitted, another thread may finish the frame and reuse its place. */
    if (crop_to(r->roi, &given) == DNT_OK &&
        from_library(dnt_queue_submit(r->queue, &given, tag, DNT_FOREVER)) == DNT_OK)
        return true;
    skip_source(&f->from);
    return false;
}

void prepare_frame(run *r, frame *f, dnt_result *found) {
    f->found = found;
    dnt_status status = found->status ? FAIL(found->status, "%s", found->error) : DNT_OK;
    /* These two can be one picture's doing; after any other the card is of no more use. */
    if (status != DNT_NOT_FINITE && status != DNT_NO_MEMORY) fail_job(&r->state, status);
    if (status || (!has_failed(&r->state) && r->to.prepare(r->to.context, f)))
        skip_source(&f->from);
}

void prepare_earlier_frame(run *r, frame *f) {
    f->picture = (dnt_picture){.width = f->from.earlier->width, .height = f->from.earlier->height};
    prepare_frame(r, f, &f->from.earlier->found);
}

static void emit_or_report(run *r, frame *f) {
    if (f->from.is_skipped) {
        tell_user("%s: %s", f->from.path ? f->from.path : "",
                  f->from.problem ? f->from.problem : "out of host memory");
        if (r->to.emit_problem) fail_job(&r->state, r->to.emit_problem(r->to.context, f));
        r->state.skipped++;
    } else {
        fail_job(&r->state, r->to.emit(r->to.context, f));
        r->state.emitted++;
    }
}

void emit_frame(run *r, frame *f) {
    pthread_mutex_lock(&r->state.writing);
    clear_progress();
    if (!has_failed(&r->state)) emit_or_report(r, f);
    pthread_mutex_unlock(&r->state.writing);
}

void forget_frame(const run *r, frame *f) {
    if (f->result) r->to.discard(f->result);
    if (!f->from.earlier) dnt_result_free(f->found);
    free_source(&f->from);
    f->result = NULL;
    f->found = NULL;
}
