/* What follows a convolution's sums: the activation, a shortcut, and a pool or an upsample. */
#pragma once
#include "cpu/fast/fast.h"

/* Some pixels of one picture. */
typedef struct {
    int x, y, width, height;
} dnt_region;

static inline bool dnt_is_rectifier(dnt_activation activation) {
    return activation <= DNT_RELU6;
}

/* For another activation it changes nothing. */
static inline dnt_rectifier dnt_rectifier_of(dnt_activation activation) {
    switch (activation) {
    case DNT_LEAKY: return (dnt_rectifier){0.1f, INFINITY};
    case DNT_RELU: return (dnt_rectifier){0, INFINITY};
    case DNT_RELIE: return (dnt_rectifier){0.01f, INFINITY};
    case DNT_RELU6: return (dnt_rectifier){0, 6};
    default: return (dnt_rectifier){1, INFINITY};
    }
}

/* Does the rest, for sums that have been through dnt_rectifier_of(activation). */
static inline void dnt_complete_activation(dnt_activation activation, dnt_area sums,
                                           dnt_region region, int channels) {
    if (!dnt_is_rectifier(activation))
        dnt_fast_kernels->activate(activation, sums, region.width, region.height, channels);
}

/* From sums in scratch memory, which it may change, to these channels of the task's output. The
 * region is in the convolution's own result. */
static inline void dnt_finish_region(const dnt_task *task, dnt_area sums, int n, dnt_region region,
                                     int channel, int channels) {
    const dnt_convolution_op *op = &task->op.convolution;
    int halves = op->ending == DNT_THEN_POOL ? 1 : op->ending == DNT_THEN_UPSAMPLE ? 4 : 2;
    dnt_epilogue epilogue = {.sums = sums,
                             .output =
                                 dnt_area_from(dnt_area_of(task->output, n), region.x * halves / 2,
                                               region.y * halves / 2, channel),
                             region.width,
                             region.height,
                             channels,
                             dnt_rectifier_of(op->activation),
                             dnt_rectifier_of(op->sum_activation),
                             op->ending};
    if (task->input_count > 1)
        epilogue.addend =
            dnt_area_from(dnt_area_of(task->inputs[1], n), region.x, region.y, channel);
    dnt_complete_activation(op->activation, sums, region, channels);
    dnt_fast_kernels->finish(&epilogue);
}
