/* dnt_calibrate: chooses the scales and the layers that stay in fp16, and reports what that costs
 * and gains. */
#include "calibrate/calibrate.h"

#include "calibrate/scales.h"
#include "calibrate/trials.h"
#include "engine/calibration_file.h"
#include "engine/mode.h"
#include "engine/options.h"
#include "engine/report.h"
#include "graph/int8.h"

#include <stdlib.h>
#include <string.h>

enum { HELD_OUT_OF = 4, FEWEST_PICTURES = 2 * HELD_OUT_OF, LARGE_BATCH = 32, BATCHES = 2 };

typedef struct {
    dnt_model *model;
    dnt_options options; /* for fp32 */
    dnt_frame *frames;   /* the held-out ones last */
    dnt_sample fitting, held_out;
    int *groups, *stages;
    float *scales, *tried;
    double *cost;        /* of each stage: its noise for each of the products that it speeds up */
    dnt_verdict verdict; /* of `scales`, on the pictures that set them */
    int batches[BATCHES], batch_count;
    double fp16_times[BATCHES], int8_times[BATCHES];
    dnt_clock *now;
    FILE *out;
} job;

static void order_frames(job *j, const dnt_frame *frames, int count) {
    int held = count / HELD_OUT_OF, fitted = count - held;
    for (int i = 0; i < count; i++)
        j->frames[(i + 1) % HELD_OUT_OF ? i - i / HELD_OUT_OF : fitted + i / HELD_OUT_OF] =
            frames[i];
    j->fitting = (dnt_sample){j->model, j->options, j->frames, fitted, NULL};
    j->held_out = (dnt_sample){j->model, j->options, j->frames + fitted, held, NULL};
}

static double products_of(const job *j, int layer) {
    const dnt_program *program = &j->fitting.exact->pipeline.network->program;
    if (program->graph->layers[layer].kind != DNT_LAYER_CONVOLUTION) return 0;
    dnt_shape out = dnt_unblurred_shape(program->graph, program->shapes, layer);
    dnt_filter_shape filter =
        dnt_layer_filter(program->graph, program->shapes, layer, DNT_OWN_FILTER);
    return (double)dnt_filter_weights(filter) * out.w * out.h;
}

static bool reads_int8(const job *j, const float *scales, int layer) {
    const dnt_layer *reader = &j->model->graph.layers[layer];
    return reader->kind == DNT_LAYER_CONVOLUTION && reader->sources[0] != DNT_NETWORK_INPUT &&
           scales[reader->sources[0]];
}

static double int8_products(const job *j, const float *scales) {
    double products = 0;
    for (int i = 0; i < j->model->graph.count; i++)
        products += reads_int8(j, scales, i) ? products_of(j, i) : 0;
    return products;
}

static dnt_status find_costs(job *j) {
    int layers = j->model->graph.count;
    for (int stage = 0; stage < layers; stage++) {
        if (j->stages[stage] != stage) continue;
        for (int i = 0; i < layers; i++)
            j->tried[i] = j->stages[i] == stage ? j->scales[i] : 0;
        dnt_verdict alone;
        DNT_TRY(dnt_try_scales(&j->fitting, j->tried, &alone));
        j->cost[stage] = alone.squared_changes / (1 + int8_products(j, j->tried));
    }
    return DNT_OK;
}

static void return_dearest_to_floats(job *j) {
    int layers = j->model->graph.count, dearest = DNT_NO_GROUP;
    for (int i = 0; i < layers; i++)
        if (j->scales[i] && (dearest == DNT_NO_GROUP || j->cost[j->stages[i]] > j->cost[dearest]))
            dearest = j->stages[i];
    for (int i = 0; i < layers; i++)
        if (j->stages[i] == dearest) j->scales[i] = 0;
}

/* Least squared error takes all values as equally important, but it is the large ones that tell of
 * objects. So wider ranges are tried too, on the scores. */
static dnt_status widen_ranges(job *j) {
    enum { MOST_STEPS = 4 };
    const float step = 1.2f;
    int layers = j->model->graph.count;
    DNT_TRY(dnt_try_scales(&j->fitting, j->scales, &j->verdict));
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        for (int i = 0; i < layers; i++)
            j->tried[i] = j->scales[i] * step;
        dnt_verdict wider;
        DNT_TRY(dnt_try_scales(&j->fitting, j->tried, &wider));
        if (!(wider.squared_changes < j->verdict.squared_changes)) break;
        memcpy(j->scales, j->tried, layers * sizeof *j->scales);
        j->verdict = wider;
    }
    return DNT_OK;
}

static bool loses_too_many(const job *j) {
    return dnt_expected_share(&j->verdict) < j->options.kept_share &&
           int8_products(j, j->scales) > 0;
}

static dnt_status keep_accuracy(job *j) {
    DNT_TRY(widen_ranges(j));
    if (j->verdict.clear == 0)
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "the model finds no clear box in these pictures; calibrate "
                        "on pictures like those that it will see");
    if (loses_too_many(j)) DNT_TRY(find_costs(j));
    while (loses_too_many(j)) {
        return_dearest_to_floats(j);
        DNT_TRY(dnt_try_scales(&j->fitting, j->scales, &j->verdict));
    }
    return DNT_OK;
}

