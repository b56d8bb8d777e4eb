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

dnt_status dnt_pipeline_open(dnt_pipeline *pipeline, dnt_model *model, const dnt_options *options) {
    const dnt_graph *graph = &model->graph;
    *pipeline = (dnt_pipeline){
        .keep_fp16 = options->keep_fp16,
        .listener = dnt_listener_of(options),
        .letterbox =
            options->fit == DNT_FIT_AS_CFG ? graph->letterbox : options->fit == DNT_LETTERBOX,
        .threshold = options->threshold,
        .rule = {options->overlap < 1 ? options->overlap : INFINITY, graph->nms_beta}};
    if (graph->input.c != 1 && graph->input.c != 3 && graph->input.c != 4)
        return DNT_FAIL(DNT_UNSUPPORTED, "pictures fill 1, 3 or 4 channels, but the network has %d",
                        graph->input.c);
    dnt_target target;
    DNT_TRY(dnt_target_of(options, graph, model->backend, &target));
    DNT_TRY(dnt_network_open(model, target, &pipeline->network));
    pipeline->sources = calloc(options->batch, sizeof *pipeline->sources);
    pipeline->corrections = calloc(options->batch, sizeof *pipeline->corrections);
    if (!pipeline->sources || !pipeline->corrections) return DNT_OUT_OF_MEMORY;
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
    const dnt_backend *backend = pipeline->network->backend;
    dnt_network_close(pipeline->network);
    dnt_network_close(pipeline->resting);
    backend->memory->release(DNT_DEVICE_MEMORY, pipeline->pixels.start);
    backend->memory->release(DNT_DEVICE_MEMORY, pipeline->found.boxes);
    backend->memory->release(DNT_DEVICE_MEMORY, pipeline->found.counts);
    backend->memory->release(DNT_PINNED_MEMORY, pipeline->kept.boxes);
    backend->memory->release(DNT_PINNED_MEMORY, pipeline->counts);
    free(pipeline->sources);
    free(pipeline->corrections);
}

dnt_status dnt_check_picture(const dnt_picture *picture) {
    if (!picture) return DNT_FAIL(DNT_BAD_ARGUMENT, "the picture is null");
    int width = picture->width, height = picture->height;
    if (!picture->pixels) return DNT_FAIL(DNT_BAD_ARGUMENT, "its pixels are null");
    if ((unsigned)picture->format > DNT_UYVY)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "format %d is unknown", picture->format);
    if (width < 1 || height < 1 || width > DNT_MAX_PICTURE_SIDE || height > DNT_MAX_PICTURE_SIDE ||
        (int64_t)width * height > DNT_MAX_PICTURE_PIXELS)
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "%dx%d is outside the limits of 1 to %d a side and %d megapixels", width,
                        height, DNT_MAX_PICTURE_SIDE, DNT_MAX_PICTURE_PIXELS / 1000000);
    size_t row = dnt_row_bytes(picture->format, width);
    if (picture->pitch && (picture->pitch < row || picture->pitch > INT32_MAX))
        return DNT_FAIL(DNT_BAD_ARGUMENT, "a pitch of %zu does not suit rows of %zu bytes",
                        picture->pitch, row);
    return DNT_OK;
}

dnt_status dnt_pipeline_check(const dnt_pipeline *pipeline, const dnt_picture *picture) {
    if (picture->on_device && !pipeline->network->backend->is_gpu)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "it is on the device, but the detector runs on the CPU");
    return dnt_check_picture(picture);
}

