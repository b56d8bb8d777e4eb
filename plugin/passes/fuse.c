/* Saves steps, and the trips through memory between them. Every rule goes by shapes alone. */
#include "passes/passes.h"

#include <stdlib.h>
#include <string.h>

static bool is_same_view(dnt_view a, dnt_view b) {
    return memcmp(&a, &b, sizeof a) == 0;
}

static bool scales_by(const dnt_step *step, int factor) {
    dnt_shape from = step->inputs[0].shape, to = step->output.shape;
    return to.w == from.w * factor && to.h == from.h * factor;
}

static bool is_centred_max_pool(const dnt_step *step) {
    const dnt_window *window = &step->op.pool;
    return step->op.kind == DNT_OP_MAX_POOL && window->stride_x == 1 && window->stride_y == 1 &&
           window->size == 2 * window->pad + 1 && scales_by(step, 1);
}

/* SPP takes maxima of 5, 9 and 13 from one tensor, and each is a maximum of 5 over the one before.
 * Going backwards, each pool meets the one before it while that still has its own size. */
static void chain_pools(dnt_program *program) {
    for (int i = program->step_count - 1; i > 0; i--) {
        dnt_step *larger = &program->steps[i];
        const dnt_step *smaller = larger - 1;
        if (!is_centred_max_pool(larger) || !is_centred_max_pool(smaller) ||
            smaller->op.pool.size >= larger->op.pool.size ||
            !is_same_view(smaller->inputs[0], larger->inputs[0]))
            continue;
        larger->inputs[0] = smaller->output;
        larger->op.pool.size -= smaller->op.pool.size - 1;
        larger->op.pool.pad = larger->op.pool.size / 2;
    }
}

static bool is_plain_shortcut(const dnt_step *step) {
    return step->op.kind == DNT_OP_ADD && step->input_count == 2 &&
           step->op.elementwise.activation == DNT_LINEAR && !step->constants[1].exists &&
           step->inputs[1].shape.c >= step->output.shape.c;
}

static bool is_halving_max_pool(const dnt_step *step) {
    const dnt_window *window = &step->op.pool;
    dnt_shape from = step->inputs[0].shape;
    return step->op.kind == DNT_OP_MAX_POOL && window->size == 2 && window->stride_x == 2 &&
           window->stride_y == 2 && window->pad == 0 && from.w % 2 == 0 && from.h % 2 == 0;
}

static bool is_plain_copy(const dnt_step *step, int factor) {
    return step->op.kind == DNT_OP_COPY && step->op.copy.scale == 1 && scales_by(step, factor);
}

static bool is_bare_convolution(const dnt_step *step) {
    return step->op.kind == DNT_OP_CONVOLVE && step->input_count == 1 &&
           step->op.convolution.ending == DNT_THEN_STORE;
}

/* Lets the convolution do the next step's work before it stores its result, if it can. */
static bool extend_convolution(const dnt_program *program, dnt_step *convolution,
                               const dnt_step *next) {
    if (!is_bare_convolution(convolution) || !is_same_view(convolution->output, next->inputs[0]))
        return false;
    dnt_step fused = *convolution;
    fused.output = next->output;
    if (is_plain_shortcut(next))
        fused.inputs[fused.input_count++] = next->inputs[1];
    else if (is_halving_max_pool(next))
        fused.op.convolution.ending = DNT_THEN_POOL;
    else if (is_plain_copy(next, 2))
        fused.op.convolution.ending = DNT_THEN_UPSAMPLE;
    else
        return false;
    dnt_task task = dnt_task_of(program, &fused, NULL);
    if (!program->target.backend->kernels->fuses(&task)) return false;
    *convolution = fused;
    return true;
}

static void count_readers(const dnt_program *program, int *readers) {
    for (int i = 0; i < program->step_count; i++)
        for (int input = 0; input < program->steps[i].input_count; input++)
            readers[program->steps[i].inputs[input].buffer]++;
    for (int i = 0; i < program->graph->count; i++)
        if (program->graph->layers[i].kind == DNT_LAYER_HEAD)
            readers[dnt_view_of(program, i).buffer]++;
}

static dnt_status extend_convolutions(dnt_program *program) {
    int *readers = calloc(program->buffer_count, sizeof *readers), left = 0;
    if (!readers) return DNT_OUT_OF_MEMORY;
    count_readers(program, readers);
    for (int i = 0; i < program->step_count; i++) {
        const dnt_step *next = &program->steps[i];
        bool is_only_reader = readers[next->inputs[0].buffer] == 1;
        if (left == 0 || !is_only_reader ||
            !extend_convolution(program, &program->steps[left - 1], next))
            program->steps[left++] = *next;
    }
    program->step_count = left;
    free(readers);
    return DNT_OK;
}

/* Where a buffer has moved to: part of a route's. */
typedef struct {
    bool has_moved;
    int buffer, channel;
} new_home;

static void follow_moves(const new_home *homes, dnt_view *view) {
    while (homes[view->buffer].has_moved) {
        view->channel += homes[view->buffer].channel;
        view->buffer = homes[view->buffer].buffer;
    }
}

/* Steps write whole packs of channels, so only a buffer without padding fits between others. */
static bool copies_movable_buffer(const dnt_program *program, const dnt_step *step) {
    dnt_view from = step->inputs[0];
    return is_plain_copy(step, 1) && from.shape.c == program->buffers[from.buffer].pitch &&
           step->output.channel % DNT_CHANNEL_PACK == 0 &&
           from.buffer != dnt_view_of(program, DNT_NETWORK_INPUT).buffer;
}

/* A route needs no copy of a source that is written straight into the route's buffer. */
static dnt_status remove_route_copies(dnt_program *program) {
    new_home *homes = calloc(program->buffer_count, sizeof *homes);
    if (!homes) return DNT_OUT_OF_MEMORY;
    int left = 0;
    for (int i = 0; i < program->step_count; i++) {
        const dnt_step *step = &program->steps[i];
        new_home *home = &homes[step->inputs[0].buffer];
        if (!home->has_moved && copies_movable_buffer(program, step))
            *home = (new_home){true, step->output.buffer, step->output.channel};
        else
            program->steps[left++] = *step;
    }
    program->step_count = left;
    for (dnt_step *step = program->steps; step < program->steps + left; step++) {
        for (int input = 0; input < step->input_count; input++)
            follow_moves(homes, &step->inputs[input]);
        follow_moves(homes, &step->output);
    }
    for (int i = 0; i <= program->graph->count; i++)
        follow_moves(homes, &program->views[i]);
    free(homes);
    return DNT_OK;
}

dnt_status dnt_fuse(dnt_program *program) {
    chain_pools(program);
    DNT_TRY(extend_convolutions(program));
    return remove_route_copies(program);
}
