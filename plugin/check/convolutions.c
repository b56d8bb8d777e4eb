/* A back end lists different kernels for different shapes, so the shapes here are chosen to draw
 * out all of them. Their sizes are odd, so that last tiles are ragged. */
#include "check/subjects.h"

#include "check/convolution_case.h"

#define OVERFLOWS .bias = 7e4f

static const dnt_convolution_case SMALL[] = {
    /* First layers. */
    {.input = {2, 37, 35, 3}, {32, 3, 1, DNT_LEAKY, 1}, .is_first_layer = true},
    {.input = {1, 37, 35, 3}, {18, 3, 2, DNT_MISH, 1}, .is_first_layer = true},
    {.input = {1, 21, 19, 1}, {64, 7, 2, DNT_RELU, 1}, .is_first_layer = true},
    {.input = {2, 22, 26, 3},
     {16, 3, 1, DNT_LEAKY, 1},
     .ending = DNT_THEN_POOL,
     .is_first_layer = true},
    {.input = {1, 18, 14, 16}, {32, 3, 1, DNT_LEAKY, 1}, .ending = DNT_THEN_POOL},
    /* Depthwise and grouped. */
    {.input = {2, 13, 11, 44}, {44, 3, 1, DNT_RELU6, 44}},
    {.input = {1, 13, 17, 32}, {32, 5, 2, DNT_SWISH, 32}, .has_shortcut = true},
    {.input = {1, 9, 11, 24}, {40, 3, 1, DNT_LEAKY, 8}},
    {.input = {2, 13, 11, 128}, {128, 3, 1, DNT_LEAKY, 32}},
    {.input = {1, 11, 13, 256}, {256, 3, 2, DNT_LEAKY, 8}},
    /* 1x1 */
    {.input = {2, 14, 10, 64}, {64, 1, 1, DNT_LEAKY, 1}, .ending = DNT_THEN_POOL},
    {.input = {1, 13, 11, 128},
     {128, 1, 1, DNT_LINEAR, 1},
     .has_shortcut = true,
     .sum_activation = DNT_LEAKY},
    {.input = {3, 13, 11, 24}, {40, 1, 1, DNT_LOGISTIC, 1}},
    {.input = {2, 19, 17, 64}, {32, 1, 1, DNT_LEAKY, 1}},
    {.input = {1, 13, 11, 256}, {128, 1, 1, DNT_LEAKY, 1}, .ending = DNT_THEN_UPSAMPLE},
    {.input = {1, 13, 13, 1024}, {255, 1, 1, DNT_LINEAR, 1}},
    {.input = {2, 11, 9, 45}, {75, 1, 1, DNT_RELIE, 1}, .has_shortcut = true},
    /* 3x3 */
    {.input = {2, 23, 19, 32}, {64, 3, 1, DNT_LEAKY, 1}, .has_shortcut = true},
    {.input = {2, 23, 19, 32}, {64, 3, 2, DNT_LEAKY, 1}},
    {.input = {3, 17, 15, 64}, {136, 3, 1, DNT_MISH, 1}, .has_shortcut = true},
    {.input = {1, 23, 21, 64}, {128, 3, 2, DNT_LEAKY, 1}},
    {.input = {1, 15, 13, 128}, {32, 3, 1, DNT_SWISH, 1}},
    {.input = {1, 11, 13, 48}, {72, 3, 1, DNT_LEAKY, 1}, .window = {3, 1, 1, 2, 2}},
    /* Long sums and few tiles, which are split. */
    {.input = {1, 13, 11, 256},
     {264, 3, 1, DNT_LEAKY, 1},
     .has_shortcut = true,
     .sums_in_place = true},
    {.input = {1, 9, 7, 160}, {512, 3, 2, DNT_LEAKY, 1}, .ending = DNT_THEN_UPSAMPLE},
    /* A network's first layers as one. */
    {.input = {2, 37, 35, 3},
     .is_first_layer = true,
     .leads = {{32, 3, 1, DNT_LEAKY, 1}},
     .main = {64, 3, 2, DNT_LEAKY, 1},
     .follower = {32, 1, 1, DNT_LEAKY, 1}},
    {.input = {1, 41, 37, 3},
     .is_first_layer = true,
     .leads = {{32, 3, 2, DNT_LEAKY, 1}},
     .main = {64, 3, 2, DNT_LEAKY, 1}},
    {.input = {1, 27, 29, 3},
     .is_first_layer = true,
     .leads = {{32, 3, 1, DNT_MISH, 1}, {64, 3, 2, DNT_MISH, 1}},
     .main = {128, 1, 1, DNT_MISH, 1},
     .follower = {32, 1, 1, DNT_MISH, 1},
     .follower_channel = 64},
    /* MobileNet's blocks. */
    {.input = {1, 37, 35, 3},
     .is_first_layer = true,
     .leads = {{8, 3, 2, DNT_LEAKY, 1}, {8, 1, 1, DNT_LEAKY, 1}, {8, 3, 1, DNT_LEAKY, 8}},
     .main = {4, 1, 1, DNT_LINEAR, 1}},
    {.input = {2, 19, 17, 16},
     .leads = {{96, 1, 1, DNT_LEAKY, 1}, {96, 3, 1, DNT_LEAKY, 96}},
     .main = {16, 1, 1, DNT_LINEAR, 1},
     .has_shortcut = true,
     .adds_own_input = true},
    {.input = {1, 21, 19, 24},
     .leads = {{136, 1, 1, DNT_RELU6, 1}, {136, 3, 2, DNT_RELU6, 136}},
     .main = {48, 1, 1, DNT_LINEAR, 1}},
    {.input = {1, 11, 9, 96},
     .leads = {{96, 5, 1, DNT_LEAKY, 96}},
     .main = {96, 1, 1, DNT_LINEAR, 1}},
    /* Followers. */
    {.input = {2, 17, 15, 64},
     {128, 3, 1, DNT_LEAKY, 1},
     .has_shortcut = true,
     .sums_in_place = true,
     .follower = {64, 1, 1, DNT_LEAKY, 1}},
    {.input = {1, 13, 11, 128},
     {256, 3, 1, DNT_MISH, 1},
     .follower = {255, 1, 1, DNT_LINEAR, 1},
     .only_follower_reads = true},
    /* The flag that turns a detector to fp32. */
    {.input = {1, 9, 7, 64}, {136, 3, 1, DNT_LEAKY, 1}, OVERFLOWS},
    {.input = {1, 8, 6, 3}, {16, 3, 1, DNT_LEAKY, 1}, OVERFLOWS, .is_first_layer = true},
    {.input = {1, 9, 7, 12}, {12, 3, 1, DNT_LEAKY, 12}, OVERFLOWS},
};

