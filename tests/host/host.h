/* Tests that are linked against a darknet build. With the mode "off" it is stock. */
#pragma once
#include "host/darknet_calls.h"
#include "support/models.h"

/* hank-ai's darknet has AlexeyAB's layers, less [reorg] and [batchnorm]. */
#if defined(DNT_HANK)
enum { IS_NEWER_FORK = 1, IS_HANK = 1, HOST_REGION = DNT_REGION_INTERLEAVED };
#elif defined(DNT_ALEXEYAB)
enum { IS_NEWER_FORK = 1, IS_HANK = 0, HOST_REGION = DNT_REGION_INTERLEAVED };
#else
enum { IS_NEWER_FORK = 0, IS_HANK = 0, HOST_REGION = DNT_REGION };
#endif

#if defined(GPU) || defined(DARKNET_GPU)
enum { HOST_HAS_GPU = 1 };
#else
enum { HOST_HAS_GPU = 0 };
#endif

/* With cuDNN, stock itself computes in TF32 or fp16, and is no better an oracle than that. */
#ifdef CUDNN
static const double STOCK_NOISE = 5e-3;
#else
static const double STOCK_NOISE = 0;
#endif

/* Without batch norm, so that stock's CPU path needs no correction. */
extern const char PLAIN_CFG[];

const char *mode_name(dnt_mode mode);
/* Skips the test if the mode needs a GPU that is not there. */
void use_mode(dnt_mode mode);

/* These go with the test's scratch memory. */
network *load_model(model_files model, int batch);
network *load_stock_model(model_files model, int batch);
image kept_image(image made);
image letterboxed(const network *net, dnt_picture picture);
/* One picture's heads, end to end. */
floats host_heads(const network *net, int picture);
box_list host_boxes(network *net, dnt_picture picture, float threshold, float overlap);

/* hank-ai's darknet has boxes only for [yolo]. */
bool makes_boxes(const network *net);
/* The model's cfg at batch 1 and without the keys that this fork ignores. */
model_files for_this_host(model_files model);
/* network_predict, after making sure that the engine takes the network. */
void predict_hooked(network *net, float *input);
void check_heads(floats ours, floats stock, double tolerance);
