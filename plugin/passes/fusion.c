#include "passes/fusion.h"

#include <string.h>

static void move_view(dnt_view *view, int from, int to, int channel) {
    if (view->buffer != from) return;
    view->buffer = to;
    view->channel += channel;
}

void dnt_move_buffer(dnt_program *program, int from, int to, int channel) {
    for (dnt_step *step = program->steps; step < program->steps + program->step_count; step++) {
        for (int input = 0; input < step->input_count; input++)
            move_view(&step->inputs[input], from, to, channel);
        move_view(&step->output, from, to, channel);
        if (dnt_has_follower(&step->op)) move_view(&step->follower_output, from, to, channel);
    }
    for (int i = 0; i <= program->graph->count; i++)
        move_view(&program->views[i], from, to, channel);
}

int dnt_count_readers(const dnt_program *program, dnt_view view) {
    int count = 0;
    for (const dnt_step *step = program->steps; step < program->steps + program->step_count; step++)
        for (int input = 0; input < step->input_count; input++)
            count += dnt_share_channels(step->inputs[input], view);
    for (int i = 0; i < program->graph->count; i++)
        count += program->graph->layers[i].kind == DNT_LAYER_HEAD &&
                 dnt_share_channels(dnt_view_of(program, i), view);
    return count;
}

bool dnt_is_only_reader(const dnt_program *program, const dnt_step *writer,
                        const dnt_step *reader) {
    return dnt_is_same_view(writer->output, reader->inputs[0]) &&
           dnt_count_readers(program, writer->output) == 1;
}

/* Programs that share an arena must fuse alike, so all ask about the largest batch. */
bool dnt_backend_fuses(const dnt_program *program, const dnt_step *fused) {
    dnt_program full = *program;
    full.target.batch = program->target.largest_batch;
    dnt_task task = dnt_task_of(&full, fused, NULL);
    return program->target.backend->kernels->fuses(&task);
}

bool dnt_is_same_view(dnt_view a, dnt_view b) {
    return a.buffer == b.buffer && a.channel == b.channel &&
           memcmp(&a.shape, &b.shape, sizeof a.shape) == 0;
}

bool dnt_scales_by(const dnt_step *step, int factor) {
    dnt_shape from = step->inputs[0].shape, to = step->output.shape;
    return to.w == from.w * factor && to.h == from.h * factor;
}

bool dnt_is_plain_copy(const dnt_step *step, int factor) {
    return step->op.kind == DNT_OP_COPY && step->op.copy.scale == 1 && dnt_scales_by(step, factor);
}

bool dnt_is_halving_max_pool(const dnt_step *step) {
    const dnt_window *window = &step->op.pool;
    dnt_shape from = step->inputs[0].shape;
    return step->op.kind == DNT_OP_MAX_POOL && window->size == 2 && window->stride_x == 2 &&
           window->stride_y == 2 && window->pad == 0 && from.w % 2 == 0 && from.h % 2 == 0;
}

bool dnt_is_bare_convolution(const dnt_step *step) {
    const dnt_convolution_op *op = &step->op.convolution;
    return step->op.kind == DNT_OP_CONVOLVE && step->input_count == 1 &&
           op->ending == DNT_THEN_STORE && op->lead_count == 0 && !op->has_follower;
}
