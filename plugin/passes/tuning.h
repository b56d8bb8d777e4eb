/* Kernels that were chosen by measuring. Tasks and kernels go by name, which outlives a process. */
#pragma once
#include "core/backend.h"
#include "graph/task_name.h"

enum { DNT_KERNEL_NAME_ROOM = 80 };

typedef struct {
    const char *task, *kernel;
} dnt_choice;

typedef struct {
    dnt_choice *choices; /* in the order of dnt_sort_choices, one for each task */
    size_t count;
} dnt_tuning;

void dnt_sort_choices(dnt_tuning *tuning);
/* The kernel's name, or null. */
const char *dnt_find_choice(const dnt_tuning *tuning, const char *task);
