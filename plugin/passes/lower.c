/* Turns each layer into plain steps. */
#include "graph/int8.h"
#include "passes/passes.h"

#include <stdlib.h>

/* The layer in hand. */
typedef struct {
    dnt_program *program;
    const dnt_layer *layer;
    int index;
} lowering;

static dnt_view new_view(dnt_program *program, dnt_shape shape, float scale) {
    bool has_bytes = scale && program->target.type == DNT_F16;
    program->buffers[program->buffer_count] =
        (dnt_buffer){.type = has_bytes ? DNT_I8 : program->target.type,
                     .pixels = shape.w * shape.h,
                     .pitch = dnt_round_up(shape.c, DNT_CHANNEL_PACK)};
    return (dnt_view){program->buffer_count++, 0, shape, scale};
}

static dnt_view new_output(const lowering *l) {
    const dnt_graph *graph = l->program->graph;
    return new_view(l->program, dnt_unblurred_shape(graph, l->program->shapes, l->index),
                    l->program->target.int8 ? dnt_int8_scale(graph, l->index) : 0);
}

static int padding_channels(dnt_view view) {
    return dnt_round_up(view.shape.c, DNT_CHANNEL_PACK) - view.shape.c;
}

static dnt_view source_view(const lowering *l, int source) {
    return dnt_view_of(l->program, l->layer->sources[source]);
}

static dnt_step *add_step(const lowering *l, dnt_op op, dnt_view input, dnt_view output) {
    dnt_step *step = &l->program->steps[l->program->step_count++];
    *step = (dnt_step){
        .op = op, .layer = l->index, .inputs = {input}, .input_count = 1, .output = output};
    return step;
}

static void add_input(dnt_step *step, dnt_view input) {
    step->inputs[step->input_count++] = input;
}

/* In a layer with a blur, it is the blur that strides. */
static dnt_window layer_window(const dnt_layer *layer, int pad) {
    return (dnt_window){layer->size, layer->blur_size ? 1 : layer->stride_x,
                        layer->blur_size ? 1 : layer->stride_y, pad, layer->dilation};
}

static dnt_view add_convolution(const lowering *l, dnt_filter_role role, dnt_window window,
                                dnt_activation activation, dnt_view input, dnt_view output) {
    dnt_filter_shape filter =
        dnt_layer_filter(l->program->graph, l->program->shapes, l->index, role);
    dnt_op op = {DNT_OP_CONVOLVE, .convolution = {filter, window, .activation = activation}};
    add_step(l, op, input, output)->constants[0] = (dnt_constant){true, l->index, role, 0};
    return output;
}

/* A convolution applies the common activations itself. The others take a step of their own. */
static dnt_view lower_convolution(const lowering *l) {
    const dnt_layer *layer = l->layer;
    bool is_common = layer->activation < DNT_FIRST_UNFUSED;
    dnt_view sums = add_convolution(
        l, DNT_OWN_FILTER, layer_window(layer, layer->padding * layer->dilation),
        is_common ? layer->activation : DNT_LINEAR, source_view(l, 0), new_output(l));
    if (is_common) return sums;
    dnt_op activate = {DNT_OP_ADD, .elementwise = {layer->activation}};
    return add_step(l, activate, sums, new_output(l))->output;
}

static dnt_view lower_blur(const lowering *l, dnt_view input) {
    const dnt_layer *layer = l->layer;
    dnt_window window = {layer->blur_size, layer->stride_x, layer->stride_y,
                         (layer->blur_size - 1) / 2, 1};
    return add_convolution(l, DNT_BLUR_FILTER, window, DNT_LINEAR, input,
                           new_view(l->program, dnt_shape_of(l->program->shapes, l->index), 0));
}

static dnt_view lower_pool(const lowering *l) {
    const dnt_layer *layer = l->layer;
    dnt_view input = source_view(l, 0);
    dnt_op op = {layer->kind == DNT_LAYER_MAXPOOL ? DNT_OP_MAX_POOL : DNT_OP_AVERAGE_POOL,
                 .pool = layer_window(layer, layer->padding / 2)};
    if (layer->kind == DNT_LAYER_AVGPOOL) op.pool.size = dnt_max(input.shape.w, input.shape.h);
    return add_step(l, op, input, new_output(l))->output;
}

static dnt_view route_part(const lowering *l, int source) {
    dnt_view part = source_view(l, source);
    part.shape.c /= l->layer->groups;
    part.channel += part.shape.c * l->layer->group;
    return part;
}

static dnt_view lower_route(const lowering *l) {
    int count = l->layer->source_count;
    if (count == 1 && route_part(l, 0).channel % DNT_CHANNEL_PACK == 0) return route_part(l, 0);
    dnt_view output = new_output(l), slot = output;
    for (int i = 0; i < count; i++, slot.channel += slot.shape.c) {
        dnt_view part = route_part(l, i);
        dnt_op op = {DNT_OP_COPY, .copy = {1, i == count - 1 ? padding_channels(output) : 0}};
        slot.shape = part.shape;
        add_step(l, op, part, slot);
    }
    return output;
}

