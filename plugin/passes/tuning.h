/* Kernels that were chosen by measuring. Tasks and kernels go by name, which outlives a process. */
#pragma once
#include "core/backend.h"

enum { DNT_TASK_NAME_ROOM = 640, DNT_KERNEL_NAME_ROOM = 80 };

typedef struct {
    const char *task, *kernel;
} dnt_choice;

typedef struct {
    dnt_choice *choices; /* in the order of dnt_sort_choices, one for each task */
    size_t count;
} dnt_tuning;

/* All that a convolution's time depends on, so that networks with a like layer share its choice. */
void dnt_name_convolution(const dnt_task *task, char name[DNT_TASK_NAME_ROOM]);

void dnt_sort_choices(dnt_tuning *tuning);
/* The kernel's name, or null. */
const char *dnt_find_choice(const dnt_tuning *tuning, const char *task);
