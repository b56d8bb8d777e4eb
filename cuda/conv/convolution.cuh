// A convolution's task, with its parts under the names that the kernels use.
#pragma once
#include "conv/filter.cuh"
#include "core/parts.h"

namespace dnt {

struct Convolution {
    bool is_int8; // its input, which `in` and `filter_shape` then count in pairs
    dnt_tensor in, shortcut, out;
    dnt_tensor result; // the size of `out` before a fused pool or upsample
    dnt_window window;
    dnt_filter_shape filter_shape;
    dnt_activation activation;
    bool has_shortcut, then_pool, then_upsample, reversed;
    dnt_kernel kernel;
    const void *filter;
    int *overflow;
    char *workspace;
    dnt_activation sum_activation;
    int follower_outputs; // 0 without one
    dnt_type follower_type;
    dnt_activation follower_activation;
    bool only_follower_reads;

    explicit Convolution(const dnt_task &task)
        : is_int8(task.inputs[0].type == DNT_I8), in(in_pairs(task.inputs[0])),
          shortcut(task.input_count > 1 ? task.inputs[1] : dnt_tensor{}), out(task.output),
          result(dnt_convolved(&task)), window(task.op.convolution.window),
          filter_shape(as_packed(task.op.convolution.filter, task.inputs[0].type)),
          activation(task.op.convolution.activation), has_shortcut(task.input_count > 1),
          then_pool(task.op.convolution.ending == DNT_THEN_POOL),
          then_upsample(task.op.convolution.ending == DNT_THEN_UPSAMPLE), reversed(task.reversed),
          kernel(task.kernel), filter(task.constants[0]), overflow(task.overflow),
          workspace(static_cast<char *>(task.workspace)),
          sum_activation(task.op.convolution.sum_activation),
          follower_outputs(task.op.convolution.has_follower ? task.follower_output.c : 0),
          follower_type(task.follower_output.type),
          follower_activation(task.op.convolution.follower.activation),
          only_follower_reads(task.op.convolution.only_follower_reads) {}
};

// One of a fused task's convolutions, as dnt_take_apart counts them, as if it were a step by
// itself.
inline Convolution part_of(const dnt_task &task, int index) {
    dnt_task parts[DNT_MOST_PARTS];
    dnt_take_apart(&task, parts);
    parts[index].overflow = task.overflow;
    return Convolution(parts[index]);
}

inline Convolution follower_of(const dnt_task &task) {
    return part_of(task, task.op.convolution.lead_count + 1);
}

} // namespace dnt
