#include "passes/tuning.h"

#include "graph/graph.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void dnt_name_convolution(const dnt_task *task, char name[DNT_TASK_NAME_ROOM]) {
    static const char *const endings[] = {
        [DNT_THEN_STORE] = "", [DNT_THEN_UPSAMPLE] = " +upsample", [DNT_THEN_POOL] = " +maxpool"};
    const dnt_convolution_op *op = &task->op.convolution;
    dnt_tensor in = task->inputs[0];
    snprintf(
        name, DNT_TASK_NAME_ROOM,
        "%s batch %d %dx%dx%d/%d to %d groups %d size %d stride %dx%d pad %d dilation %d %s%s%s",
        in.type == DNT_F16 ? "fp16" : "fp32", in.n, in.w, in.h, op->filter.inputs,
        op->filter.padded_inputs, op->filter.outputs, op->filter.groups, op->window.size,
        op->window.stride_x, op->window.stride_y, op->window.pad, op->window.dilation,
        dnt_activation_name(op->activation), task->input_count > 1 ? " +shortcut" : "",
        endings[op->ending]);
}

static int by_task(const void *first, const void *second) {
    return strcmp(((const dnt_choice *)first)->task, ((const dnt_choice *)second)->task);
}

void dnt_sort_choices(dnt_tuning *tuning) {
    if (tuning->count > 1) qsort(tuning->choices, tuning->count, sizeof(dnt_choice), by_task);
}

const char *dnt_find_choice(const dnt_tuning *tuning, const char *task) {
    if (tuning->count == 0) return NULL;
    const dnt_choice *found = bsearch(&(dnt_choice){.task = task}, tuning->choices, tuning->count,
                                      sizeof *found, by_task);
    return found ? found->kernel : NULL;
}
