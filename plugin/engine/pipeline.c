#include "engine/pipeline.h"

#include "engine/options.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 2048 };

static dnt_status make_room_for_boxes(dnt_pipeline *pipeline, int capacity) {
    const dnt_backend *backend = pipeline->network->backend;
    size_t bytes = (size_t)capacity * pipeline->network->batch * sizeof(dnt_box);
    void *found = NULL, *kept = NULL;
    dnt_status status = backend->memory->allocate(DNT_DEVICE_MEMORY, bytes, &found);
    if (status == DNT_OK) status = backend->memory->allocate(DNT_PINNED_MEMORY, bytes, &kept);
    backend->memory->release(DNT_DEVICE_MEMORY, status ? found : pipeline->found.boxes);
    if (status) return status;
    backend->memory->release(DNT_PINNED_MEMORY, pipeline->kept.boxes);
    pipeline->found.boxes = found;
    pipeline->kept.boxes = kept;
    pipeline->found.capacity = pipeline->kept.capacity = capacity;
    return DNT_OK;
}

static size_t count_bytes(const dnt_pipeline *pipeline) {
    return 2 * sizeof(int) * pipeline->network->batch;
}

static dnt_status fill_thresholds(dnt_pipeline *pipeline, const dnt_options *options,
                                  float *table) {
    const dnt_network *network = pipeline->network;
    int classes = pipeline->nms.classes;
    for (int c = 0; c < classes; c++)
        table[c] = options->threshold;
    for (int i = 0; i < options->class_threshold_count; i++) {
        dnt_class_threshold own = options->class_thresholds[i];
        if (own.class_id < 0 || own.class_id >= classes)
            return DNT_FAIL(DNT_BAD_ARGUMENT, "class %d is not one of the cfg's, 0 to %d",
                            own.class_id, classes - 1);
        table[own.class_id] = own.threshold;
        pipeline->threshold = dnt_lesser(pipeline->threshold, own.threshold);
    }
    /* A head without a logistic can score above 1. */
    for (int c = 0; c < classes; c++)
        if (table[c] == 1) table[c] = INFINITY;
    void *on_device;
    DNT_TRY(
        network->backend->memory->allocate(DNT_DEVICE_MEMORY, classes * sizeof *table, &on_device));
    pipeline->nms.thresholds = on_device;
    DNT_TRY(
        network->backend->memory->copy(on_device, table, classes * sizeof *table, network->stream));
    return network->backend->streams->finish(network->stream);
}

static dnt_status set_class_thresholds(dnt_pipeline *pipeline, const dnt_options *options) {
    float *table = calloc(pipeline->nms.classes, sizeof *table);
    dnt_status status = table ? fill_thresholds(pipeline, options, table) : DNT_OUT_OF_MEMORY;
    free(table);
    return status;
}

static dnt_tiling tiling_of(const dnt_options *options, const dnt_network *network) {
    if (!options->tiles) return (dnt_tiling){0};
    dnt_tiling tiling = {options->tile_width ? options->tile_width : network->input.w,
                         options->tile_height ? options->tile_height : network->input.h,
                         options->tile_overlap, 0};
    for (int i = 0; i < network->head_count; i++)
        tiling.origins += dnt_head_boxes(&network->heads[i].head);
    return tiling;
}

