#include "cpu/reference/reference.h"

#include <stdlib.h>
#include <string.h>

static dnt_status select_device(int device) {
    return DNT_OK;
}
static const char *device_name(void) {
    return "the CPU";
}
static bool has_tensor_cores(void) {
    return false;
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
static dnt_status follow(dnt_stream stream, dnt_stream leader) {
    return DNT_OK;
}
static size_t workspace_bytes(void) {
    return 0;
}
static bool fuses_pool(const dnt_op *convolution) {
    return true;
}

static dnt_status transfer_open(dnt_transfer **transfer) {
    *transfer = NULL;
    return DNT_OK;
}

static void transfer_close(dnt_transfer *transfer) {}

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

const dnt_backend *dnt_cpu_backend(void) {
    static const dnt_backend backend = {
        .select = select_device,
        .device_name = device_name,
        .has_tensor_cores = has_tensor_cores,
        .allocate = allocate,
        .release = release,
        .copy = copy,
        .clear = clear,
        .open_stream = open_stream,
        .close_stream = close_stream,
        .finish = finish,
        .follow = follow,
        .filter_bytes = dnt_cpu_filter_bytes,
        .pack_filter = dnt_cpu_pack_filter,
        .workspace_bytes = workspace_bytes,
        .fuses_pool = fuses_pool,
        .run = dnt_cpu_run,
        .preprocess = dnt_cpu_preprocess,
        .import_planes = dnt_cpu_import_planes,
        .activate_head = dnt_cpu_activate_head,
        .decode = dnt_cpu_decode,
        .suppress = dnt_cpu_suppress,
        .transfer_open = transfer_open,
        .transfer_close = transfer_close,
        .upload = upload,
        .download = download,
        .cast = dnt_cpu_cast,
        .resize = dnt_cpu_resize,
        .nms_sort = dnt_cpu_nms_sort,
    };
    return &backend;
}
