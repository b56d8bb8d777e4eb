/* Where a layer finds its input and leaves its output. hank-ai's darknet has kept this. */
#pragma once

static inline float *dnt_layer_input(const dnt_layer_context *context) {
    return context->input;
}

#ifdef GPU
static inline dnt_stream dnt_host_stream(void) {
    return get_cuda_stream();
}
static inline void dnt_pull_output(const layer *l) {
    cuda_pull_array_async(l->output_gpu, l->output, (size_t)l->batch * l->outputs);
}
#endif
