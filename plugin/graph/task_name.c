#include "graph/task_name.h"

#include "core/parts.h"
#include "graph/graph.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static void append(char name[DNT_TASK_NAME_ROOM],
                                                         const char *format, ...) {
    size_t length = strlen(name);
    va_list values;
    va_start(values, format);
    vsnprintf(name + length, DNT_TASK_NAME_ROOM - length, format, values);
    va_end(values);
}

static void append_part(char name[DNT_TASK_NAME_ROOM], const dnt_task *part) {
    const dnt_convolution_op *op = &part->op.convolution;
    append(name, "%d/%d to %d groups %d size %d stride %dx%d pad %d dilation %d %s",
           op->filter.inputs, op->filter.padded_inputs, op->filter.outputs, op->filter.groups,
           op->window.size, op->window.stride_x, op->window.stride_y, op->window.pad,
           op->window.dilation, dnt_activation_name(op->activation));
    if (part->input_count > 1) append(name, " +shortcut");
    if (op->sum_activation != DNT_LINEAR)
        append(name, " %s", dnt_activation_name(op->sum_activation));
    append(name, "%s", dnt_ending_suffix(op->ending));
    if ((part->output.type == DNT_I8) != (part->inputs[0].type == DNT_I8))
        append(name, " as %s", dnt_arithmetic_name(part->output.type));
}

void dnt_name_convolution(const dnt_task *task, char name[DNT_TASK_NAME_ROOM]) {
    const dnt_convolution_op *op = &task->op.convolution;
    dnt_tensor in = task->inputs[0];
    snprintf(name, DNT_TASK_NAME_ROOM, "%s batch %d %dx%dx", dnt_arithmetic_name(in.type), in.n,
             in.w, in.h);
    dnt_task parts[DNT_MOST_PARTS];
    for (int i = 0, count = dnt_take_apart(task, parts); i < count; i++) {
        if (i > op->lead_count)
            append(name, " %s from %d by ", op->only_follower_reads ? "only read" : "also read",
                   op->follower_channel);
        else if (i > 0)
            append(name, " into ");
        append_part(name, &parts[i]);
    }
}
