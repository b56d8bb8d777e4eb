#include "support/pretend_card.h"

#include "core/parts.h"
#include "cpu/reference/reference.h"

enum { BUILDING_A_TASK = 15, LAUNCHING = 8 }; /* microseconds */

pretence pretend;

double pretended_time(void) {
    return pretend.clock;
}

int kernel_number(dnt_kernel kernel) {
    int number;
    memcpy(&number, &kernel, sizeof number);
    return number;
}

static bool fuses(const dnt_task *task) {
    const dnt_convolution_op *op = &task->op.convolution;
    return task->op.kind != DNT_OP_CONVOLVE || pretend.joins_convolutions ||
           (op->lead_count == 0 && !op->has_follower);
}

/* Convolutions count up from 0, and the other ops down. */
static int list(const dnt_task *task, dnt_candidate candidates[DNT_MOST_CANDIDATES]) {
    bool convolves = task->op.kind == DNT_OP_CONVOLVE;
    int count = convolves ? pretend.kernels : 1;
    for (int i = 0; i < count; i++) {
        int number = convolves ? count - 1 - i : -(int)task->op.kind;
        candidates[i] = (dnt_candidate){.microseconds = 100 + number * 0.1};
        memcpy(&candidates[i].kernel, &number, sizeof number);
    }
    return count;
}

static void name(dnt_kernel kernel, char *text, size_t room) {
    int number = kernel_number(kernel);
    if (number >= 0)
        snprintf(text, room, "%s %d", number % 2 ? "odd" : "even", number);
    else
        snprintf(text, room, "%s",
                 -number <= DNT_OP_AVERAGE_POOL ? "pool"
                 : -number < DNT_OP_ADD         ? "rearrange"
                                                : "combine");
}

static void identify(char *text, size_t room) {
    snprintf(text, room, "%s", pretend.identity);
}

static const char *card_name(void) {
    return "Pretend Card (8 GB)";
}

static bool has_tensor_cores(void) {
    return !pretend.lacks_fp16;
}

static dnt_device_traits traits(void) {
    return (dnt_device_traits){.runs_fp16 = !pretend.lacks_fp16};
}

/* Packed floats of the same shape, with room for the zeros of a copy. */
static dnt_tensor floats_like(dnt_tensor tensor) {
    tensor.pitch = tensor.c + DNT_CHANNEL_PACK;
    tensor.type = DNT_F32;
    tensor.data = calloc((size_t)dnt_pixels(tensor) * tensor.pitch + 1, sizeof(float));
    return tensor;
}

/* Returns whether all that it stored is finite. */
static bool convert(dnt_tensor from, dnt_tensor to, int channels) {
    bool is_finite = true;
    for (size_t pixel = 0; pixel < (size_t)dnt_pixels(from); pixel++)
        for (int c = 0; c < channels; c++) {
            float value = dnt_cpu_load_float(from.data, from.type, pixel * from.pitch + c);
            if (from.type == DNT_I8) value *= from.scale;
            dnt_cpu_store_float(to.data, to.type, pixel * to.pitch + c,
                                to.type == DNT_I8 ? value / to.scale : value);
            is_finite &= to.type == DNT_F32 || fabsf(value) < 65520;
        }
    return is_finite;
}

static dnt_status run_in_floats(const dnt_task *task, const dnt_task *wide) {
    for (int i = 0; i < DNT_MOST_INPUTS; i++) {
        if (!wide->inputs[i].data) return DNT_OUT_OF_MEMORY;
        convert(task->inputs[i], wide->inputs[i], task->inputs[i].c);
    }
    if (!wide->output.data || !wide->follower_output.data) return DNT_OUT_OF_MEMORY;
    DNT_TRY(dnt_cpu_run(wide, NULL));
    dnt_tensor made[DNT_MOST_OUTPUTS], results[DNT_MOST_OUTPUTS];
    int count = dnt_results_of(wide, made);
    dnt_results_of(task, results);
    dnt_tensor last = made[count - 1];
    if (pretend.wrong_kernel && kernel_number(task->kernel) == pretend.wrong_kernel)
        dnt_cpu_pixel(last, last.n - 1, last.h - 1, last.w - 1)[last.c - 1] += 0.1f;
    for (int i = 0; i < count; i++) {
        int stored = task->op.kind == DNT_OP_COPY ? made[i].c + task->op.copy.zeros
                                                  : dnt_round_up(made[i].c, DNT_CHANNEL_PACK);
        if (!convert(made[i], results[i], stored)) *task->overflow = 1;
    }
    return DNT_OK;
}

