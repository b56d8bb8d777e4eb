/* A network's convolutions in groups of like ones, and the times of each group's kernels alone. */
#pragma once
#include "engine/timing.h"
#include "tune/workbench.h"

typedef struct {
    dnt_kernel kernel;
    int listed;      /* its place in the back end's list */
    double estimate; /* the back end's */
    double time;     /* infinite until it is measured */
} dnt_contender;

enum { DNT_DEFAULT_CONTENDER = 0, DNT_FINALISTS = 4 };

typedef struct {
    char name[DNT_TASK_NAME_ROOM];
    dnt_task task; /* on the workbench, with the default kernel */
    int steps, links;
    /* The default comes first. The rest are in the order of their estimates, and after the
     * screening in that of their times. */
    dnt_contender *contenders;
    int contender_count;
    int chosen;
    char chosen_name[DNT_KERNEL_NAME_ROOM];
} dnt_group;

typedef struct {
    dnt_group *groups;
    int count;
    int listed, timed; /* contenders */
} dnt_groups;

/* Of a network that is not tuned. Free them whether or not this succeeds. */
dnt_status dnt_find_groups(const dnt_workbench *bench, dnt_groups *all);
void dnt_free_groups(dnt_groups *all);

/* Times each group's likeliest contender, then each one's next, and so on until the deadline. Then
 * the groups that take longest come first. */
dnt_status dnt_screen(dnt_groups *all, dnt_stopwatch watch, double deadline);

/* The default and the quickest of the others, which come first. */
int dnt_count_finalists(const dnt_group *group);
