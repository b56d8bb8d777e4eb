/* Every op but convolution. An item of work is a row of the output. */
#include "core/math/int8.h"
#include "cpu/fast/epilogue.h"

enum { WORK_A_VALUE = 8 };

static void combine(const dnt_task *task, int n, int y) {
    dnt_activation activation = task->op.elementwise.activation;
    dnt_fast_kernels->combine(task, n, y, dnt_rectifier_of(activation));
    dnt_complete_activation(activation, dnt_area_from(dnt_area_of(task->output, n), 0, y, 0),
                            (dnt_region){0, y, task->output.w, 1}, task->output.c);
}

static bool is_pool(const dnt_task *task) {
    return task->op.kind == DNT_OP_MAX_POOL || task->op.kind == DNT_OP_AVERAGE_POOL;
}

static void work(const void *context, dnt_worker *worker) {
    const dnt_task *task = context;
    void (*make_row)(const dnt_task *, int, int) = is_pool(task) ? dnt_fast_kernels->pool
                                                   : task->op.kind == DNT_OP_COPY
                                                       ? dnt_fast_kernels->copy
                                                       : combine;
    for (size_t row; dnt_next_item(worker, &row);)
        make_row(task, (int)(row / task->output.h), (int)(row % task->output.h));
}

dnt_status dnt_run_plain_layer(dnt_seat *seat, const dnt_task *task) {
    /* These move single values by their flat index, and few of them. */
    if (task->op.kind == DNT_OP_REORG || task->op.kind == DNT_OP_SPACE_TO_DEPTH)
        return dnt_reference_backend()->execution->run(task, NULL);
    dnt_tensor output = task->output;
    int cells = is_pool(task) ? task->op.pool.size * task->op.pool.size : 1;
    int threads = dnt_threads_for((double)dnt_pixels(output) * output.c * (WORK_A_VALUE + cells));
    return dnt_compute(
        seat, (dnt_shared_job){work, task, (size_t)output.n * output.h, .most_threads = threads});
}

static void round_rows(const void *context, dnt_worker *worker) {
    const dnt_tensor *output = context;
    for (size_t row; dnt_next_item(worker, &row);)
        for (size_t pixel = row * output->w; pixel < (row + 1) * output->w; pixel++)
            dnt_round_to_int8((float *)output->data + pixel * output->pitch, output->c,
                              output->scale);
}

dnt_status dnt_round_output(dnt_seat *seat, const dnt_tensor *output) {
    int threads = dnt_threads_for((double)dnt_pixels(*output) * output->c * WORK_A_VALUE);
    return dnt_compute(seat, (dnt_shared_job){round_rows, output, (size_t)output->n * output->h,
                                              .most_threads = threads});
}
