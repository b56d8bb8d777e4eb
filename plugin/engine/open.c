/* Opening, sharing and closing detectors. */
#include "engine/calibration_file.h"
#include "engine/detector.h"
#include "engine/mode.h"
#include "engine/options.h"
#include "reader/reader.h"

#include <stdlib.h>
#include <string.h>

/* `why_not_gpu` is the failure that has led to the CPU, if one has. */
static dnt_status settle_mode(dnt_options *options, const dnt_backend **backend,
                              dnt_status *why_not_gpu) {
    *backend = dnt_cpu_backend();
    if (options->mode != DNT_AUTO)
        return options->mode == DNT_CPU ? DNT_OK : dnt_select_gpu(options->device, backend);

    dnt_asked asked;
    DNT_TRY(dnt_read_environment(&asked));
    dnt_status status = asked == DNT_ASKED_CPU ? DNT_OK : dnt_select_gpu(options->device, backend);
    /* Whoever names a card wants that card. */
    if (status && (status != DNT_NO_DEVICE || options->device != 0)) return status;
    *why_not_gpu = status;
    if (!(*backend)->is_gpu)
        options->mode = DNT_CPU;
    else if (!(*backend)->device->has_tensor_cores() ||
             (asked == DNT_ASKED_FP32 && !options->calibration))
        options->mode = DNT_FP32;
    else
        options->mode = dnt_asks_for_int8(options) ? DNT_INT8 : DNT_FP16;
    return DNT_OK;
}

dnt_status dnt_settle_mode(dnt_options *options, const dnt_backend **backend) {
    return settle_mode(options, backend, &(dnt_status){DNT_OK});
}

dnt_status dnt_choose_backend(dnt_options *options, const dnt_backend **backend) {
    static atomic_flag told = ATOMIC_FLAG_INIT;
    static const char *const arithmetics[] = {
        [DNT_FP16] = "fp16", [DNT_FP32] = "fp32", [DNT_INT8] = "int8"};
    bool is_automatic = options->mode == DNT_AUTO;
    dnt_status why_not_gpu = DNT_OK;
    DNT_TRY(settle_mode(options, backend, &why_not_gpu));
    /* stderr is the whole process's, so it is told once. */
    if (!is_automatic || (!options->on_message && atomic_flag_test_and_set(&told))) return DNT_OK;
    dnt_listener listener = dnt_listener_of(options);
    if (options->mode == DNT_CPU)
        dnt_say(&listener, DNT_NOTICE, "%s on the CPU%s%s",
                options->calibration ? "simulating int8" : "running", why_not_gpu ? ": " : "",
                why_not_gpu ? dnt_error() : "");
    else
        dnt_say(&listener, DNT_NOTICE, "running in %s on %s", arithmetics[options->mode],
                (*backend)->device->name());
    return DNT_OK;
}

/* Queues and shared detectors read the list after the caller's may have gone. */
static dnt_status keep_class_thresholds(dnt_detector *detector) {
    dnt_options *options = &detector->options;
    size_t bytes = options->class_threshold_count * sizeof(dnt_class_threshold);
    if (bytes == 0) return DNT_OK;
    if (!(detector->class_thresholds = malloc(bytes))) return DNT_OUT_OF_MEMORY;
    options->class_thresholds =
        memcpy(detector->class_thresholds, options->class_thresholds, bytes);
    return DNT_OK;
}

static dnt_status equip(dnt_detector *detector) {
    DNT_TRY(keep_class_thresholds(detector));
    const dnt_backend *backend = detector->model->backend;
    int batch = detector->options.batch;
    DNT_TRY(dnt_pipeline_open(&detector->pipeline, detector->model, &detector->options));
    for (int i = 0; i < 2; i++)
        DNT_TRY(dnt_feed_open(&detector->feeds[i], backend, detector->pipeline.fitting, batch));
    detector->frames = calloc(batch, sizeof *detector->frames);
    detector->submitted = calloc(batch, sizeof *detector->submitted);
    if (!detector->frames || !detector->submitted) return DNT_OUT_OF_MEMORY;
    return backend->streams->open(&detector->uploads);
}

dnt_status dnt_open_model(dnt_model *model, const dnt_options *options, dnt_detector **detector) {
    dnt_detector *made = malloc(sizeof *made);
    if (!made) return DNT_OUT_OF_MEMORY;
    *made = (dnt_detector){.options = *options, .model = model, .busy = ATOMIC_FLAG_INIT};
    made->options.calibration = NULL;
    dnt_status status = equip(made);
    if (status)
        dnt_close(made);
    else
        *detector = made;
    return status;
}

typedef struct {
    const char *path, *calibration;
    bool has_calibration;
    dnt_graph *graph;
    dnt_status status;
    char *message;
} reading;

