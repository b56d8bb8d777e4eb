/* Pinned memory for callers. */
#include "engine/detector.h"

/* It lies in front of the caller's bytes, which stay aligned to a page if the allocation is. */
typedef struct {
    const dnt_backend *backend;
    int device;
} label;

enum { LABEL_ROOM = 4096 };

dnt_status dnt_allocate_pinned(const dnt_detector *detector, size_t bytes, void **memory) {
    if (memory) *memory = NULL;
    if (!detector || !memory)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "dnt_allocate_pinned was given a null pointer");
    if (bytes > PTRDIFF_MAX - LABEL_ROOM) return DNT_OUT_OF_MEMORY;
    label own = {detector->model->backend, detector->model->device}, *made;
    void *callers_device = dnt_visit_card(own.backend, own.device);
    dnt_status status =
        own.backend->memory->allocate(DNT_PINNED_MEMORY, LABEL_ROOM + bytes, (void **)&made);
    own.backend->device->restore(callers_device);
    DNT_TRY(status);
    *made = own;
    *memory = (char *)made + LABEL_ROOM;
    return DNT_OK;
}

void dnt_free_pinned(void *memory) {
    if (!memory) return;
    label *start = (label *)((char *)memory - LABEL_ROOM), own = *start;
    void *callers_device = dnt_visit_card(own.backend, own.device);
    own.backend->memory->release(DNT_PINNED_MEMORY, start);
    own.backend->device->restore(callers_device);
}
