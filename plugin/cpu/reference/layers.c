/* Every op but convolution, as what it makes of one output pixel. */
#include "cpu/reference/reference.h"

static void pool(const dnt_op *op, int n, int y, int x, float *out) {
    dnt_window window = op->window;
    int top = y * window.stride_y - window.pad, left = x * window.stride_x - window.pad, count = 0;
    bool is_max = op->kind == DNT_OP_MAX_POOL;
    for (int c = 0; c < op->out.c; c++)
        out[c] = is_max ? -INFINITY : 0;
    for (int in_y = dnt_max(top, 0); in_y < dnt_min(top + window.size, op->in.h); in_y++)
        for (int in_x = dnt_max(left, 0); in_x < dnt_min(left + window.size, op->in.w);
             in_x++, count++) {
            const float *in = dnt_cpu_pixel(op->in, n, in_y, in_x);
            for (int c = 0; c < op->out.c; c++)
                out[c] = is_max ? dnt_greater(out[c], in[c]) : out[c] + in[c];
        }
    for (int c = 0; !is_max && c < op->out.c; c++)
        out[c] /= (float)count;
}

static void copy(const dnt_op *op, int n, int y, int x, float *out) {
    int repeat = op->out.w / op->in.w;
    const float *in = dnt_cpu_pixel(op->in, n, y / repeat, x / repeat);
    for (int c = 0; c < op->out.c + op->zeros; c++)
        out[c] = c < op->out.c ? in[c] * op->scale : 0;
}

/* Darknet defines both on planar tensors by flat index: the output is walked as if it had the shape
 * `walked`, and the input is read as if it were `stride` times as wide and high as that. */
static void reorg(const dnt_op *op, int n, int y, int x, float *out) {
    dnt_tensor in = op->in, walked = op->kind == DNT_OP_REORG ? in : op->out;
    int stride = op->window.stride_x, planes = walked.c / (stride * stride);
    for (int c = 0; c < op->out.c; c++) {
        int flat = x + op->out.w * (y + op->out.h * c);
        int i = flat % walked.w, j = flat / walked.w % walked.h, k = flat / walked.w / walked.h;
        int row = j * stride + k / planes / stride + walked.h * stride * (k % planes);
        int from = i * stride + k / planes % stride + walked.w * stride * row;
        out[c] = dnt_cpu_pixel(in, n, from / in.w % in.h, from % in.w)[from / in.w / in.h];
    }
}

static void add(const dnt_op *op, int n, int y, int x, float *out) {
    const float *in = dnt_cpu_pixel(op->in, n, y, x);
    for (int c = 0; c < op->out.c; c++) {
        float sum = in[c] * (op->in_weights ? op->in_weights[c] : 1);
        if (c < op->other.c)
            sum += dnt_cpu_pixel(op->other, n, y, x)[c] *
                   (op->other_weights ? op->other_weights[c] : 1);
        out[c] = dnt_activate(op->activation, sum);
    }
}

static void multiply(const dnt_op *op, int n, int y, int x, float *out) {
    const float *in = dnt_cpu_pixel(op->in, n, y, x);
    const float *other = dnt_cpu_pixel(op->other, n, y % op->other.h, x % op->other.w);
    for (int c = 0; c < op->out.c; c++)
        out[c] = dnt_activate(op->activation, in[c] * other[c % op->other.c]);
}

dnt_status dnt_cpu_run(const dnt_op *op, const dnt_launch *launch) {
    static void (*const make_pixel[])(const dnt_op *, int, int, int, float *) = {
        [DNT_OP_MAX_POOL] = pool,    [DNT_OP_AVERAGE_POOL] = pool,    [DNT_OP_COPY] = copy,
        [DNT_OP_REORG] = reorg,      [DNT_OP_SPACE_TO_DEPTH] = reorg, [DNT_OP_ADD] = add,
        [DNT_OP_MULTIPLY] = multiply};
    if (op->kind == DNT_OP_CONVOLVE) return dnt_cpu_convolve(op);
    for (int n = 0; n < op->out.n; n++)
        for (int y = 0; y < op->out.h; y++)
            for (int x = 0; x < op->out.w; x++)
                make_pixel[op->kind](op, n, y, x, dnt_cpu_pixel(op->out, n, y, x));
    return DNT_OK;
}
