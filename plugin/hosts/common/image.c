/* resize_image and the letterboxes, with stock's bits. They stay on the CPU: the caller owns the
 * result and may change it, and a float picture takes longer to upload than to resize. */
#include "core/thread_pool.h"
#include "hosts/common/hooks.h"

#include <stdatomic.h>

DNT_STOCK(resize_image);
DNT_STOCK(letterbox_image);
void letterbox_image_into(image im, int w, int h, image boxed);
DNT_STOCK(letterbox_image_into);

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
    image from, to;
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
    image from = job->from, to = job->to;
    dnt_placement inner = job->inner;
    size_t count = dnt_round_up(inner.width, 4);
    float *memory = calloc(count, 4 * sizeof(float) + sizeof(int));
    if (!memory) {
        job->failed = true;
        return;
    }
    resizer r = {(int)count, (int *)(memory + 4 * count), memory,
                 .rows = {memory + 2 * count, memory + 3 * count}};
    dnt_axis across = dnt_make_axis(from.w, inner.width, DNT_DARKNET_COORDINATES),
             down = dnt_make_axis(from.h, inner.height, DNT_DARKNET_COORDINATES);
    r.ahead = (size_t)ceilf(2 * down.step) * from.w;
    for (int x = 0; x < inner.width; x++) {
        dnt_taps taps = dnt_darknet_column(across, x);
        if (taps.near == from.w - 1) taps = (dnt_taps){from.w - 2, from.w - 1, 0, 1};
        r.starts[x] = taps.near;
        memcpy(r.weights + 2 * (size_t)x, (float[]){taps.near_weight, taps.far_weight},
               2 * sizeof(float));
    }
    for (size_t row = first; row < end; row++) {
        int y = (int)(row % to.h);
        if (y == 0 || row == first) r.held[0] = r.held[1] = -1;
        bool covered = dnt_covers(inner, inner.left, y);
        if (job->fills_border) fill_border(to.data + row * to.w, to.w, inner, covered);
        if (!covered) continue;
        const float *plane = from.data + row / to.h * from.h * from.w;
        dnt_taps taps = dnt_darknet_row(down, y - inner.top);
        const float *near = pass_across(&r, plane, from.w, taps.near),
                    *far = pass_across(&r, plane, from.w, taps.far);
        float *restrict out = to.data + row * to.w + inner.left;
        for (int x = 0; x < inner.width; x++)
            out[x] = dnt_blend(taps, near[x], far[x]);
    }
    free(memory);
}

static bool resize_into(image from, image to, dnt_placement inner, bool fills_border) {
    enum { PIXELS_IN_PART = 25000 };
    resize_job job = {from, to, inner, fills_border, false};
    dnt_split_work(resize_rows, &job, (size_t)to.c * to.h, PIXELS_IN_PART / to.w + 1);
    return !job.failed;
}

/* Stock keeps sides of 1, for which it has rules of its own or divides by zero. */
static bool find_placement(image from, int width, int height, bool letterbox,
                           dnt_placement *inner) {
    if (dnt_min(dnt_min(from.w, from.h), dnt_min(width, height)) < 2 || from.c < 1 ||
        !dnt_active_hooks().whole)
        return false;
    *inner = dnt_place(from.w, from.h, width, height, letterbox);
    return inner->width > 1 && inner->height > 1;
}

/* Without data if it is left to stock. */
static image resized(image from, int width, int height, bool letterbox) {
    dnt_placement inner;
    if (!find_placement(from, width, height, letterbox, &inner)) return (image){0};
    image to = {width, height, from.c, malloc(sizeof(float) * width * height * from.c)};
    if (!to.data || !resize_into(from, to, inner, letterbox)) {
        free(to.data);
        return (image){0};
    }
    return to;
}

image resize_image(image im, int w, int h) {
    image ours = resized(im, w, h, false);
    return ours.data ? ours : dnt_stock_resize_image(im, w, h);
}

image letterbox_image(image im, int w, int h) {
    image ours = resized(im, w, h, true);
    return ours.data ? ours : dnt_stock_letterbox_image(im, w, h);
}

void letterbox_image_into(image im, int w, int h, image boxed) {
    dnt_placement inner;
    bool fits = boxed.w == w && boxed.h == h && boxed.c == im.c;
    if (!fits || !find_placement(im, w, h, true, &inner) || !resize_into(im, boxed, inner, false))
        dnt_stock_letterbox_image_into(im, w, h, boxed);
}
