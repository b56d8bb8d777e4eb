/* A back end lists different kernels for different shapes, so the shapes here are chosen to draw
 * out all of them. Their sizes are odd, so that last tiles are ragged. */
#include "check/subjects.h"

#include "check/twins.h"
#include "cpu/reference/reference.h"
#include "graph/graph.h"

#include <stdio.h>

typedef struct {
    dnt_size input; /* up to 4 channels are stored as a network's input is */
    int outputs, size, stride;
    dnt_activation activation;
    bool has_shortcut;
    bool overflows; /* in fp16 */
    dnt_ending ending;
    int groups, dilation; /* 0 counts as 1 */
} convolution;

static const convolution SMALL[] = {
    /* First layers. */
    {.input = {2, 37, 35, 3}, 32, 3, 1, DNT_LEAKY},
    {.input = {1, 37, 35, 3}, 18, 3, 2, DNT_MISH},
    {.input = {1, 21, 19, 1}, 64, 7, 2, DNT_RELU},
    {.input = {2, 22, 26, 3}, 16, 3, 1, DNT_LEAKY, .ending = DNT_THEN_POOL},
    {.input = {1, 18, 14, 16}, 32, 3, 1, DNT_LEAKY, .ending = DNT_THEN_POOL},
    /* Depthwise and grouped. */
    {.input = {2, 13, 11, 44}, 44, 3, 1, DNT_RELU6, .groups = 44},
    {.input = {1, 13, 17, 32}, 32, 5, 2, DNT_SWISH, true, .groups = 32},
    {.input = {1, 9, 11, 24}, 40, 3, 1, DNT_LEAKY, .groups = 8},
    /* 1x1 */
    {.input = {3, 13, 11, 24}, 40, 1, 1, DNT_LOGISTIC},
    {.input = {2, 19, 17, 64}, 32, 1, 1, DNT_LEAKY},
    {.input = {1, 13, 11, 256}, 128, 1, 1, DNT_LEAKY, .ending = DNT_THEN_UPSAMPLE},
    {.input = {1, 13, 13, 1024}, 255, 1, 1, DNT_LINEAR},
    {.input = {2, 11, 9, 45}, 75, 1, 1, DNT_RELIE, true},
    /* 3x3 */
    {.input = {2, 23, 19, 32}, 64, 3, 1, DNT_LEAKY, true},
    {.input = {2, 23, 19, 32}, 64, 3, 2, DNT_LEAKY},
    {.input = {3, 17, 15, 64}, 136, 3, 1, DNT_MISH, true},
    {.input = {1, 23, 21, 64}, 128, 3, 2, DNT_LEAKY},
    {.input = {1, 15, 13, 128}, 32, 3, 1, DNT_SWISH},
    {.input = {1, 11, 13, 48}, 72, 3, 1, DNT_LEAKY, .dilation = 2},
    /* Long sums and few tiles, which are split. */
    {.input = {1, 13, 11, 256}, 264, 3, 1, DNT_LEAKY, true},
    {.input = {1, 9, 7, 160}, 512, 3, 2, DNT_LEAKY, .ending = DNT_THEN_UPSAMPLE},
    /* The flag that turns a detector to fp32. */
    {.input = {1, 9, 7, 64}, 136, 3, 1, DNT_LEAKY, .overflows = true},
    {.input = {1, 8, 6, 3}, 16, 3, 1, DNT_LEAKY, .overflows = true},
    {.input = {1, 9, 7, 12}, 12, 3, 1, DNT_LEAKY, .groups = 12, .overflows = true},
};

/* More tiles than the largest card runs at once. */
static const convolution LARGE[] = {
    {.input = {2, 131, 133, 16}, 136, 3, 1, DNT_LEAKY, true},
    {.input = {5, 131, 133, 64}, 24, 1, 1, DNT_LEAKY},
    {.input = {1, 91, 93, 32}, 72, 3, 1, DNT_LEAKY}, /* only the last tiles are split */
};

/* The weights are exact in the type, and their scales are powers of two, so that both sides have
 * the same filter. */
