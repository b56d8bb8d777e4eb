/* dnt_calibrate: chooses on most of the pictures, tries the choice on the rest, and stores it. */
#include "calibrate/calibrate.h"

#include "calibrate/summary.h"
#include "engine/calibration_file.h"
#include "engine/options.h"
#include "engine/report.h"

#include <stdlib.h>

enum { HELD_OUT_OF = 4, FEWEST_PICTURES = 2 * HELD_OUT_OF };

static dnt_options for_fp32(dnt_options options, const dnt_backend *backend) {
    options.mode = backend->is_gpu ? DNT_FP32 : DNT_CPU;
    options.calibration = NULL;
    options.batch = 1;
    options.tiles = options.keep_fp16 = false;
    options.on_layer = NULL;
    return options;
}

static dnt_status choose_and_store(const dnt_calibration_task *task, dnt_int8_choice *choice,
                                   dnt_sample *held_out, char **report) {
    DNT_TRY(dnt_sample_open(&choice->fitting));
    DNT_TRY(dnt_choose_int8(choice));
    dnt_verdict verdict;
    DNT_TRY(dnt_sample_open(held_out));
    DNT_TRY(dnt_try_scales(held_out, choice->scales, &verdict));
    dnt_report text;
    DNT_TRY(dnt_report_open(&text));
    dnt_print_int8_choice(text.out, choice, &verdict, held_out->count);
    fprintf(text.out, "\nstored in %s\n", task->path);
    dnt_status status = dnt_write_calibration(task->path, task->cfg, task->weights,
                                              &held_out->model->graph, choice->scales);
    return dnt_report_close(&text, status, report);
}

dnt_status dnt_calibrate_model(dnt_model *model, dnt_calibration_task task, char **report) {
    *report = NULL;
    dnt_frame *frames = calloc(task.count, sizeof *frames);
    if (!frames) return DNT_OUT_OF_MEMORY;
    int held = task.count / HELD_OUT_OF, fitted = task.count - held;
    for (int i = 0; i < task.count; i++)
        frames[(i + 1) % HELD_OUT_OF ? i - i / HELD_OUT_OF : fitted + i / HELD_OUT_OF] =
            task.frames[i];
    dnt_options options = for_fp32(task.options, model->backend);
    dnt_int8_choice choice = {
        {model, options, frames, fitted, NULL}, task.options.batch, .now = task.now};
    dnt_sample held_out = {model, options, frames + fitted, held, NULL};
    dnt_status status = choose_and_store(&task, &choice, &held_out, report);
    dnt_close(choice.fitting.exact);
    dnt_close(held_out.exact);
    dnt_free_int8_choice(&choice);
    free(frames);
    return status;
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
    DNT_TRY(dnt_settle_mode(&task.options, &backend));
    if (backend->is_gpu && !backend->device->has_tensor_cores()) backend = dnt_cpu_backend();
    DNT_TRY(check_frames(task.frames, task.count, backend->is_gpu));
    dnt_options plain = for_fp32(task.options, backend);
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
