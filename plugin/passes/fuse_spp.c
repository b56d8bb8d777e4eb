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

/* Whether `next` pools the step's latest result into the channels just before it. */
static bool continues(const dnt_step *step, const dnt_step *next) {
    dnt_view latest = step->output, before;
    latest.shape.c = step->inputs[0].shape.c;
    before = latest;
    before.channel -= latest.shape.c;
    return is_centred_max_pool(next) && dnt_is_same_view(next->inputs[0], latest) &&
           dnt_is_same_view(next->output, before);
}

/* The pools must have been chained, and have moved into their route. */
dnt_status dnt_join_pools(dnt_program *program) {
    const dnt_step *end = program->steps + program->step_count;
    for (dnt_step *step = program->steps, *next; step < end; step = next)
        for (next = step + 1; next < end && is_centred_max_pool(step) && continues(step, next);
             next++) {
            dnt_step fused = *step;
            dnt_later_pools *later = &fused.op.later_pools;
            if (later->count == DNT_MOST_LATER_POOLS) break;
            later->sizes[later->count++] = next->op.pool.size;
            fused.output.channel = next->output.channel;
            fused.output.shape.c += next->output.shape.c;
            if (!dnt_backend_fuses(program, &fused)) break;
            *step = fused;
            dnt_drop_step(next);
        }
    return DNT_OK;
}
