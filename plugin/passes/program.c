#include "passes/passes.h"

#include <stdlib.h>
#include <string.h>

dnt_status dnt_compile(const dnt_graph *graph, dnt_target target, dnt_program *program) {
    *program = (dnt_program){.graph = graph, .target = target};
    if (target.batch < 1 || target.batch > DNT_MAX_BATCH)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "a batch of %d is outside 1 to %d", target.batch,
                        DNT_MAX_BATCH);
    DNT_TRY(dnt_lower(program));
    if (!target.unfused && !target.keeps_layers) DNT_TRY(dnt_fuse(program));
    DNT_TRY(dnt_assign_branches(program));
    DNT_TRY(dnt_place_buffers(program));
    if (!target.lacks_device) DNT_TRY(dnt_choose_kernels(program));
    return dnt_schedule(program);
}

void dnt_program_free(dnt_program *program) {
    free(program->shapes);
    free(program->views);
    free(program->steps);
    free(program->buffers);
    *program = (dnt_program){0};
}

dnt_tensor dnt_tensor_of(const dnt_program *program, dnt_view view, char *arena) {
    const dnt_buffer *buffer = &program->buffers[view.buffer];
    size_t offset = buffer->offset + view.channel * dnt_type_bytes(buffer->type);
    return (dnt_tensor){.data = arena ? arena + offset : NULL,
                        .n = program->target.batch,
                        .h = view.shape.h,
                        .w = view.shape.w,
                        .c = view.shape.c,
                        .pitch = buffer->pitch,
                        .type = buffer->type,
                        .scale = view.scale};
}

dnt_task dnt_task_of(const dnt_program *program, const dnt_step *step, char *arena) {
    dnt_task task = {.op = step->op,
                     .kernel = step->kernel,
                     .output = dnt_tensor_of(program, step->output, arena),
                     .input_count = step->input_count,
                     .reversed = step->reversed,
                     .dependency_count = step->dependency_count};
    for (int i = 0; i < step->input_count; i++)
        task.inputs[i] = dnt_tensor_of(program, step->inputs[i], arena);
    if (dnt_has_follower(&step->op))
        task.follower_output = dnt_tensor_of(program, step->follower_output, arena);
    memcpy(task.dependencies, step->dependencies, sizeof task.dependencies);
    return task;
}
