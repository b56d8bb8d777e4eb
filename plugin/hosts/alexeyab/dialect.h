/* How AlexeyAB's darknet passes things. */
#pragma once
#include <darknet.h>

void letterbox_image_into(image im, int w, int h, image boxed);
void load_weights_upto(network *net, char *filename, int cutoff);

typedef network_state dnt_layer_context;
typedef network *dnt_network_handle;
typedef char *dnt_path;
enum { DNT_LISTS_BOXES_BY_ANCHOR = false, DNT_MAKES_REGION_BOXES = true };

#ifdef GPU
#define DNT_GPU_INDEX gpu_index
cudaStream_t get_cuda_stream(void);
#endif

#include "hosts/alexeyab/layer_data.h"
