/* How pjreddie's darknet passes things. */
#pragma once

typedef network dnt_layer_context;

#ifdef GPU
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