/* A shortcut's constants are floats as [source][channel]. */
static dnt_constant shortcut_weights(const lowering *l, int source, int channels) {
    size_t each = dnt_round_up(channels, DNT_CHANNEL_PACK) * sizeof(float);
    return (dnt_constant){dnt_is_weighted(l->layer), l->index, DNT_OWN_FILTER, source * each};
}

/* Adds one source at a time to the sum so far. */
static dnt_view lower_shortcut(const lowering *l) {
    dnt_view sum = source_view(l, 0);
    for (int source = 1, last = l->layer->source_count - 1; source <= last; source++) {
        dnt_op op = {DNT_OP_ADD,
                     .elementwise = {source == last ? l->layer->activation : DNT_LINEAR}};
        dnt_step *step = add_step(l, op, sum, new_output(l));
        add_input(step, source_view(l, source));
        if (source == 1) step->constants[0] = shortcut_weights(l, 0, sum.shape.c);
        step->constants[1] = shortcut_weights(l, source, sum.shape.c);
        sum = step->output;
    }
    return sum;
}

static dnt_view lower_product(const lowering *l) {
    dnt_op op = {DNT_OP_MULTIPLY, .elementwise = {l->layer->activation}};
    dnt_step *step = add_step(l, op, source_view(l, 1), new_output(l));
    add_input(step, source_view(l, 0));
    return step->output;
}

static dnt_view lower_upsample(const lowering *l) {
    dnt_view output = new_output(l);
    dnt_op op = {DNT_OP_COPY, .copy = {l->layer->scale, padding_channels(output)}};
    return add_step(l, op, source_view(l, 0), output)->output;
}

static dnt_view lower_reorg(const lowering *l, dnt_op_kind kind) {
    dnt_op op = {kind, .reorg = {l->layer->stride_x}};
    return add_step(l, op, source_view(l, 0), new_output(l))->output;
}

static dnt_view lower_layer(const lowering *l) {
    switch (l->layer->kind) {
    case DNT_LAYER_CONVOLUTION:
    case DNT_LAYER_BATCH_NORM: return lower_convolution(l);
    case DNT_LAYER_MAXPOOL:
    case DNT_LAYER_LOCAL_AVGPOOL:
    case DNT_LAYER_AVGPOOL: return lower_pool(l);
    case DNT_LAYER_ROUTE: return lower_route(l);
    case DNT_LAYER_SHORTCUT: return lower_shortcut(l);
    case DNT_LAYER_SCALE_CHANNELS:
    case DNT_LAYER_SAM: return lower_product(l);
    case DNT_LAYER_UPSAMPLE: return lower_upsample(l);
    case DNT_LAYER_REORG: return lower_reorg(l, DNT_OP_REORG);
    case DNT_LAYER_REORG3D: return lower_reorg(l, DNT_OP_SPACE_TO_DEPTH);
    default: return source_view(l, 0);
    }
}

/* The kernels index a tensor with 32 bits. */
static dnt_status check_sizes(const dnt_program *program) {
    const dnt_target *target = &program->target;
    for (int i = 0; i < program->buffer_count; i++)
        if ((int64_t)program->buffers[i].pixels * program->buffers[i].pitch * target->batch >
            DNT_MAX_ELEMENTS)
            return DNT_FAIL(DNT_UNSUPPORTED,
                            "a batch of %d at %dx%d makes a tensor of over 2^31 values",
                            target->batch, target->width, target->height);
    return DNT_OK;
}

dnt_status dnt_lower(dnt_program *program) {
    enum { ACTIVATION_AND_BLUR = 2 }; /* the steps that a layer may have beyond one a source */
    const dnt_graph *graph = program->graph;
    DNT_TRY(
        dnt_infer_shapes(graph, program->target.width, program->target.height, &program->shapes));
    size_t room = 1;
    for (int i = 0; i < graph->count; i++)
        room += graph->layers[i].source_count + ACTIVATION_AND_BLUR;
    program->views = calloc(graph->count + 1, sizeof *program->views);
    program->steps = calloc(room, sizeof *program->steps);
    program->buffers = calloc(room, sizeof *program->buffers);
    if (!program->views || !program->steps || !program->buffers) return DNT_OUT_OF_MEMORY;

    program->views[0] = new_view(program, dnt_shape_of(program->shapes, DNT_NETWORK_INPUT), 0);
    program->buffers[0].pitch = dnt_padded_input_channels(graph);
    for (int i = 0, last = dnt_last_head(graph); i <= last; i++) {
        lowering l = {program, &graph->layers[i], i};
        dnt_view output = lower_layer(&l);
        program->views[i + 1] = l.layer->blur_size ? lower_blur(&l, output) : output;
    }
    return check_sizes(program);
}
