/* darknet_calls.h for hank-ai's darknet. Its structs and most of its functions are C++, so C sees
 * copies of the fields that the tests read, and calls that keep them up to date. */
#pragma once
#include "engine/drop_in.h"
#include "support/agreement.h"

#define DARKNET_INCLUDE_ORIGINAL_API
#include <darknet.h>

typedef struct {
    bool has_no_boxes; /* stock makes none of a [region] or a [Gaussian_yolo] */
    int batch, classes, outputs, truths, nweights;
    float *output, *output_gpu, *weights;
    const void *softmax_tree;
    NMS_KIND nms_kind;
    float beta_nms;
} layer_view;

typedef struct {
    DarknetNetworkPtr real;
    int w, h, n, batch, inputs;
    layer_view *layers;
    int *cuda_graph_ready;
} network_view;

#ifdef __cplusplus
extern "C" {
#else
typedef layer_view layer;
typedef network_view network;
#endif

network_view *load_for_detection(char *cfg, char *weights, int batch);
network_view *load_for_training(char *cfg, char *weights);
void unload(network_view *net);
void load_weights(network_view *net, char *weights);
void set_batch_network(network_view *net, int batch);
void resize_network(network_view *net, int width, int height);
void make_oracle(network_view *net);
float *predict(network_view *net, float *input);
void predict_on_stock(network_view *net, float *input);
void train_once(network_view *net, float *input, float *truth);
void pull_output(const layer_view *l);

image resize_image(image from, int width, int height);
image letterbox_image(image from, int width, int height);
void letterbox_image_into(image from, int width, int height, image to);

/* As in hosts/common/hooks.h. */
extern const dnt_host dnt_this_host;
dnt_host_network dnt_for_engine(const network_view *net);
bool dnt_predict(const network_view *net, const float *input);
void dnt_forget_network(const network_view *net);
detection *dnt_find_boxes(const network_view *net, int width, int height, float threshold,
                          bool relative, bool letterbox, int *count);

/* Darknet::predict on a Mat of BGR or BGRA, with an entry for each class of each result. The caller
 * frees its boxes. */
box_list predict_on_mat(network_view *net, dnt_picture picture);
/* Darknet::create_yolo_heatmaps, for all classes together: a float for each pixel of the input. */
void make_heat_map(network_view *net, float *values);

#ifdef __cplusplus
}
#endif
