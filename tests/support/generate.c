#include "support/generate.h"

#include "engine/detector.h"
#include "engine/mode.h"
#include "reader/reader.h"

#include <stdio.h>
#include <stdlib.h>

enum { CANDIDATES = 30 };
static const float SCALE = 0.5f, BIAS = 1;

/* A convolution's sums before bias, as [pixel][channel]. */
typedef struct {
    float *values;
    size_t pixels, channels;
} sums;

/* The layers only point into the graph's own weights. */
static float *writable(const float *weights) {
    return (float *)weights;
}

static void start_weights(dnt_graph *graph, size_t count) {
    uint32_t state = 1;
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        graph->weights[i] = (float)(int32_t)state * 0x1p-35f;
    }
    for (dnt_layer *layer = graph->layers; layer < graph->layers + graph->count; layer++)
        for (int f = 0; layer->biases && f < layer->filters; f++) {
            writable(layer->biases)[f] = 0;
            if (!layer->batch_normalize) continue;
            writable(layer->scales)[f] = writable(layer->variances)[f] = 1;
            writable(layer->means)[f] = 0;
        }
}

static dnt_status measure(const dnt_network *network, dnt_task task, sums *measured) {
    const dnt_backend *backend = network->backend;
    dnt_tensor *output = &task.output;
    output->pitch = dnt_round_up(output->c, DNT_CHANNEL_PACK);
    task.op.convolution.activation = DNT_LINEAR;
    size_t bytes = sizeof(float) * dnt_pixels(*output) * output->pitch;
    *measured = (sums){malloc(bytes), dnt_pixels(*output), output->pitch};
    if (!measured->values) return DNT_OUT_OF_MEMORY;
    DNT_TRY(backend->memory->allocate(DNT_DEVICE_MEMORY, bytes, &output->data));
    dnt_status status = backend->execution->run(&task, network->stream);
    if (status == DNT_OK)
        status = backend->memory->copy(measured->values, output->data, bytes, network->stream);
    backend->memory->release(DNT_DEVICE_MEMORY, output->data);
    return status;
}

/* What `wanted` of the standardised values of these entries exceed. */
static float level_exceeded_by(sums of, const dnt_head *head, int first_entry, int entries,
                               double wanted) {
    float low = -8, high = 8;
    while (high - low > 1e-3f) {
        float middle = (low + high) / 2;
        int above = 0;
        for (size_t box = 0; box < of.pixels * head->anchors; box++) {
            const float *values = of.values + box / head->anchors * of.channels +
                                  box % head->anchors * dnt_head_entries(head) + first_entry;
            for (int i = 0; i < entries; i++)
                above += values[i] > middle;
        }
        *(above > wanted ? &low : &high) = middle;
    }
    return low;
}

/* The deviation and mean that each of a head's channels is to have. */
static void aim_head(sums of, const dnt_head *head, int head_count, float *scales, float *biases) {
    const float logit_of_threshold = -1.1f;
    int objectness = dnt_objectness_entry(head), entries = dnt_head_entries(head);
    float object_level =
        level_exceeded_by(of, head, objectness, 1, (double)CANDIDATES / head_count);
    float class_level = level_exceeded_by(of, head, objectness + 1, head->classes,
                                          1.5 * (double)of.pixels * head->anchors);
    for (int f = 0; f < head->anchors * entries; f++) {
        int entry = f % entries;
        bool is_uncertainty = head->kind == DNT_GAUSSIAN_YOLO && entry < objectness && entry % 2;
        scales[f] = entry < objectness ? 0.3f : 2.5f;
        biases[f] = is_uncertainty        ? -3
                    : entry < objectness  ? 0
                    : entry == objectness ? logit_of_threshold - scales[f] * object_level
                                          : -scales[f] * class_level;
    }
}

/* Standardises `of` on the way. `aims` has room for four floats a filter. */
static void calibrate(const dnt_network *network, int index, sums of, float *aims) {
    const dnt_layer *layer = &network->model->graph.layers[index];
    size_t filters = layer->filters,
           each = dnt_filter_weights(dnt_layer_filter(
                      &network->model->graph, network->program.shapes, index, DNT_OWN_FILTER)) /
                  filters;
    float *means = aims, *variances = means + filters, *scales = variances + filters,
          *biases = scales + filters;
    for (size_t p = 0; p < of.pixels; p++)
        for (size_t f = 0; f < filters; f++)
            means[f] += of.values[p * of.channels + f] / (float)of.pixels;
    for (size_t p = 0; p < of.pixels; p++)
        for (size_t f = 0; f < filters; f++) {
            float centred = of.values[p * of.channels + f] -= means[f];
            variances[f] += centred * centred / (float)of.pixels;
        }
    /* One pixel, as after an [avgpool], has no variance: the spread of its channels stands in. */
    float spread = 0;
    for (size_t f = 0; of.pixels == 1 && f < filters; f++)
        spread += means[f] * means[f] / (float)filters;
    for (size_t f = 0; f < filters; f++) {
        /* A channel that barely varies here must not be amplified without bound. */
        variances[f] += spread + 1e-3f * means[f] * means[f] + 1e-6f;
        scales[f] = SCALE;
        biases[f] = BIAS;
    }
    if (layer[1].kind == DNT_LAYER_HEAD) {
        for (size_t i = 0; i < of.pixels * of.channels; i++)
            if (i % of.channels < filters) of.values[i] /= sqrtf(variances[i % of.channels]);
        aim_head(of, &layer[1].head, network->head_count, scales, biases);
    }
    for (size_t f = 0; f < filters; f++) {
        float gain = layer->batch_normalize ? 1 : scales[f] / sqrtf(variances[f]);
        for (size_t i = 0; layer->weights && i < each; i++)
            writable(layer->weights)[f * each + i] *= gain;
        writable(layer->biases)[f] =
            layer->batch_normalize ? biases[f] : biases[f] - gain * means[f];
        if (!layer->batch_normalize) continue;
        writable(layer->scales)[f] = scales[f];
        writable(layer->means)[f] = means[f];
        writable(layer->variances)[f] = variances[f];
    }
}

