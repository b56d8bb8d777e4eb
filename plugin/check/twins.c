#include "check/twins.h"

#include "core/math/int8.h"
#include "core/parts.h"
#include "cpu/reference/reference.h"

#include <stdio.h>
#include <string.h>

/* Behind an output, for a last tile that does not stop in time. */
enum { GUARD_PIXELS = 16 };

/* Kernels move 16 bytes at a time, or eight floats. */
static int aligned(dnt_type type, int channels) {
    return dnt_round_up(channels, type == DNT_I8 ? 2 * DNT_CHANNEL_PACK : 1);
}

static float any_scale(dnt_exam *exam, dnt_type type, float largest) {
    return type == DNT_I8 ? largest * dnt_random_between(&exam->seed, 0.8f, 1.2f) / DNT_LARGEST_INT8
                          : 0;
}

static dnt_twin make_twin(dnt_tensor shape, int margin, float *host, char *device) {
    dnt_twin twin = {shape, shape, .margin = margin};
    twin.host.type = DNT_F32;
    twin.host.data = host + margin;
    twin.device.data = device + margin * dnt_type_bytes(shape.type);
    return twin;
}

dnt_twin dnt_input_twin(dnt_exam *exam, dnt_type type, dnt_size size, int stored) {
    int margin =
        stored % DNT_CHANNEL_PACK ? 0 : aligned(type, DNT_ANY(exam, 0, 0, DNT_CHANNEL_PACK));
    dnt_tensor shape = {
        NULL, size.n, size.h, size.w, size.c, stored + 2 * margin, type, any_scale(exam, type, 1)};
    size_t count = (size_t)dnt_pixels(shape) * shape.pitch;
    const void *values = dnt_noise(exam, type, count);
    float *host = dnt_as_floats(exam, values, type, count);
    for (size_t i = 0; shape.scale && i < count; i++)
        host[i] *= shape.scale;
    return make_twin(shape, margin, host, dnt_send(exam, values, count * dnt_type_bytes(type)));
}

static size_t guarded_bytes(dnt_tensor tensor) {
    return (size_t)(dnt_pixels(tensor) + GUARD_PIXELS) * tensor.pitch * dnt_type_bytes(tensor.type);
}

static char *device_start(dnt_twin twin) {
    return (char *)twin.device.data - twin.margin * dnt_type_bytes(twin.device.type);
}

dnt_twin dnt_output_twin(dnt_exam *exam, dnt_type type, dnt_size size, int margin) {
    margin = aligned(type, margin);
    int pitch = aligned(type, dnt_round_up(margin + size.c, DNT_CHANNEL_PACK) +
                                  DNT_ANY(exam, 0, DNT_CHANNEL_PACK));
    dnt_tensor shape = {NULL,   size.n, size.h, size.w,
                        size.c, pitch,  type,   any_scale(exam, type, 3)};
    size_t bytes = guarded_bytes(shape);
    float *host = dnt_borrow(exam, (size_t)dnt_pixels(shape) * pitch * sizeof *host);
    void *poison = dnt_poisoned(exam, bytes);
    dnt_twin twin = make_twin(shape, margin, host, dnt_send(exam, poison, bytes));
    twin.host.scale = 0;
    twin.initial = poison;
    twin.fetched = dnt_borrow(exam, bytes);
    return twin;
}

static float fetched_value(const dnt_exam *exam, const dnt_twin *out, size_t index) {
    if (out->device.type == DNT_I8)
        return (float)((const int8_t *)out->fetched)[index] * out->device.scale;
    return out->device.type == DNT_F16 ? exam->halves[((const uint16_t *)out->fetched)[index]]
                                       : ((const float *)out->fetched)[index];
}

/* The reference has not rounded. Any value is as good as its own if it would round to this one. */
static float nearest_alike(float value, float expected, float scale) {
    float below = value < (INT8_MIN + 0.5f) * scale ? -INFINITY : value - scale / 2;
    float above = value > (INT8_MAX - 0.5f) * scale ? INFINITY : value + scale / 2;
    return fminf(fmaxf(expected, below), above);
}

/* Millions of values pass through here for each kernel, so most leave by the first comparison. */
static bool has_values(dnt_exam *exam, const dnt_twin *out, int pixel, float tolerance) {
    size_t start = (size_t)pixel * out->host.pitch;
    const float *expected = (const float *)out->host.data + start;
    float unremarkable = fminf((float)exam->family->worst_error, tolerance);
    for (int c = 0; c < out->host.c; c++) {
        float value = fetched_value(exam, out, start + out->margin + c);
        if (out->device.scale) value = nearest_alike(value, expected[c], out->device.scale);
        float size = 1 + fabsf(expected[c]);
        if (fabsf(value - expected[c]) <= unremarkable * size) continue;
        if (!dnt_expect(exam, (size_t)pixel * out->host.c + c, value, expected[c],
                        tolerance * size))
            return false;
    }
    return true;
}

