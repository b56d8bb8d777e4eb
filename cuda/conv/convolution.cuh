// A convolution's task, with its parts under the names that the kernels use.
#pragma once
#include "runtime/runtime.cuh"

namespace dnt {

struct Convolution {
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

    explicit Convolution(const dnt_task &task)
        : in(task.inputs[0]), shortcut(task.input_count > 1 ? task.inputs[1] : dnt_tensor{}),
          out(task.output), result(dnt_convolved(&task)), window(task.op.convolution.window),
          filter_shape(task.op.convolution.filter), activation(task.op.convolution.activation),
          has_shortcut(task.input_count > 1),
          then_pool(task.op.convolution.ending == DNT_THEN_POOL),
          then_upsample(task.op.convolution.ending == DNT_THEN_UPSAMPLE), reversed(task.reversed),
          kernel(task.kernel), filter(task.constants[0]), overflow(task.overflow),
          workspace(static_cast<char *>(task.workspace)) {}
};

} // namespace dnt
