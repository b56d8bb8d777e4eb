/* Detecting, and the boxes that a detector keeps for its caller. */
#include "engine/detector.h"

#include "engine/arrays.h"
#include "engine/layer_outputs.h"

#include <string.h>

static dnt_status enter(dnt_detector *detector) {
    if (!detector) return DNT_FAIL(DNT_BAD_ARGUMENT, "the detector is null");
    if (atomic_flag_test_and_set(&detector->busy))
        return DNT_FAIL(DNT_BUSY,
                        "another thread is using this detector; give each its own with dnt_share");
    if (detector->options.keep_current_device)
        detector->callers_device = detector->model->backend->device->save();
    return DNT_OK;
}

static dnt_status leave(dnt_detector *detector, dnt_status status) {
    if (detector->options.keep_current_device)
        detector->model->backend->device->restore(detector->callers_device);
    atomic_flag_clear(&detector->busy);
    return status;
}

static dnt_frame frame_at(const dnt_call *call, size_t index) {
    return call->frames ? call->frames[index] : dnt_frame_of(call->pictures[index]);
}

static dnt_status check_frame(const dnt_detector *detector, const dnt_frame *frame) {
    return dnt_check_tiled_frame(frame, detector->model->backend->is_gpu,
                                 detector->pipeline.tiling);
}

static bool is_running(const dnt_detector *detector) {
    return detector->pipeline.count > 0;
}

static dnt_status select_card(const dnt_detector *detector) {
    return detector->model->backend->device->select(detector->model->device);
}

static dnt_status check_call(const dnt_detector *detector, dnt_call given) {
    if (is_running(detector))
        return DNT_FAIL(DNT_BUSY, "the pictures submitted before have not been collected");
    if (given.count < 0 || (given.count > 0 && !given.pictures && !given.frames))
        return DNT_FAIL(DNT_BAD_ARGUMENT, "the pictures are null, or their count is negative");
    /* It is also the step from one frame to the next. */
    return given.frames && given.count > 0 ? dnt_check_frame_size(given.frames->size) : DNT_OK;
}

static size_t first_box(const dnt_detector *detector, size_t picture) {
    return picture ? detector->outcomes[picture - 1].end : 0;
}

static dnt_status add_outcome(dnt_detector *detector, dnt_outcome outcome, const dnt_box *boxes,
                              int count) {
    size_t first = first_box(detector, detector->pictures);
    outcome.end = first + count;
    DNT_TRY(dnt_grow_array((void **)&detector->boxes, &detector->box_room, outcome.end,
                           sizeof(dnt_box)));
    DNT_TRY(dnt_grow_array((void **)&detector->outcomes, &detector->picture_room,
                           detector->pictures, sizeof outcome));
    if (count) memcpy(detector->boxes + first, boxes, count * sizeof *boxes);
    detector->outcomes[detector->pictures++] = outcome;
    return DNT_OK;
}

/* The last crop of a picture gives it its outcome. */
static dnt_status take_crop(dnt_detector *detector, int index) {
    const dnt_pipeline *pipeline = &detector->pipeline;
    dnt_findings *findings = &detector->findings;
    if (dnt_findings_are_whole(findings)) {
        dnt_frame frame = frame_at(&detector->call, detector->pictures);
        dnt_findings_begin(findings, dnt_grid_of(&frame, pipeline->tiling));
    }
    DNT_TRY(dnt_findings_take(findings, pipeline, index));
    if (!dnt_findings_are_whole(findings)) return DNT_OK;
    DNT_TRY(dnt_findings_settle(findings, pipeline));
    dnt_outcome outcome = {.status = findings->is_not_finite ? DNT_NOT_FINITE : DNT_OK};
    return add_outcome(detector, outcome, findings->boxes, findings->count);
}

static dnt_status gather(dnt_detector *detector) {
    dnt_pipeline *pipeline = &detector->pipeline;
    DNT_TRY(dnt_pipeline_collect(pipeline));
    if (detector->options.on_layer)
        DNT_TRY(dnt_report_layers(pipeline->network, pipeline->count, (int)detector->pictures,
                                  &detector->options));
    for (int i = 0; i < pipeline->count; i++)
        DNT_TRY(take_crop(detector, i));
    dnt_pipeline_end_batch(pipeline, DNT_OK);
    return DNT_OK;
}

