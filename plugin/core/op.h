/* What one step of a network computes, and the tensors that it works on. */
#pragma once
#include "core/math/activation.h"
#include "darknet_turbo_ops.h"

/* Channels are stored in whole packs of this many, 16 bytes of fp16. The padding channels of the
 * last pack hold finite values that no result depends on. */
enum { DNT_CHANNEL_PACK = 8 };

/* [n][h][w][c], with `pitch` elements from pixel to pixel, so it may be some of the channels of a
 * wider buffer. */
typedef struct {
    void *data;
    int n, h, w, c, pitch;
    dnt_type type;
    /* Unless it is 0, the values are int8 multiples of it. A card stores the integers, as DNT_I8.
     * The CPU stores the multiples, as floats. */
    float scale;
} dnt_tensor;

/* Output pixel (x, y) reads from (x * stride_x - pad, y * stride_y - pad) on. */
typedef struct {
    int size, stride_x, stride_y, pad, dilation;
} dnt_window;

typedef struct {
    int inputs, outputs, groups, size;
    int padded_inputs; /* channels stored for each input pixel, padding included */
} dnt_filter_shape;

/* In host memory. Weights are darknet's [output][input / groups][y][x], to be multiplied by their
 * output's scale. */
typedef struct {
    dnt_filter_shape shape;
    const float *weights, *scales, *biases;
    float input_scale; /* of an int8 input, whose weights are whole numbers; otherwise 0 */
} dnt_filter_source;

/* Here a is the first input and b the second. */
typedef enum {
    DNT_OP_CONVOLVE, /* activation(filter * a + bias), plus b if there is one */
    DNT_OP_MAX_POOL,
    DNT_OP_AVERAGE_POOL, /* over the window's cells that are inside a */
    DNT_OP_COPY,         /* a * scale, each pixel repeated to fill the output */
    DNT_OP_REORG,        /* darknet's [reorg] */
    DNT_OP_SPACE_TO_DEPTH,
    DNT_OP_ADD,     /* activation(a + b), each times its weights; b may be absent or narrower */
    DNT_OP_MULTIPLY /* activation(a * b); b repeats along its axes of length 1 */
} dnt_op_kind;

typedef enum {
    DNT_THEN_STORE,
    DNT_THEN_UPSAMPLE, /* each result goes to 2x2 pixels */
    DNT_THEN_POOL      /* only the largest of each 2x2 results is stored */
} dnt_ending;

/* A convolution that runs within another's step. Its dilation is 1. */
typedef struct {
    dnt_filter_shape filter;
    dnt_window window;
    dnt_activation activation;
} dnt_companion;

enum { DNT_MOST_LEADS = 3 };

typedef struct {
    dnt_filter_shape filter;
    dnt_window window;
    dnt_activation activation;
    dnt_ending ending;
    dnt_activation sum_activation; /* of the result plus b */
    /* The input passes through these first, in order. Their results are never stored. */
    dnt_companion leads[DNT_MOST_LEADS];
    int lead_count;
    /* A 1x1 convolution of the output, from `follower_channel` on, with an output of its own. */
    bool has_follower;
    bool only_follower_reads; /* so the first output need not be written */
    int follower_channel;
    dnt_companion follower;
} dnt_convolution_op;

typedef struct {
    float scale;
    int zeros; /* channels to clear behind the last one */
} dnt_copy_op;

typedef struct {
    int stride;
} dnt_reorg_op;

typedef struct {
    dnt_activation activation;
} dnt_elementwise_op;

enum { DNT_MOST_LATER_POOLS = 2 };

/* As in SPP: centred maxima of stride 1, each over the result before it. The output has all results
 * side by side, the last one first. The input's channels are whole packs. */
typedef struct {
    int count, sizes[DNT_MOST_LATER_POOLS];
} dnt_later_pools;

typedef struct {
    dnt_op_kind kind;
    union {
        dnt_convolution_op convolution;
        struct {
            dnt_window pool;
            dnt_later_pools later_pools; /* only behind a centred maximum of stride 1 */
        };
        dnt_copy_op copy;
        dnt_reorg_op reorg;             /* and space to depth */
        dnt_elementwise_op elementwise; /* add and multiply */
    };
} dnt_op;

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

/* Of the types that networks run in. */
DNT_FORMULA const char *dnt_arithmetic_name(dnt_type type) {
    return type == DNT_I8 ? "int8" : type == DNT_F16 ? "fp16" : "fp32";
}

DNT_FORMULA int dnt_pixels(dnt_tensor tensor) {
    return tensor.n * tensor.h * tensor.w;
}

DNT_FORMULA size_t dnt_pixel_offset(dnt_tensor tensor, int n, int y, int x) {
    return (((size_t)n * tensor.h + y) * tensor.w + x) * tensor.pitch;
}

/* The height or width of a companion's result. */
DNT_FORMULA int dnt_windows_along(int length, dnt_window window, int stride) {
    return (length + 2 * window.pad - window.size) / stride + 1;
}

DNT_FORMULA bool dnt_is_pointwise(dnt_window window) {
    return window.size == 1 && window.stride_x == 1 && window.stride_y == 1 && window.pad == 0;
}

DNT_FORMULA bool dnt_is_depthwise(dnt_filter_shape shape) {
    return shape.groups > 1 && shape.groups == shape.inputs && shape.groups == shape.outputs;
}

DNT_FORMULA size_t dnt_filter_weights(dnt_filter_shape shape) {
    return (size_t)shape.outputs * (shape.inputs / shape.groups) * shape.size * shape.size;
}
