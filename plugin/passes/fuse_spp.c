/* SPP takes maxima of 5, 9 and 13 from one tensor, and each is a maximum of 5 over the one before.
 */
#include "passes/fusion.h"

static bool is_centred_max_pool(const dnt_step *step) {
    const dnt_window *window = &step->op.pool;
    return step->op.kind == DNT_OP_MAX_POOL && window->stride_x == 1 && window->stride_y == 1 &&
           window->size == 2 * window->pad + 1 && dnt_scales_by(step, 1);
}

/* Going backwards, each pool meets the one before it while that still has its own size. */
dnt_status dnt_chain_pools(dnt_program *program) {
    for (int i = program->step_count - 1; i > 0; i--) {
        dnt_step *larger = &program->steps[i];
        const dnt_step *smaller = larger - 1;
        if (!is_centred_max_pool(larger) || !is_centred_max_pool(smaller) ||
            smaller->op.pool.size >= larger->op.pool.size ||
            !dnt_is_same_view(smaller->inputs[0], larger->inputs[0]))
            continue;
        larger->inputs[0] = smaller->output;
        larger->op.pool.size -= smaller->op.pool.size - 1;
        larger->op.pool.pad = larger->op.pool.size / 2;
    }
    return DNT_OK;
}
