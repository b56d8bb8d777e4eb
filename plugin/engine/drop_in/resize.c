/* resize_image and the letterboxes, with stock's bits. They stay on the CPU: the caller owns the
 * result and may change it, and a float picture takes longer to upload than to resize. */
#include "core/thread_pool.h"
#include "engine/drop_in/state.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef float quad __attribute__((vector_size(16), aligned(4)));
typedef double pair __attribute__((aligned(4), may_alias));
typedef double two_pairs __attribute__((vector_size(16)));

/* Each column blends pixels `starts` and `starts` + 1, so one load fetches both. */
typedef struct {
    int count; /* a multiple of 4 */
    int *starts;
    float *weights; /* two a column */
    float *rows[2]; /* source rows after the x pass, by the parity of their index */
    int held[2];
    size_t ahead; /* floats from a source row to the one worth prefetching */
} resizer;

static const float *pass_across(resizer *r, const float *plane, int width, int y) {
    float *out = r->rows[y % 2];
    const float *row = plane + (size_t)y * width;
    if (r->held[y % 2] == y) return out;
    r->held[y % 2] = y;
    for (size_t x = 0; x < (size_t)r->count; x += 4) {
        const int *at = r->starts + x;
        __builtin_prefetch(row + r->ahead + at[0], 0, 2);
        quad low = (quad)(two_pairs){*(const pair *)(row + at[0]), *(const pair *)(row + at[1])} *
                   *(const quad *)(r->weights + 2 * x);
        quad high = (quad)(two_pairs){*(const pair *)(row + at[2]), *(const pair *)(row + at[3])} *
                    *(const quad *)(r->weights + 2 * x + 4);
        *(quad *)(out + x) =
            (quad){low[0], low[2], high[0], high[2]} + (quad){low[1], low[3], high[1], high[3]};
    }
    return out;
}

typedef struct {
    dnt_host_image from, to;
    dnt_placement inner;
    bool fills_border;
    atomic_bool failed;
} resize_job;

static void fill_border(float *row, int width, dnt_placement inner, bool covered) {
    for (int x = 0; x < inner.left; x++)
        row[x] = 0.5f;
    for (int x = inner.left + (covered ? inner.width : 0); x < width; x++)
        row[x] = 0.5f;
}

/* The target's rows are counted through all its channels. */
static void resize_rows(void *context, size_t first, size_t end) {
    resize_job *job = context;
    dnt_host_image from = job->from, to = job->to;
    dnt_placement inner = job->inner;
    size_t count = dnt_round_up(inner.width, 4);
    float *memory = calloc(count, 4 * sizeof(float) + sizeof(int));
    if (!memory) {
        job->failed = true;
        return;
    }
    resizer r = {(int)count, (int *)(memory + 4 * count), memory,
                 .rows = {memory + 2 * count, memory + 3 * count}};
    dnt_axis across = dnt_make_axis(from.width, inner.width, DNT_DARKNET_COORDINATES),
             down = dnt_make_axis(from.height, inner.height, DNT_DARKNET_COORDINATES);
    r.ahead = (size_t)ceilf(2 * down.step) * from.width;
    for (int x = 0; x < inner.width; x++) {
        dnt_taps taps = dnt_darknet_column(across, x);
        if (taps.near == from.width - 1) taps = (dnt_taps){from.width - 2, from.width - 1, 0, 1};
        r.starts[x] = taps.near;
        memcpy(r.weights + 2 * (size_t)x, (float[]){taps.near_weight, taps.far_weight},
               2 * sizeof(float));
    }
    for (size_t row = first; row < end; row++) {
        int y = (int)(row % to.height);
        if (y == 0 || row == first) r.held[0] = r.held[1] = -1;
        bool covered = dnt_covers(inner, inner.left, y);
        if (job->fills_border) fill_border(to.planes + row * to.width, to.width, inner, covered);
        if (!covered) continue;
        const float *plane = from.planes + row / to.height * from.height * from.width;
        dnt_taps taps = dnt_darknet_row(down, y - inner.top);
        const float *near = pass_across(&r, plane, from.width, taps.near),
                    *far = pass_across(&r, plane, from.width, taps.far);
        float *restrict out = to.planes + row * to.width + inner.left;
        for (int x = 0; x < inner.width; x++)
            out[x] = dnt_blend(taps, near[x], far[x]);
    }
    free(memory);
}

bool dnt_hook_resize(dnt_host_image from, dnt_host_image to, dnt_hook_fit fit) {
    enum { PIXELS_IN_PART = 10000 };
    /* Stock keeps sides of 1, for which it has rules of its own or divides by zero. */
    if (dnt_min(dnt_min(from.width, from.height), dnt_min(to.width, to.height)) < 2 ||
        from.channels < 1 || from.channels != to.channels)
        return false;
    dnt_placement inner =
        dnt_place(from.width, from.height, to.width, to.height, fit != DNT_HOOK_STRETCH);
    if (inner.width < 2 || inner.height < 2) return false;
    resize_job job = {from, to, inner, fit == DNT_HOOK_LETTERBOX, false};
    dnt_split_work(resize_rows, &job, (size_t)to.channels * to.height,
                   PIXELS_IN_PART / to.width + 1);
    return !job.failed;
}