/* A large batch that nobody asked for is left out where it does not fit. */
static dnt_status measure_speed(job *j, int asked_batch) {
    j->batches[0] = 1;
    j->batches[1] = asked_batch > 1 ? asked_batch : LARGE_BATCH;
    for (int i = 0; i < BATCHES; i++, j->batch_count++) {
        dnt_status status =
            dnt_time_network(&j->fitting, j->now, NULL, j->batches[i], &j->fp16_times[i]);
        if (status == DNT_OK)
            status =
                dnt_time_network(&j->fitting, j->now, j->scales, j->batches[i], &j->int8_times[i]);
        bool is_too_large = status == DNT_NO_MEMORY || status == DNT_UNSUPPORTED;
        if (status) return i > 0 && asked_batch <= 1 && is_too_large ? DNT_OK : status;
    }
    return DNT_OK;
}

/* Unless the user has named a batch, int8 must gain at each. */
static bool is_slower(const job *j, int asked_batch) {
    for (int i = asked_batch > 1; i < j->batch_count; i++)
        if (j->int8_times[i] >= j->fp16_times[i]) return true;
    return false;
}

/* Prints the convolutions that read fp16 with the scales `now`, but not with those `before`. */
static void print_floats(const job *j, const char *reason, const float *before, const float *now) {
    const dnt_graph *graph = &j->model->graph;
    int count = 0;
    for (int i = 0; i <= dnt_last_head(graph); i++) {
        if (graph->layers[i].kind != DNT_LAYER_CONVOLUTION || reads_int8(j, now, i) ||
            (before && !reads_int8(j, before, i)))
            continue;
        if (count++ == 0) fprintf(j->out, "in fp16 %s:", reason);
        fprintf(j->out, " %d", i);
    }
    if (count) fputc('\n', j->out);
}

static void print_shares(const job *j) {
    int convolutions = 0, quantized = 0;
    double products = 0;
    for (int i = 0; i <= dnt_last_head(&j->model->graph); i++) {
        convolutions += j->model->graph.layers[i].kind == DNT_LAYER_CONVOLUTION;
        quantized += reads_int8(j, j->scales, i);
        products += products_of(j, i);
    }
    fprintf(j->out, "in int8: %d of %d convolutions, with %.0f%% of the products\n\n", quantized,
            convolutions, 100 * int8_products(j, j->scales) / fmax(products, 1));
}

static dnt_status print_accuracy(job *j) {
    dnt_verdict boxes;
    DNT_TRY(dnt_sample_open(&j->held_out));
    DNT_TRY(dnt_try_scales(&j->held_out, j->scales, &boxes));
    fprintf(j->out,
            "scores change by %.3f (root mean square) on the %d pictures that set the scales\n",
            dnt_typical_change(&j->verdict), j->fitting.count);
    if (boxes.clear)
        fprintf(j->out,
                "%.1f%% of fp32's clear boxes are kept on the %d held-out pictures: %d of %d\n",
                100.0 * boxes.kept / boxes.clear, j->held_out.count, boxes.kept, boxes.clear);
    else
        fprintf(
            j->out,
            "the %d held-out pictures have no clear box, so the share that is kept is unknown\n",
            j->held_out.count);
    fprintf(j->out,
            "(a clear box scores over %.2f; a box of its class over %.2f must overlap it by more "
            "than %.1f)\n\n",
            j->options.threshold + DNT_CLEAR_MARGIN, j->options.threshold, DNT_KEPT_OVERLAP);
    return DNT_OK;
}

static void print_speed(const job *j) {
    if (!j->model->backend->is_gpu) {
        fputs("the speed-up is not measured: that needs a GPU with tensor cores\n", j->out);
        return;
    }
    if (j->batch_count == 0) return;
    fprintf(j->out, "the network on %s\nbatch    fp16 ms    int8 ms  speed-up\n",
            j->model->backend->device->name());
    for (int i = 0; i < j->batch_count; i++)
        fprintf(j->out, "%5d %10.3f %10.3f %8.2fx\n", j->batches[i], j->fp16_times[i] / 1e3,
                j->int8_times[i] / 1e3, j->fp16_times[i] / j->int8_times[i]);
}

static dnt_status choose_layers(job *j, int asked_batch) {
    size_t bytes = j->model->graph.count * sizeof *j->scales;
    float *gaining = malloc(bytes);
    if (!gaining) return DNT_OUT_OF_MEMORY;
    memcpy(gaining, j->scales, bytes);
    print_floats(j, "since int8 would gain no time", NULL, gaining);
    dnt_status status = keep_accuracy(j);
    print_floats(j, "for accuracy", gaining, j->scales);
    if (status == DNT_OK && j->model->backend->is_gpu && int8_products(j, j->scales) > 0)
        status = measure_speed(j, asked_batch);
    if (status == DNT_OK && is_slower(j, asked_batch)) {
        memset(j->tried, 0, bytes);
        print_floats(j, "since int8 was slower on this card", j->scales, j->tried);
        memset(j->scales, 0, bytes);
        status = dnt_try_scales(&j->fitting, j->scales, &j->verdict);
    }
    free(gaining);
    return status;
}

