/* The ops of a network other than convolution. */
#include "check/subjects.h"

#include "check/twins.h"
#include "graph/graph.h"

#include <stdio.h>

static dnt_size any_size(dnt_exam *exam) {
    dnt_size size;
    size.n = dnt_any_int(exam, 1, 3);
    size.h = dnt_any_int(exam, 1, 19);
    size.w = dnt_any_int(exam, 1, 19);
    size.c = DNT_ANY(exam, 1, 3, 8, 13, 16, 40);
    return size;
}

static dnt_twin input_of(dnt_exam *exam, int number, dnt_size size) {
    return dnt_input_twin(exam, dnt_network_type(exam, number), size,
                          dnt_round_up(size.c, DNT_CHANNEL_PACK));
}

static dnt_twin output_of(dnt_exam *exam, int number, dnt_size size) {
    return dnt_output_twin(exam, dnt_network_type(exam, number), size,
                           DNT_ANY(exam, 0, DNT_CHANNEL_PACK));
}

static void try_task(dnt_exam *exam, dnt_twin_task task, const char *description) {
    dnt_try_every_kernel(exam, task, task.device.output.type == DNT_F16 ? 6e-4f : 2e-6f,
                         description);
}

static void try_op(dnt_exam *exam, dnt_op op, dnt_twin in, dnt_twin out, const char *description) {
    try_task(exam, dnt_task_of_twins(exam, op, in, (dnt_twin){0}, out), description);
}

static void ask_spp(dnt_exam *exam, int number) {
    dnt_size size = any_size(exam);
    size.c = dnt_round_up(size.c, DNT_CHANNEL_PACK);
    size.w += DNT_ANY(exam, 0, 0, 20);
    int side = DNT_ANY(exam, 3, 5, 5);
    dnt_op op = {DNT_OP_MAX_POOL, .pool = {side, 1, 1, side / 2, 1}};
    op.later_pools.count = DNT_ANY(exam, 1, 2, 2);
    for (int i = 0; i < op.later_pools.count; i++)
        op.later_pools.sizes[i] = DNT_ANY(exam, 3, 5, 5, 7);
    dnt_twin in = input_of(exam, number, size);
    size.c *= 1 + op.later_pools.count;
    dnt_twin_task task =
        dnt_task_of_twins(exam, op, in, (dnt_twin){0}, output_of(exam, number, size));
    if (exam->backend->kernels->fuses(&task.device)) try_task(exam, task, "maxima as in SPP");
}

static void ask_pool(dnt_exam *exam, int number) {
    dnt_size size = any_size(exam);
    int side = DNT_ANY(exam, 2, 2, 3, 5, 9, 13), across = DNT_ANY(exam, 1, 2),
        down = DNT_ANY(exam, 1, 2, 3);
    dnt_op op = {number / 2 % 2 ? DNT_OP_AVERAGE_POOL : DNT_OP_MAX_POOL,
                 .pool = {side, across, down, (side - 1) / 2, 1}};
    char description[DNT_NAME_ROOM];
    snprintf(description, sizeof description, "%s of %dx%d, stride %dx%d",
             op.kind == DNT_OP_MAX_POOL ? "maximum" : "average", side, side, across, down);
    dnt_twin in = input_of(exam, number, size);
    size.h = dnt_divide_up(size.h, down);
    size.w = dnt_divide_up(size.w, across);
    try_op(exam, op, in, output_of(exam, number, size), description);
}

/* A copy alone may start inside a pack of channels. */
static void ask_copy(dnt_exam *exam, int number) {
    dnt_size size = any_size(exam);
    int repeat = DNT_ANY(exam, 1, 1, 2, 3), margin = DNT_ANY(exam, 0, 8, 3, 13),
        end = margin + size.c;
    dnt_op op = {DNT_OP_COPY, .copy.scale = (float)DNT_ANY(exam, 1, 1, 3)};
    if (DNT_ANY(exam, false, true)) op.copy.zeros = dnt_round_up(end, DNT_CHANNEL_PACK) - end;
    char description[DNT_NAME_ROOM];
    snprintf(description, sizeof description, "a copy to channel %d", margin);
    dnt_twin in = input_of(exam, number, size);
    size.h *= repeat;
    size.w *= repeat;
    try_op(exam, op, in, dnt_output_twin(exam, in.device.type, size, margin), description);
}

