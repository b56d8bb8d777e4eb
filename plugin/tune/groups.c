#include "tune/groups.h"

#include <stdlib.h>
#include <string.h>

enum {
    SURE_RANKS = 3,       /* are timed whatever the deadline */
    CHAIN_TIME = 300,     /* dwarfs the time of a launch */
    MOST_LINKS = 16,      /* since each takes longer to build than to run */
    HOPELESS_FACTOR = 5,  /* an estimate this many times the default's is not that far wrong */
    HOPELESS_MARGIN = 20, /* unless both are small */
    SCREENING_ROUNDS = 2,
    FINAL_ROUNDS = 4
};

static int compare_times(double a, double b) {
    return (a > b) - (a < b);
}

/* Of equal estimates the default is the first, as in dnt_choose_kernels. */
static int likeliest_first(const void *first, const void *second) {
    const dnt_contender *a = first, *b = second;
    return a->estimate != b->estimate ? compare_times(a->estimate, b->estimate)
                                      : a->listed - b->listed;
}

static int quickest_first(const void *first, const void *second) {
    return compare_times(((const dnt_contender *)first)->time,
                         ((const dnt_contender *)second)->time);
}

static int longest_first(const void *first, const void *second) {
    const dnt_group *a = first, *b = second;
    return compare_times(b->steps * b->contenders->time, a->steps * a->contenders->time);
}

static dnt_status list_contenders(const dnt_backend *backend, dnt_group *group) {
    dnt_candidate candidates[DNT_MOST_CANDIDATES];
    int count = group->contender_count = backend->kernels->list(&group->task, candidates);
    group->contenders = calloc(count, sizeof *group->contenders);
    if (!group->contenders) return DNT_OUT_OF_MEMORY;
    for (int i = 0; i < count; i++)
        group->contenders[i] =
            (dnt_contender){candidates[i].kernel, i, candidates[i].microseconds, INFINITY};
    qsort(group->contenders, count, sizeof *group->contenders, likeliest_first);
    return DNT_OK;
}

dnt_status dnt_find_groups(const dnt_workbench *bench, dnt_groups *all) {
    int steps = bench->network->program.step_count;
    *all = (dnt_groups){.groups = calloc(steps + 1, sizeof *all->groups)};
    if (!all->groups) return DNT_OUT_OF_MEMORY;
    for (int step = 0; step < steps; step++) {
        dnt_group *fresh = &all->groups[all->count], *like = all->groups;
        fresh->task = dnt_workbench_task(bench, step);
        if (fresh->task.op.kind != DNT_OP_CONVOLVE) continue;
        dnt_name_convolution(&fresh->task, fresh->name);
        while (strcmp(like->name, fresh->name) != 0)
            like++;
        like->steps++;
        if (like != fresh) continue;
        DNT_TRY(list_contenders(bench->network->backend, fresh));
        all->listed += fresh->contender_count;
        all->count++;
    }
    return DNT_OK;
}

void dnt_free_groups(dnt_groups *all) {
    for (int i = 0; i < all->count; i++)
        free(all->groups[i].contenders);
    free(all->groups);
}

static dnt_status time_contender(dnt_stopwatch watch, dnt_group *group, int rank, int rounds) {
    dnt_task task = group->task;
    task.kernel = group->contenders[rank].kernel;
    /* What is long enough to need no chain is steady enough to need no second round. */
    dnt_status status = dnt_time_task(watch, &task, group->links, group->links > 1 ? rounds : 1,
                                      &group->contenders[rank].time);
    if (status != DNT_DEVICE_ERROR) return status;
    char name[DNT_KERNEL_NAME_ROOM];
    watch.backend->kernels->name(task.kernel, name, sizeof name);
    return DNT_FAIL(status, "the kernel <%s> on %s: %s", name, group->name, dnt_error());
}

static dnt_status size_chain(dnt_stopwatch watch, dnt_group *group) {
    group->links = 1;
    DNT_TRY(time_contender(watch, group, DNT_DEFAULT_CONTENDER, 1));
    group->links = (int)fmin(floor(CHAIN_TIME / group->contenders->time) + 1, MOST_LINKS);
    return DNT_OK;
}

static bool is_worth_timing(const dnt_group *group, int rank) {
    return rank < group->contender_count &&
           group->contenders[rank].estimate <=
               HOPELESS_FACTOR * group->contenders->estimate + HOPELESS_MARGIN;
}

int dnt_count_finalists(const dnt_group *group) {
    int count = 1;
    while (count < dnt_min(DNT_FINALISTS, group->contender_count) &&
           isfinite(group->contenders[count].time))
        count++;
    return count;
}

/* The card may have warmed up since the first was timed, so the best are timed again, together. */
static dnt_status hold_final(dnt_stopwatch watch, dnt_group *group) {
    dnt_contender *contenders = group->contenders;
    qsort(contenders + 1, group->contender_count - 1, sizeof *contenders, quickest_first);
    int count = dnt_count_finalists(group);
    for (int rank = 0; rank < count && count > 1; rank++)
        DNT_TRY(time_contender(watch, group, rank, FINAL_ROUNDS));
    qsort(contenders + 1, count - 1, sizeof *contenders, quickest_first);
    return DNT_OK;
}

dnt_status dnt_screen(dnt_groups *all, dnt_stopwatch watch, double deadline) {
    dnt_group *end = all->groups + all->count;
    for (dnt_group *group = all->groups; group < end; group++)
        DNT_TRY(size_chain(watch, group));
    for (int rank = 0; rank < DNT_MOST_CANDIDATES; rank++)
        for (dnt_group *group = all->groups; group < end; group++) {
            if (!is_worth_timing(group, rank) || (rank >= SURE_RANKS && watch.now() > deadline))
                continue;
            DNT_TRY(time_contender(watch, group, rank, SCREENING_ROUNDS));
            all->timed++;
        }
    for (dnt_group *group = all->groups; group < end; group++)
        DNT_TRY(hold_final(watch, group));
    qsort(all->groups, all->count, sizeof *all->groups, longest_first);
    return DNT_OK;
}