/* After a failure, nothing of the call may stay on the card. */
static dnt_status settle(dnt_detector *detector, dnt_status status) {
    if (status == DNT_OK) return DNT_OK;
    detector->model->backend->streams->finish(detector->uploads);
    dnt_pipeline_end_batch(&detector->pipeline, status);
    return status;
}

static dnt_status name_picture(dnt_status status, int picture) {
    return status ? DNT_FAIL(status, "picture %d: %s", picture, dnt_error()) : DNT_OK;
}

/* Ends a detect or collect with the failure of the whole, or else of its first bad picture. */
static dnt_status conclude(dnt_detector *detector, dnt_status status) {
    detector->failure = status;
    if (status) detector->pictures = 0;
    for (int i = 0; (size_t)i < detector->pictures && status == DNT_OK; i++)
        status = name_picture(dnt_picture_status(detector, i), i);
    return leave(detector, status);
}

/* Takes the next crops, up to a batch of them or an invalid frame. Returns how many. */
static int take_batch(dnt_detector *detector) {
    dnt_call *call = &detector->call;
    int taken = 0;
    while (taken < detector->options.batch && call->next < call->count) {
        dnt_frame frame = frame_at(call, call->next);
        if (check_frame(detector, &frame)) break;
        dnt_grid grid = dnt_grid_of(&frame, detector->pipeline.tiling);
        while (taken < detector->options.batch && call->next_crop < grid.crops)
            detector->frames[taken++] = dnt_cut_frame(frame, &grid, call->next_crop++);
        if (call->next_crop < grid.crops) break;
        call->next++;
        call->next_crop = 0;
    }
    return taken;
}

/* Loads a batch while the one before it runs, and starts it. A lone crop that the caller waits for
 * is not uploaded. */
static dnt_status advance(dnt_detector *detector, bool is_awaited) {
    dnt_call *call = &detector->call;
    dnt_feed *feed = &detector->feeds[call->turn];
    call->turn ^= 1;
    int taken = take_batch(detector);
    bool is_lone = call->count == 1 && call->next == 1 && taken == 1 && !is_running(detector);
    dnt_route route = is_awaited && is_lone ? DNT_READ_IN_PLACE : DNT_UPLOAD;
    if (taken) DNT_TRY(dnt_feed_load(feed, detector->frames, taken, route, detector->uploads));
    if (is_running(detector)) DNT_TRY(gather(detector));
    if (!taken)
        return add_outcome(
            detector, (dnt_outcome){0, DNT_BAD_ARGUMENT, frame_at(call, call->next++)}, NULL, 0);
    DNT_TRY(dnt_pipeline_add(&detector->pipeline, feed));
    return dnt_pipeline_start(&detector->pipeline);
}

static void begin_call(dnt_detector *detector, dnt_call given) {
    detector->call = given;
    dnt_findings_begin(&detector->findings, (dnt_grid){0});
}

static dnt_status finish_call(dnt_detector *detector) {
    DNT_TRY(select_card(detector));
    while (detector->call.next < detector->call.count)
        DNT_TRY(advance(detector, true));
    return is_running(detector) ? gather(detector) : DNT_OK;
}

static dnt_status submit(dnt_detector *detector, dnt_call given) {
    DNT_TRY(check_call(detector, given));
    if (given.count < 1 || given.count > detector->options.batch)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "%d pictures submitted to a detector with a batch of %d",
                        given.count, detector->options.batch);
    for (int i = 0; i < given.count; i++) {
        dnt_frame frame = frame_at(&given, i);
        DNT_TRY(name_picture(check_frame(detector, &frame), i));
        detector->submitted[i] = given.pictures[i];
    }
    begin_call(detector, (dnt_call){.pictures = detector->submitted, .count = given.count});
    DNT_TRY(select_card(detector));
    return settle(detector, advance(detector, false));
}

dnt_status dnt_submit(dnt_detector *detector, const dnt_picture *pictures, int count) {
    DNT_TRY(enter(detector));
    return leave(detector, submit(detector, (dnt_call){.pictures = pictures, .count = count}));
}

dnt_status dnt_collect(dnt_detector *detector) {
    DNT_TRY(enter(detector));
    detector->pictures = 0;
    if (!is_running(detector))
        return conclude(detector, DNT_FAIL(DNT_BAD_ARGUMENT, "nothing was submitted"));
    return conclude(detector, settle(detector, finish_call(detector)));
}

