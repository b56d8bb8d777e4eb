/* The passes, in the order in which dnt_compile runs them. A program starts with its graph and its
 * target alone. */
#pragma once
#include "passes/program.h"

typedef dnt_status dnt_pass(dnt_program *program);

/* Makes the shapes, views, buffers and steps. Each layer's output gets a buffer of its own. */
dnt_pass dnt_lower;
/* Merges and removes steps, without changing what reaches the heads. */
dnt_pass dnt_fuse;
/* Sets each step's branch. Placing must know it, since the branches can share no memory. */
dnt_pass dnt_assign_branches;
/* Sets each buffer's offset and bytes, and the size of the arena. */
dnt_pass dnt_place_buffers;
/* Sets each step's kernel, and gives a follower a step of its own where that is quicker. It comes
 * after placing, so that the buffers' lives are the same for every batch. */
dnt_pass dnt_choose_kernels;
/* Sets each step's dependencies and direction. */
dnt_pass dnt_schedule;
