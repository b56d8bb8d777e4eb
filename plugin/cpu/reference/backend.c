#include "core/task_list.h"
#include "cpu/reference/reference.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static dnt_status select_device(int device) {
    return DNT_OK;
}
static void *save_device(void) {
    return NULL;
}
static void restore_device(void *saved) {}
static dnt_status current_device(int *device) {
    *device = 0;
    return DNT_OK;
}
static const char *device_name(void) {
    return "the CPU";
}
static bool has_tensor_cores(void) {
    return false;
}
static dnt_device_traits device_traits(void) {
    return (dnt_device_traits){0};
}

static void versions(char *text, size_t room) {
    snprintf(text, room, "no driver");
}

static dnt_status allocate(dnt_memory memory, size_t bytes, void **zeroed) {
    *zeroed = calloc(bytes ? bytes : 1, 1);
    return *zeroed ? DNT_OK
                   : DNT_FAIL(DNT_NO_MEMORY, "out of host memory: %zu MB more were needed",
                              bytes >> 20);
}

static void release(dnt_memory memory, void *pointer) {
    free(pointer);
}

static dnt_status copy(void *target, const void *source, size_t bytes, dnt_stream stream) {
    memcpy(target, source, bytes);
    return DNT_OK;
}

static dnt_status copy_rows(void *target, size_t target_pitch, const void *source,
                            size_t source_pitch, size_t bytes, size_t rows, dnt_stream stream) {
    for (size_t y = 0; y < rows; y++)
        memcpy((char *)target + y * target_pitch, (const char *)source + y * source_pitch, bytes);
    return DNT_OK;
}

static dnt_whereabouts locate(const void *pointer) {
    return (dnt_whereabouts){false, -1};
}

static dnt_status clear(void *target, size_t bytes, dnt_stream stream) {
    memset(target, 0, bytes);
    return DNT_OK;
}

static dnt_status open_stream(dnt_stream *stream) {
    *stream = NULL;
    return DNT_OK;
}

static void close_stream(dnt_stream stream) {}
static dnt_status finish(dnt_stream stream) {
    return DNT_OK;
}

static dnt_status open_event(dnt_event *event) {
    *event = NULL;
    return DNT_OK;
}

static void close_event(dnt_event event) {}
static dnt_status record(dnt_event event, dnt_stream stream) {
    return DNT_OK;
}
static dnt_status follow(dnt_stream stream, dnt_event event) {
    return DNT_OK;
}
static dnt_status await(dnt_event event) {
    return DNT_OK;
}

/* Fused ops have definitions too, which the fused kernels are tested against. */
static bool fuses(const dnt_task *fused) {
    return true;
}

static int list_kernels(const dnt_task *task, dnt_candidate candidates[DNT_MOST_CANDIDATES]) {
    candidates[0] = (dnt_candidate){0};
    return 1;
}

static void name_kernel(dnt_kernel kernel, char *text, size_t room) {
    snprintf(text, room, "reference");
}

static dnt_status launch(dnt_executable *executable, dnt_stream stream) {
    for (int i = 0; i < executable->count; i++)
        DNT_TRY(dnt_cpu_run(&executable->tasks[i], stream));
    return DNT_OK;
}

static dnt_status transfer_open(dnt_transfer **transfer) {
    *transfer = NULL;
    return DNT_OK;
}

static void transfer_close(dnt_transfer *transfer) {}

static void identify(char *text, size_t room) {
    snprintf(text, room, "%s", device_name());
}

static dnt_status upload(dnt_transfer *transfer, void *device, dnt_type type, const float *host,
                         size_t count, dnt_stream stream) {
    for (size_t i = 0; i < count; i++)
        dnt_cpu_store_float(device, type, i, host[i]);
    return DNT_OK;
}

static dnt_status download(dnt_transfer *transfer, float *host, const void *device, dnt_type type,
                           size_t count, dnt_stream stream) {
    for (size_t i = 0; i < count; i++)
        host[i] = dnt_cpu_load_float(device, type, i);
    return DNT_OK;
}

const dnt_backend *dnt_reference_backend(void) {
    static const dnt_device_table device = {select_device,  save_device, restore_device,
                                            current_device, device_name, has_tensor_cores,
                                            device_traits,  versions};
    static const dnt_memory_table memory = {allocate, release, copy, copy_rows, clear, locate};
    static const dnt_stream_table streams = {open_stream, close_stream, finish, open_event,
                                             close_event, record,       follow, await};
    static const dnt_filter_table filters = {dnt_cpu_filter_bytes, dnt_cpu_pack_filter};
    static const dnt_kernel_table kernels = {fuses, list_kernels, name_kernel,
                                             .identify = identify};
    static const dnt_execution_table execution = {dnt_cpu_run, dnt_list_tasks, launch,
                                                  dnt_free_task_list};
    static const dnt_detection_table detection = {dnt_cpu_preprocess, dnt_cpu_import_planes,
                                                  dnt_cpu_activate_head, dnt_cpu_decode,
                                                  dnt_cpu_suppress};
    static const dnt_operator_table operators = {transfer_open,   transfer_close, upload,
                                                 download,        dnt_cpu_cast,   dnt_cpu_resize,
                                                 dnt_cpu_nms_sort};
    static const dnt_backend backend = {.is_gpu = false,
                                        &device,
                                        &memory,
                                        &streams,
                                        &filters,
                                        &kernels,
                                        &execution,
                                        &detection,
                                        &operators};
    return &backend;
}
