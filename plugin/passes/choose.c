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

dnt_status dnt_choose_kernels(dnt_program *program) {
    dnt_candidate candidates[DNT_MOST_CANDIDATES];
    for (dnt_step *step = program->steps; step < program->steps + program->step_count; step++) {
        dnt_task task = dnt_task_of(program, step, NULL);
        int count = program->target.backend->kernels->list(&task, candidates);
        int tuned = find_tuned(&program->target, &task, candidates, count);
        step->is_tuned = tuned >= 0;
        step->kernel = candidates[step->is_tuned ? tuned : find_cheapest(candidates, count)].kernel;
    }
    return DNT_OK;
}
