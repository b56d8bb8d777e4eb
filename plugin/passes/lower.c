/* Turns layers into steps, fusing each into the convolution before it where that is possible. */
#include "passes/program.h"

#include <stdlib.h>

typedef struct {
    const dnt_graph *graph;
    const dnt_backend *backend;
    dnt_plan *plan;
    int *readers; /* of each layer's output */
    int index;    /* the layer in hand */
} planner;

static const dnt_view no_view = {.buffer = DNT_NO_BUFFER};

static bool is_alias(const dnt_layer *layer) {
    return layer->kind == DNT_LAYER_DROPOUT ||
           (layer->kind == DNT_LAYER_ROUTE && layer->source_count == 1 && layer->groups == 1);
}

/* The layer that computed what `index` outputs. */
static int origin(const dnt_graph *graph, int index) {
    while (index >= 0 && is_alias(&graph->layers[index]))
        index = graph->layers[index].sources[0];
    return index;
}

static void count_readers(const dnt_graph *graph, int *readers) {
    for (const dnt_layer *layer = graph->layers; layer <= graph->layers + dnt_last_head(graph);
         layer++)
        for (int i = 0; i < layer->source_count && !is_alias(layer); i++) {
            int source = origin(graph, layer->sources[i]);
            if (source >= 0) readers[source]++;
        }
}

static dnt_view new_view(dnt_plan *plan, dnt_shape shape) {
    plan->buffers[plan->buffer_count] =
        (dnt_buffer){.pixels = shape.w * shape.h,
                     .pitch = dnt_round_up(shape.c, DNT_CHANNEL_PACK),
                     .parent = DNT_NO_BUFFER};
    return (dnt_view){plan->buffer_count++, 0, shape};
}

static int padding_channels(dnt_view view) {
    return dnt_round_up(view.shape.c, DNT_CHANNEL_PACK) - view.shape.c;
}

static dnt_view new_output(const planner *p) {
    return new_view(p->plan, dnt_unblurred_shape(p->graph, p->plan->shapes, p->index));
}

static const dnt_layer *layer_in_hand(const planner *p) {
    return &p->graph->layers[p->index];
}

static dnt_view source_view(const planner *p, int source) {
    return dnt_view_of(p->plan, layer_in_hand(p)->sources[source]);
}

static dnt_step *add_step(const planner *p, dnt_op_kind kind, dnt_view in, dnt_view out) {
    const dnt_layer *layer = layer_in_hand(p);
    dnt_step *step = &p->plan->steps[p->plan->step_count++];
    *step = (dnt_step){.in = in, .other = no_view, .out = out, .layer = p->index};
    step->op = (dnt_op){.kind = kind,
                        .type = p->plan->type,
                        .scale = layer->scale,
                        .window = {layer->size, layer->stride_x, layer->stride_y,
                                   layer->padding * layer->dilation, layer->dilation}};
    if (layer->blur_size) step->op.window.stride_x = step->op.window.stride_y = 1;
    return step;
}

/* The latest step, if it is a bare convolution that only the layer in hand reads. */
static dnt_step *fusable_convolution(const planner *p) {
    int source = origin(p->graph, layer_in_hand(p)->sources[0]);
    if (source < 0 || p->readers[source] != 1 || p->plan->step_count == 0) return NULL;
    dnt_step *step = &p->plan->steps[p->plan->step_count - 1];
    return step->layer == source && step->op.kind == DNT_OP_CONVOLVE ? step : NULL;
}

static dnt_view plan_convolution(const planner *p) {
    dnt_activation activation = layer_in_hand(p)->activation;
    dnt_step *step = add_step(p, DNT_OP_CONVOLVE, source_view(p, 0), new_output(p));
    step->op.filter_shape = dnt_layer_filter(p->graph, p->plan->shapes, p->index, DNT_OWN_FILTER);
    if (activation >= DNT_FIRST_UNFUSED) step = add_step(p, DNT_OP_ADD, step->out, new_output(p));
    step->op.activation = activation;
    return step->out;
}

