/* Gives each step the kernel that was measured to be quickest or, failing that, the one that the
 * back end expects to be. */
#include "passes/passes.h"

#include <string.h>

/* Its index, or -1. A stored name that the back end does not list for this task is never used. */
static int find_tuned(const dnt_target *target, const dnt_task *task,
                      const dnt_candidate *candidates, int count) {
    if (!target->tuning || task->op.kind != DNT_OP_CONVOLVE) return -1;
    char task_name[DNT_TASK_NAME_ROOM], name[DNT_KERNEL_NAME_ROOM];
    dnt_name_convolution(task, task_name);
    const char *wanted = dnt_find_choice(target->tuning, task_name);
    for (int i = 0; wanted && i < count; i++) {
        target->backend->kernels->name(candidates[i].kernel, name, sizeof name);
        if (strcmp(name, wanted) == 0) return i;
    }
    return -1;
}

static int find_cheapest(const dnt_candidate *candidates, int count) {
    int best = 0;
    for (int next = 1; next < count; next++)
        if (candidates[next].microseconds < candidates[best].microseconds) best = next;
    return best;
}

/* Returns the cheapest estimate, whatever the tuning says: a tuning names kernels for the steps of
 * the untuned program. It is infinite if no kernel can run the step. */
static double choose_kernel(const dnt_program *program, dnt_step *step) {
    dnt_candidate candidates[DNT_MOST_CANDIDATES];
    dnt_task task = dnt_task_of(program, step, NULL);
    int count = program->target.backend->kernels->list(&task, candidates);
    if (count == 0) return INFINITY;
    int tuned = find_tuned(&program->target, &task, candidates, count);
    int cheapest = find_cheapest(candidates, count);
    step->is_tuned = tuned >= 0;
    step->kernel = candidates[step->is_tuned ? tuned : cheapest].kernel;
    return candidates[cheapest].microseconds;
}

static dnt_step without_follower(dnt_step step) {
    dnt_convolution_op *op = &step.op.convolution;
    op->has_follower = op->only_follower_reads = false;
    op->follower_channel = 0;
    op->follower = (dnt_companion){0};
    step.constants[DNT_FOLLOWER_CONSTANT] = (dnt_constant){0};
    return step;
}

/* It stays on the step's branch, for which its buffers were placed. */
static dnt_step follower_alone(const dnt_step *step) {
    const dnt_convolution_op *op = &step->op.convolution;
    dnt_constant filter = step->constants[DNT_FOLLOWER_CONSTANT];
    dnt_view input = step->output;
    input.channel += op->follower_channel;
    input.shape.c = op->follower.filter.inputs;
    return (dnt_step){.op = dnt_op_of_companion(op->follower),
                      .layer = filter.layer,
                      .inputs = {input},
                      .output = step->follower_output,
                      .input_count = 1,
                      .constants = {filter},
                      .branch = step->branch};
}

dnt_status dnt_choose_kernels(dnt_program *program) {
    for (int i = 0; i < program->step_count; i++) {
        dnt_step *step = &program->steps[i];
        double together = choose_kernel(program, step);
        if (!dnt_has_follower(&step->op)) continue;
        dnt_step first = without_follower(*step), second = follower_alone(step);
        if (choose_kernel(program, &first) + choose_kernel(program, &second) >= together) continue;
        /* There is room, since the follower was a step before fusion. */
        memmove(step + 1, step, (program->step_count++ - i++) * sizeof *step);
        step[0] = first;
        step[1] = second;
    }
    return DNT_OK;
}