static void ask_reorg(dnt_exam *exam, int number) {
    bool is_darknets = number / 2 % 2;
    int stride = DNT_ANY(exam, 2, 2, 3), cells = stride * stride;
    dnt_size out = any_size(exam);
    out.c = dnt_any_int(exam, 1, 5) * cells * (is_darknets ? cells : 1);
    dnt_twin in =
        input_of(exam, number, (dnt_size){out.n, out.h * stride, out.w * stride, out.c / cells});
    dnt_op op = {is_darknets ? DNT_OP_REORG : DNT_OP_SPACE_TO_DEPTH, .reorg.stride = stride};
    try_op(exam, op, in, output_of(exam, number, out), is_darknets ? "reorg" : "space to depth");
}

/* A product's may repeat along some axes. A sum's may have other channels, or be absent. */
static dnt_twin second_input(dnt_exam *exam, int number, dnt_op_kind kind, dnt_size size) {
    enum { ALIKE, ONE_WAY, OTHER_WAY } form = dnt_any_int(exam, ALIKE, OTHER_WAY);
    if (kind == DNT_OP_ADD && form == OTHER_WAY) return (dnt_twin){0};
    if (kind == DNT_OP_ADD && form == ONE_WAY) size.c = dnt_any_int(exam, 1, 50);
    if (kind == DNT_OP_MULTIPLY && form == ONE_WAY) size.h = size.w = 1;
    if (kind == DNT_OP_MULTIPLY && form == OTHER_WAY) size.c = 1;
    return input_of(exam, number, size);
}

/* Half of a sum's inputs get weights. The first's reach the outer pieces of the activations. */
static void add_weights(dnt_exam *exam, dnt_twin_task *task) {
    size_t count = dnt_round_up(task->host.output.c, DNT_CHANNEL_PACK);
    for (int i = 0; i < DNT_MOST_CONSTANTS; i++) {
        if (DNT_ANY(exam, false, true)) continue;
        float reach = i == 0 ? 7 : 1;
        task->host.constants[i] = dnt_any_floats(exam, count, -reach, reach);
        task->device.constants[i] = dnt_send(exam, task->host.constants[i], count * sizeof(float));
    }
}

static void ask_sum_or_product(dnt_exam *exam, int number) {
    dnt_size size = any_size(exam);
    dnt_op op = {DNT_ANY(exam, DNT_OP_ADD, DNT_OP_ADD, DNT_OP_MULTIPLY),
                 .elementwise.activation = number / 2 % DNT_ACTIVATIONS};
    dnt_twin in = input_of(exam, number, size), other = second_input(exam, number, op.kind, size);
    dnt_twin_task task = dnt_task_of_twins(exam, op, in, other, output_of(exam, number, size));
    if (op.kind == DNT_OP_ADD) add_weights(exam, &task);
    char description[DNT_NAME_ROOM];
    snprintf(description, sizeof description, "%s with %dx%dx%d +%s",
             op.kind == DNT_OP_ADD ? "a sum" : "a product", other.host.w, other.host.h,
             other.host.c, dnt_activation_name(op.elementwise.activation));
    try_task(exam, task, description);
}

const dnt_subject dnt_pools_subject = {"pools", ask_pool, 24};
const dnt_subject dnt_spp_subject = {"pools", ask_spp, 6};
const dnt_subject dnt_copies_subject = {"copies", ask_copy, 16};
const dnt_subject dnt_reorgs_subject = {"reorgs", ask_reorg, 8};
const dnt_subject dnt_sums_and_products_subject = {"sums", ask_sum_or_product, 2 * DNT_ACTIVATIONS};
