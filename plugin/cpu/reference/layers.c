/* Every op but convolution, as what it makes of one output pixel. */
#include "cpu/reference/reference.h"

static void pool(const dnt_task *task, int n, int y, int x, float *out) {
    dnt_window window = task->op.pool;
    dnt_tensor input = task->inputs[0];
    int top = y * window.stride_y - window.pad, left = x * window.stride_x - window.pad, count = 0;
    bool is_max = task->op.kind == DNT_OP_MAX_POOL;
    for (int c = 0; c < task->output.c; c++)
        out[c] = is_max ? -INFINITY : 0;
    for (int in_y = dnt_max(top, 0); in_y < dnt_min(top + window.size, input.h); in_y++)
        for (int in_x = dnt_max(left, 0); in_x < dnt_min(left + window.size, input.w);
             in_x++, count++) {
            const float *in = dnt_cpu_pixel(input, n, in_y, in_x);
            for (int c = 0; c < task->output.c; c++)
                out[c] = is_max ? dnt_greater(out[c], in[c]) : out[c] + in[c];
        }
    for (int c = 0; !is_max && c < task->output.c; c++)
        out[c] /= (float)count;
}

static void copy(const dnt_task *task, int n, int y, int x, float *out) {
    int repeat = task->output.w / task->inputs[0].w;
    const float *in = dnt_cpu_pixel(task->inputs[0], n, y / repeat, x / repeat);
    for (int c = 0; c < task->output.c + task->op.copy.zeros; c++)
        out[c] = c < task->output.c ? in[c] * task->op.copy.scale : 0;
}

/* Darknet defines both on planar tensors by flat index: the output is walked as if it had the shape
 * `walked`, and the input is read as if it were `stride` times as wide and high as that. */
static void reorg(const dnt_task *task, int n, int y, int x, float *out) {
    dnt_tensor in = task->inputs[0], walked = task->op.kind == DNT_OP_REORG ? in : task->output;
    int stride = task->op.reorg.stride, planes = walked.c / (stride * stride);
    for (int c = 0; c < task->output.c; c++) {
        int flat = x + task->output.w * (y + task->output.h * c);
        int i = flat % walked.w, j = flat / walked.w % walked.h, k = flat / walked.w / walked.h;
        int row = j * stride + k / planes / stride + walked.h * stride * (k % planes);
        int from = i * stride + k / planes % stride + walked.w * stride * row;
        out[c] = dnt_cpu_pixel(in, n, from / in.w % in.h, from % in.w)[from / in.w / in.h];
    }
    for (int c = task->output.c; c % DNT_CHANNEL_PACK; c++)
        out[c] = 0;
}

static void add(const dnt_task *task, int n, int y, int x, float *out) {
    for (int c = 0; c < task->output.c; c++) {
        float sum = 0;
        for (int i = 0; i < task->input_count && c < task->inputs[i].c; i++) {
            const float *weights = task->constants[i];
            sum += dnt_cpu_pixel(task->inputs[i], n, y, x)[c] * (weights ? weights[c] : 1);
        }
        out[c] = dnt_activate(task->op.elementwise.activation, sum);
    }
}

static void multiply(const dnt_task *task, int n, int y, int x, float *out) {
    dnt_tensor repeated = task->inputs[1];
    const float *in = dnt_cpu_pixel(task->inputs[0], n, y, x);
    const float *factors = dnt_cpu_pixel(repeated, n, y % repeated.h, x % repeated.w);
    for (int c = 0; c < task->output.c; c++)
        out[c] = dnt_activate(task->op.elementwise.activation, in[c] * factors[c % repeated.c]);
}

static void make_each_pixel(const dnt_task *task) {
    static void (*const make_pixel[])(const dnt_task *, int, int, int, float *) = {
        [DNT_OP_MAX_POOL] = pool,    [DNT_OP_AVERAGE_POOL] = pool,    [DNT_OP_COPY] = copy,
        [DNT_OP_REORG] = reorg,      [DNT_OP_SPACE_TO_DEPTH] = reorg, [DNT_OP_ADD] = add,
        [DNT_OP_MULTIPLY] = multiply};
    for (int n = 0; n < task->output.n; n++)
        for (int y = 0; y < task->output.h; y++)
            for (int x = 0; x < task->output.w; x++)
                make_pixel[task->op.kind](task, n, y, x, dnt_cpu_pixel(task->output, n, y, x));
}

static void pool_in_turn(const dnt_task *task) {
    dnt_later_pools later = task->op.later_pools;
    dnt_task one = *task;
    one.output.c = task->inputs[0].c;
    for (int i = 0; i <= later.count; i++, one.inputs[0] = one.output) {
        if (i > 0) one.op.pool = (dnt_window){later.sizes[i - 1], 1, 1, later.sizes[i - 1] / 2, 1};
        one.output.data = (float *)task->output.data + (later.count - i) * one.output.c;
        make_each_pixel(&one);
    }
}

dnt_status dnt_cpu_run(const dnt_task *task, dnt_stream stream) {
    if (task->op.kind == DNT_OP_CONVOLVE) return dnt_cpu_convolve(task);
    if (task->op.kind == DNT_OP_MAX_POOL && task->op.later_pools.count > 0)
        pool_in_turn(task);
    else
        make_each_pixel(task);
    dnt_cpu_round_output(task->output);
    return DNT_OK;
}