static void add_filter(dnt_exam *exam, dnt_twin_task *task) {
    const dnt_filter_table *filters = exam->backend->filters;
    dnt_filter_shape shape = task->host.op.convolution.filter;
    dnt_type type = task->device.output.type;
    size_t count = dnt_filter_weights(shape);
    float bias = task->overflows ? 7e4f : 0,
          *scales = dnt_borrow(exam, shape.outputs * sizeof *scales);
    for (int i = 0; i < shape.outputs; i++)
        scales[i] =
            ldexpf((float)DNT_ANY(exam, 2, 4, -2), -ilogb((double)count / shape.outputs) / 2);
    dnt_filter_source source = {shape, .scales = scales};
    source.weights = dnt_as_floats(exam, dnt_noise(exam, type, count), type, count);
    source.biases = dnt_any_floats(exam, shape.outputs, bias - 1, bias + 1);

    void *host = dnt_borrow(exam, dnt_cpu_filter_bytes(shape, DNT_F32));
    void *device = dnt_borrow_from_backend(exam, DNT_DEVICE_MEMORY, filters->bytes(shape, type));
    void *staging = dnt_borrow_from_backend(exam, DNT_DEVICE_MEMORY,
                                            (count + 2 * (size_t)shape.outputs) * sizeof(float));
    dnt_must(exam, dnt_cpu_pack_filter(&source, DNT_F32, host, NULL, NULL));
    dnt_must(exam, filters->pack(&source, type, device, staging, exam->stream));
    task->host.constants[0] = host;
    task->device.constants[0] = device;
}

static dnt_op op_of(convolution c) {
    int stored = c.input.c <= 4 ? 4 : dnt_round_up(c.input.c, DNT_CHANNEL_PACK);
    int dilation = dnt_max(c.dilation, 1);
    return (dnt_op){DNT_OP_CONVOLVE,
                    .convolution = {{c.input.c, c.outputs, dnt_max(c.groups, 1), c.size, stored},
                                    {c.size, c.stride, c.stride, c.size / 2 * dilation, dilation},
                                    c.activation,
                                    c.ending}};
}

static dnt_twin_task task_of(dnt_exam *exam, dnt_type type, convolution c) {
    dnt_op op = op_of(c);
    dnt_size size = {c.input.n, dnt_divide_up(c.input.h, c.stride),
                     dnt_divide_up(c.input.w, c.stride), c.outputs};
    dnt_twin in = dnt_input_twin(exam, type, c.input, op.convolution.filter.padded_inputs),
             other = {0};
    if (c.has_shortcut)
        other = dnt_input_twin(exam, type, size, dnt_round_up(size.c, DNT_CHANNEL_PACK));
    if (c.ending == DNT_THEN_UPSAMPLE) size = (dnt_size){size.n, size.h * 2, size.w * 2, size.c};
    if (c.ending == DNT_THEN_POOL) size = (dnt_size){size.n, size.h / 2, size.w / 2, size.c};
    dnt_twin out = dnt_output_twin(exam, type, size, DNT_ANY(exam, 0, DNT_CHANNEL_PACK));
    return dnt_task_of_twins(exam, op, in, other, out);
}

static void try_convolution(dnt_exam *exam, dnt_type type, convolution c) {
    dnt_twin_task task = task_of(exam, type, c);
    bool is_fused = c.has_shortcut || c.ending != DNT_THEN_STORE;
    if (is_fused && !exam->backend->kernels->fuses(&task.device)) return;
    task.overflows = c.overflows && type == DNT_F16;
    add_filter(exam, &task);
    char description[DNT_NAME_ROOM];
    snprintf(description, sizeof description, "%dx%d/%d, groups %d, dilation %d +%s%s%s", c.size,
             c.size, c.stride, dnt_max(c.groups, 1), dnt_max(c.dilation, 1),
             dnt_activation_name(c.activation), c.has_shortcut ? " +shortcut" : "",
             dnt_ending_suffix(c.ending));
    /* Rounding to fp16 alone takes half of its tolerance. */
    dnt_try_every_kernel(exam, task, type == DNT_F16 ? 1e-3f : 5e-5f, description);
}

/* Each shape takes two numbers, one for each type. */
static void try_shape(dnt_exam *exam, const convolution *shapes, int number) {
    if (number % 2 == 1 || exam->has_fp16)
        try_convolution(exam, dnt_network_type(exam, number), shapes[number / 2]);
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
