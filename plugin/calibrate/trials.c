#include "calibrate/trials.h"

#include <stdlib.h>

/* Low enough that a score which falls is still known. */
static dnt_options for_candidates(dnt_options options) {
    options.threshold /= 4;
    options.overlap = 1;
    return options;
}

dnt_status dnt_sample_open(dnt_sample *sample) {
    dnt_options options = for_candidates(sample->options);
    DNT_TRY(dnt_open_model(sample->model, &options, &sample->exact));
    return dnt_detect_frames(sample->exact, sample->frames, sample->count);
}

/* The scales must outlive the detector, whose model has filters of its own for them. */
static dnt_status open_with(const dnt_sample *sample, dnt_options options, const float *scales,
                            dnt_detector **detector) {
    dnt_model *model;
    DNT_TRY(dnt_model_copy(sample->model, sample->model->device, &model));
    model->graph.int8_scales = (float *)scales;
    if (model->backend->is_gpu) options.mode = scales ? DNT_INT8 : DNT_FP16;
    dnt_status status = dnt_open_model(model, &options, detector);
    dnt_model_release(model);
    return status;
}

static dnt_status detect_in_fp16s_range(dnt_detector *detector, const dnt_frame *frames,
                                        int count) {
    int mode = dnt_get(detector, DNT_MODE);
    DNT_TRY(dnt_detect_frames(detector, frames, count));
    if (dnt_get(detector, DNT_MODE) == mode) return DNT_OK;
    return DNT_FAIL(DNT_UNSUPPORTED,
                    "this model's values overflow fp16, which int8 needs beside it");
}

dnt_status dnt_try_scales(const dnt_sample *sample, const float *scales, dnt_verdict *verdict) {
    *verdict = (dnt_verdict){.threshold = sample->options.threshold,
                             .nms = {sample->options.overlap, sample->model->graph.nms_beta}};
    dnt_detector *detector;
    DNT_TRY(open_with(sample, for_candidates(sample->options), scales, &detector));
    dnt_status status = detect_in_fp16s_range(detector, sample->frames, sample->count);
    for (int picture = 0; picture < sample->count && status == DNT_OK; picture++) {
        dnt_candidates exact, tried;
        exact.boxes = dnt_boxes(sample->exact, picture, &exact.count);
        tried.boxes = dnt_boxes(detector, picture, &tried.count);
        status = dnt_judge_picture(exact, tried, verdict);
    }
    dnt_close(detector);
    return status;
}

/* Real pictures, since a card at its power limit runs faster on zeros. */
static dnt_status time_detector(const dnt_sample *sample, dnt_clock *now, dnt_detector *detector,
                                double *time) {
    enum { LAUNCHES = 10, ROUNDS = 11 };
    int batch = detector->options.batch;
    dnt_frame *frames = calloc(batch, sizeof *frames);
    if (!frames) return DNT_OUT_OF_MEMORY;
    for (int i = 0; i < batch; i++)
        frames[i] = sample->frames[i % sample->count];
    dnt_status status = detect_in_fp16s_range(detector, frames, batch);
    free(frames);
    DNT_TRY(status);
    const dnt_network *network = detector->pipeline.network;
    dnt_stopwatch watch = {network->backend, network->stream, now};
    return dnt_time_executable(watch, network->executables[batch - 1], LAUNCHES, ROUNDS, time);
}

dnt_status dnt_time_network(const dnt_sample *sample, dnt_clock *now, const float *scales,
                            int batch, double *time) {
    dnt_options options = sample->options;
    options.batch = batch;
    dnt_detector *detector;
    DNT_TRY(open_with(sample, options, scales, &detector));
    dnt_status status = time_detector(sample, now, detector, time);
    dnt_close(detector);
    return status;
}
