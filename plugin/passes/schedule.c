/* Decides which steps may run side by side, and which must wait for which. */
#include "passes/passes.h"

#include <stdlib.h>

dnt_status dnt_assign_branches(dnt_program *program) {
    bool *is_needed = calloc(program->buffer_count, sizeof *is_needed);
    if (!is_needed) return DNT_OUT_OF_MEMORY;
    is_needed[dnt_view_of(program, dnt_last_head(program->graph)).buffer] = true;
    for (int i = program->step_count - 1; i >= 0; i--) {
        dnt_step *step = &program->steps[i];
        step->branch = is_needed[step->output.buffer] ? DNT_MAIN_BRANCH : DNT_SIDE_BRANCH;
        for (int input = 0; input < step->input_count && step->branch == DNT_MAIN_BRANCH; input++)
            is_needed[step->inputs[input].buffer] = true;
    }
    free(is_needed);
    return DNT_OK;
}

/* Kernels touch whole packs of channels. */
static bool share_memory(const dnt_program *program, dnt_view a, dnt_view b) {
    if (a.buffer == b.buffer)
        return a.channel < dnt_round_up(b.channel + b.shape.c, DNT_CHANNEL_PACK) &&
               b.channel < dnt_round_up(a.channel + a.shape.c, DNT_CHANNEL_PACK);
    const dnt_buffer *first = &program->buffers[a.buffer], *second = &program->buffers[b.buffer];
    return first->offset < second->offset + second->bytes &&
           second->offset < first->offset + first->bytes;
}

static bool touches(const dnt_program *program, const dnt_step *step, dnt_view view) {
    for (int input = 0; input < step->input_count; input++)
        if (share_memory(program, step->inputs[input], view)) return true;
    return share_memory(program, step->output, view);
}

static bool must_keep_order(const dnt_program *program, const dnt_step *a, const dnt_step *b) {
    return touches(program, a, b->output) || touches(program, b, a->output);
}

/* Each branch is a chain. A step also waits for the latest step of the other branch that it must
 * not overtake, unless its chain has already waited for that one. */
dnt_status dnt_schedule(dnt_program *program) {
    enum { NONE = -1 };
    int latest[DNT_BRANCHES] = {NONE, NONE}, awaited[DNT_BRANCHES] = {NONE, NONE};
    for (int i = 0; i < program->step_count; i++) {
        dnt_step *step = &program->steps[i];
        dnt_branch own = step->branch,
                   other = own == DNT_MAIN_BRANCH ? DNT_SIDE_BRANCH : DNT_MAIN_BRANCH;
        if (latest[own] != NONE) step->dependencies[step->dependency_count++] = latest[own];
        for (int earlier = latest[other]; earlier > awaited[own]; earlier--)
            if (program->steps[earlier].branch == other &&
                must_keep_order(program, &program->steps[earlier], step))
                step->dependencies[step->dependency_count++] = awaited[own] = earlier;
        latest[own] = i;
        step->reversed = i % 2;
    }
    return DNT_OK;
}