static void *read_weights(void *argument) {
    reading *job = argument;
    job->status = dnt_read_weights(job->path, job->graph);
    if (job->status == DNT_OK && job->has_calibration)
        job->status = dnt_read_calibration(job->calibration, job->path, job->graph);
    if (job->status) job->message = strdup(dnt_error());
    return NULL;
}

static dnt_status check_weights(const char *path, dnt_graph *graph, const dnt_options *options) {
    bool is_too_long = false;
    graph->ignores_extra_weights = options->ignore_extra_weights;
    dnt_status status = dnt_check_weights_size(path, graph, &is_too_long);
    if (status && is_too_long)
        dnt_set_error("%s. To take its start, as darknet does, set the option ignore_extra_weights "
                      "(for the command, -ignore_extra_weights)",
                      dnt_error());
    return status;
}

/* Reading the weights and starting CUDA each take a few tenths of a second, so they overlap. */
static dnt_status read_while_choosing(const char *weights, dnt_graph *graph, dnt_options *options,
                                      const dnt_backend **backend) {
    DNT_TRY(check_weights(weights, graph, options));
    reading job = {weights, options->calibration, dnt_asks_for_int8(options), .graph = graph};
    pthread_t thread;
    if (pthread_create(&thread, NULL, read_weights, &job))
        return DNT_FAIL(DNT_NO_MEMORY, "could not start a thread");
    dnt_status status = dnt_choose_backend(options, backend);
    pthread_join(thread, NULL);
    if (job.status)
        status = job.message ? DNT_FAIL(job.status, "%s", job.message) : DNT_OUT_OF_MEMORY;
    free(job.message);
    /* Where the environment's int8 has no card, the CPU's fp32 is both quicker and more exact. */
    if (options->mode == DNT_CPU && !options->calibration) {
        free(graph->int8_scales);
        graph->int8_scales = NULL;
    }
    return status;
}

static dnt_status open_files(const char *cfg, const char *weights, dnt_options options,
                             dnt_detector **detector) {
    dnt_graph graph;
    const dnt_backend *backend = NULL;
    dnt_listener listener = dnt_listener_of(&options);
    dnt_status status = dnt_read_graph(cfg, &listener, &graph);
    if (status == DNT_OK) status = read_while_choosing(weights, &graph, &options, &backend);
    if (status) {
        dnt_graph_free(&graph);
        return status;
    }
    dnt_model *model;
    DNT_TRY(dnt_model_open(&graph, backend, options.device, &model));
    status = dnt_open_model(model, &options, detector);
    dnt_model_release(model);
    if (status == DNT_BAD_FILE || status == DNT_UNSUPPORTED)
        dnt_set_error("%s: %s", cfg, dnt_error());
    return status;
}

/* What saves and restores the current device around an opening. The CPU's table does neither. */
static const dnt_device_table *device_keeper(const dnt_options *options) {
    bool keeps = options->keep_current_device && options->mode != DNT_CPU && dnt_cuda_backend();
    return (keeps ? dnt_cuda_backend() : dnt_reference_backend())->device;
}

dnt_status dnt_open(const char *cfg, const char *weights, const dnt_options *given,
                    dnt_detector **detector) {
    if (detector) *detector = NULL;
    if (!cfg || !weights || !detector)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "dnt_open was given a null pointer");
    dnt_options options = DNT_DEFAULT_OPTIONS;
    DNT_TRY(dnt_take_options(given, &options));
    void *callers_device = device_keeper(&options)->save();
    dnt_status status = open_files(cfg, weights, options, detector);
    device_keeper(&options)->restore(callers_device);
    return status;
}

dnt_status dnt_share(const dnt_detector *source, const dnt_options *given,
                     dnt_detector **detector) {
    if (detector) *detector = NULL;
    if (!source || !detector)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "dnt_share was given a null pointer");
    dnt_options options = source->options;
    DNT_TRY(dnt_take_options(given, &options));
    options.mode = source->options.mode;
    options.device = source->options.device;
    void *callers_device = device_keeper(&options)->save();
    dnt_status status = dnt_open_model(source->model, &options, detector);
    device_keeper(&options)->restore(callers_device);
    return status;
}

void dnt_close(dnt_detector *detector) {
    if (!detector) return;
    if (detector->pipeline.network) {
        const dnt_backend *backend = detector->model->backend;
        void *callers_device = dnt_visit_card(backend, detector->model->device);
        backend->streams->close(detector->uploads);
        dnt_heads_close(&detector->heads, backend);
        dnt_pipeline_close(&detector->pipeline);
        for (int i = 0; i < 2; i++)
            dnt_feed_close(&detector->feeds[i]);
        backend->device->restore(callers_device);
    }
    free(detector->class_thresholds);
    free(detector->frames);
    free(detector->submitted);
    free(detector->findings.boxes);
    free(detector->boxes);
    free(detector->outcomes);
    free(detector);
}
