/* Lets a convolution do the next step's work before it stores its result. */
#include "passes/fusion.h"

/* These are a slope below zero and no more, which costs an epilogue next to nothing. */
static bool is_rectifier(dnt_activation activation) {
    return activation == DNT_LINEAR || activation == DNT_LEAKY || activation == DNT_RELU ||
           activation == DNT_RELIE;
}

static bool is_plain_shortcut(const dnt_step *step) {
    return step->op.kind == DNT_OP_ADD && step->input_count == 2 &&
           is_rectifier(step->op.elementwise.activation) && !step->constants[1].exists &&
           step->inputs[1].shape.c >= step->output.shape.c;
}

bool dnt_extend_convolution(const dnt_program *program, const dnt_step *convolution,
                            const dnt_step *next, dnt_step *fused) {
    if (!dnt_is_bare_convolution(convolution)) return false;
    *fused = *convolution;
    fused->output = next->output;
    if (is_plain_shortcut(next) && !convolution->output.scale) {
        fused->inputs[fused->input_count++] = next->inputs[1];
        fused->op.convolution.sum_activation = next->op.elementwise.activation;
    } else if (dnt_is_halving_max_pool(next)) {
        fused->op.convolution.ending = DNT_THEN_POOL;
    } else if (dnt_is_plain_copy(next, 2)) {
        fused->op.convolution.ending = DNT_THEN_UPSAMPLE;
    } else {
        return false;
    }
    return dnt_is_only_reader(program, convolution, next) && dnt_backend_fuses(program, fused);
}

dnt_status dnt_extend_convolutions(dnt_program *program) {
    for (int i = 0; i + 1 < program->step_count; i++) {
        dnt_step *step = &program->steps[i], fused;
        if (!dnt_extend_convolution(program, step, step + 1, &fused)) continue;
        *step = fused;
        dnt_drop_step(step + 1);
    }
    return DNT_OK;
}