static dnt_status upload_pixels(dnt_pipeline *pipeline) {
    const dnt_backend *backend = pipeline->network->backend;
    size_t needed = 0;
    for (int i = 0; i < pipeline->count; i++)
        if (!pipeline->sources[i].picture.on_device)
            needed += dnt_align(dnt_picture_bytes(&pipeline->sources[i].picture));
    DNT_TRY(dnt_reserve(backend, DNT_DEVICE_MEMORY, needed, &pipeline->pixels));
    char *next = pipeline->pixels.start;
    for (int i = 0; i < pipeline->count; i++) {
        dnt_picture *picture = &pipeline->sources[i].picture;
        if (picture->on_device) continue;
        DNT_TRY(backend->memory->copy(next, picture->pixels, dnt_picture_bytes(picture),
                                      pipeline->network->stream));
        picture->pixels = next;
        next += dnt_align(dnt_picture_bytes(picture));
    }
    return DNT_OK;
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
                                         network->heads->head.classes, pipeline->rule, stream));
    return backend->memory->copy(pipeline->counts, pipeline->found.counts, count_bytes(pipeline),
                                 stream);
}

static dnt_status queue_input(const dnt_pipeline *pipeline) {
    const dnt_network *network = pipeline->network;
    dnt_tensor input = network->input;
    input.n = pipeline->count;
    return network->backend->detection->preprocess(pipeline->sources, input, network->stream);
}

static dnt_status queue_network(const dnt_pipeline *pipeline) {
    *pipeline->network->overflow = 0;
    memset(pipeline->not_finite, 0, pipeline->count * sizeof(int));
    DNT_TRY(dnt_network_run(pipeline->network, pipeline->count));
    return queue_boxes(pipeline);
}

dnt_status dnt_pipeline_load(dnt_pipeline *pipeline, const dnt_picture *pictures, int count) {
    const dnt_network *network = pipeline->network;
    int width = network->input.w, height = network->input.h;
    DNT_TRY(network->backend->device->select(network->model->device));
    pipeline->count = count;
    for (int i = 0; i < count; i++) {
        dnt_picture picture = pictures[i];
        if (!picture.pitch) picture.pitch = dnt_row_bytes(picture.format, picture.width);
        pipeline->sources[i] = dnt_make_source(picture, width, height, pipeline->letterbox);
        pipeline->corrections[i] = dnt_make_correction(pipeline->sources[i].inner, width, height);
    }
    if (network->backend->is_gpu) DNT_TRY(upload_pixels(pipeline));
    return queue_input(pipeline);
}

dnt_status dnt_pipeline_submit(dnt_pipeline *pipeline, const dnt_picture *pictures, int count) {
    DNT_TRY(dnt_pipeline_load(pipeline, pictures, count));
    return queue_network(pipeline);
}

static void swap_networks(dnt_pipeline *pipeline) {
    dnt_network *running = pipeline->network;
    pipeline->network = pipeline->resting;
    pipeline->resting = running;
}

static dnt_status turn_to_fp32(dnt_pipeline *pipeline) {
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
    DNT_TRY(backend->device->select(pipeline->network->model->device));
    for (;;) {
        DNT_TRY(backend->streams->finish(pipeline->network->stream));
        int most = 0;
        for (int i = 0; i < pipeline->count; i++)
            if (!pipeline->not_finite[i]) most = dnt_max(most, pipeline->counts[i]);
        if (*pipeline->network->overflow) {
            DNT_TRY(turn_to_fp32(pipeline));
            DNT_TRY(queue_input(pipeline));
            DNT_TRY(queue_network(pipeline));
        } else if (most > pipeline->found.capacity) {
            DNT_TRY(make_room_for_boxes(pipeline, most + dnt_min(most / 2, INT32_MAX - most)));
            DNT_TRY(queue_boxes(pipeline));
        } else {
            return DNT_OK;
        }
    }
}

void dnt_pipeline_end_batch(dnt_pipeline *pipeline) {
    if (pipeline->resting && pipeline->resting->program.target.type == DNT_F16)
        swap_networks(pipeline);
}

const dnt_box *dnt_pipeline_boxes(const dnt_pipeline *pipeline, int picture, int *count) {
    *count = pipeline->counts[pipeline->network->batch + picture];
    return pipeline->kept.boxes + (size_t)picture * pipeline->kept.capacity;
}
