/* Decides which steps may run side by side, and which must wait for which. */
#include "passes/passes.h"

#include <stdlib.h>

dnt_status dnt_assign_branches(dnt_program *program) {
    bool *is_needed = calloc(program->buffer_count, sizeof *is_needed);
    if (!is_needed) return DNT_OUT_OF_MEMORY;
    is_needed[dnt_view_of(program, dnt_last_head(program->graph)).buffer] = true;
    for (int i = program->step_count - 1; i >= 0; i--) {
        dnt_step *step = &program->steps[i];
        dnt_view outputs[DNT_MOST_OUTPUTS];
        step->branch = DNT_SIDE_BRANCH;
        for (int output = 0, count = dnt_outputs_of(step, outputs); output < count; output++)
            if (is_needed[outputs[output].buffer]) step->branch = DNT_MAIN_BRANCH;
        for (int input = 0; input < step->input_count && step->branch == DNT_MAIN_BRANCH; input++)
            is_needed[step->inputs[input].buffer] = true;
    }
    free(is_needed);
    return DNT_OK;
}

static bool share_memory(const dnt_program *program, dnt_view a, dnt_view b) {
    if (a.buffer == b.buffer) return dnt_share_channels(a, b);
    const dnt_buffer *first = &program->buffers[a.buffer], *second = &program->buffers[b.buffer];
    return first->offset < second->offset + second->bytes &&
           second->offset < first->offset + first->bytes;
}

static bool writes_to(const dnt_program *program, const dnt_step *step, dnt_view view) {
    dnt_view outputs[DNT_MOST_OUTPUTS];
    for (int output = 0, count = dnt_outputs_of(step, outputs); output < count; output++)
        if (share_memory(program, outputs[output], view)) return true;
    return false;
}

static bool disturbs(const dnt_program *program, const dnt_step *writer, const dnt_step *other) {
    for (int input = 0; input < other->input_count; input++)
        if (writes_to(program, writer, other->inputs[input])) return true;
    return writes_to(program, writer, other->output) ||
           (dnt_has_follower(&other->op) && writes_to(program, writer, other->follower_output));
}

static bool must_keep_order(const dnt_program *program, const dnt_step *a, const dnt_step *b) {
    return disturbs(program, a, b) || disturbs(program, b, a);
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
