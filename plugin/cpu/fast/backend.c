/* The reference's tables, with all that takes time replaced. */
#include "core/parts.h"
#include "core/task_list.h"
#include "cpu/fast/filter.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

const dnt_cpu_kernels *dnt_fast_kernels;

int dnt_list_cpu_kernels(const dnt_cpu_kernels *tables[DNT_MOST_INSTRUCTION_SETS]) {
    int count = 0;
    tables[count++] = &dnt_baseline_kernels;
#ifdef __x86_64__
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return count;
    tables[count++] = &dnt_avx2_kernels;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq"))
        tables[count++] = &dnt_avx512_kernels;
#endif
    return count;
}

static const char *asked_instruction_set(void) {
    const char *name = getenv("DARKNET_TURBO_ISA");
    return name && *name ? name : NULL;
}

static void choose_kernels(void) {
    const dnt_cpu_kernels *tables[DNT_MOST_INSTRUCTION_SETS];
    const char *asked = asked_instruction_set();
    for (int i = 0, count = dnt_list_cpu_kernels(tables); i < count; i++) {
        dnt_fast_kernels = tables[i];
        if (asked && strcasecmp(asked, tables[i]->name) == 0) return;
    }
}

static dnt_status select_device(int device) {
    const char *asked = asked_instruction_set();
    if (!asked || strcasecmp(asked, dnt_fast_kernels->name) == 0) return DNT_OK;
    return DNT_FAIL(DNT_BAD_ARGUMENT,
                    "DARKNET_TURBO_ISA=%.40s names no kernels that run here; the best are %s",
                    asked, dnt_fast_kernels->name);
}

static void identify(char *text, size_t room) {
    snprintf(text, room, "the CPU with %s", dnt_fast_kernels->name);
}

/* calloc, unlike aligned_alloc, leaves untouched pages out of memory. */
static dnt_status allocate(dnt_memory memory, size_t bytes, void **zeroed) {
    enum { CACHE_LINE = 64 };
    char *block;
    *zeroed = NULL;
    DNT_TRY(dnt_reference_backend()->memory->allocate(memory, bytes + CACHE_LINE, (void **)&block));
    *zeroed = block + CACHE_LINE - (uintptr_t)block % CACHE_LINE;
    ((void **)*zeroed)[-1] = block;
    return DNT_OK;
}

static void release(dnt_memory memory, void *pointer) {
    if (pointer) dnt_reference_backend()->memory->release(memory, ((void **)pointer)[-1]);
}

/* A MobileNet's block: a depthwise convolution, with cheap ones before it and a 1x1 after it. */
static bool is_bottleneck(const dnt_task *fused) {
    dnt_task parts[DNT_MOST_PARTS];
    int count = dnt_take_apart(fused, parts), depthwise = 0;
    for (int i = 0; i < count; i++) {
        const dnt_convolution_op *op = &parts[i].op.convolution;
        bool is_stem = i == 0 && op->filter.padded_inputs < DNT_CHANNEL_PACK;
        if (dnt_is_depthwise(op->filter)) {
            if (depthwise++ > 0 || i < count - 2) return false;
        } else if (op->filter.groups > 1 || !(is_stem || dnt_is_pointwise(op->window))) {
            return false;
        }
    }
    return depthwise > 0;
}

static bool fuses(const dnt_task *fused) {
    const dnt_convolution_op *op = &fused->op.convolution;
    return fused->op.kind == DNT_OP_CONVOLVE && !op->has_follower &&
           (op->lead_count == 0 || is_bottleneck(fused));
}

enum { DIRECT, WINOGRAD };

static int list_kernels(const dnt_task *task, dnt_candidate candidates[DNT_MOST_CANDIDATES]) {
    const double flops_a_microsecond = 5e4;
    double direct = dnt_count_flops(task) / flops_a_microsecond;
    candidates[0] = (dnt_candidate){{.family = DIRECT}, direct};
    if (task->op.kind != DNT_OP_CONVOLVE || !dnt_winograd_can_run(task)) return 1;
    candidates[1] =
        (dnt_candidate){{.family = WINOGRAD}, dnt_winograd_pays(task) ? direct / 2 : direct * 2};
    return 2;
}

static void name_kernel(dnt_kernel kernel, char *text, size_t room) {
    snprintf(text, room, "%s %s", kernel.family == WINOGRAD ? "winograd" : "direct",
             dnt_fast_kernels->name);
}

static dnt_status run_tasks(const dnt_task *tasks, int count) {
    dnt_seat *seat = dnt_take_seat();
    dnt_status status = DNT_OK;
    for (const dnt_task *task = tasks; task < tasks + count && status == DNT_OK; task++) {
        status = task->op.kind != DNT_OP_CONVOLVE  ? dnt_run_plain_layer(seat, task)
                 : task->kernel.family == WINOGRAD ? dnt_convolve_by_winograd(seat, task)
                                                   : dnt_convolve_directly(seat, task);
        if (status == DNT_OK && task->output.scale) status = dnt_round_output(seat, &task->output);
    }
    dnt_leave_seat(seat);
    return status;
}

static dnt_status run(const dnt_task *task, dnt_stream stream) {
    return run_tasks(task, 1);
}

static dnt_status launch(dnt_executable *executable, dnt_stream stream) {
    return run_tasks(executable->tasks, executable->count);
}

static dnt_backend backend;

static void set_up(void) {
    static const dnt_filter_table filters = {dnt_fast_filter_bytes, dnt_fast_pack_filter};
    static const dnt_kernel_table kernels = {fuses, list_kernels, name_kernel,
                                             .identify = identify};
    static const dnt_execution_table execution = {run, dnt_list_tasks, launch, dnt_free_task_list};
    static dnt_device_table device;
    static dnt_memory_table memory;
    static dnt_detection_table detection;
    choose_kernels();
    const dnt_backend *reference = dnt_reference_backend();
    device = *reference->device;
    device.select = select_device;
    memory = *reference->memory;
    memory.allocate = allocate;
    memory.release = release;
    detection = *reference->detection;
    detection.preprocess = dnt_fast_preprocess;
    detection.activate_head = dnt_fast_activate_head;
    backend = (dnt_backend){false,    &device,    &memory,    reference->streams,  &filters,
                            &kernels, &execution, &detection, reference->operators};
}

const dnt_backend *dnt_cpu_backend(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    return &backend;
}