dnt_status dnt_pipeline_open(dnt_pipeline *pipeline, dnt_model *model, const dnt_options *options) {
    const dnt_graph *graph = &model->graph;
    *pipeline = (dnt_pipeline){
        .keep_fp16 = options->keep_fp16,
        .listener = dnt_listener_of(options),
        .threshold = options->threshold,
        .nms = {.rule = {options->overlap < 1 ? options->overlap : INFINITY, graph->nms_beta},
                .across_classes = options->agnostic_nms}};
    if (graph->input.c != 1 && graph->input.c != 3 && graph->input.c != 4)
        return DNT_FAIL(DNT_UNSUPPORTED, "pictures fill 1, 3 or 4 channels, but the network has %d",
                        graph->input.c);
    dnt_target target;
    DNT_TRY(dnt_target_of(options, graph, model->backend, &target));
    DNT_TRY(dnt_network_open(model, target, &pipeline->listener, &pipeline->network));
    pipeline->nms.classes = pipeline->network->heads->head.classes;
    if (options->class_threshold_count) DNT_TRY(set_class_thresholds(pipeline, options));
    pipeline->fitting = (dnt_fitting){
        target.width, target.height,
        options->fit == DNT_FIT_AS_CFG ? graph->letterbox : options->fit == DNT_LETTERBOX,
        options->resize};
    pipeline->tiling = tiling_of(options, pipeline->network);
    pipeline->inputs = calloc(options->batch, sizeof *pipeline->inputs);
    pipeline->sources = calloc(options->batch, sizeof *pipeline->sources);
    pipeline->corrections = calloc(options->batch, sizeof *pipeline->corrections);
    if (!pipeline->inputs || !pipeline->sources || !pipeline->corrections) return DNT_OUT_OF_MEMORY;
    DNT_TRY(model->backend->memory->allocate(DNT_DEVICE_MEMORY, count_bytes(pipeline),
                                             (void **)&pipeline->found.counts));
    DNT_TRY(model->backend->memory->allocate(DNT_PINNED_MEMORY,
                                             count_bytes(pipeline) + options->batch * sizeof(int),
                                             (void **)&pipeline->counts));
    pipeline->not_finite = pipeline->counts + 2 * (size_t)options->batch;
    pipeline->kept.counts = pipeline->found.counts + options->batch;
    return make_room_for_boxes(pipeline, FIRST_CAPACITY);
}

void dnt_pipeline_close(dnt_pipeline *pipeline) {
    if (!pipeline->network) return;
    const dnt_backend *backend = pipeline->network->backend;
    dnt_network_close(pipeline->network);
    dnt_network_close(pipeline->resting);
    backend->memory->release(DNT_DEVICE_MEMORY, pipeline->found.boxes);
    backend->memory->release(DNT_DEVICE_MEMORY, pipeline->found.counts);
    backend->memory->release(DNT_DEVICE_MEMORY, (void *)pipeline->nms.thresholds);
    backend->memory->release(DNT_PINNED_MEMORY, pipeline->kept.boxes);
    backend->memory->release(DNT_PINNED_MEMORY, pipeline->counts);
    free(pipeline->inputs);
    free(pipeline->sources);
    free(pipeline->corrections);
}

dnt_status dnt_pipeline_add(dnt_pipeline *pipeline, const dnt_feed *feed) {
    dnt_fitting fitting = pipeline->fitting;
    for (const dnt_input *input = feed->inputs; input < feed->inputs + feed->count; input++) {
        pipeline->inputs[pipeline->count] = *input;
        pipeline->sources[pipeline->count] = input->source;
        pipeline->corrections[pipeline->count++] =
            dnt_make_correction(input->source.inner, fitting.width, fitting.height);
    }
    const dnt_network *network = pipeline->network;
    return feed->must_wait ? network->backend->streams->follow(network->stream, feed->ready)
                           : DNT_OK;
}

static dnt_status queue_boxes(const dnt_pipeline *pipeline) {
    const dnt_network *network = pipeline->network;
    const dnt_backend *backend = network->backend;
    dnt_stream stream = network->stream;
    dnt_decoding decoding = {network->heads,      network->head_count,   pipeline->count,
                             pipeline->threshold, pipeline->corrections, pipeline->not_finite,
                             pipeline->found};
    DNT_TRY(backend->memory->clear(pipeline->found.counts, count_bytes(pipeline), stream));
    DNT_TRY(backend->detection->decode(&decoding, stream));
    DNT_TRY(backend->detection->suppress(pipeline->found, pipeline->kept, pipeline->count,
                                         pipeline->nms, stream));
    return backend->memory->copy(pipeline->counts, pipeline->found.counts, count_bytes(pipeline),
                                 stream);
}

/* Each size of batch has a CUDA graph, which takes megabytes of the host's memory. Where all sizes
 * run the same kernels, a few serve for the rest. */
static int padded_count(const dnt_pipeline *pipeline) {
    const dnt_network *network = pipeline->network;
    int count = pipeline->count;
    if (!network->keeps_kernels || !network->backend->is_gpu || count == 1) return count;
    return dnt_min(dnt_round_up(count, dnt_divide_up(network->batch, 4)), network->batch);
}