static dnt_view plan_blur(const planner *p, dnt_view in) {
    const dnt_layer *layer = layer_in_hand(p);
    dnt_step *step = add_step(p, DNT_OP_CONVOLVE, in,
                              new_view(p->plan, dnt_shape_of(p->plan->shapes, p->index)));
    step->role = DNT_BLUR_FILTER;
    step->op.filter_shape = dnt_layer_filter(p->graph, p->plan->shapes, p->index, step->role);
    step->op.window = (dnt_window){layer->blur_size, layer->stride_x, layer->stride_y,
                                   (layer->blur_size - 1) / 2, 1};
    return step->out;
}

static bool keeps_size(dnt_window window) {
    return window.stride_x == 1 && window.stride_y == 1 && window.size == 2 * window.pad + 1;
}

/* SPP takes maxima of 5, 9 and 13 from one tensor; each is a maximum of 5 over the one before. */
static void reuse_smaller_pool(const planner *p, dnt_step *step) {
    dnt_window *window = &step->op.window;
    if (step == p->plan->steps || !keeps_size(*window)) return;
    const dnt_step *earlier = step - 1;
    const dnt_layer *smaller = &p->graph->layers[earlier->layer];
    if (earlier->op.kind != DNT_OP_MAX_POOL || !keeps_size(earlier->op.window) ||
        smaller->size >= window->size || smaller->padding != smaller->size - 1 ||
        layer_in_hand(p)->padding != window->size - 1 ||
        origin(p->graph, smaller->sources[0]) != origin(p->graph, layer_in_hand(p)->sources[0]))
        return;
    step->in = earlier->out;
    window->size -= smaller->size - 1;
    window->pad = window->size / 2;
}

static dnt_view plan_pool(const planner *p) {
    const dnt_layer *layer = layer_in_hand(p);
    dnt_view in = source_view(p, 0), out = new_output(p);
    bool is_max = layer->kind == DNT_LAYER_MAXPOOL;
    bool halves = layer->size == 2 && layer->stride_x == 2 && layer->stride_y == 2 &&
                  layer->padding < 2 && in.shape.w % 2 == 0 && in.shape.h % 2 == 0;
    dnt_step *step = fusable_convolution(p);
    if (is_max && halves && !layer->blur_size && step && p->backend->fuses_pool(&step->op)) {
        step->op.then_pool = true;
        return step->out = out;
    }
    step = add_step(p, is_max ? DNT_OP_MAX_POOL : DNT_OP_AVERAGE_POOL, in, out);
    step->op.window.pad = layer->padding / 2;
    if (layer->kind == DNT_LAYER_AVGPOOL) step->op.window.size = dnt_max(in.shape.w, in.shape.h);
    if (is_max) reuse_smaller_pool(p, step);
    return out;
}

static dnt_view route_part(const planner *p, int source) {
    dnt_view part = source_view(p, source);
    part.shape.c /= layer_in_hand(p)->groups;
    part.channel += part.shape.c * layer_in_hand(p)->group;
    return part;
}

static dnt_view plan_route(const planner *p) {
    int count = layer_in_hand(p)->source_count;
    if (count == 1 && route_part(p, 0).channel % DNT_CHANNEL_PACK == 0) return route_part(p, 0);
    bool whole_groups = true;
    for (int i = 0; i < count; i++)
        whole_groups &= route_part(p, i).shape.c % DNT_CHANNEL_PACK == 0;

    dnt_view out = new_output(p), slot = out;
    for (int i = 0; i < count; i++, slot.channel += slot.shape.c) {
        dnt_view part = route_part(p, i);
        dnt_buffer *buffer = &p->plan->buffers[part.buffer];
        slot.shape = part.shape;
        bool is_input = part.buffer == dnt_view_of(p->plan, DNT_NETWORK_INPUT).buffer;
        if (whole_groups && part.shape.c == buffer->pitch && buffer->parent == DNT_NO_BUFFER &&
            !is_input) {
            buffer->parent = out.buffer;
            buffer->parent_channel = slot.channel;
        } else {
            dnt_step *copy = add_step(p, DNT_OP_COPY, part, slot);
            if (i == count - 1) copy->op.zeros = padding_channels(out);
        }
    }
    return out;
}

