#pragma once
#include "core/status.h"

#include <stdlib.h>

/* Makes room for `needed` elements of `size` bytes, and keeps those that are there. Even an array
 * of none then has an address. */
static inline dnt_status dnt_grow_array(void **array, size_t *room, size_t needed, size_t size) {
    if (needed < *room) return DNT_OK;
    void *grown = reallocarray(*array, 2 * needed + 1, size);
    if (!grown) return DNT_OUT_OF_MEMORY;
    *array = grown;
    *room = 2 * needed + 1;
    return DNT_OK;
}
