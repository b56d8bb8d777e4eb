/* Tunes a cfg for each batch that is wanted, and reports. */
#include "tune/tune.h"

#include "engine/detector.h"
#include "engine/mode.h"
#include "engine/options.h"
#include "engine/report.h"
#include "reader/reader.h"
#include "tune/search.h"
#include "tune/weights.h"

/* Those of the drop-in and a lone picture, of the command's larger jobs, and of the queue. */
static const int USUAL_BATCHES[] = {1, 8, 16, 32};
enum { USUAL_BATCH_COUNT = sizeof USUAL_BATCHES / sizeof *USUAL_BATCHES };
/* It leaves room within a minute for starting, and for the last search to overrun. */
static const double MOST_MICROSECONDS = 45e6;

typedef struct {
    dnt_tuner tuner;
    dnt_model *model;
    dnt_target target;
    FILE *out;
} job;

static dnt_status tune_batch(const job *j, int batch, double most_time, double *network_time) {
    dnt_target target = j->target;
    target.batch = batch;
    dnt_network *network;
    DNT_TRY(dnt_network_open(j->model, target, NULL, &network));
    dnt_search_result found;
    dnt_status status = dnt_search(&j->tuner, network, most_time, &found);
    dnt_network_close(network);
    DNT_TRY(status);
    fprintf(j->out, "%5d %10.3f %10.3f  %7d of %-4d  %6d of %d\n", batch, found.untuned / 1e3,
            found.tuned / 1e3, found.changed, found.convolutions, found.timed, found.listed);
    *network_time = found.untuned;
    return DNT_OK;
}

/* Nobody asked for the larger ones by name, so they are left out where they do not fit. */
static dnt_status tune_usual_batches(const job *j) {
    double deadline = j->tuner.now() + MOST_MICROSECONDS, picture_time = 0;
    for (int i = 0; i < USUAL_BATCH_COUNT; i++) {
        int batch = USUAL_BATCHES[i];
        double left = deadline - j->tuner.now(), network_time;
        if (DNT_SHORTEST_SEARCH * batch * picture_time > left) {
            fprintf(j->out, "%5d  left out for lack of time; ask for this batch alone\n", batch);
            continue;
        }
        dnt_status status = tune_batch(j, batch, left / (USUAL_BATCH_COUNT - i), &network_time);
        if (status == DNT_OK)
            picture_time = network_time / batch;
        else if (i > 0 && (status == DNT_NO_MEMORY || status == DNT_UNSUPPORTED))
            fprintf(j->out, "%5d  left out: %s\n", batch, dnt_error());
        else
            return status;
    }
    return DNT_OK;
}

static dnt_status tune_model(job *j, const char *cfg, const dnt_options *options) {
    const dnt_backend *backend = j->model->backend;
    DNT_TRY(dnt_target_of(options, &j->model->graph, backend, &j->target));
    /* A folder that cannot be written to shows now, and not after the measuring. */
    DNT_TRY(dnt_merge_tuning(j->tuner.place, &(dnt_tuning){0}));
    fprintf(j->out, "%s at %d x %d in %s on %s\n\n", cfg, j->target.width, j->target.height,
            dnt_target_name(&j->target), j->tuner.place->identity);
    fprintf(j->out, "batch untuned ms   tuned ms  kernels changed  candidates timed\n");
    double network_time;
    /* The CPU takes one picture at a time unless it is told otherwise. */
    if (options->batch == 0 && backend->is_gpu)
        DNT_TRY(tune_usual_batches(j));
    else
        DNT_TRY(
            tune_batch(j, options->batch ? options->batch : 1, MOST_MICROSECONDS, &network_time));
    fprintf(j->out,
            "\nstored in %s\nother batches, sizes and arithmetic need a tune of their own\n",
            j->tuner.place->path);
    return DNT_OK;
}

static dnt_status open_model(job *j, const dnt_backend *backend, const char *cfg,
                             const dnt_options *options) {
    dnt_graph graph;
    dnt_status status = dnt_read_graph(cfg, j->tuner.listener, &graph);
    if (status == DNT_OK) status = dnt_invent_weights(&graph);
    if (status == DNT_OK) status = dnt_plan_int8(options, &graph);
    if (status == DNT_OK) status = dnt_model_open(&graph, backend, options->device, &j->model);
    dnt_graph_free(&graph);
    return status;
}

dnt_status dnt_tune_on(const dnt_backend *backend, dnt_clock *now, const char *cfg,
                       const dnt_options *options, char **report) {
    *report = NULL;
    dnt_tuning_place place;
    dnt_find_tuning_place(backend, &place);
    if (!*place.path)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "there is no place for the tuning: DARKNET_TURBO_TUNING "
                                          "is off, or neither it nor HOME names a folder");
    dnt_listener listener = dnt_listener_of(options);
    dnt_report text;
    DNT_TRY(dnt_report_open(&text));
    job j = {{&place, &listener, now}, .out = text.out};
    dnt_status status = open_model(&j, backend, cfg, options);
    if (status == DNT_OK) status = tune_model(&j, cfg, options);
    dnt_model_release(j.model);
    return dnt_report_close(&text, status, report);
}

/* Unlike a detector, it turns to the CPU only when it is asked to. */
static dnt_status choose_backend(dnt_options *options, const dnt_backend **backend) {
    dnt_asked asked = DNT_ASKED_CPU;
    if (options->mode == DNT_AUTO) DNT_TRY(dnt_read_environment(&asked));
    if (asked != DNT_ASKED_CPU) DNT_TRY(dnt_select_gpu(options->device, backend));
    return dnt_choose_backend(options, backend);
}

dnt_status dnt_tune(const char *cfg, const dnt_options *given, char **report) {
    if (report) *report = NULL;
    if (!cfg || !report) return DNT_FAIL(DNT_BAD_ARGUMENT, "dnt_tune was given a null pointer");
    dnt_options options = DNT_DEFAULT_OPTIONS;
    options.batch = 0;
    DNT_TRY(dnt_take_options(given, &options));
    const dnt_backend *cuda = dnt_cuda_backend(), *backend;
    void *callers_device = cuda ? cuda->device->save() : NULL;
    dnt_status status = choose_backend(&options, &backend);
    if (status == DNT_OK)
        status = dnt_tune_on(backend, dnt_microseconds_now, cfg, &options, report);
    if (cuda) cuda->device->restore(callers_device);
    return status;
}