static bool is_poison(const dnt_twin *out, size_t start, size_t end) {
    size_t size = dnt_type_bytes(out->device.type);
    for (size_t i = start * size; i < end * size; i++)
        if (((const uint8_t *)out->fetched)[i] != DNT_POISON) return false;
    return true;
}

static void expect_surroundings(dnt_exam *exam, const dnt_twin *out, int padding, bool is_needed) {
    size_t untouched = 0;
    for (int pixel = 0; pixel < dnt_pixels(out->host); pixel++) {
        size_t first = (size_t)pixel * out->host.pitch + out->margin;
        if (!is_poison(out, untouched, first))
            dnt_fail_case(exam, "it wrote before the channels of pixel %d", pixel);
        untouched = first + out->host.c + padding;
        for (size_t i = first + out->host.c; i < untouched && is_needed; i++)
            if (!isfinite(fetched_value(exam, out, i)))
                dnt_fail_case(exam, "the padding of pixel %d is not finite", pixel);
    }
    if (!is_poison(out, untouched, guarded_bytes(out->device) / dnt_type_bytes(out->device.type)))
        dnt_fail_case(exam, "it wrote behind its result");
}

void dnt_expect_twin(dnt_exam *exam, dnt_twin out, int padding, float tolerance) {
    dnt_fetch_into(exam, out.fetched, device_start(out), guarded_bytes(out.device));
    for (int pixel = 0; pixel < dnt_pixels(out.host); pixel++)
        if (!has_values(exam, &out, pixel, tolerance)) return;
    expect_surroundings(exam, &out, padding, true);
}

/* A kernel may write an output that nothing needs, but nothing around it. */
static void expect_unneeded_twin(dnt_exam *exam, dnt_twin out, int padding) {
    dnt_fetch_into(exam, out.fetched, device_start(out), guarded_bytes(out.device));
    expect_surroundings(exam, &out, padding, false);
}

dnt_twin_task dnt_task_of_twins(const dnt_exam *exam, dnt_op op, dnt_twin in, dnt_twin other,
                                dnt_twin out) {
    int inputs = other.host.data ? 2 : 1;
    return (dnt_twin_task){{op, .inputs = {in.host, other.host}, out.host, inputs},
                           {op, .inputs = {in.device, other.device}, out.device, inputs,
                            .overflow = exam->overflow, .workspace = exam->workspace},
                           .out = out};
}

static int padding_of(dnt_tensor tensor) {
    return dnt_round_up(tensor.c, DNT_CHANNEL_PACK) - tensor.c;
}

void dnt_move_shortcut_to_output(dnt_exam *exam, dnt_twin_task *task) {
    dnt_tensor shortcut = task->host.inputs[1], out = task->out.device;
    size_t bytes = guarded_bytes(out);
    void *start = dnt_fetch(exam, task->out.initial, bytes);
    for (size_t pixel = 0; pixel < (size_t)dnt_pixels(out); pixel++)
        for (int c = 0; c < out.c + padding_of(out); c++)
            dnt_cpu_store_float(start, out.type, pixel * out.pitch + task->out.margin + c,
                                ((const float *)shortcut.data)[pixel * shortcut.pitch + c] /
                                    (shortcut.scale ? shortcut.scale : 1));
    task->out.initial = dnt_send(exam, start, bytes);
    task->device.inputs[1] = out;
    task->device.inputs[1].scale = shortcut.scale;
}

void dnt_name_family(const dnt_backend *backend, const dnt_task *task, char family[DNT_NAME_ROOM]) {
    char name[DNT_NAME_ROOM];
    backend->kernels->name(task->kernel, name, sizeof name);
    bool has_int8 = task->inputs[0].scale || task->inputs[1].scale || task->output.scale ||
                    task->follower_output.scale;
    snprintf(family, DNT_NAME_ROOM, "%.*s in %s", (int)strcspn(name, " "), name,
             dnt_type_name(has_int8 ? DNT_I8 : task->output.type));
}