static dnt_status calibrate(job *j, const dnt_frame *frames, int count, int asked_batch) {
    const dnt_graph *graph = &j->model->graph;
    j->frames = calloc(count, sizeof *j->frames);
    j->scales = calloc(graph->count, sizeof *j->scales);
    j->tried = calloc(graph->count, sizeof *j->tried);
    j->cost = calloc(graph->count, sizeof *j->cost);
    if (!j->frames || !j->scales || !j->tried || !j->cost) return DNT_OUT_OF_MEMORY;
    order_frames(j, frames, count);
    DNT_TRY(dnt_find_int8_groups(graph, &j->groups));
    DNT_TRY(dnt_find_int8_stages(graph, &j->stages));
    for (int i = 0; i < graph->count; i++)
        if (j->stages[i] == DNT_NO_GROUP) j->groups[i] = DNT_NO_GROUP;
    DNT_TRY(dnt_sample_open(&j->fitting));
    DNT_TRY(
        dnt_choose_scales(j->model, j->options, j->groups, j->frames, j->fitting.count, j->scales));
    DNT_TRY(choose_layers(j, asked_batch));
    print_shares(j);
    DNT_TRY(print_accuracy(j));
    print_speed(j);
    return DNT_OK;
}

static void close_job(job *j) {
    dnt_close(j->fitting.exact);
    dnt_close(j->held_out.exact);
    free(j->frames);
    free(j->groups);
    free(j->stages);
    free(j->scales);
    free(j->tried);
    free(j->cost);
}

dnt_status dnt_calibrate_model(dnt_model *model, dnt_calibration_task task, char **report) {
    dnt_report text;
    DNT_TRY(dnt_report_open(&text));
    job j = {.model = model, .options = task.options, .now = task.now, .out = text.out};
    j.options.mode = model->backend->is_gpu ? DNT_FP32 : DNT_CPU;
    j.options.batch = 1;
    j.options.tiles = false;
    j.options.on_layer = NULL;
    j.options.keep_fp16 = false;
    dnt_status status = calibrate(&j, task.frames, task.count, task.options.batch);
    if (status == DNT_OK)
        status = dnt_write_calibration(task.path, task.cfg, task.weights, &model->graph, j.scales);
    fprintf(text.out, "\nstored in %s\n", task.path);
    close_job(&j);
    return dnt_report_close(&text, status, report);
}

static dnt_status check_frames(const dnt_frame *frames, int count, bool on_gpu) {
    DNT_TRY(dnt_check_frame_size(frames->size));
    for (int i = 0; i < count; i++) {
        dnt_status status = dnt_check_tiled_frame(&frames[i], on_gpu, (dnt_tiling){0});
        if (status) return DNT_FAIL(status, "picture %d: %s", i, dnt_error());
    }
    return DNT_OK;
}

/* A card without tensor cores could not try int8, but the CPU can. */
static dnt_status open_and_calibrate(dnt_calibration_task task, char **report) {
    const dnt_backend *backend;
    dnt_options *options = &task.options;
    options->calibration = NULL;
    DNT_TRY(dnt_settle_mode(options, &backend));
    if (backend->is_gpu && !backend->device->has_tensor_cores()) backend = dnt_cpu_backend();
    DNT_TRY(check_frames(task.frames, task.count, backend->is_gpu));
    dnt_options plain = *options;
    plain.mode = backend->is_gpu ? DNT_FP32 : DNT_CPU;
    plain.batch = 1;
    dnt_detector *detector;
    DNT_TRY(dnt_open(task.cfg, task.weights, &plain, &detector));
    dnt_status status = dnt_calibrate_model(detector->model, task, report);
    dnt_close(detector);
    return status;
}

dnt_status dnt_calibrate(const char *cfg, const char *weights, const dnt_frame *frames, int count,
                         const dnt_options *given, char **report) {
    if (report) *report = NULL;
    if (!cfg || !weights || !frames || !report)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "dnt_calibrate was given a null pointer");
    if (count < FEWEST_PICTURES)
        return DNT_FAIL(
            DNT_BAD_ARGUMENT,
            "calibrating needs at least %d pictures, and a few dozen are better, but there are %d",
            FEWEST_PICTURES, count);
    dnt_calibration_task task = {
        cfg, weights, NULL, frames, count, DNT_DEFAULT_OPTIONS, dnt_microseconds_now};
    DNT_TRY(dnt_take_options(given, &task.options));
    char room[PATH_MAX];
    task.path = dnt_calibration_path(task.options.calibration, weights, room);
    DNT_TRY(dnt_check_calibration_place(task.path));
    const dnt_backend *cuda = dnt_cuda_backend();
    void *callers_device = cuda ? cuda->device->save() : NULL;
    dnt_status status = open_and_calibrate(task, report);
    if (cuda) cuda->device->restore(callers_device);
    return status;
}