static dnt_view plan_shortcut(const planner *p) {
    const dnt_layer *layer = layer_in_hand(p);
    dnt_view sum = source_view(p, 0);
    dnt_step *step = fusable_convolution(p);
    if (step && layer->source_count == 2 && layer->activation == DNT_LINEAR &&
        !dnt_is_weighted(layer) && source_view(p, 1).shape.c >= sum.shape.c) {
        step->other = source_view(p, 1);
        return sum;
    }
    for (int term = 1; term < layer->source_count; term++) {
        step = add_step(p, DNT_OP_ADD, sum, new_output(p));
        step->other = source_view(p, term);
        step->term = term;
        if (term == layer->source_count - 1) step->op.activation = layer->activation;
        sum = step->out;
    }
    return sum;
}

static dnt_view plan_product(const planner *p) {
    dnt_step *step = add_step(p, DNT_OP_MULTIPLY, source_view(p, 1), new_output(p));
    step->other = source_view(p, 0);
    step->op.activation = layer_in_hand(p)->activation;
    return step->out;
}

static dnt_view plan_upsample(const planner *p) {
    dnt_step *step = fusable_convolution(p);
    if (step && layer_in_hand(p)->stride_x == 2 && layer_in_hand(p)->scale == 1) {
        step->op.then_upsample = true;
        return step->out = new_output(p);
    }
    step = add_step(p, DNT_OP_COPY, source_view(p, 0), new_output(p));
    step->op.zeros = padding_channels(step->out);
    return step->out;
}

static dnt_view plan_layer(const planner *p) {
    switch (layer_in_hand(p)->kind) {
    case DNT_LAYER_CONVOLUTION:
    case DNT_LAYER_BATCH_NORM: return plan_convolution(p);
    case DNT_LAYER_MAXPOOL:
    case DNT_LAYER_LOCAL_AVGPOOL:
    case DNT_LAYER_AVGPOOL: return plan_pool(p);
    case DNT_LAYER_ROUTE: return plan_route(p);
    case DNT_LAYER_SHORTCUT: return plan_shortcut(p);
    case DNT_LAYER_SCALE_CHANNELS:
    case DNT_LAYER_SAM: return plan_product(p);
    case DNT_LAYER_UPSAMPLE: return plan_upsample(p);
    case DNT_LAYER_REORG: return add_step(p, DNT_OP_REORG, source_view(p, 0), new_output(p))->out;
    case DNT_LAYER_REORG3D:
        return add_step(p, DNT_OP_SPACE_TO_DEPTH, source_view(p, 0), new_output(p))->out;
    default: return source_view(p, 0);
    }
}

dnt_status dnt_make_plan(const dnt_graph *graph, const dnt_backend *backend, dnt_type type,
                         int width, int height, dnt_plan *plan) {
    *plan = (dnt_plan){.type = type};
    DNT_TRY(dnt_infer_shapes(graph, width, height, &plan->shapes));
    size_t room = 1;
    for (int i = 0; i < graph->count; i++)
        room += graph->layers[i].source_count + 2;
    plan->views = calloc(graph->count + 1, sizeof *plan->views);
    plan->steps = calloc(room, sizeof *plan->steps);
    plan->buffers = calloc(room, sizeof *plan->buffers);
    planner p = {graph, backend, plan, calloc(graph->count + 1, sizeof(int)), 0};
    if (!plan->views || !plan->steps || !plan->buffers || !p.readers) {
        free(p.readers);
        return DNT_OUT_OF_MEMORY;
    }
    count_readers(graph, p.readers);
    plan->views[0] = new_view(plan, plan->shapes[0]);
    plan->buffers[0].pitch = dnt_padded_input_channels(graph);
    for (int last = dnt_last_head(graph); p.index <= last; p.index++) {
        dnt_view out = plan_layer(&p);
        plan->views[p.index + 1] = layer_in_hand(&p)->blur_size ? plan_blur(&p, out) : out;
    }
    free(p.readers);
    return dnt_place_buffers(graph, plan);
}

void dnt_plan_free(dnt_plan *plan) {
    free(plan->shapes);
    free(plan->views);
    free(plan->steps);
    free(plan->buffers);
    *plan = (dnt_plan){0};
}