dnt_status dnt_pipeline_preprocess(const dnt_pipeline *pipeline) {
    const dnt_network *network = pipeline->network;
    dnt_tensor input = network->input;
    input.n = padded_count(pipeline);
    /* What an earlier batch left there might overflow. */
    for (int i = pipeline->count; i < input.n; i++)
        pipeline->sources[i] = *pipeline->sources;
    return network->backend->detection->preprocess(pipeline->sources, input, network->stream);
}

dnt_status dnt_pipeline_start(const dnt_pipeline *pipeline) {
    DNT_TRY(dnt_pipeline_preprocess(pipeline));
    *pipeline->network->overflow = 0;
    memset(pipeline->not_finite, 0, pipeline->count * sizeof(int));
    DNT_TRY(dnt_network_run(pipeline->network, padded_count(pipeline)));
    return queue_boxes(pipeline);
}

static void swap_networks(dnt_pipeline *pipeline) {
    dnt_network *running = pipeline->network;
    pipeline->network = pipeline->resting;
    pipeline->resting = running;
}

dnt_status dnt_pipeline_turn_to_fp32(dnt_pipeline *pipeline) {
    if (!pipeline->resting)
        dnt_say(&pipeline->listener, DNT_WARNING, "this model's values overflow fp16; %s in fp32",
                pipeline->keep_fp16 ? "such batches run again" : "going on");
    if (!pipeline->keep_fp16) return dnt_network_widen(&pipeline->network);
    if (!pipeline->resting)
        DNT_TRY(dnt_network_open_in_fp32(pipeline->network, &pipeline->resting));
    swap_networks(pipeline);
    return DNT_OK;
}

dnt_status dnt_pipeline_collect(dnt_pipeline *pipeline) {
    const dnt_backend *backend = pipeline->network->backend;
    for (;;) {
        DNT_TRY(backend->streams->finish(pipeline->network->stream));
        int most = 0;
        for (int i = 0; i < pipeline->count; i++)
            if (!pipeline->not_finite[i]) most = dnt_max(most, pipeline->counts[i]);
        if (*pipeline->network->overflow) {
            DNT_TRY(dnt_pipeline_turn_to_fp32(pipeline));
            DNT_TRY(dnt_pipeline_start(pipeline));
        } else if (most > pipeline->found.capacity) {
            DNT_TRY(make_room_for_boxes(pipeline, most + dnt_min(most / 2, INT32_MAX - most)));
            DNT_TRY(queue_boxes(pipeline));
        } else {
            return DNT_OK;
        }
    }
}

dnt_status dnt_pipeline_outcome(const dnt_pipeline *pipeline, int picture, int *count) {
    bool failed = pipeline->not_finite[picture];
    *count = failed ? 0 : pipeline->counts[pipeline->network->batch + picture];
    return failed ? DNT_FAIL(DNT_NOT_FINITE, DNT_NOT_FINITE_TEXT) : DNT_OK;
}

void dnt_pipeline_copy_boxes(const dnt_pipeline *pipeline, int picture, dnt_box *boxes) {
    int count;
    dnt_pipeline_outcome(pipeline, picture, &count);
    if (count == 0) return;
    memcpy(boxes, pipeline->kept.boxes + (size_t)picture * pipeline->kept.capacity,
           count * sizeof *boxes);
    if (!pipeline->inputs[picture].is_cropped) return;
    dnt_rect crop = pipeline->inputs[picture].crop;
    for (dnt_box *box = boxes; box < boxes + count; box++) {
        box->x = crop.x + box->x * crop.w;
        box->y = crop.y + box->y * crop.h;
        box->width *= crop.w;
        box->height *= crop.h;
    }
}

void dnt_pipeline_end_batch(dnt_pipeline *pipeline, dnt_status status) {
    const dnt_network *network = pipeline->network;
    /* No kernel may go on reading what the caller now frees. */
    if (status) network->backend->streams->finish(network->stream);
    pipeline->count = 0;
    if (pipeline->resting && pipeline->resting->program.target.type == DNT_F16)
        swap_networks(pipeline);
}
