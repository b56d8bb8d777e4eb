/* The executable of the CPU's back ends. Its tasks run one after another, which suits any
 * dependencies. */
#pragma once
#include "core/backend.h"

#include <stdlib.h>
#include <string.h>

struct dnt_executable {
    int count;
    dnt_task tasks[];
};

static inline dnt_status dnt_list_tasks(const dnt_task *tasks, int count,
                                        dnt_executable **executable) {
    *executable = malloc(sizeof **executable + count * sizeof *tasks);
    if (!*executable) return DNT_OUT_OF_MEMORY;
    (*executable)->count = count;
    memcpy((*executable)->tasks, tasks, count * sizeof *tasks);
    return DNT_OK;
}

static inline void dnt_free_task_list(dnt_executable *executable) {
    free(executable);
}
