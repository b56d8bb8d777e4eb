/* Darknet's layers with their dialect resolved. The reader and the hooks both make one. */
#pragma once
#include "core/backend.h"

/* Far above any published model, and low enough that 32-bit indices hold. */
enum {
    DNT_MAX_LAYERS = 4096,
    DNT_MAX_SOURCES = 32,
    DNT_MAX_SIDE = 16384,
    DNT_MAX_CHANNELS = 1 << 17,
    DNT_MAX_WINDOW = 127,
    DNT_MAX_ELEMENTS = INT32_MAX, /* of a tensor, its whole batch included, or of a filter */
    DNT_MAX_BATCH = 1024
};

typedef enum {
    DNT_LAYER_CONVOLUTION,
    DNT_LAYER_MAXPOOL,
    DNT_LAYER_LOCAL_AVGPOOL,
    DNT_LAYER_AVGPOOL,
    DNT_LAYER_ROUTE,
    DNT_LAYER_SHORTCUT,
    DNT_LAYER_SCALE_CHANNELS,
    DNT_LAYER_SAM,
    DNT_LAYER_UPSAMPLE,
    DNT_LAYER_REORG,
    DNT_LAYER_REORG3D,
    DNT_LAYER_DROPOUT,
    DNT_LAYER_BATCH_NORM,
    DNT_LAYER_HEAD
} dnt_layer_kind;

typedef enum { DNT_UNWEIGHTED, DNT_PER_SOURCE, DNT_PER_CHANNEL } dnt_mix_kind;
typedef enum { DNT_MIX_AS_IS, DNT_MIX_RELU, DNT_MIX_SOFTMAX } dnt_mix_normalisation;

typedef struct {
    int w, h, c;
} dnt_shape;

enum { DNT_NETWORK_INPUT = -1 };

typedef struct {
    dnt_layer_kind kind;
    int line; /* in the cfg; 0 if unknown */
    /* Layer indices. Except in a route, the first is the layer before. */
    int sources[DNT_MAX_SOURCES], source_count;
    dnt_activation activation;

    int size, stride_x, stride_y, dilation;
    int padding; /* convolution: on each side, before dilation; pool: on both sides together */
    /* With a blur of this size, 2 or 3, the window moves a pixel at a time and the blur strides. */
    int blur_size;
    int filters;
    int groups, group; /* a route takes slice `group` of each source */
    bool batch_normalize;
    int shared; /* 1 + the layer whose weights this one uses; 0 for its own */
    const float *weights, *biases, *scales, *means, *variances;

    float alpha, beta; /* pjreddie's shortcut */
    dnt_mix_kind mix;  /* AlexeyAB's, with `weights` */
    dnt_mix_normalisation normalisation;
    bool scale_wh;
    float scale; /* of an upsample */

    /* Without its grid. Anchor sizes are the cfg's: cells for a region, else pixels. `parents` is
     * in host memory. */
    dnt_head head;
} dnt_layer;

typedef struct {
    dnt_shape input;
    dnt_layer *layers;
    int count;
    bool letterbox, ignores_extra_weights;
    float nms_beta; /* see dnt_nms_sort */
    /* Owned. Layers may point here or, in a hook's graph, into the host's network. */
    float *weights;
    int *parents;
    char *tree_path;    /* the file that gave the parents, if one did */
    float *int8_scales; /* from a calibration, or null; see int8.h */
} dnt_graph;

/* With every key at its neutral value, reading the layer before. */
dnt_layer dnt_plain_layer(dnt_layer_kind kind, int index);
void dnt_graph_free(dnt_graph *graph);

/* Layers behind it take their share of the weights, but nothing needs their output. -1 for none. */
int dnt_last_head(const dnt_graph *graph);

/* Checks every layer for an input of this size. On success the caller frees *shapes, which starts
 * with the input's: read it with dnt_shape_of. */
dnt_status dnt_infer_shapes(const dnt_graph *graph, int width, int height, dnt_shape **shapes);

static inline dnt_shape dnt_shape_of(const dnt_shape *shapes, int layer) {
    return shapes[layer + 1];
}

/* The output of a convolution or pool before its blur. */
dnt_shape dnt_unblurred_shape(const dnt_graph *graph, const dnt_shape *shapes, int index);

/* For a value of the key `antialiasing`. */
static inline int dnt_blur_size(int antialiasing) {
    return antialiasing == 0 ? 0 : antialiasing == 2 ? 2 : 3;
}

static inline bool dnt_is_region(const dnt_head *head) {
    return head->kind == DNT_REGION || head->kind == DNT_REGION_INTERLEAVED;
}

const char *dnt_layer_name(const dnt_layer *layer);
/* As cfgs spell it. */
const char *dnt_activation_name(dnt_activation activation);
/* Such as " +maxpool", to go behind a convolution's name. Empty for DNT_THEN_STORE. */
const char *dnt_ending_suffix(dnt_ending ending);
/* DNT_ACTIVATIONS if there is none of that name. */
dnt_activation dnt_find_activation(const char *name);

/* The channels stored for a pixel of the network's input. */
int dnt_padded_input_channels(const dnt_graph *graph);

/* A [batchnorm] and a blur both run as depthwise convolutions, whose weights no file holds. A joint
 * filter is those of two siblings, one behind the other. It belongs to the earlier layer. */
typedef enum {
    DNT_OWN_FILTER,
    DNT_BLUR_FILTER,
    DNT_JOINT_FILTER,
    DNT_FILTER_ROLES
} dnt_filter_role;

/* Whether this layer and a later one can run as one convolution. Gives the two in the order of
 * their channels. */
bool dnt_find_siblings(const dnt_graph *graph, int index, int siblings[2]);
bool dnt_has_filter(const dnt_graph *graph, int index, dnt_filter_role role);
dnt_filter_shape dnt_layer_filter(const dnt_graph *graph, const dnt_shape *shapes, int index,
                                  dnt_filter_role role);
/* A head with its grid, and its anchors as fractions of `input`. */
dnt_head dnt_sized_head(dnt_head head, dnt_shape grid, dnt_shape input);

/* A filter's weights, its own or shared, with batch norm as one scale and one bias an output.
 * `floats` has room for dnt_folded_floats. */
dnt_filter_source dnt_fold_filter(const dnt_graph *graph, const dnt_shape *shapes, int index,
                                  dnt_filter_role role, float *floats);
size_t dnt_folded_floats(dnt_filter_shape shape, dnt_filter_role role);
bool dnt_is_weighted(const dnt_layer *shortcut);
/* What a shortcut multiplies a channel of one of its sources by. */
float dnt_shortcut_weight(const dnt_layer *shortcut, const dnt_shape *shapes, int source,
                          int channel);
