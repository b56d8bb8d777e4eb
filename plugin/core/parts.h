/* A fused convolution as the convolutions that it is made of. */
#pragma once
#include "core/task.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { DNT_MOST_PARTS = DNT_MOST_LEADS + 2 };

/* Gives the leads, the main convolution and the follower as tasks of their own, in that order, and
 * returns their number. A lead's result has a shape, but no memory. */
int dnt_take_apart(const dnt_task *fused, dnt_task parts[DNT_MOST_PARTS]);
/* The slot of the fused task's constants that holds this part's filter. */
int dnt_constant_of_part(const dnt_convolution_op *fused, int part);
/* Of all its convolutions. Other ops count as none. */
double dnt_count_flops(const dnt_task *task);
/* The outputs that the task must write. Returns their number. */
int dnt_results_of(const dnt_task *task, dnt_tensor results[DNT_MOST_OUTPUTS]);
dnt_op dnt_op_of_companion(dnt_companion companion);
dnt_companion dnt_as_companion(const dnt_convolution_op *op);

#ifdef __cplusplus
}
#endif

static inline bool dnt_has_follower(const dnt_op *op) {
    return op->kind == DNT_OP_CONVOLVE && op->convolution.has_follower;
}