static void begin_kernel(dnt_exam *exam, const dnt_task *task, const char *description) {
    char name[DNT_NAME_ROOM], family[DNT_NAME_ROOM];
    exam->backend->kernels->name(task->kernel, name, sizeof name);
    dnt_name_family(exam->backend, task, family);
    dnt_tensor in = task->inputs[0], out = task->output;
    dnt_begin_case(exam, family, "<%s> on %d of %dx%dx%d to %dx%dx%d, %s%s", name, in.n, in.w, in.h,
                   in.c, out.w, out.h, out.c, description, task->reversed ? ", reversed" : "");
}

/* A copy of the host's values, as they are once they have been stored as the device's are. */
static dnt_tensor rounded(dnt_exam *exam, dnt_tensor host, dnt_tensor device) {
    size_t count = (size_t)(dnt_pixels(host) - 1) * host.pitch + host.c;
    dnt_type type = device.scale ? DNT_F32 : device.type;
    void *stored = dnt_borrow(exam, count * dnt_type_bytes(type));
    for (size_t i = 0; i < count; i++)
        dnt_cpu_store_float(stored, type, i, ((const float *)host.data)[i]);
    host.data = dnt_as_floats(exam, stored, type, count);
    host.scale = device.scale;
    dnt_cpu_round_output(host);
    return host;
}

/* Fused convolutions are held to what they would give as steps of their own. */
static void run_reference(dnt_exam *exam, const dnt_twin_task *task) {
    dnt_task parts[DNT_MOST_PARTS] = {task->host}, on_device[DNT_MOST_PARTS];
    int count = task->host.op.kind == DNT_OP_CONVOLVE ? dnt_take_apart(&task->host, parts) : 1;
    if (count > 1) dnt_take_apart(&task->device, on_device);
    for (dnt_task *part = parts; part < parts + count; part++) {
        if (part > parts)
            part->inputs[0] = rounded(exam, part->inputs[0], on_device[part - parts].inputs[0]);
        if (!part->output.data)
            part[1].inputs[0].data = part->output.data = dnt_borrow(
                exam, dnt_pixel_offset(part->output, part->output.n, 0, 0) * sizeof(float));
        dnt_must(exam, dnt_cpu_run(part, NULL));
    }
}

static void reset(dnt_exam *exam, dnt_twin out) {
    if (!out.initial) return;
    dnt_must(exam, exam->backend->memory->copy(device_start(out), out.initial,
                                               guarded_bytes(out.device), exam->stream));
}

static void expect_outputs(dnt_exam *exam, const dnt_twin_task *task, float tolerance) {
    const dnt_op *op = &task->device.op;
    /* Values in between may round the other way, which moves each by up to 1e-3 of itself. */
    float widening = task->out.device.type != DNT_F32 ? 1.5e-3f : tolerance;
    if (op->kind == DNT_OP_CONVOLVE) tolerance += widening * (float)op->convolution.lead_count;
    int padding = op->kind == DNT_OP_COPY ? op->copy.zeros : padding_of(task->out.device);
    if (dnt_has_follower(op) && op->convolution.only_follower_reads)
        expect_unneeded_twin(exam, task->out, padding);
    else
        dnt_expect_twin(exam, task->out, padding, tolerance);
    /* In int8 each such value moves by a whole step, and a few may meet in one sum. */
    if (dnt_has_follower(op))
        dnt_expect_twin(exam, task->follower_out, padding_of(task->follower_out.device),
                        tolerance + widening + 2 * task->out.device.scale);
}

int dnt_try_every_kernel(dnt_exam *exam, dnt_twin_task task, float tolerance,
                         const char *description) {
    const dnt_backend *backend = exam->backend;
    dnt_candidate *candidates = dnt_borrow(exam, DNT_MOST_CANDIDATES * sizeof *candidates);
    int count = backend->kernels->list(&task.device, candidates);
    if (count > 0 && !task.overflows) run_reference(exam, &task);
    for (int i = 0; i < count; i++) {
        task.device.kernel = candidates[i].kernel;
        task.device.reversed = DNT_ANY(exam, false, true);
        begin_kernel(exam, &task.device, description);
        *exam->overflow = 0;
        reset(exam, task.out);
        reset(exam, task.follower_out);
        /* A kernel that cannot start is no reason to leave out the others. */
        dnt_status status = backend->execution->run(&task.device, exam->stream);
        if (status == DNT_NO_MEMORY) dnt_must(exam, status);
        if (status) dnt_fail_case(exam, "%s", dnt_error());
        dnt_must(exam, backend->streams->finish(exam->stream));
        if (*exam->overflow != task.overflows)
            dnt_fail_case(exam, "it %s the overflow flag",
                          task.overflows ? "did not raise" : "raised");
        if (!task.overflows) expect_outputs(exam, &task, tolerance);
    }
    return count;
}
