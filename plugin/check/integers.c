/* Every op that reads or writes int8. A card has those kernels if it has fp16's. */
#include "check/subjects.h"

#include "check/convolution_case.h"

static const dnt_convolution_case OF_INT8[] = {
    {.input = {2, 23, 19, 32}, {64, 3, 1, DNT_LEAKY, 1}, .has_shortcut = true},
    {.input = {2, 21, 19, 32}, {32, 3, 1, DNT_MISH, 1}},
    {.input = {1, 23, 21, 64}, {128, 3, 2, DNT_LEAKY, 1}, .follower = {64, 1, 1, DNT_LEAKY, 1}},
    {.input = {2, 17, 15, 64},
     {128, 3, 1, DNT_MISH, 1},
     .has_shortcut = true,
     .sums_in_place = true,
     .follower = {64, 1, 1, DNT_MISH, 1}},
    {.input = {1, 13, 11, 128},
     {128, 3, 1, DNT_LEAKY, 1},
     .follower = {255, 1, 1, DNT_LINEAR, 1},
     .follower_converts = true,
     .only_follower_reads = true},
    {.input = {1, 9, 7, 256}, {272, 3, 1, DNT_SWISH, 1}, .has_shortcut = true},
    {.input = {2, 13, 11, 128}, {128, 3, 1, DNT_LEAKY, 32}},
    {.input = {2, 19, 17, 64}, {32, 1, 1, DNT_LEAKY, 1}},
    {.input = {2, 14, 10, 128}, {128, 1, 1, DNT_LEAKY, 1}, .ending = DNT_THEN_POOL},
    {.input = {1, 13, 11, 256}, {128, 1, 1, DNT_LEAKY, 1}, .ending = DNT_THEN_UPSAMPLE},
    {.input = {1, 13, 13, 1024}, {255, 1, 1, DNT_LINEAR, 1}, .converts = true},
};

static const dnt_convolution_case FROM_FP16[] = {
    {.input = {2, 23, 19, 32}, {64, 3, 1, DNT_LEAKY, 1}, .converts = true},
    {.input = {1, 18, 14, 16}, {32, 3, 1, DNT_LEAKY, 1}, .ending = DNT_THEN_POOL, .converts = true},
    {.input = {2, 37, 35, 3},
     .is_first_layer = true,
     .leads = {{32, 3, 1, DNT_LEAKY, 1}},
     .main = {64, 3, 2, DNT_LEAKY, 1},
     .follower = {32, 1, 1, DNT_LEAKY, 1},
     .converts = true},
    {.input = {1, 27, 29, 3},
     .is_first_layer = true,
     .leads = {{32, 3, 1, DNT_MISH, 1}, {64, 3, 2, DNT_MISH, 1}},
     .main = {128, 1, 1, DNT_MISH, 1},
     .follower = {32, 1, 1, DNT_MISH, 1},
     .follower_channel = 64,
     .converts = true},
};

enum { CONVOLUTIONS = DNT_COUNT(OF_INT8) + DNT_COUNT(FROM_FP16) };

static void ask_convolution(dnt_exam *exam, int number) {
    if (!exam->has_fp16) return;
    number %= CONVOLUTIONS;
    if (number < DNT_COUNT(OF_INT8))
        dnt_try_convolution(exam, DNT_I8, &OF_INT8[number], 1e-3f);
    else
        dnt_try_convolution(exam, DNT_F16, &FROM_FP16[number - DNT_COUNT(OF_INT8)], 1e-3f);
}

/* `size` goes from the output's to the input's. */
static dnt_op moving_op(int number, dnt_size *size) {
    dnt_size out = *size;
    switch (number) {
    case 0: return (dnt_op){DNT_OP_MAX_POOL, .pool = {3, 1, 1, 1, 1}};
    case 1:
        *size = (dnt_size){out.n, 2 * out.h, 2 * out.w, out.c};
        return (dnt_op){DNT_OP_MAX_POOL, .pool = {2, 2, 2, 0, 1}};
    case 2:
        size->c /= 3;
        return (dnt_op){DNT_OP_MAX_POOL, .pool = {5, 1, 1, 2, 1}, .later_pools = {2, {5, 5}}};
    case 3:
        *size = (dnt_size){out.n, out.h / 2, out.w / 2, out.c};
        return (dnt_op){DNT_OP_COPY, .copy.scale = 1};
    default:
        *size = (dnt_size){out.n, 2 * out.h, 2 * out.w, out.c / 4};
        return (dnt_op){DNT_OP_REORG, .reorg.stride = 2};
    }
}

enum { MOVING_OPS = 5 };

static void ask_move(dnt_exam *exam, int number) {
    if (!exam->has_fp16) return;
    dnt_size size = {2, 0, 0, 192};
    size.h = 2 * dnt_any_int(exam, 1, 7);
    size.w = 2 * dnt_any_int(exam, 1, 7);
    dnt_twin out = dnt_output_twin(exam, DNT_I8, size, 0);
    dnt_op op = moving_op(number % MOVING_OPS, &size);
    dnt_twin in = dnt_input_twin(exam, DNT_I8, size, size.c);
    out.device.scale = in.device.scale;
    dnt_try_every_kernel(exam, dnt_task_of_twins(exam, op, in, (dnt_twin){0}, out), 0,
                         "values that only move");
}

/* The number's bits say which of the three tensors are fp16. */
static void ask_sum(dnt_exam *exam, int number) {
    if (!exam->has_fp16) return;
    const dnt_type types[] = {DNT_I8, DNT_F16};
    dnt_size size = {2, 7, dnt_any_int(exam, 1, 19), 48};
    dnt_twin in = dnt_input_twin(exam, types[number & 1], size, size.c);
    dnt_twin other = dnt_input_twin(exam, types[number >> 1 & 1], size, size.c);
    dnt_twin out = dnt_output_twin(exam, types[number >> 2 & 1], size, 0);
    dnt_op op = {DNT_OP_ADD, .elementwise.activation = DNT_ANY(exam, DNT_LINEAR, DNT_LEAKY)};
    dnt_try_every_kernel(exam, dnt_task_of_twins(exam, op, in, other, out), 6e-4f, "a sum");
}

const dnt_subject dnt_int8_convolutions_subject = {"convolutions", ask_convolution, CONVOLUTIONS};
const dnt_subject dnt_int8_moves_subject = {"pools and copies", ask_move, MOVING_OPS};
const dnt_subject dnt_int8_sums_subject = {"sums", ask_sum, 7};
