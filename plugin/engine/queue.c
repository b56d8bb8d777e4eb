/* The public queue: a lane for each card, and one mailbox for their results. */
#include "engine/detector.h"
#include "engine/lane.h"

#include <stdlib.h>

enum { GPU_BATCH = 16, GPU_TILES = 32, BATCHES_A_CARD = 4, MOST_LANES = 1024 };

struct dnt_queue {
    dnt_mailbox results;
    int lane_count;
    dnt_lane lanes[];
};

static dnt_status complete_options(const dnt_detector *detector, const dnt_queue_options *given,
                                   dnt_queue_options *options) {
    *options = (dnt_queue_options){0};
    if (given && given->size != sizeof *given)
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "the size of the queue's options is not "
                        "sizeof(dnt_queue_options), or is that of a later version");
    if (given) *options = *given;
    bool on_gpu = detector->model->backend->is_gpu;
    if (options->batch < 0 || options->batch > DNT_MAX_BATCH || options->capacity < 0)
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "a queue's batch is from 0 to %d, and its capacity is not negative",
                        DNT_MAX_BATCH);
    if (options->card_count < 0 || options->card_count > MOST_LANES ||
        (on_gpu && !options->cards != !options->card_count))
        return DNT_FAIL(DNT_BAD_ARGUMENT, "a queue takes a list of 1 to %d cards, or none",
                        MOST_LANES);
    if (!options->card_count) {
        options->cards = &detector->model->device;
        options->card_count = on_gpu ? 1 : dnt_threads();
    }
    if (!options->batch)
        options->batch = !on_gpu ? 1 : detector->options.tiles ? GPU_TILES : GPU_BATCH;
    if (!options->capacity)
        options->capacity = BATCHES_A_CARD * options->batch * options->card_count;
    return DNT_OK;
}

/* The first card may use the detector's weights, and so do all the threads on the CPU. */
static dnt_status add_lane(dnt_queue *queue, const dnt_detector *detector,
                           const dnt_queue_options *wanted) {
    dnt_model *model = detector->model;
    const dnt_backend *backend = model->backend;
    dnt_options options = detector->options;
    options.batch = wanted->batch;
    options.on_layer = NULL;
    int card = backend->is_gpu ? wanted->cards[queue->lane_count] : model->device;
    if (backend->device->select(card))
        return DNT_FAIL(DNT_NO_DEVICE, "card %d: %s", card, dnt_error());
    /* The detector's own card keeps its mode, which may have been asked for by name. */
    if (card != model->device && !backend->device->has_tensor_cores()) options.mode = DNT_FP32;
    if (backend->is_gpu && (queue->lane_count > 0 || card != model->device))
        DNT_TRY(dnt_model_copy(detector->model, card, &model));
    else
        dnt_model_hold(model);
    dnt_status status = dnt_lane_open(&queue->lanes[queue->lane_count++], model, &options,
                                      wanted->same_bits, &queue->results);
    dnt_model_release(model);
    return status;
}

dnt_status dnt_queue_open(const dnt_detector *detector, const dnt_queue_options *given,
                          dnt_queue **queue) {
    if (queue) *queue = NULL;
    if (!detector || !queue)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "dnt_queue_open was given a null pointer");
    dnt_queue_options options;
    DNT_TRY(complete_options(detector, given, &options));
    dnt_queue *made = calloc(1, sizeof *made + options.card_count * sizeof *made->lanes);
    if (!made) return DNT_OUT_OF_MEMORY;
    dnt_mailbox_open(&made->results, options.capacity);
    const dnt_device_table *device = detector->model->backend->device;
    void *callers_device = device->save();
    dnt_status status = DNT_OK;
    while (status == DNT_OK && made->lane_count < options.card_count)
        status = add_lane(made, detector, &options);
    device->restore(callers_device);
    if (status)
        dnt_queue_close(made);
    else
        *queue = made;
    return status;
}

/* The card whose memory holds the frame, or -1 if any card can read it. */
static int card_of(const dnt_model *model, const dnt_frame *frame) {
    if (!frame->on_device) return -1;
    void *callers_device = dnt_visit_card(model->backend, model->device);
    int card = model->backend->memory->locate(frame->planes[0]).card;
    model->backend->device->restore(callers_device);
    return card;
}

/* The least loaded, so that a slower card gets fewer frames. Null if `card` has no lane. */
static dnt_lane *choose_lane(dnt_queue *queue, int card) {
    dnt_lane *best = NULL;
    for (dnt_lane *lane = queue->lanes; lane < queue->lanes + queue->lane_count; lane++)
        if ((card < 0 || lane->model->device == card) && (!best || lane->load < best->load))
            best = lane;
    return best;
}

dnt_status dnt_queue_submit(dnt_queue *queue, const dnt_frame *frame, long long tag,
                            int milliseconds) {
    if (!queue || !frame) return DNT_FAIL(DNT_BAD_ARGUMENT, "the queue or the frame is null");
    if (tag < 0) return DNT_FAIL(DNT_BAD_ARGUMENT, "a tag must not be negative");
    const dnt_model *model = queue->lanes->model;
    DNT_TRY(dnt_check_tiled_frame(frame, model->backend->is_gpu, queue->lanes->pipeline.tiling));
    int card = card_of(model, frame);
    DNT_TRY(dnt_mailbox_reserve(&queue->results, milliseconds));
    dnt_lane *lane = choose_lane(queue, card);
    dnt_status status =
        lane ? dnt_lane_submit(lane, frame, tag)
             : DNT_FAIL(DNT_BAD_ARGUMENT, "it is on card %d, which the queue does not use", card);
    if (status) dnt_mailbox_cancel(&queue->results);
    return status;
}

dnt_status dnt_queue_receive(dnt_queue *queue, long long tag, int milliseconds,
                             dnt_result **result) {
    if (result) *result = NULL;
    if (!queue || !result) return DNT_FAIL(DNT_BAD_ARGUMENT, "the queue or the result is null");
    if (tag < DNT_ANY_TAG) return DNT_FAIL(DNT_BAD_ARGUMENT, "no frame has a negative tag");
    return dnt_mailbox_receive(&queue->results, tag, milliseconds, result);
}

void dnt_queue_close(dnt_queue *queue) {
    if (!queue) return;
    for (int i = 0; i < queue->lane_count; i++)
        dnt_lane_close(&queue->lanes[i]);
    dnt_mailbox_close(&queue->results);
    free(queue);
}
