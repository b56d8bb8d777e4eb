#include "check/convolution_case.h"

#include "core/parts.h"
#include "cpu/reference/reference.h"
#include "graph/int8.h"
#include "graph/task_name.h"

static const float FIRST_BEYOND_FP16 = 65520;

static int padded(int channels) {
    return dnt_round_up(channels, DNT_CHANNEL_PACK);
}

static dnt_companion companion_of(dnt_recipe recipe, int inputs, int stored) {
    return (dnt_companion){{inputs, recipe.outputs, dnt_max(recipe.groups, 1), recipe.size, stored},
                           {recipe.size, recipe.stride, recipe.stride, recipe.size / 2, 1},
                           recipe.activation};
}

static dnt_size size_after(dnt_companion convolution, dnt_size size) {
    dnt_window reach = convolution.window;
    reach.size = (reach.size - 1) * reach.dilation + 1;
    return (dnt_size){size.n, dnt_windows_along(size.h, reach, reach.stride_y),
                      dnt_windows_along(size.w, reach, reach.stride_x), convolution.filter.outputs};
}

/* `size` goes from the input's to that of the main convolution's result. */
static dnt_op op_of(const dnt_convolution_case *c, int stored, dnt_size *size) {
    dnt_convolution_op op = {.ending = c->ending, .sum_activation = c->sum_activation};
    for (int i = 0; i < DNT_MOST_LEADS && c->leads[i].outputs; i++, stored = padded(size->c)) {
        op.leads[op.lead_count++] = companion_of(c->leads[i], size->c, stored);
        *size = size_after(op.leads[i], *size);
    }
    dnt_companion own = companion_of(c->main, size->c, stored);
    op.filter = own.filter;
    op.window = c->window.size ? c->window : own.window;
    op.activation = own.activation;
    *size = size_after(dnt_as_companion(&op), *size);
    if (c->follower.outputs) {
        int inputs = c->follower_inputs ? c->follower_inputs : size->c - c->follower_channel;
        op.has_follower = true;
        op.only_follower_reads = c->only_follower_reads;
        op.follower_channel = c->follower_channel;
        op.follower = companion_of(c->follower, inputs, padded(inputs));
    }
    return (dnt_op){DNT_OP_CONVOLVE, .convolution = op};
}

static dnt_twin output_twin(dnt_exam *exam, dnt_type type, bool converts, dnt_size size) {
    if (converts) type = type == DNT_I8 ? DNT_F16 : DNT_I8;
    return dnt_output_twin(exam, type, size, DNT_ANY(exam, 0, DNT_CHANNEL_PACK));
}

static dnt_twin_task task_of(dnt_exam *exam, dnt_type type, const dnt_convolution_case *c) {
    int stored = c->is_first_layer ? 4 : padded(c->input.c);
    dnt_size size = c->input;
    dnt_op op = op_of(c, stored, &size);
    dnt_twin in = dnt_input_twin(exam, type, c->input, stored), other = {0};
    if (c->has_shortcut)
        other = c->adds_own_input ? in : dnt_input_twin(exam, type, size, padded(size.c));
    if (c->ending == DNT_THEN_UPSAMPLE) size = (dnt_size){size.n, size.h * 2, size.w * 2, size.c};
    if (c->ending == DNT_THEN_POOL) size = (dnt_size){size.n, size.h / 2, size.w / 2, size.c};
    dnt_twin_task task =
        dnt_task_of_twins(exam, op, in, other, output_twin(exam, type, c->converts, size));
    if (c->sums_in_place) dnt_move_shortcut_to_output(exam, &task);
    if (c->follower.outputs) {
        size.c = c->follower.outputs;
        task.follower_out = output_twin(exam, task.out.device.type, c->follower_converts, size);
        task.host.follower_output = task.follower_out.host;
        task.device.follower_output = task.follower_out.device;
    }
    task.overflows = type != DNT_F32 && c->bias > FIRST_BEYOND_FP16;
    return task;
}

/* The weights are exact in the type, and their scales are powers of two, so that both sides have
 * the same filter. */
static dnt_filter_source any_filter(dnt_exam *exam, dnt_tensor input, dnt_filter_shape shape,
                                    float gain, float bias) {
    dnt_type type = input.scale ? DNT_F32 : input.type;
    size_t count = dnt_filter_weights(shape);
    float reach = gain / sqrtf((float)count / (float)shape.outputs);
    float *scales = dnt_borrow(exam, shape.outputs * sizeof *scales);
    for (int i = 0; i < shape.outputs; i++)
        scales[i] = (float)DNT_ANY(exam, 1, 2, -1);
    dnt_filter_source source = {shape, .scales = scales};
    source.weights =
        dnt_as_floats(exam, dnt_any_values(exam, type, count, -reach, reach), type, count);
    source.biases = dnt_any_floats(exam, shape.outputs, bias - 1, bias + 1);
    if (!input.scale) return source;
    return dnt_quantize_filter(source, input.scale,
                               dnt_borrow(exam, (count + shape.outputs) * sizeof(float)));
}

static void pack_both(dnt_exam *exam, dnt_twin_task *task, int slot, dnt_type type,
                      dnt_filter_source source) {
    const dnt_filter_table *filters = exam->backend->filters;
    dnt_filter_shape shape = source.shape;
    void *host = dnt_borrow(exam, dnt_cpu_filter_bytes(shape, type));
    void *device = dnt_borrow_from_backend(exam, DNT_DEVICE_MEMORY, filters->bytes(shape, type));
    void *staging = dnt_borrow_from_backend(
        exam, DNT_DEVICE_MEMORY,
        (dnt_filter_weights(shape) + 2 * (size_t)shape.outputs) * sizeof(float));
    dnt_must(exam, dnt_cpu_pack_filter(&source, type, host, NULL, NULL));
    dnt_must(exam, filters->pack(&source, type, device, staging, exam->stream));
    task->host.constants[slot] = host;
    task->device.constants[slot] = device;
}

static void add_filters(dnt_exam *exam, dnt_twin_task *task, const dnt_convolution_case *c) {
    dnt_task parts[DNT_MOST_PARTS];
    int count = dnt_take_apart(&task->device, parts);
    /* Through several convolutions the values keep their size, and so do their rounding errors. */
    float gain = count > 1 ? 1.25f : 2;
    for (int i = 0; i < count; i++)
        pack_both(exam, task, dnt_constant_of_part(&task->host.op.convolution, i),
                  parts[i].inputs[0].type,
                  any_filter(exam, parts[i].inputs[0], parts[i].op.convolution.filter, gain,
                             i == c->biased_part ? c->bias : 0));
}

int dnt_try_convolution(dnt_exam *exam, dnt_type type, const dnt_convolution_case *c,
                        float tolerance) {
    dnt_twin_task task = task_of(exam, type, c);
    bool is_fused =
        c->has_shortcut || c->ending != DNT_THEN_STORE || c->leads->outputs || c->follower.outputs;
    if (is_fused && !exam->backend->kernels->fuses(&task.device)) return 0;
    add_filters(exam, &task, c);
    char name[DNT_TASK_NAME_ROOM];
    dnt_name_convolution(&task.device, name);
    return dnt_try_every_kernel(exam, task, tolerance, name);
}
