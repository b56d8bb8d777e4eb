/* One step of a network, as both the kernels and the CPU ops take it. */
#pragma once
#include "core/math/activation.h"
#include "darknet_turbo_ops.h"

/* Channels are stored in whole groups of this many, 16 bytes of fp16. The padding channels of the
 * last group hold finite values that no result depends on. */
enum { DNT_CHANNEL_PACK = 8 };

/* [n][h][w][c], with `pitch` elements from pixel to pixel: a view of some of a buffer's channels.
 */
typedef struct {
    void *data;
    int n, h, w, c, pitch;
} dnt_tensor;

/* Output pixel (x, y) reads from (x * stride_x - pad, y * stride_y - pad) on. */
typedef struct {
    int size, stride_x, stride_y, pad, dilation;
} dnt_window;

typedef struct {
    int inputs, outputs, groups, size;
    int padded_inputs; /* channels stored for each input pixel, spare ones included */
} dnt_filter_shape;

/* In host memory. Weights are darknet's [output][input / groups][y][x], to be multiplied by their
 * output's scale. */
typedef struct {
    dnt_filter_shape shape;
    const float *weights, *scales, *biases;
} dnt_filter_source;

typedef enum {
    DNT_OP_CONVOLVE, /* out = activation(filter * in + bias) + other, if there is one */
    DNT_OP_MAX_POOL,
    DNT_OP_AVERAGE_POOL, /* over the window's cells that are inside `in` */
    DNT_OP_COPY,         /* out = in * scale, each pixel repeated to fill `out` */
    DNT_OP_REORG,        /* darknet's [reorg] */
    DNT_OP_SPACE_TO_DEPTH,
    DNT_OP_ADD,     /* out = activation(in * in_weights + other * other_weights) */
    DNT_OP_MULTIPLY /* out = activation(in * other); `other` repeats along its axes of length 1 */
} dnt_op_kind;

/* A convolution's kernel and tile. All zero leaves the choice to the cost model. */
typedef struct {
    int kernel, shape;
    int splits;   /* blocks that share the sum of one tile */
    int resident; /* blocks to fit on a multiprocessor */
    bool persistent;
} dnt_tiling;

typedef struct {
    dnt_op_kind kind;
    dnt_type type; /* DNT_F16 or DNT_F32 */
    /* `other` may be absent, and for DNT_OP_ADD differ in channels. Only DNT_OP_COPY takes views
     * that start inside a group of channels. */
    dnt_tensor in, other, out;
    dnt_window window;
    dnt_activation activation;

    dnt_filter_shape filter_shape;
    const void *filter; /* as pack_filter made it */
    bool then_upsample; /* the convolution writes each result to 2x2 pixels */
    bool then_pool;     /* or only the largest of each 2x2 */
    dnt_tiling tiling;

    float scale;
    int zeros; /* channels that a copy clears behind its last channel */
    const float *in_weights, *other_weights; /* one a channel; null for 1 */
} dnt_op;

typedef struct {
    dnt_stream stream;
    int *overflow;   /* set to 1 when an fp16 result is not finite */
    void *workspace; /* workspace_bytes() that start as zeros and belong to the stream */
    bool overlap;    /* the kernel may start while the stream's previous op ends */
    bool backwards;  /* start with the last pixels, which the previous op left in L2 */
} dnt_launch;

DNT_FORMULA size_t dnt_type_bytes(dnt_type type) {
    switch (type) {
    case DNT_BOOL:
    case DNT_U8:
    case DNT_I8: return 1;
    case DNT_U16:
    case DNT_I16:
    case DNT_F16:
    case DNT_BF16: return 2;
    case DNT_U32:
    case DNT_I32:
    case DNT_F32: return 4;
    default: return 8;
    }
}

DNT_FORMULA int dnt_pixels(dnt_tensor tensor) {
    return tensor.n * tensor.h * tensor.w;
}

DNT_FORMULA size_t dnt_pixel_offset(dnt_tensor tensor, int n, int y, int x) {
    return (((size_t)n * tensor.h + y) * tensor.w + x) * tensor.pitch;
}

DNT_FORMULA bool dnt_is_depthwise(dnt_filter_shape shape) {
    return shape.groups > 1 && shape.groups == shape.inputs && shape.groups == shape.outputs;
}

/* The size of a convolution's own result, before a fused pool or upsample. */
DNT_FORMULA dnt_tensor dnt_convolved(const dnt_op *op) {
    dnt_tensor result = op->out;
    result.h = op->then_pool ? result.h * 2 : op->then_upsample ? result.h / 2 : result.h;
    result.w = op->then_pool ? result.w * 2 : op->then_upsample ? result.w / 2 : result.w;
    return result;
}

DNT_FORMULA size_t dnt_filter_weights(dnt_filter_shape shape) {
    return (size_t)shape.outputs * (shape.inputs / shape.groups) * shape.size * shape.size;
}
