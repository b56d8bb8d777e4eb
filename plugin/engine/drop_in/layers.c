/* Single layers on darknet's own buffers: on the card in a GPU build, else on the CPU. */
#include "engine/drop_in/state.h"

#include <pthread.h>
#include <stdlib.h>

/* Null if the host has a GPU and this build has no kernels. */
static const dnt_backend *backend_of(const dnt_host *host) {
    return host->has_gpu ? dnt_cuda_backend() : dnt_cpu_backend();
}

typedef struct uploaded_tree {
    const int *host;
    void *device;
    int card;
    struct uploaded_tree *next;
} uploaded_tree;

static uploaded_tree *upload_tree(const dnt_backend *backend, const dnt_head *head, int card,
                                  dnt_stream stream) {
    size_t bytes = head->classes * sizeof(int);
    uploaded_tree *made = calloc(1, sizeof *made);
    if (!made) return NULL;
    *made = (uploaded_tree){.host = head->parents, .card = card};
    if (backend->memory->allocate(DNT_DEVICE_MEMORY, bytes, &made->device) == DNT_OK &&
        backend->memory->copy(made->device, head->parents, bytes, stream) == DNT_OK)
        return made;
    backend->memory->release(DNT_DEVICE_MEMORY, made->device);
    free(made);
    return NULL;
}

/* Darknet never frees a tree, so its address names it for good. */
static bool find_tree(const dnt_backend *backend, dnt_head *head, dnt_stream stream) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uploaded_tree *trees;
    int card;
    if (backend->device->current(&card)) return false;
    pthread_mutex_lock(&lock);
    uploaded_tree **link = &trees;
    while (*link && ((*link)->host != head->parents || (*link)->card != card))
        link = &(*link)->next;
    if (!*link) *link = upload_tree(backend, head, card, stream);
    head->parents = *link ? (*link)->device : NULL;
    pthread_mutex_unlock(&lock);
    return head->parents != NULL;
}

bool dnt_hook_activate_head(const dnt_host *host, const dnt_head *head, int batch,
                            const float *input, float *output, dnt_stream stream) {
    const dnt_backend *backend = backend_of(host);
    dnt_head_input planes = dnt_planar_head(head, input, DNT_F32);
    if (!backend || (backend->is_gpu && head->parents && !find_tree(backend, &planes.head, stream)))
        return false;
    return backend->detection->activate_head(&planes, batch, output, DNT_F32, stream) == DNT_OK;
}

bool dnt_hook_upsample(const dnt_host *host, const dnt_resize_options *sizes, const float *input,
                       float *output, dnt_stream stream) {
    const dnt_backend *backend = backend_of(host);
    return backend && backend->operators->resize(sizes, input, output, stream) == DNT_OK;
}

bool dnt_hook_cast(const dnt_host *host, dnt_cast_sample sample, dnt_type from, dnt_type to,
                   dnt_stream stream) {
    const dnt_backend *backend = backend_of(host);
    return backend && backend->operators->cast(&sample, 1, from, to, 1, 0, stream) == DNT_OK;
}
