#include "support/memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <math.h>
#include <stdlib.h>

static _Thread_local int countdown;

void fail_allocation(int number) {
    countdown = number;
}

bool allocation_failed(void) {
    bool reached = countdown == 0;
    countdown = 0;
    return reached;
}

static bool is_due(void) {
    if (countdown == 0) return false;
    return --countdown == 0;
}

#define WRAP(function, parameters, arguments)                                                      \
    void *__real_##function parameters;                                                            \
    void *__wrap_##function parameters {                                                           \
        if (!is_due()) return __real_##function arguments;                                         \
        errno = ENOMEM;                                                                            \
        return NULL;                                                                               \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))

/* glibc counts the freed blocks in a thread's cache as in use, so each measure fills the cache. */
static void fill_thread_cache(void) {
    enum { LARGEST_CACHED = 1032, SIZE_STEP = 16, BLOCKS = 64 };
    void *blocks[BLOCKS];
    for (int size = LARGEST_CACHED; size > 0; size -= SIZE_STEP) {
        for (int i = 0; i < BLOCKS; i++)
            blocks[i] = __real_malloc(size);
        for (int i = 0; i < BLOCKS; i++)
            free(blocks[i]);
    }
}

double host_bytes_in_use(void) {
    fill_thread_cache();
    struct mallinfo2 info = mallinfo2();
    return (double)(info.uordblks + info.hblkhd);
}

double gpu_bytes_in_use(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    int (*ask)(size_t *, size_t *) = driver ? dlsym(driver, "cuMemGetInfo_v2") : NULL;
    size_t vacant, total;
    return ask && ask(&vacant, &total) == 0 ? (double)(total - vacant) : NAN;
}
