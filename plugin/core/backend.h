/* What the passes and the engine need of a processor, as one table for each job. cuda/ and
 * plugin/cpu/ both fill them in, so the code above is the same with and without a GPU. */
#pragma once
#include "core/math/head.h"
#include "core/math/source.h"
#include "core/status.h"
#include "core/task.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { DNT_DEVICE_MEMORY, DNT_PINNED_MEMORY } dnt_memory;
typedef struct CUevent_st *dnt_event;

/* Whose memory a pointer is in. */
typedef struct {
    bool is_pinned; /* host memory that kernels read at the same address */
    int card;       /* whose own memory it is, or -1 */
} dnt_whereabouts;

/* A head's raw input: entry `channel` of `cell` is at picture * picture_step + channel *
 * channel_step + cell * cell_step, which covers darknet's planes and a program's tensors. */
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

typedef struct {
    int classes;
    dnt_nms_rule rule;
    /* On the device, one a class; may be null. A box that is not above its own takes no part. */
    const float *thresholds;
    bool across_classes;
} dnt_suppression;

typedef struct {
    int capability;    /* such as 86 */
    bool tensor_cores; /* in the hardware */
    bool runs_fp16;    /* this build's fp16 kernels run there, though maybe slowly */
} dnt_device_traits;

/* All other calls act on the calling thread's current device. */
typedef struct {
    /* Makes the device current, after checking that the kernels run on it. */
    dnt_status (*select)(int device);
    /* The thread's current device, or the lack of one, in a form that `restore` takes. */
    void *(*save)(void);
    void (*restore)(void *saved);
    dnt_status (*current)(int *device);
    const char *(*name)(void);
    /* It has them and our kernels use them, which makes fp16 the default. */
    bool (*has_tensor_cores)(void);
    dnt_device_traits (*traits)(void);
    /* One line about the driver and the runtime. It needs no device. */
    void (*versions)(char *text, size_t room);
} dnt_device_table;

typedef struct {
    dnt_status (*allocate)(dnt_memory memory, size_t bytes, void **zeroed);
    void (*release)(dnt_memory memory, void *pointer);
    dnt_status (*copy)(void *target, const void *source, size_t bytes, dnt_stream stream);
    dnt_status (*copy_rows)(void *target, size_t target_pitch, const void *source,
                            size_t source_pitch, size_t bytes, size_t rows, dnt_stream stream);
    dnt_status (*clear)(void *target, size_t bytes, dnt_stream stream);
    dnt_whereabouts (*locate)(const void *pointer);
} dnt_memory_table;

typedef struct {
    dnt_status (*open)(dnt_stream *stream);
    void (*close)(dnt_stream stream);
    dnt_status (*finish)(dnt_stream stream);
    dnt_status (*open_event)(dnt_event *event);
    void (*close_event)(dnt_event event);
    dnt_status (*record)(dnt_event event, dnt_stream stream);
    /* The stream's later work waits for the event, or else the calling thread does. */
    dnt_status (*follow)(dnt_stream stream, dnt_event event);
    dnt_status (*await)(dnt_event event);
} dnt_stream_table;

/* The type is DNT_I8 for the filter of an int8 input, however the back end stores that. */
typedef struct {
    size_t (*bytes)(dnt_filter_shape shape, dnt_type type);
    /* Into zeroed memory. `staging` has room for the source's three arrays. */
    dnt_status (*pack)(const dnt_filter_source *source, dnt_type type, void *packed, void *staging,
                       dnt_stream stream);
} dnt_filter_table;

typedef struct {
    dnt_kernel kernel;
    double microseconds; /* an estimate, to compare the candidates of one task */
} dnt_candidate;

enum { DNT_MOST_CANDIDATES = 512 };

