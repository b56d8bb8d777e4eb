/* Gives each step the kernel that the back end expects to be quickest. */
#include "passes/passes.h"

dnt_status dnt_choose_kernels(dnt_program *program) {
    dnt_candidate candidates[DNT_MOST_CANDIDATES];
    for (int i = 0; i < program->step_count; i++) {
        dnt_task task = dnt_task_of(program, &program->steps[i], NULL);
        int count = program->target.backend->kernels->list(&task, candidates), best = 0;
        for (int next = 1; next < count; next++)
            if (candidates[next].microseconds < candidates[best].microseconds) best = next;
        program->steps[i].kernel = candidates[best].kernel;
    }
    return DNT_OK;
}
