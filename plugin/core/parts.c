#include "core/parts.h"

int dnt_constant_of_part(const dnt_convolution_op *fused, int part) {
    return part < fused->lead_count    ? DNT_LEAD_CONSTANTS + part
           : part == fused->lead_count ? DNT_MAIN_CONSTANT
                                       : DNT_FOLLOWER_CONSTANT;
}

dnt_op dnt_op_of_companion(dnt_companion companion) {
    return (dnt_op){DNT_OP_CONVOLVE, .convolution = {companion.filter, companion.window,
                                                     .activation = companion.activation}};
}

dnt_companion dnt_as_companion(const dnt_convolution_op *op) {
    return (dnt_companion){op->filter, op->window, op->activation};
}

static dnt_task plain_task(dnt_companion companion, dnt_tensor input, dnt_tensor output) {
    return (dnt_task){dnt_op_of_companion(companion), .inputs = {input}, output, .input_count = 1};
}

static dnt_tensor result_of(dnt_companion lead, dnt_tensor input) {
    return (dnt_tensor){.n = input.n,
                        .h = dnt_windows_along(input.h, lead.window, lead.window.stride_y),
                        .w = dnt_windows_along(input.w, lead.window, lead.window.stride_x),
                        .c = lead.filter.outputs,
                        .pitch = dnt_round_up(lead.filter.outputs, DNT_CHANNEL_PACK),
                        .type = input.type == DNT_I8 ? DNT_F16 : input.type};
}

static dnt_task main_part(const dnt_task *fused, dnt_tensor input) {
    const dnt_convolution_op *op = &fused->op.convolution;
    dnt_task part = plain_task(dnt_as_companion(op), input, fused->output);
    part.op.convolution.ending = op->ending;
    part.op.convolution.sum_activation = op->sum_activation;
    part.inputs[1] = fused->inputs[1];
    part.input_count = fused->input_count;
    return part;
}

static dnt_task follower_part(const dnt_task *fused) {
    const dnt_convolution_op *op = &fused->op.convolution;
    dnt_tensor input = fused->output;
    if (input.data)
        input.data = (char *)input.data + op->follower_channel * dnt_type_bytes(input.type);
    input.c = op->follower.filter.inputs;
    return plain_task(op->follower, input, fused->follower_output);
}

int dnt_take_apart(const dnt_task *fused, dnt_task parts[DNT_MOST_PARTS]) {
    const dnt_convolution_op *op = &fused->op.convolution;
    dnt_tensor input = fused->inputs[0];
    int count = 0;
    for (; count < op->lead_count; input = parts[count++].output)
        parts[count] = plain_task(op->leads[count], input, result_of(op->leads[count], input));
    parts[count++] = main_part(fused, input);
    if (op->has_follower) parts[count++] = follower_part(fused);
    for (int i = 0; i < count; i++)
        parts[i].constants[DNT_MAIN_CONSTANT] = fused->constants[dnt_constant_of_part(op, i)];
    return count;
}

double dnt_count_flops(const dnt_task *task) {
    if (task->op.kind != DNT_OP_CONVOLVE) return 0;
    dnt_task parts[DNT_MOST_PARTS];
    double flops = 0;
    for (int i = 0, count = dnt_take_apart(task, parts); i < count; i++)
        flops += 2.0 * (double)dnt_filter_weights(parts[i].op.convolution.filter) *
                 dnt_pixels(dnt_convolved(&parts[i]));
    return flops;
}

int dnt_results_of(const dnt_task *task, dnt_tensor results[DNT_MOST_OUTPUTS]) {
    bool has_follower = dnt_has_follower(&task->op);
    int count = 0;
    if (!has_follower || !task->op.convolution.only_follower_reads) results[count++] = task->output;
    if (has_follower) results[count++] = task->follower_output;
    return count;
}
