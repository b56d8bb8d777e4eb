// A MobileNet's block in one kernel: an optional 1x1 expansion and a depthwise convolution as the
// task's leads, and a 1x1 projection as its main convolution.
#pragma once
#include "runtime/runtime.cuh"

namespace dnt {

// Whether the kernel can run the task on any card, and gains by it. It needs no device.
bool suits_bottleneck(const dnt_task &task);
int list_bottleneck_kernels(const dnt_task &task, const Card &card, dnt_candidate *candidates);
void name_bottleneck_kernel(dnt_kernel kernel, char *text, size_t room);
dnt_status run_bottleneck(const dnt_task &task, Queue queue);

} // namespace dnt
