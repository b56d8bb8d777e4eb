/* darknet-turbo's operators on device memory, for any darknet-style framework.
 *
 * Each call queues its work on `stream` of the current CUDA device and returns. Data pointers are
 * device pointers aligned to their element unless said otherwise; structs and arrays of structs are
 * read from host memory before the call returns. Empty input is valid and does nothing. A library
 * built without nvcc has none of these functions.
 */
#ifndef DARKNET_TURBO_OPS_H
#define DARKNET_TURBO_OPS_H

#include "darknet_turbo.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct CUstream_st *dnt_stream; /* a cudaStream_t */

typedef enum {
    DNT_BOOL,
    DNT_U8,
    DNT_I8,
    DNT_U16,
    DNT_I16,
    DNT_U32,
    DNT_I32,
    DNT_U64,
    DNT_I64,
    DNT_F16,
    DNT_BF16,
    DNT_F32,
    DNT_F64
} dnt_type;

/* ---- Cast ---- */

typedef struct {
    const void *source;
    void *target;
    size_t count; /* of elements */
} dnt_cast_sample;

/* target = source * scale + shift, for all samples in one launch. Rounds to nearest, ties to even.
 * Integer targets saturate and take NaN as 0; float targets overflow to infinity; bool is true for
 * anything but 0 and NaN. Scale 1 with shift 0 rounds once, from the exact value. Otherwise the
 * sum is one fused multiply-add: in fp64 if either type is fp64 or an integer of 32 bits or more,
 * else in fp32. */
DNT_API dnt_status dnt_cast(const dnt_cast_sample *samples, int count, dnt_type from, dnt_type to,
                            double scale, double shift, dnt_stream stream);

/* ---- Transfer ---- */

/* Staging buffers of a fixed size on the current device, for one thread at a time. Copies of
 * 65,536 floats or more through them are shared with the library's threads; see dnt_threads(). */
typedef struct dnt_transfer dnt_transfer;
DNT_API dnt_status dnt_transfer_open(dnt_transfer **transfer);
DNT_API void dnt_transfer_close(dnt_transfer *transfer);

/* Host floats to device memory of DNT_F16 or DNT_F32. `host` must be complete at the call. Ordinary
 * memory may be reused at once, and pinned memory when the stream gets here. */
DNT_API dnt_status dnt_upload(dnt_transfer *transfer, void *device, dnt_type type,
                              const float *host, size_t count, dnt_stream stream);

/* The way back. Waits: `host` is complete on return. */
DNT_API dnt_status dnt_download(dnt_transfer *transfer, float *host, const void *device,
                                dnt_type type, size_t count, dnt_stream stream);

/* ---- Resize ---- */

typedef enum { DNT_NEAREST, DNT_BILINEAR } dnt_sampling;

typedef enum {
    /* Bilinear: resize_image, whose last row is dark for some heights. Nearest: floor(i * in /
     * out), which is [upsample]. */
    DNT_DARKNET_COORDINATES,
    DNT_ALIGN_CORNERS,
    DNT_HALF_PIXEL
} dnt_coordinates;

/* Zero it, set `size` to its sizeof, and fill in what applies. */
typedef struct {
    size_t size;
    dnt_type type; /* DNT_U8, DNT_F16 or DNT_F32 */
    dnt_sampling sampling;
    dnt_coordinates coordinates;
    int interleaved; /* images are [y][x][channel], not [channel][y][x] */
    int images, channels;
    int source_width, source_height;
    int width, height;
    int letterbox; /* keep the aspect ratio as letterbox_image does, with `fill` around */
    float fill;
} dnt_resize_options;

DNT_API dnt_status dnt_resize(const dnt_resize_options *options, const void *source, void *target,
                              dnt_stream stream);

/* ---- Region and YOLO ---- */

typedef enum {
    DNT_YOLO,
    DNT_GAUSSIAN_YOLO,
    DNT_REGION, /* pjreddie's: logistic on the centre, and on the classes unless `softmax` */
    /* AlexeyAB's: output is [cell][anchor][entry], with the centre raw, and the classes too unless
     * `softmax` */
    DNT_REGION_INTERLEAVED
} dnt_head_kind;

enum { DNT_MAX_ANCHORS = 32 };

/* Zero it, set `size` to its sizeof, and fill in what applies. */
typedef struct {
    size_t size;
    dnt_head_kind kind;
    int width, height; /* of the grid */
    int anchors, classes;
    int softmax;
    int new_coords;
    float scale_x_y; /* 0 counts as 1 */
    /* A word tree, in device memory: each class's parent, an earlier class or -1. Softmax runs over
     * each run of siblings. */
    const int *parents;
    /* For decoding only. */
    float anchor_sizes[DNT_MAX_ANCHORS][2]; /* width and height as fractions of the input */
    float corner; /* the grid locates the centre (0), the top left (0.5) or bottom right (-0.5) */
} dnt_head;

/* The layer's forward pass in one launch. `input` is [picture][anchor][entry][cell] of DNT_F16 or
 * DNT_F32, and `output` is of the same type and size. */
DNT_API dnt_status dnt_activate_head(const dnt_head *head, const void *input, void *output,
                                     dnt_type type, int batch, dnt_stream stream);

/* From the same raw `input`, appends each box and class that scores above `threshold` to
 * boxes[picture * capacity + ...], in no fixed order. counts[picture] starts at 0, or where an
 * earlier head left it, and goes on counting past `capacity`: then call again with more room. */
DNT_API dnt_status dnt_decode_head(const dnt_head *head, const void *input, dnt_type type,
                                   int batch, float threshold, dnt_box *boxes, int capacity,
                                   int *counts, dnt_stream stream);

/* ---- Non-maximum suppression ---- */

/* `boxes` is [count][x, y, width, height] and `scores` is [count][classes]. In each class, from
 * the best box down, zeroes the score of every box that overlaps a better, surviving one by more
 * than `overlap`; of equal scores the earlier is better. The measure is IoU, less
 * (centre distance^2 / enclosing diagonal^2)^beta if beta > 0. This is do_nms_sort, or with beta
 * diounms_sort. */
DNT_API dnt_status dnt_nms_sort(const float *boxes, float *scores, int count, int classes,
                                float overlap, float beta, dnt_stream stream);

/* do_nms_obj: the same on `objectness` alone. A loser's `scores` are zeroed too. */
DNT_API dnt_status dnt_nms_obj(const float *boxes, float *objectness, float *scores, int count,
                               int classes, float overlap, dnt_stream stream);

#ifdef __cplusplus
}
#endif
#endif
