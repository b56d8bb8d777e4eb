/* The per-layer hooks, which run whenever stock walks a network. */
#include "hosts/common/hooks.h"

#ifdef GPU
static float *layer_output(const layer *l) {
    return l->output_gpu;
}
#else
static float *layer_output(const layer *l) {
    return l->output;
}
static dnt_stream dnt_host_stream(void) {
    return NULL;
}
static void dnt_pull_output(const layer *l) {}
#endif

bool dnt_hooks_layer(const dnt_layer_context *context) {
    if (context->train) dnt_hook_note_training();
    return dnt_hook_decide(&dnt_this_host) != DNT_HOOK_NOTHING;
}

bool dnt_run_head(const layer *l, const dnt_layer_context *context) {
    dnt_head head;
    if (!dnt_describe_head(l, &head) ||
        !dnt_hook_activate_head(&dnt_this_host, &head, l->batch, dnt_layer_input(context),
                                layer_output(l), dnt_host_stream()))
        return false;
    dnt_pull_output(l);
    return true;
}

static bool run_upsample(const layer *l, const dnt_layer_context *context) {
    dnt_resize_options sizes = {.size = sizeof sizes,
                                .type = DNT_F32,
                                .images = l->batch,
                                .channels = l->c,
                                .source_width = l->w,
                                .source_height = l->h,
                                .width = l->out_w,
                                .height = l->out_h};
    return l->reverse == 0 && l->scale == 1 &&
           dnt_hook_upsample(&dnt_this_host, &sizes, dnt_layer_input(context), layer_output(l),
                             dnt_host_stream());
}

DNT_HOOK_LAYER(yolo, dnt_run_head)
DNT_HOOK_LAYER(region, dnt_run_head)
DNT_HOOK_LAYER(upsample, run_upsample)
