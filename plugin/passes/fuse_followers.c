/* Lets a convolution also compute the 1x1 after it, from the tile that it has just made. Whether
 * that pays depends on the batch, so dnt_choose_kernels may part them again. */
#include "passes/fusion.h"

static bool is_within(dnt_view part, dnt_view whole) {
    return part.buffer == whole.buffer && part.channel >= whole.channel &&
           part.channel + part.shape.c <= whole.channel + whole.shape.c;
}

static bool can_follow(const dnt_step *step, const dnt_step *next) {
    return step->op.kind == DNT_OP_CONVOLVE && step->op.convolution.ending == DNT_THEN_STORE &&
           dnt_is_bare_convolution(next) && dnt_is_pointwise(next->op.convolution.window) &&
           next->op.convolution.filter.groups == 1 && is_within(next->inputs[0], step->output);
}

static dnt_step with_follower(const dnt_program *program, dnt_step step, const dnt_step *next) {
    dnt_convolution_op *op = &step.op.convolution;
    op->has_follower = true;
    op->only_follower_reads = dnt_count_readers(program, step.output) == 1;
    op->follower_channel = next->inputs[0].channel - step.output.channel;
    op->follower = dnt_as_companion(&next->op.convolution);
    op->follower.window.dilation = 1;
    step.follower_output = next->output;
    step.constants[DNT_FOLLOWER_CONSTANT] = next->constants[DNT_MAIN_CONSTANT];
    return step;
}

/* A follower has none of its own, so a run of 1x1s falls into pairs from its start. */
dnt_status dnt_attach_followers(dnt_program *program) {
    for (int i = 0; i + 1 < program->step_count; i++) {
        dnt_step *step = &program->steps[i];
        if (!can_follow(step, step + 1)) continue;
        dnt_step fused = with_follower(program, *step, step + 1);
        if (!dnt_backend_fuses(program, &fused)) continue;
        *step = fused;
        dnt_drop_step(&program->steps[++i]);
    }
    return DNT_OK;
}
