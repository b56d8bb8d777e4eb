/* How pjreddie's darknet passes things. */
#pragma once
#include <darknet.h>

void letterbox_image_into(image im, int w, int h, image boxed);

typedef network dnt_layer_context;
enum { DNT_LISTS_BOXES_BY_ANCHOR = false };

#ifdef GPU
#define DNT_GPU_INDEX gpu_index
static inline float *dnt_layer_input(const dnt_layer_context *context) {
    return context->input_gpu;
}
static inline dnt_stream dnt_host_stream(void) {
    return NULL;
}
static inline void dnt_pull_output(const layer *l) {
    cuda_pull_array(l->output_gpu, l->output, (size_t)l->batch * l->outputs);
}
#else
static inline float *dnt_layer_input(const dnt_layer_context *context) {
    return context->input;
}
#endif