/* A convolution that shares weights takes its owner's, as they now are. */
static dnt_status fit_convolution(const dnt_network *network, int index, const dnt_task *task) {
    const dnt_backend *backend = network->backend;
    const dnt_graph *graph = &network->model->graph;
    const dnt_layer *layer = &graph->layers[index];
    sums measured = {0};
    void *staging = NULL;
    float *floats =
        calloc(dnt_folded_floats(task->op.convolution.filter, DNT_OWN_FILTER), sizeof(float));
    dnt_status status = !floats         ? DNT_OUT_OF_MEMORY
                        : layer->shared ? DNT_OK
                                        : measure(network, *task, &measured);
    if (status == DNT_OK)
        status = backend->memory->allocate(
            DNT_DEVICE_MEMORY,
            (dnt_filter_weights(task->op.convolution.filter) + 2 * (size_t)layer->filters) *
                sizeof(float),
            &staging);
    if (status == DNT_OK) {
        if (!layer->shared) calibrate(network, index, measured, floats);
        dnt_filter_source source =
            dnt_fold_filter(graph, network->program.shapes, index, DNT_OWN_FILTER, floats);
        status = backend->filters->pack(&source, DNT_F32,
                                        network->constants->of_layer[index][DNT_OWN_FILTER],
                                        staging, network->stream);
    }
    backend->memory->release(DNT_DEVICE_MEMORY, staging);
    free(measured.values);
    free(floats);
    return status;
}

dnt_status load_input(dnt_detector *detector, dnt_picture picture) {
    dnt_frame frame = dnt_frame_of(picture);
    DNT_TRY(dnt_feed_load(detector->feeds, &frame, 1, DNT_UPLOAD, detector->uploads));
    DNT_TRY(dnt_pipeline_add(&detector->pipeline, detector->feeds));
    dnt_status status = dnt_pipeline_preprocess(&detector->pipeline);
    dnt_pipeline_end_batch(&detector->pipeline, status);
    return status;
}

static dnt_status fit_layers(dnt_detector *detector, dnt_picture picture) {
    const dnt_network *network = detector->pipeline.network;
    DNT_TRY(load_input(detector, picture));
    for (int step = 0; step < network->program.step_count; step++) {
        dnt_task task = dnt_network_task(network, step);
        if (task.op.kind == DNT_OP_CONVOLVE &&
            network->program.steps[step].constants[0].role == DNT_OWN_FILTER)
            DNT_TRY(fit_convolution(network, network->program.steps[step].layer, &task));
        DNT_TRY(network->backend->execution->run(&task, network->stream));
    }
    return DNT_OK;
}

static dnt_status save(const float *weights, size_t count, const char *path) {
    const int32_t header[] = {0, 2, 0, 0, 0};
    FILE *file = fopen(path, "wb");
    bool written = file && fwrite(header, sizeof header, 1, file) == 1 &&
                   fwrite(weights, sizeof(float), count, file) == count;
    if (file && fclose(file) != 0) written = false;
    return written ? DNT_OK : DNT_FAIL(DNT_BAD_FILE, "%s: %m", path);
}

static dnt_status open_random_model(const char *cfg, dnt_graph *graph, size_t *count,
                                    dnt_model **model) {
    DNT_TRY(dnt_read_graph(cfg, NULL, graph));
    DNT_TRY(dnt_count_weights(graph, count));
    graph->weights = calloc(*count + 1, sizeof(float));
    if (!graph->weights) return DNT_OUT_OF_MEMORY;
    DNT_TRY(dnt_assign_weights(graph));
    start_weights(graph, *count);
    const dnt_backend *backend = dnt_cpu_backend();
    dnt_select_gpu(0, &backend);
    return dnt_model_open(graph, backend, 0, model);
}

dnt_status generate_weights(const char *cfg, dnt_picture picture, const char *weights) {
    dnt_graph graph;
    dnt_model *model = NULL;
    dnt_detector *detector = NULL;
    dnt_options options = DNT_DEFAULT_OPTIONS;
    options.mode = DNT_FP32;
    options.fit = DNT_LETTERBOX;
    options.no_fusion = true; /* each layer is measured and fitted by itself */
    size_t count = 0;
    dnt_status status = open_random_model(cfg, &graph, &count, &model);
    if (status == DNT_OK) status = dnt_open_model(model, &options, &detector);
    if (status == DNT_OK) status = fit_layers(detector, picture);
    if (status == DNT_OK) status = save(model->graph.weights, count, weights);
    dnt_close(detector);
    dnt_model_release(model);
    dnt_graph_free(&graph);
    return status;
}
