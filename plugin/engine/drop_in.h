/* All that a host's hooks see of the engine. It compiles as C and as C++, and shows none of the
 * engine's structs. It is not a public interface: hooks and engine always come from one version.
 *
 * A call that returns false has left the job to stock. Every call leaves the thread's current
 * device as it found it. */
#pragma once
#include "darknet_turbo_ops.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Which hooks run ---- */

/* What its convolutions ask cuDNN for, on a card that has tensor cores for it. */
typedef struct {
    bool half, tf32;
} dnt_cudnn_formats;

typedef struct {
    bool has_gpu;         /* its layers' buffers are on a card */
    const int *gpu_index; /* the card that it was told to use; negative for none */
    dnt_cudnn_formats cudnn;
} dnt_host;

typedef enum { DNT_HOOK_NOTHING, DNT_HOOK_LAYERS, DNT_HOOK_EVERYTHING } dnt_hook_extent;

/* Decided, and told to the user, at the first call. Nothing, once training has started. */
dnt_hook_extent dnt_hook_decide(const dnt_host *host);
bool dnt_hook_is_decided(void);
/* DARKNET_TURBO does not turn the hooks off. This decides nothing, and starts no GPU. */
bool dnt_hook_is_wanted(void);
void dnt_hook_note_training(void);
void dnt_hook_warn(const char *text);

/* ---- Whole networks ---- */

/* A layer in the words of a cfg. It starts with every key at its neutral value. */
typedef struct {
    const char *section;  /* such as "maxpool"; null for a head, or a kind that we do not run */
    const char *obstacle; /* why only stock can run it, or null */
    const char *activation, *weights_type, *weights_normalization;
    const int *sources; /* a route's `layers`, or another layer's `from`, counted from layer 0 */
    int source_count;
    int size, stride_x, stride_y, dilation, padding, antialiasing;
    int filters, groups, group_id, share_index;
    bool batch_normalize, scale_wh;
    float alpha, beta, scale;
    /* These are read until the network is forgotten or its weights change. */
    const float *weights, *biases, *scales, *means, *variances;
    bool is_head;
    dnt_head head; /* with anchor sizes as the cfg gives them */
    int input_channels;
    int outputs; /* the floats that darknet makes of one picture */
} dnt_host_layer;

typedef struct {
    const void *key; /* the same in every call for one network */
    int width, height, channels, batch, layer_count, device;
    const void *network; /* for the two functions */
    void (*describe)(const void *network, int index, dnt_host_layer *layer);
    float *(*output)(const void *network, int index); /* in host memory */
} dnt_host_network;

/* Runs the network and fills its heads' outputs. A null input stands for the picture that
 * dnt_hook_predict_picture has just run. */
bool dnt_hook_predict(const dnt_host *host, const dnt_host_network *network, const float *input);
/* Its weights have changed, by loading `path` if that is not null. */
void dnt_hook_note_weights(const dnt_host_network *network, const char *path);
/* The network is about to be freed. */
void dnt_hook_forget(const void *key);

/* ---- Single layers, on the host's own buffers, for DNT_HOOK_LAYERS or more ---- */

/* The head's `parents` are in host memory, and are never freed. */
bool dnt_hook_activate_head(const dnt_host *host, const dnt_head *head, int batch,
                            const float *input, float *output, dnt_stream stream);
bool dnt_hook_upsample(const dnt_host *host, const dnt_resize_options *sizes, const float *input,
                       float *output, dnt_stream stream);
bool dnt_hook_cast(const dnt_host *host, dnt_cast_sample sample, dnt_type from, dnt_type to,
                   dnt_stream stream);

/* ---- Pictures and boxes, for DNT_HOOK_EVERYTHING ---- */

typedef struct {
    int width, height, channels;
    float *planes;
} dnt_host_image;

typedef enum {
    DNT_HOOK_STRETCH,
    DNT_HOOK_LETTERBOX,
    DNT_HOOK_LETTERBOX_KEEPING_BORDER
} dnt_hook_fit;

bool dnt_hook_resize(dnt_host_image from, dnt_host_image to, dnt_hook_fit fit);

typedef struct {
    float x, y, width, height, objectness;
    int position;   /* before sorting */
    float *scores;  /* one a class */
    int last_class; /* for the engine's own use: the last in which it scores, or -1 */
} dnt_host_box;

typedef struct {
    int input_width, input_height, picture_width, picture_height;
    float threshold;
    bool relative, letterbox;
    bool by_anchor; /* a [yolo] lists each anchor's cells in turn, not each cell's anchors */
    /* Takes over the box's scores, which come from calloc, even if it returns false to give up. */
    bool (*take)(void *context, const dnt_host_box *box);
    void *context;
} dnt_box_search;

/* Gives the boxes of a head's activated output in stock's order. The head has its grid, and anchor
 * sizes as the cfg gives them. */
bool dnt_hook_find_boxes(const dnt_box_search *asked, const dnt_head *head, const float *output);

/* One pass over fewer boxes leaves nothing to save, so do_nms_obj leaves them to stock. */
enum { DNT_FEWEST_FOR_NMS_OBJ = 48 };

/* Both sort the boxes as stock does. The first zeroes a loser's score in that class, and the second
 * its objectness. See dnt_nms_sort for `beta`. */
bool dnt_hook_suppress_by_class(const dnt_host *host, dnt_host_box *boxes, int count, int classes,
                                float overlap, float beta);
bool dnt_hook_suppress_by_objectness(const dnt_host *host, dnt_host_box *boxes, int count,
                                     float overlap);

/* ---- Pictures of bytes ---- */

/* Stretches the picture as OpenCV does, and runs the network. The heads stay on the card. */
bool dnt_hook_predict_picture(const dnt_host *host, const dnt_host_network *network,
                              dnt_picture picture, float threshold);
/* Gives that picture's boxes that score above that threshold in some class. It answers only the
 * first search after the picture, and only if that asks for them as fractions. */
bool dnt_hook_take_boxes(const dnt_host_network *network, const dnt_box_search *asked);
/* Fills the heads' outputs, if the latest prediction left them on the card. */
void dnt_hook_fetch_heads(const dnt_host_network *network);

/* ---- Files, read in silence ---- */

/* Whether the reader takes the cfg. */
bool dnt_hook_is_detector(const char *cfg);
/* Whether the cfg ends in a head, and the file has exactly its weights. */
bool dnt_hook_weights_fit(const char *cfg, const char *weights);

typedef struct {
    const char *name;
    int line;
    void *keys; /* for the two functions below */
} dnt_hook_section;

void dnt_hook_visit_sections(const char *path,
                             void (*visit)(void *context, const dnt_hook_section *section),
                             void *context);
const char *dnt_hook_text(const dnt_hook_section *section, const char *key, const char *absent);
float dnt_hook_number(const dnt_hook_section *section, const char *key, float absent);

#ifdef __cplusplus
}
#endif
