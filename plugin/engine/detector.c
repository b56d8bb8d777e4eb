/* Detecting, and the boxes that a detector keeps for its caller. */
#include "engine/detector.h"

#include "engine/layer_outputs.h"

#include <stdlib.h>
#include <string.h>

static dnt_status enter(dnt_detector *detector) {
    if (!detector) return DNT_FAIL(DNT_BAD_ARGUMENT, "the detector is null");
    if (atomic_flag_test_and_set(&detector->busy))
        return DNT_FAIL(DNT_BUSY,
                        "another thread is using this detector; give each its own with dnt_share");
    return DNT_OK;
}

static dnt_status leave(dnt_detector *detector, dnt_status status) {
    atomic_flag_clear(&detector->busy);
    return status;
}

static dnt_status check_call(const dnt_detector *detector, const dnt_picture *pictures, int count) {
    if (detector->submitted)
        return DNT_FAIL(DNT_BUSY, "the pictures submitted before have not been collected");
    if (count < 0 || (count > 0 && !pictures))
        return DNT_FAIL(DNT_BAD_ARGUMENT, "the pictures are null, or their count is negative");
    return DNT_OK;
}

/* A total order, so that results do not depend on which block of the GPU finished first. */
static int best_first(const void *first, const void *second) {
    const dnt_box *a = first, *b = second;
    if (a->score != b->score) return a->score > b->score ? -1 : 1;
    return a->origin != b->origin ? a->origin - b->origin : a->class_id - b->class_id;
}

static dnt_status reserve(void **array, size_t *room, size_t needed, size_t size) {
    if (needed < *room) return DNT_OK;
    void *grown = reallocarray(*array, 2 * needed + 1, size);
    if (!grown) return DNT_OUT_OF_MEMORY;
    *array = grown;
    *room = 2 * needed + 1;
    return DNT_OK;
}

static size_t first_box(const dnt_detector *detector, size_t picture) {
    return picture ? detector->outcomes[picture - 1].end : 0;
}

static dnt_status add_outcome(dnt_detector *detector, dnt_outcome outcome, const dnt_box *boxes,
                              int count) {
    size_t first = first_box(detector, detector->pictures);
    DNT_TRY(reserve((void **)&detector->boxes, &detector->box_room, first + count, sizeof *boxes));
    DNT_TRY(reserve((void **)&detector->outcomes, &detector->picture_room, detector->pictures,
                    sizeof outcome));
    if (count > 0) memcpy(detector->boxes + first, boxes, count * sizeof *boxes);
    qsort(detector->boxes + first, count, sizeof *boxes, best_first);
    outcome.end = first + count;
    detector->outcomes[detector->pictures++] = outcome;
    return DNT_OK;
}

static dnt_status gather(dnt_detector *detector) {
    dnt_pipeline *pipeline = &detector->pipeline;
    dnt_status status = dnt_pipeline_collect(pipeline);
    if (status == DNT_OK && detector->options.on_layer)
        status = dnt_report_layers(pipeline->network, pipeline->count, (int)detector->pictures,
                                   &detector->options);
    dnt_pipeline_end_batch(pipeline);
    DNT_TRY(status);
    for (int i = 0; i < pipeline->count; i++) {
        int count;
        const dnt_box *boxes = dnt_pipeline_boxes(pipeline, i, &count);
        dnt_outcome outcome = {.status = pipeline->not_finite[i] ? DNT_NOT_FINITE : DNT_OK};
        DNT_TRY(add_outcome(detector, outcome, boxes, outcome.status ? 0 : count));
    }
    return DNT_OK;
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

dnt_status dnt_submit(dnt_detector *detector, const dnt_picture *pictures, int count) {
    DNT_TRY(enter(detector));
    dnt_status status = check_call(detector, pictures, count);
    for (int i = 0; i < count && status == DNT_OK; i++)
        status = name_picture(dnt_pipeline_check(&detector->pipeline, &pictures[i]), i);
    if (status == DNT_OK && (count < 1 || count > detector->options.batch))
        status =
            DNT_FAIL(DNT_BAD_ARGUMENT, "%d pictures submitted to a detector with a batch of %d",
                     count, detector->options.batch);
    if (status == DNT_OK) status = dnt_pipeline_submit(&detector->pipeline, pictures, count);
    if (status == DNT_OK) detector->submitted = true;
    return leave(detector, status);
}

dnt_status dnt_collect(dnt_detector *detector) {
    DNT_TRY(enter(detector));
    detector->pictures = 0;
    dnt_status status = detector->submitted ? gather(detector)
                                            : DNT_FAIL(DNT_BAD_ARGUMENT, "nothing was submitted");
    detector->submitted = false;
    return conclude(detector, status);
}

/* Takes the valid pictures at the start, up to a batch of them, or else one invalid picture. */
static dnt_status detect_next(dnt_detector *detector, const dnt_picture *pictures, int count) {
    int valid = 0;
    while (valid < dnt_min(count, detector->options.batch) &&
           dnt_pipeline_check(&detector->pipeline, &pictures[valid]) == DNT_OK)
        valid++;
    if (valid == 0)
        return add_outcome(detector, (dnt_outcome){0, DNT_BAD_ARGUMENT, *pictures}, NULL, 0);
    DNT_TRY(dnt_pipeline_submit(&detector->pipeline, pictures, valid));
    return gather(detector);
}

dnt_status dnt_detect(dnt_detector *detector, const dnt_picture *pictures, int count) {
    DNT_TRY(enter(detector));
    detector->pictures = 0;
    dnt_status status = check_call(detector, pictures, count);
    while (status == DNT_OK && detector->pictures < (size_t)count)
        status =
            detect_next(detector, pictures + detector->pictures, count - (int)detector->pictures);
    return conclude(detector, status);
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
    if (outcome->status == DNT_NOT_FINITE)
        return DNT_FAIL(DNT_NOT_FINITE, "the network's output is infinite or NaN: the weights are "
                                        "damaged or do not suit the cfg");
    return outcome->status ? dnt_pipeline_check(&detector->pipeline, &outcome->refused) : DNT_OK;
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
    case DNT_MODE:
        return !network->backend->is_gpu                 ? DNT_CPU
               : network->program.target.type == DNT_F16 ? DNT_FP16
                                                         : DNT_FP32;
    default: return -1;
    }
}