static dnt_status run(const dnt_task *task, dnt_stream stream) {
    if (task->output.type != DNT_F32 && pretend.lacks_fp16)
        return DNT_FAIL(DNT_NO_DEVICE, "this card has no fp16");
    pretend.clock += pretend.cost(task, kernel_number(task->kernel), false);
    if (pretend.only_keeps_time) return DNT_OK;
    dnt_task wide = *task;
    for (int i = 0; i < DNT_MOST_INPUTS; i++)
        wide.inputs[i] = floats_like(task->inputs[i]);
    wide.output = floats_like(task->output);
    wide.follower_output = floats_like(task->follower_output);
    dnt_status status = run_in_floats(task, &wide);
    for (int i = 0; i < DNT_MOST_INPUTS; i++)
        free(wide.inputs[i].data);
    free(wide.output.data);
    free(wide.follower_output.data);
    return status;
}

/* Stores what the reference has made of `wide`, and frees that. */
static dnt_status store_input(dnt_status status, dnt_tensor wide, dnt_tensor input) {
    if (status == DNT_OK) convert(wide, input, dnt_round_up(input.c, 4));
    free(wide.data);
    return status;
}

static dnt_status preprocess(const dnt_source *sources, dnt_tensor input, dnt_stream stream) {
    dnt_tensor wide = floats_like(input);
    if (!wide.data) return DNT_OUT_OF_MEMORY;
    return store_input(dnt_cpu_preprocess(sources, wide, stream), wide, input);
}

static dnt_status import_planes(const void *planes, dnt_tensor input, dnt_stream stream) {
    dnt_tensor wide = floats_like(input);
    if (!wide.data) return DNT_OUT_OF_MEMORY;
    size_t cells = (size_t)input.h * input.w;
    for (size_t i = 0; i < cells * input.n * input.c; i++)
        ((float *)wide
             .data)[(i / cells / input.c * cells + i % cells) * wide.pitch + i / cells % input.c] =
            dnt_cpu_load_float(planes, input.type, i);
    return store_input(DNT_OK, wide, input);
}

typedef struct {
    double time;
    int count;
    dnt_task tasks[];
} list_of_tasks;

static dnt_status build(const dnt_task *tasks, int count, dnt_executable **executable) {
    list_of_tasks *made = calloc(1, sizeof *made + count * sizeof *tasks);
    if (!made) return DNT_OUT_OF_MEMORY;
    bool is_network = tasks[0].output.data != tasks[count - 1].output.data;
    for (; made->count < count; made->count++) {
        const dnt_task *task = &tasks[made->count];
        made->tasks[made->count] = *task;
        made->time += pretend.cost(task, kernel_number(task->kernel), is_network);
    }
    pretend.clock += BUILDING_A_TASK * count;
    *executable = (dnt_executable *)made;
    return DNT_OK;
}

int first_kernel_of(const dnt_executable *executable) {
    return kernel_number(((const list_of_tasks *)executable)->tasks->kernel);
}

static dnt_status launch(dnt_executable *executable, dnt_stream stream) {
    const list_of_tasks *all = (const list_of_tasks *)executable;
    double end = pretend.clock + LAUNCHING + all->time * (1 + pretend.noise * random_real(0, 1));
    for (int i = 0; i < all->count && !pretend.only_keeps_time && !pretend.skips_launches; i++)
        DNT_TRY(run(&all->tasks[i], stream));
    pretend.clock = end;
    return DNT_OK;
}

static void discard(dnt_executable *executable) {
    free(executable);
}

static double same_cost(const dnt_task *task, int kernel, bool in_network) {
    return 100;
}

const dnt_backend *pretend_card(void) {
    static const dnt_execution_table execution = {run, build, launch, discard};
    static dnt_backend card;
    static dnt_device_table device;
    static dnt_kernel_table kernels;
    static dnt_detection_table detection;
    pretend = (pretence){"Pretend Card, kernels 1", .kernels = 2, .cost = same_cost};
    card = *dnt_reference_backend();
    device = *card.device;
    device.name = card_name;
    device.has_tensor_cores = has_tensor_cores;
    device.traits = traits;
    kernels = *card.kernels;
    kernels.fuses = fuses;
    kernels.list = list;
    kernels.name = name;
    kernels.identify = identify;
    detection = *card.detection;
    detection.preprocess = preprocess;
    detection.import_planes = import_planes;
    card.is_gpu = true;
    card.device = &device;
    card.kernels = &kernels;
    card.execution = &execution;
    card.detection = &detection;
    return &card;
}