/* More tiles than the largest card runs at once. */
static const dnt_convolution_case LARGE[] = {
    {.input = {2, 131, 133, 16}, {136, 3, 1, DNT_LEAKY, 1}, .has_shortcut = true},
    {.input = {5, 131, 133, 64}, {24, 1, 1, DNT_LEAKY, 1}},
    {.input = {1, 91, 93, 32}, {72, 3, 1, DNT_LEAKY, 1}}, /* only the last tiles are split */
};

/* Each shape takes two numbers, one for each type. */
static void try_shape(dnt_exam *exam, const dnt_convolution_case *shapes, int number) {
    if (number % 2 == 0 && !exam->has_fp16) return;
    dnt_type type = dnt_network_type(exam, number);
    /* Rounding to fp16 alone takes half of its tolerance. */
    dnt_try_convolution(exam, type, &shapes[number / 2], type == DNT_F16 ? 1e-3f : 5e-5f);
}

static void ask_small(dnt_exam *exam, int number) {
    try_shape(exam, SMALL, number % (2 * DNT_COUNT(SMALL)));
}

static void ask_large(dnt_exam *exam, int number) {
    try_shape(exam, LARGE, number % (2 * DNT_COUNT(LARGE)));
}

const dnt_subject dnt_convolutions_subject = {"convolutions", ask_small, 2 * DNT_COUNT(SMALL)};
const dnt_subject dnt_large_convolutions_subject = {"convolutions", ask_large,
                                                    2 * DNT_COUNT(LARGE)};
