/* The per-layer hooks, on darknet's own buffers: our kernels in a GPU=1 host, else the CPU ops.
 * They run whenever stock walks a network. */
#include "hosts/common/hooks.h"

#ifdef GPU

#define FORWARD(kind) forward_##kind##_layer_gpu
#define STOCK_FORWARD(kind) dnt_stock_forward_##kind##_layer_gpu

static const dnt_backend *layer_backend(void) {
    return dnt_cuda_backend();
}
static dnt_stream layer_stream(void) {
    return dnt_host_stream();
}
static float *layer_output(const layer *l) {
    return l->output_gpu;
}
static void publish(const layer *l) {
    dnt_pull_output(l);
}

typedef struct uploaded_tree {
    const int *host;
    void *device;
    int card;
    struct uploaded_tree *next;
} uploaded_tree;

static uploaded_tree *upload_tree(const dnt_head *head, int card) {
    const dnt_backend *backend = layer_backend();
    size_t bytes = head->classes * sizeof(int);
    uploaded_tree *made = calloc(1, sizeof *made);
    if (!made) return NULL;
    *made = (uploaded_tree){.host = head->parents, .card = card};
    if (backend->memory->allocate(DNT_DEVICE_MEMORY, bytes, &made->device) == DNT_OK &&
        backend->memory->copy(made->device, head->parents, bytes, layer_stream()) == DNT_OK)
        return made;
    backend->memory->release(DNT_DEVICE_MEMORY, made->device);
    free(made);
    return NULL;
}

/* Darknet never frees a tree, so its address names it for good. */
static bool find_tree(dnt_head *head) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uploaded_tree *trees;
    int card;
    if (cudaGetDevice(&card) != cudaSuccess) return false;
    pthread_mutex_lock(&lock);
    uploaded_tree **link = &trees;
    while (*link && ((*link)->host != head->parents || (*link)->card != card))
        link = &(*link)->next;
    if (!*link) *link = upload_tree(head, card);
    head->parents = *link ? (*link)->device : NULL;
    pthread_mutex_unlock(&lock);
    return head->parents != NULL;
}

#else

#define FORWARD(kind) forward_##kind##_layer
#define STOCK_FORWARD(kind) dnt_stock_forward_##kind##_layer

static const dnt_backend *layer_backend(void) {
    return dnt_cpu_backend();
}
static dnt_stream layer_stream(void) {
    return NULL;
}
static float *layer_output(const layer *l) {
    return l->output;
}
static void publish(const layer *l) {}
static bool find_tree(dnt_head *head) {
    return true;
}

#endif

static bool is_ours(const dnt_layer_context *context) {
    if (context->train) dnt_note_training();
    return dnt_active_hooks().layers && layer_backend();
}

static bool run_head(const layer *l, const dnt_layer_context *context) {
    dnt_head head;
    if (!is_ours(context) || !dnt_describe_head(l, &head) || (head.parents && !find_tree(&head)))
        return false;
    head.width = l->w;
    head.height = l->h;
    dnt_head_input input = dnt_planar_head(&head, dnt_layer_input(context), DNT_F32);
    if (layer_backend()->detection->activate_head(&input, l->batch, layer_output(l), DNT_F32,
                                                  layer_stream()))
        return false;
    publish(l);
    return true;
}

static bool run_upsample(const layer *l, const dnt_layer_context *context) {
    dnt_resize_options options = {.size = sizeof options,
                                  .type = DNT_F32,
                                  .images = l->batch,
                                  .channels = l->c,
                                  .source_width = l->w,
                                  .source_height = l->h,
                                  .width = l->out_w,
                                  .height = l->out_h};
    return is_ours(context) && !l->reverse && l->scale == 1 &&
           layer_backend()->operators->resize(&options, dnt_layer_input(context), layer_output(l),
                                              layer_stream()) == DNT_OK;
}

#define HOOK_LAYER(kind, ours)                                                                     \
    __attribute__((visibility("hidden"))) void STOCK_FORWARD(kind)(layer l,                        \
                                                                   dnt_layer_context context);     \
    void FORWARD(kind)(layer l, dnt_layer_context context) {                                       \
        if (!(ours)(&l, &context)) STOCK_FORWARD(kind)(l, context);                                \
    }

HOOK_LAYER(yolo, run_head)
HOOK_LAYER(region, run_head)
HOOK_LAYER(upsample, run_upsample)
#ifdef DNT_ALEXEYAB
HOOK_LAYER(gaussian_yolo, run_head)
#endif
