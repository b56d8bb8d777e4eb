// The stem: a network's first two 3x3 convolutions, and up to two 1x1 after them, in one kernel.
#pragma once
#include "runtime/runtime.cuh"

namespace dnt {

// For a task with leads. Only its shapes are looked at.
bool suits_stem(const dnt_task &task);

int list_stem_kernels(const dnt_task &task, const Card &card, dnt_candidate *candidates);
dnt_status run_stem(const dnt_task &task, Queue queue);

} // namespace dnt
