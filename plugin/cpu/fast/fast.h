/* The CPU's back end for users: vectorised, and on all cores. Tensors are fp32. Every value is
 * computed the same way however the work is divided, so the bits do not depend on the threads. */
#pragma once
#include "core/thread_pool.h"
#include "cpu/fast/kernels.h"

enum { DNT_MOST_INSTRUCTION_SETS = 3 };

/* Those that this processor runs, the best last. Returns their number. */
int dnt_list_cpu_kernels(const dnt_cpu_kernels *tables[DNT_MOST_INSTRUCTION_SETS]);
/* Those in use. Filters are packed for them, so they may change only while there is none. */
extern const dnt_cpu_kernels *dnt_fast_kernels;

/* How many threads that much work is worth. Its unit is a multiplication and addition. */
int dnt_threads_for(double work);
/* dnt_run_job, with the same floating-point mode on each thread. Without a seat, it takes one. */
dnt_status dnt_compute(dnt_seat *seat, dnt_shared_job job);

/* A part of a worker's scratch memory. `used` is the floats that are laid out so far. */
static inline size_t dnt_lay_out(size_t *used, size_t floats) {
    size_t offset = *used;
    *used += dnt_align(floats * sizeof(float)) / sizeof(float);
    return offset;
}

dnt_status dnt_convolve_directly(dnt_seat *seat, const dnt_task *task);
bool dnt_winograd_can_run(const dnt_task *task);
bool dnt_winograd_pays(const dnt_task *task);
dnt_status dnt_convolve_by_winograd(dnt_seat *seat, const dnt_task *task);
dnt_status dnt_run_plain_layer(dnt_seat *seat, const dnt_task *task);
/* int8 is simulated: the kernels take the floats that the integers stand for, and this rounds what
 * they have written. That gains no time, and shows what int8 does to the boxes. */
dnt_status dnt_round_output(dnt_seat *seat, const dnt_tensor *output);

dnt_status dnt_fast_preprocess(const dnt_source *sources, dnt_tensor input, dnt_stream stream);
dnt_status dnt_fast_activate_head(const dnt_head_input *input, int batch, void *output,
                                  dnt_type output_type, dnt_stream stream);