/* The questions that the passes ask. Their tasks have shapes, but no memory yet. */
typedef struct {
    /* Whether this fused task is better run as one step. It needs no device. A follower is
     * only offered here: `list` decides for each batch. */
    bool (*fuses)(const dnt_task *fused);
    /* Every kernel that can run the task. Returns how many there are, which is at least 1 unless
     * the task has a follower. Such a task also runs as two if their estimates add up to less. */
    int (*list)(const dnt_task *task, dnt_candidate candidates[DNT_MOST_CANDIDATES]);
    void (*name)(dnt_kernel kernel, char *text, size_t room);
    size_t workspace_bytes;
    /* One line with all that the kernels' times depend on: the current device, and their code. */
    void (*identify)(char *text, size_t room);
} dnt_kernel_table;

/* Tasks made ready to run many times. On a GPU it is a CUDA graph. */
typedef struct dnt_executable dnt_executable;

typedef struct {
    /* Queues one task, and ignores its dependencies. */
    dnt_status (*run)(const dnt_task *task, dnt_stream stream);
    /* The executable may run the tasks in any order that their dependencies allow. */
    dnt_status (*build)(const dnt_task *tasks, int count, dnt_executable **executable);
    dnt_status (*launch)(dnt_executable *executable, dnt_stream stream);
    void (*discard)(dnt_executable *executable);
} dnt_execution_table;

/* What comes before and after the network. */
typedef struct {
    /* `sources` is in host memory, its pixels on the device. */
    dnt_status (*preprocess)(const dnt_source *sources, dnt_tensor input, dnt_stream stream);
    /* The planes have the input's type. */
    dnt_status (*import_planes)(const void *planes, dnt_tensor input, dnt_stream stream);
    dnt_status (*activate_head)(const dnt_head_input *input, int batch, void *output,
                                dnt_type output_type, dnt_stream stream);
    dnt_status (*decode)(const dnt_decoding *decoding, dnt_stream stream);
    /* NMS within each picture. Appends the survivors to `kept` in no fixed order. Skips a picture
     * whose list has overrun. */
    dnt_status (*suppress)(dnt_box_lists found, dnt_box_lists kept, int batch, dnt_suppression how,
                           dnt_stream stream);
} dnt_detection_table;

/* As in darknet_turbo_ops.h. */
typedef struct {
    __typeof__(dnt_transfer_open) *transfer_open;
    __typeof__(dnt_transfer_close) *transfer_close;
    __typeof__(dnt_upload) *upload;
    __typeof__(dnt_download) *download;
    __typeof__(dnt_cast) *cast;
    __typeof__(dnt_resize) *resize;
    __typeof__(dnt_nms_sort) *nms_sort;
} dnt_operator_table;

typedef struct {
    bool is_gpu;
    const dnt_device_table *device;
    const dnt_memory_table *memory;
    const dnt_stream_table *streams;
    const dnt_filter_table *filters;
    const dnt_kernel_table *kernels;
    const dnt_execution_table *execution;
    const dnt_detection_table *detection;
    const dnt_operator_table *operators;
} dnt_backend;

const dnt_backend *dnt_cpu_backend(void);
/* The plain definitions, which the other two are tested against. */
const dnt_backend *dnt_reference_backend(void);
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
    backend->memory->release(memory, scratch->start);
    scratch->start = NULL;
    scratch->room = 0;
    bytes += bytes / 4;
    DNT_TRY(backend->memory->allocate(memory, bytes, (void **)&scratch->start));
    scratch->room = bytes;
    return DNT_OK;
}

static inline dnt_head_input dnt_planar_head(const dnt_head *head, const void *data,
                                             dnt_type type) {
    int cells = head->width * head->height;
    dnt_head_input input = {*head, data, type, dnt_head_floats(head), cells, 1};
    return input;
}

static inline dnt_head_input dnt_tensor_head(const dnt_head *head, dnt_tensor raw) {
    dnt_head_input input = {*head, raw.data, raw.type, dnt_pixel_offset(raw, 1, 0, 0),
                            1,     raw.pitch};
    return input;
}

#ifdef __cplusplus
}
#endif