static dnt_status detect(dnt_detector *detector, dnt_call given) {
    DNT_TRY(enter(detector));
    detector->pictures = 0;
    dnt_status status = check_call(detector, given);
    if (status) return conclude(detector, status);
    begin_call(detector, given);
    return conclude(detector, settle(detector, finish_call(detector)));
}

dnt_status dnt_detect(dnt_detector *detector, const dnt_picture *pictures, int count) {
    return detect(detector, (dnt_call){.pictures = pictures, .count = count});
}

dnt_status dnt_detect_frames(dnt_detector *detector, const dnt_frame *frames, int count) {
    return detect(detector, (dnt_call){.frames = frames, .count = count});
}

static bool has_picture(const dnt_detector *detector, int picture) {
    return detector && picture >= 0 && (size_t)picture < detector->pictures;
}

const dnt_box *dnt_boxes(const dnt_detector *detector, int picture, int *count) {
    bool exists = has_picture(detector, picture) && detector->outcomes[picture].status == DNT_OK;
    size_t first = exists ? first_box(detector, picture) : 0;
    if (count) *count = exists ? (int)(detector->outcomes[picture].end - first) : 0;
    return exists ? detector->boxes + first : NULL;
}

dnt_status dnt_picture_status(const dnt_detector *detector, int picture) {
    if (detector && detector->failure) return detector->failure;
    if (!has_picture(detector, picture))
        return DNT_FAIL(DNT_BAD_ARGUMENT, "the latest detection had no picture %d", picture);
    const dnt_outcome *outcome = &detector->outcomes[picture];
    if (outcome->status == DNT_NOT_FINITE) return DNT_FAIL(DNT_NOT_FINITE, DNT_NOT_FINITE_TEXT);
    return outcome->status ? check_frame(detector, &outcome->refused) : DNT_OK;
}

static dnt_status forward(dnt_detector *detector, const float *input, int count) {
    DNT_TRY(check_call(detector, (dnt_call){0}));
    if (!input || count < 1 || count > detector->options.batch)
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "the input is null, or its count is not from 1 to the batch of %d",
                        detector->options.batch);
    DNT_TRY(select_card(detector));
    dnt_status status = dnt_heads_run(&detector->heads, &detector->pipeline, input, count);
    dnt_pipeline_end_batch(&detector->pipeline, status);
    return status;
}

dnt_status dnt_forward(dnt_detector *detector, const float *input, int count) {
    DNT_TRY(enter(detector));
    detector->heads.pictures = 0;
    return leave(detector, forward(detector, input, count));
}

const dnt_layer_output *dnt_head_output(const dnt_detector *detector, int picture, int head) {
    int heads = dnt_get(detector, DNT_HEADS);
    bool exists = head >= 0 && head < heads && picture >= 0 && picture < detector->heads.pictures;
    return exists ? &detector->heads.outputs[picture * heads + head] : NULL;
}

dnt_status dnt_head_rows(const dnt_detector *detector, int picture, int head, float threshold,
                         float *rows) {
    const dnt_layer_output *output = dnt_head_output(detector, picture, head);
    if (!output)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "the latest dnt_forward gave no head %d of picture %d",
                        head, picture);
    if (!rows || isnan(threshold))
        return DNT_FAIL(DNT_BAD_ARGUMENT, "the rows are null, or the threshold is NaN");
    dnt_tabulate_head(detector->pipeline.network, output, threshold, rows);
    return DNT_OK;
}

const char *dnt_tree_path(const dnt_detector *detector) {
    return detector ? detector->model->graph.tree_path : NULL;
}

int dnt_get(const dnt_detector *detector, dnt_property property) {
    if (!detector) return -1;
    const dnt_network *network = detector->pipeline.network;
    switch (property) {
    case DNT_CLASSES: return network->heads->head.classes;
    case DNT_INPUT_WIDTH: return network->input.w;
    case DNT_INPUT_HEIGHT: return network->input.h;
    case DNT_INPUT_CHANNELS: return network->input.c;
    case DNT_HEADS: return network->head_count;
    case DNT_MODE:
        return !network->backend->is_gpu                 ? DNT_CPU
               : network->program.target.int8            ? DNT_INT8
               : network->program.target.type == DNT_F16 ? DNT_FP16
                                                         : DNT_FP32;
    default: return -1;
    }
}
