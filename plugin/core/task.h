/* An op as a back end runs it: with its kernel, its memory and its place in the order. */
#pragma once
#include "core/op.h"

enum { DNT_MOST_INPUTS = 2, DNT_MOST_OUTPUTS = 2, DNT_MOST_DEPENDENCIES = 2 };

/* A convolution's constants, which are packed filters. */
enum {
    DNT_MAIN_CONSTANT,
    DNT_FOLLOWER_CONSTANT,
    DNT_LEAD_CONSTANTS,
    DNT_MOST_CONSTANTS = DNT_LEAD_CONSTANTS + DNT_MOST_LEADS
};

/* One way to run an op. Only the back end that listed it knows what the numbers stand for. */
typedef struct {
    int family, tile;
    int splits;      /* thread blocks that share the sum of one tile */
    int resident;    /* thread blocks to fit on a multiprocessor */
    bool persistent; /* a thread block takes tile after tile */
} dnt_kernel;

typedef struct {
    dnt_op op;
    dnt_kernel kernel;
    /* Only DNT_OP_COPY takes tensors that start inside a pack of channels. */
    dnt_tensor inputs[DNT_MOST_INPUTS], output;
    int input_count;
    /* A sum has each input's weights, one float a channel, or null for 1. */
    const void *constants[DNT_MOST_CONSTANTS];
    int *overflow;   /* set to 1 when an fp16 result is not finite */
    void *workspace; /* starts as zeros, and no task that may run at the same time has it */
    bool reversed;   /* start with the last pixels, which the task before left in the cache */
    int dependencies[DNT_MOST_DEPENDENCIES], dependency_count; /* indices of earlier tasks */
    dnt_tensor follower_output;
} dnt_task;

/* The size of a convolution's own result, before a fused pool or upsample. */
DNT_FORMULA dnt_tensor dnt_convolved(const dnt_task *task) {
    dnt_tensor result = task->output;
    if (task->op.convolution.ending == DNT_THEN_POOL) {
        result.h *= 2;
        result.w *= 2;
    } else if (task->op.convolution.ending == DNT_THEN_UPSAMPLE) {
        result.h /= 2;
        result.w /= 2;
    }
    return result;
}
