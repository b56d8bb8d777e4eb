/* Where a network's steps are tried one at a time: they read noise from its arena, and write to
 * memory of their own, so that none changes what another reads. */
#pragma once
#include "engine/network.h"

typedef struct {
    const dnt_network *network;
    dnt_transfer *transfer;
    char *output, *follower_output; /* on the device, with room for those of any step */
    float *expected, *actual;       /* on the host */
} dnt_workbench;

/* Close it whether or not this succeeds. */
dnt_status dnt_workbench_open(dnt_workbench *bench, const dnt_network *network);
void dnt_workbench_close(dnt_workbench *bench);

/* Fills the arena, and so the network's input too. A run of the network overwrites the rest. */
dnt_status dnt_spread_noise(const dnt_workbench *bench);
dnt_task dnt_workbench_task(const dnt_workbench *bench, int step);

/* Whether `other` gives the results of the task's own kernel, and writes nothing beside them. Of a
 * result of more than four million values, that many are compared, in runs from end to end. */
dnt_status dnt_compare_kernels(const dnt_workbench *bench, dnt_task task, dnt_kernel other,
                               bool *agree);
