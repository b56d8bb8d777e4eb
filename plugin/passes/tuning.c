#include "passes/tuning.h"

#include <stdlib.h>
#include <string.h>

static int by_task(const void *first, const void *second) {
    return strcmp(((const dnt_choice *)first)->task, ((const dnt_choice *)second)->task);
}

void dnt_sort_choices(dnt_tuning *tuning) {
    if (tuning->count > 1) qsort(tuning->choices, tuning->count, sizeof(dnt_choice), by_task);
}

const char *dnt_find_choice(const dnt_tuning *tuning, const char *task) {
    if (tuning->count == 0) return NULL;
    const dnt_choice *found = bsearch(&(dnt_choice){.task = task}, tuning->choices, tuning->count,
                                      sizeof *found, by_task);
    return found ? found->kernel : NULL;
}
