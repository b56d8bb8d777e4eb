#include "engine/model.h"

#include "engine/mode.h"
#include "graph/int8.h"

#include <stdlib.h>

typedef struct {
    const dnt_model *model;
    const dnt_target *target;
    dnt_shape *shapes;
    dnt_stream stream;
    float *floats, *whole_numbers; /* on the host, for one layer's folded and quantised values */
    void *staging;
} packer;

static dnt_status make_model(const dnt_graph *graph, const dnt_backend *backend, int device,
                             dnt_model **model) {
    *model = malloc(sizeof **model);
    if (!*model) return DNT_OUT_OF_MEMORY;
    **model = (dnt_model){.graph = *graph,
                          .backend = backend,
                          .device = device,
                          .holders = 1,
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    return DNT_OK;
}

dnt_status dnt_model_open(dnt_graph *graph, const dnt_backend *backend, int device,
                          dnt_model **model) {
    dnt_status status = make_model(graph, backend, device, model);
    if (status) dnt_graph_free(graph);
    *graph = (dnt_graph){0};
    return status;
}

dnt_status dnt_model_copy(dnt_model *source, int device, dnt_model **copy) {
    DNT_TRY(make_model(&source->graph, source->backend, device, copy));
    dnt_model_hold((*copy)->lender = source);
    return DNT_OK;
}

void dnt_model_hold(dnt_model *model) {
    model->holders++;
}

static void free_constants(const dnt_model *model, dnt_constants *constants) {
    model->backend->memory->release(DNT_DEVICE_MEMORY, constants->memory);
    free(constants->of_layer);
    *constants = (dnt_constants){0};
}

void dnt_model_release(dnt_model *model) {
    if (!model || --model->holders > 0) return;
    for (int i = 0; i < DNT_ARITHMETICS; i++)
        free_constants(model, &model->constants[i]);
    if (model->lender) {
        const dnt_device_table *device = model->backend->device;
        void *own_device = dnt_visit_card(model->backend, model->lender->device);
        dnt_model_release(model->lender);
        device->restore(own_device);
    } else {
        dnt_graph_free(&model->graph);
    }
    pthread_mutex_destroy(&model->lock);
    free(model);
}

static size_t shortcut_floats(const dnt_layer *layer, dnt_shape shape) {
    return (size_t)layer->source_count * dnt_round_up(shape.c, DNT_CHANNEL_PACK);
}

/* The scale of the filter's input. A blur reads its own layer's floats. */
static float input_scale(const dnt_graph *graph, const dnt_target *target, int index,
                         dnt_filter_role role) {
    if (!target->int8 || role == DNT_BLUR_FILTER) return 0;
    return dnt_int8_scale(graph, graph->layers[index].sources[0]);
}

size_t dnt_constant_bytes(const dnt_graph *graph, const dnt_shape *shapes, const dnt_target *target,
                          int index, dnt_filter_role role) {
    const dnt_layer *layer = &graph->layers[index];
    if (dnt_has_filter(graph, index, role))
        return dnt_align(target->backend->filters->bytes(
            dnt_layer_filter(graph, shapes, index, role),
            input_scale(graph, target, index, role) ? DNT_I8 : target->type));
    if (role != DNT_OWN_FILTER) return 0;
    if (dnt_is_weighted(layer))
        return dnt_align(shortcut_floats(layer, dnt_shape_of(shapes, index)) * sizeof(float));
    return layer->head.parents ? dnt_align(layer->head.classes * sizeof(int)) : 0;
}

/* Uploads here are from ordinary memory, so `floats` is free again when they return. */
static dnt_status pack_layer(const packer *p, int index, dnt_filter_role role, void *target) {
    const dnt_graph *graph = &p->model->graph;
    const dnt_backend *backend = p->model->backend;
    const dnt_layer *layer = &graph->layers[index];
    if (layer->kind == DNT_LAYER_HEAD)
        return backend->memory->copy(target, layer->head.parents, layer->head.classes * sizeof(int),
                                     p->stream);
    if (layer->kind == DNT_LAYER_SHORTCUT) {
        dnt_shape shape = dnt_shape_of(p->shapes, index);
        int channels = dnt_round_up(shape.c, DNT_CHANNEL_PACK);
        for (int source = 0; source < layer->source_count; source++)
            for (int c = 0; c < channels; c++)
                p->floats[source * channels + c] =
                    c < shape.c ? dnt_shortcut_weight(layer, p->shapes, source, c) : 0;
        return backend->memory->copy(target, p->floats,
                                     shortcut_floats(layer, shape) * sizeof(float), p->stream);
    }
    dnt_filter_source source = dnt_fold_filter(graph, p->shapes, index, role, p->floats);
    float scale = input_scale(graph, p->target, index, role);
    if (scale) source = dnt_quantize_filter(source, scale, p->whole_numbers);
    return backend->filters->pack(&source, scale ? DNT_I8 : p->target->type, target, p->staging,
                                  p->stream);
}

static dnt_status pack_layers(packer *p, dnt_constants *constants) {
    const dnt_graph *graph = &p->model->graph;
    const dnt_backend *backend = p->model->backend;
    DNT_TRY(dnt_infer_shapes(graph, graph->input.w, graph->input.h, &p->shapes));
    size_t total = 0, most_floats = 1, most_staged = 1;
    for (int i = 0; i < graph->count; i++)
        for (dnt_filter_role role = 0; role < DNT_FILTER_ROLES; role++) {
            size_t bytes = dnt_constant_bytes(graph, p->shapes, p->target, i, role);
            if (bytes == 0) continue;
            total += bytes;
            dnt_filter_shape filter = dnt_layer_filter(graph, p->shapes, i, role);
            size_t floats = shortcut_floats(&graph->layers[i], dnt_shape_of(p->shapes, i)) +
                            dnt_folded_floats(filter, role);
            size_t staged = dnt_filter_weights(filter) + 2 * (size_t)filter.outputs;
            if (floats > most_floats) most_floats = floats;
            if (staged > most_staged) most_staged = staged;
        }
    p->floats = malloc(most_floats * sizeof(float));
    p->whole_numbers = malloc((p->target->int8 ? most_staged : 1) * sizeof(float));
    constants->of_layer = calloc(graph->count + 1, sizeof *constants->of_layer);
    if (!p->floats || !p->whole_numbers || !constants->of_layer) return DNT_OUT_OF_MEMORY;
    DNT_TRY(backend->memory->allocate(DNT_DEVICE_MEMORY, total, &constants->memory));
    if (backend->is_gpu)
        DNT_TRY(
            backend->memory->allocate(DNT_DEVICE_MEMORY, most_staged * sizeof(float), &p->staging));
    DNT_TRY(backend->streams->open(&p->stream));

    char *next = constants->memory;
    for (int i = 0; i < graph->count; i++)
        for (dnt_filter_role role = 0; role < DNT_FILTER_ROLES; role++) {
            size_t bytes = dnt_constant_bytes(graph, p->shapes, p->target, i, role);
            if (bytes == 0) continue;
            constants->of_layer[i][role] = next;
            DNT_TRY(pack_layer(p, i, role, next));
            next += bytes;
        }
    return backend->streams->finish(p->stream);
}

dnt_status dnt_model_constants(dnt_model *model, const dnt_target *target,
                               const dnt_constants **constants) {
    dnt_constants *wanted = &model->constants[2 * target->int8 + (target->type == DNT_F16)];
    dnt_status status = DNT_OK;
    pthread_mutex_lock(&model->lock);
    if (!wanted->of_layer) {
        packer p = {.model = model, .target = target};
        status = pack_layers(&p, wanted);
        model->backend->streams->close(p.stream);
        model->backend->memory->release(DNT_DEVICE_MEMORY, p.staging);
        free(p.floats);
        free(p.whole_numbers);
        free(p.shapes);
        if (status) free_constants(model, wanted);
    }
    pthread_mutex_unlock(&model->lock);
    *constants = wanted;
    return status;
}
