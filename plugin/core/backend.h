/* What the engine needs of a processor. cuda/ and plugin/cpu/ each fill in one table, so the code
 * above it is the same with and without a GPU. */
#pragma once
#include "core/math/head.h"
#include "core/math/pixel.h"
#include "core/op.h"
#include "core/status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { DNT_DEVICE_MEMORY, DNT_PINNED_MEMORY } dnt_memory;

/* A head's raw input: entry `channel` of `cell` is at picture * picture_step + channel *
 * channel_step + cell * cell_step, which covers darknet's planes and the plan's tensors. */
typedef struct {
    dnt_head head;
    const void *data;
    dnt_type type;
    size_t picture_step;
    int channel_step, cell_step;
} dnt_head_input;

/* Room for `capacity` boxes a picture. The counts start at 0 and may pass it. */
typedef struct {
    dnt_box *boxes;
    int *counts;
    int capacity;
} dnt_box_lists;

typedef struct {
    const dnt_head_input *heads;
    int head_count, batch;
    float threshold;
    const dnt_correction *corrections; /* in host memory, one a picture; may be null */
    int *not_finite;                   /* one a picture, set to 1 by infinity or NaN; may be null */
    dnt_box_lists found;
} dnt_decoding;

typedef struct dnt_recording dnt_recording;

typedef struct {
    bool is_gpu;
    /* Makes the device current, after checking that the kernels run on it. */
    dnt_status (*select)(int device);
    const char *(*device_name)(void);
    bool (*has_tensor_cores)(void);

    dnt_status (*allocate)(dnt_memory memory, size_t bytes, void **zeroed);
    void (*release)(dnt_memory memory, void *pointer);
    dnt_status (*copy)(void *target, const void *source, size_t bytes, dnt_stream stream);
    dnt_status (*clear)(void *target, size_t bytes, dnt_stream stream);

    dnt_status (*open_stream)(dnt_stream *stream);
    void (*close_stream)(dnt_stream stream);
    dnt_status (*finish)(dnt_stream stream);
    /* Later work on `stream` waits for the work now queued on `leader`. */
    dnt_status (*follow)(dnt_stream stream, dnt_stream leader);

    /* Null where work is done at once and cannot be recorded. */
    dnt_status (*begin_recording)(dnt_stream stream);
    dnt_status (*end_recording)(dnt_stream stream, dnt_recording **recording);
    dnt_status (*replay)(dnt_recording *recording, dnt_stream stream);
    void (*discard)(dnt_recording *recording);

    size_t (*filter_bytes)(dnt_filter_shape shape, dnt_type type);
    /* Into zeroed memory. `staging` has room for the source's three arrays. */
    dnt_status (*pack_filter)(const dnt_filter_source *source, dnt_type type, void *packed,
                              void *staging, dnt_stream stream);
    size_t (*workspace_bytes)(void);
    bool (*fuses_pool)(const dnt_op *convolution);
    dnt_status (*run)(const dnt_op *op, const dnt_launch *launch);

    /* `sources` is in host memory, its pixels on the device. */
    dnt_status (*preprocess)(const dnt_source *sources, dnt_tensor input, dnt_type type,
                             dnt_stream stream);
    dnt_status (*import_planes)(const void *planes, dnt_tensor input, dnt_type type,
                                dnt_stream stream);
    dnt_status (*activate_head)(const dnt_head_input *input, int batch, void *output,
                                dnt_type output_type, dnt_stream stream);
    dnt_status (*decode)(const dnt_decoding *decoding, dnt_stream stream);
    /* NMS within each picture and class. Appends the survivors to `kept` in no fixed order. Skips a
     * picture whose list has overrun. */
    dnt_status (*suppress)(dnt_box_lists found, dnt_box_lists kept, int batch, int classes,
                           dnt_nms_rule rule, dnt_stream stream);

    /* As in darknet_turbo_ops.h. */
    __typeof__(dnt_transfer_open) *transfer_open;
    __typeof__(dnt_transfer_close) *transfer_close;
    __typeof__(dnt_upload) *upload;
    __typeof__(dnt_download) *download;
    __typeof__(dnt_cast) *cast;
    __typeof__(dnt_resize) *resize;
    __typeof__(dnt_nms_sort) *nms_sort;
} dnt_backend;

const dnt_backend *dnt_cpu_backend(void);
/* Null in a build without CUDA. */
const dnt_backend *dnt_cuda_backend(void);

typedef struct {
    char *start;
    size_t room;
} dnt_scratch;

/* Growing loses the contents, and leaves some spare, so that it is rare. */
static inline dnt_status dnt_reserve(const dnt_backend *backend, dnt_memory memory, size_t bytes,
                                     dnt_scratch *scratch) {
    if (bytes <= scratch->room) return DNT_OK;
    backend->release(memory, scratch->start);
    scratch->start = NULL;
    scratch->room = 0;
    bytes += bytes / 4;
    DNT_TRY(backend->allocate(memory, bytes, (void **)&scratch->start));
    scratch->room = bytes;
    return DNT_OK;
}

static inline dnt_head_input dnt_planar_head(const dnt_head *head, const void *data,
                                             dnt_type type) {
    int cells = head->width * head->height;
    dnt_head_input input = {
        *head, data, type, (size_t)dnt_head_boxes(head) * dnt_head_entries(head), cells, 1};
    return input;
}

#ifdef __cplusplus
}
#endif
