/* NMS for the hooks. Stock sorts and walks the whole array once for each class; here each class
 * sees only the boxes that score in it, and large jobs go to the GPU. */
#include "engine/drop_in/state.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* One array of boxes and then of scores, on both sides, kept for the life of the process. */
static struct {
    pthread_mutex_t lock;
    dnt_stream stream;
    dnt_scratch host, device;
    dnt_gpu_nms_jobs jobs;
} gpu = {.lock = PTHREAD_MUTEX_INITIALIZER};

enum { ON_OBJECTNESS = 0 }; /* in place of a number of classes */

static float *scores_of(dnt_host_box *box, size_t classes) {
    return classes == ON_OBJECTNESS ? &box->objectness : box->scores;
}

static dnt_rect rect_of(const dnt_host_box *box) {
    return (dnt_rect){box->x, box->y, box->width, box->height};
}

static dnt_status run_on_gpu(dnt_hooks hooks, dnt_host_box *boxes, size_t count, size_t classes,
                             dnt_nms_rule rule) {
    const dnt_backend *backend = hooks.backend;
    size_t columns = classes == ON_OBJECTNESS ? 1 : classes, row_bytes = columns * sizeof(float);
    size_t rect_bytes = count * sizeof(dnt_rect), bytes = rect_bytes + count * row_bytes;
    DNT_TRY(backend->device->select(hooks.device));
    if (!gpu.stream) DNT_TRY(backend->streams->open(&gpu.stream));
    DNT_TRY(dnt_reserve(backend, DNT_PINNED_MEMORY, bytes, &gpu.host));
    DNT_TRY(dnt_reserve(backend, DNT_DEVICE_MEMORY, bytes, &gpu.device));
    dnt_rect *rects = (dnt_rect *)gpu.host.start;
    char *rows = gpu.host.start + rect_bytes;
    float *rows_on_card = (float *)(gpu.device.start + rect_bytes);
    for (size_t i = 0; i < count; i++) {
        rects[i] = rect_of(&boxes[i]);
        memcpy(rows + i * row_bytes, scores_of(&boxes[i], classes), row_bytes);
    }
    DNT_TRY(backend->memory->copy(gpu.device.start, rects, bytes, gpu.stream));
    DNT_TRY(backend->operators->nms_sort((float *)gpu.device.start, rows_on_card, (int)count,
                                         (int)columns, rule.overlap, rule.beta, gpu.stream));
    DNT_TRY(backend->memory->copy(rows, rows_on_card, count * row_bytes, gpu.stream));
    DNT_TRY(backend->streams->finish(gpu.stream));
    for (size_t i = 0; i < count; i++)
        memcpy(scores_of(&boxes[i], classes), rows + i * row_bytes, row_bytes);
    return DNT_OK;
}

/* `pairs` is the sum of each class's squared count. */
static bool is_quicker_on_gpu(int count, int classes, double pairs) {
    const double comparison = 1.5, round_trip = 60e3, moving_a_score = 1; /* nanoseconds */
    return comparison * pairs >= round_trip + moving_a_score * count * classes;
}

static bool done_on_gpu(const dnt_host *host, dnt_host_box *boxes, int count, int classes,
                        double pairs, dnt_nms_rule rule) {
    if (!is_quicker_on_gpu(count, classes, pairs)) return false;
    dnt_hooks hooks = dnt_active_hooks(host);
    if (hooks.extent != DNT_HOOK_EVERYTHING || !hooks.backend->is_gpu ||
        pthread_mutex_trylock(&gpu.lock) != 0)
        return false;
    void *hosts_device = hooks.backend->device->save();
    dnt_status status = run_on_gpu(hooks, boxes, count, classes, rule);
    hooks.backend->device->restore(hosts_device);
    if (status == DNT_OK)
        gpu.jobs.done++;
    else if (gpu.jobs.failed++ == 0)
        dnt_tell("NMS failed on the GPU, and runs on the CPU where it does: %s", dnt_error());
    pthread_mutex_unlock(&gpu.lock);
    return status == DNT_OK;
}

dnt_gpu_nms_jobs dnt_count_gpu_nms_jobs(void) {
    pthread_mutex_lock(&gpu.lock);
    dnt_gpu_nms_jobs jobs = gpu.jobs;
    pthread_mutex_unlock(&gpu.lock);
    return jobs;
}

/* Rises as the score falls, and then with the box's index, which is its low half. */
static uint64_t sort_key(float score, uint32_t index) {
    uint32_t bits;
    memcpy(&bits, &score, sizeof bits);
    bool is_negative = bits >> 31;
    return (uint64_t)(is_negative ? bits : bits ^ INT32_MAX) << 32 | index;
}

static uint32_t index_of(uint64_t key) {
    return (uint32_t)key;
}

static int by_key(const void *first, const void *second) {
    uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

static const uint64_t *sorted_keys(uint64_t *keys, int count) {
    /* Most classes have a handful, for which calling qsort costs more than all the rest. */
    enum { HANDFUL = 8 };
    if (count > HANDFUL) qsort(keys, count, sizeof *keys, by_key);
    for (int i = 1; i < count && count <= HANDFUL; i++) {
        uint64_t next = keys[i], *place = &keys[i];
        for (; place > keys && next < place[-1]; place--)
            *place = place[-1];
        *place = next;
    }
    return keys;
}

enum { LANES = 8, FEWEST_FOR_VECTORS = 3 };

/* Survivors, laid out for vector instructions. A spare lane has no area, and overlaps nothing. */
typedef struct {
    float x[LANES], y[LANES], w[LANES], h[LANES];
} survivor_block;

static size_t survivor_bytes(int count) {
    return (size_t)dnt_divide_up(count, LANES) * sizeof(survivor_block);
}

/* dnt_iou without its branch, so that it vectorises. */
static bool overlaps_any(const survivor_block *block, dnt_rect box, float overlap) {
    int found = 0;
#pragma GCC unroll 1
    for (int i = 0; i < LANES; i++) {
        float w = dnt_shared_length(block->x[i], block->w[i], box.x, box.w),
              h = dnt_shared_length(block->y[i], block->h[i], box.y, box.h);
        float iou = w * h / (block->w[i] * block->h[i] + box.w * box.h - w * h);
        found |= (w > 0) & (h > 0) & (iou > overlap);
    }
    return found;
}

/* For boxes that come best first. A survivor joins the `count` before it. */
static bool survives(dnt_rect box, survivor_block *blocks, int *count, dnt_nms_rule rule) {
    for (int first = 0; first < *count; first += LANES) {
        const survivor_block *b = &blocks[first / LANES];
        int lanes = dnt_min(*count - first, LANES);
        if (lanes >= FEWEST_FOR_VECTORS) {
            if (!overlaps_any(b, box, rule.overlap)) continue;
            if (rule.beta <= 0) return false;
        }
        for (int i = 0; i < lanes; i++)
            if (dnt_suppresses(rule, (dnt_rect){b->x[i], b->y[i], b->w[i], b->h[i]}, box))
                return false;
    }
    survivor_block *last = &blocks[*count / LANES];
    int lane = (*count)++ % LANES;

    if (lane == 0) *last = (survivor_block){0};
    last->x[lane] = box.x;
    last->y[lane] = box.y;
    last->w[lane] = box.w;
    last->h[lane] = box.h;
    return true;
}

typedef struct {
    dnt_host_box box;
    int last_class; /* the last in which it scores, or -1 */
} candidate;

/* The order that a stable sort by each class in turn leaves. */
static int as_stock_sorts(const void *first, const void *second) {
    const candidate *a = first, *b = second;
    if (a->last_class != b->last_class) return b->last_class - a->last_class;
    for (int c = a->last_class; c >= 0; c--)
        if (a->box.scores[c] != b->box.scores[c])
            return a->box.scores[c] > b->box.scores[c] ? -1 : 1;
    return a->box.position - b->box.position;
}

/* Sorts the boxes as stock would, and counts those that score in each class. */
static void sort_and_count(dnt_host_box *boxes, int count, int classes, candidate *candidates,
                           int *restrict counts) {
    for (int i = 0; i < count; i++) {
        const float *restrict scores = boxes[i].scores;
        int end = 0;
        for (int c = 0; c < classes; c++) {
            int scored = scores[c] > 0;
            counts[c] += scored;
            end = dnt_max(end, -scored & (c + 1)); /* without a branch, so that it vectorises */
        }
        candidates[i] = (candidate){boxes[i], end - 1};
    }
    qsort(candidates, count, sizeof *candidates, as_stock_sorts);
    for (int i = 0; i < count; i++)
        boxes[i] = candidates[i].box;
}

/* `counts` becomes where each class's keys end. */
static bool suppress_on_cpu(const candidate *sorted, int count, int classes, int *counts,
                            dnt_nms_rule rule) {
    int scored = 0;
    for (int c = 0; c < classes; c++) {
        scored += counts[c];
        counts[c] = scored - counts[c];
    }
    uint64_t *keys = malloc(scored * sizeof *keys + survivor_bytes(count));
    if (!keys) return false;
    survivor_block *survivors = (survivor_block *)(keys + scored);
    for (int i = 0; i < count; i++)
        for (int c = 0; c <= sorted[i].last_class; c++)
            if (sorted[i].box.scores[c] > 0)
                keys[counts[c]++] = sort_key(sorted[i].box.scores[c], i);
    for (int c = 0, first = 0; c < classes; first = counts[c++]) {
        const uint64_t *best_first = sorted_keys(keys + first, counts[c] - first);
        for (int i = 0, survived = 0; i < counts[c] - first; i++) {
            const dnt_host_box *box = &sorted[index_of(best_first[i])].box;
            if (!survives(rect_of(box), survivors, &survived, rule)) box->scores[c] = 0;
        }
    }
    free(keys);
    return true;
}

bool dnt_hook_suppress_by_class(const dnt_host *host, dnt_host_box *boxes, int count, int classes,
                                float overlap, float beta) {
    dnt_nms_rule rule = {overlap, beta};
    candidate *candidates = malloc(count * sizeof *candidates + classes * sizeof(int));
    if (!candidates) return false;
    int *counts = memset(candidates + count, 0, classes * sizeof(int));
    sort_and_count(boxes, count, classes, candidates, counts);
    double pairs = 0;
    for (int c = 0; c < classes; c++)
        pairs += (double)counts[c] * (counts[c] - 1);
    bool done = pairs == 0 || done_on_gpu(host, boxes, count, classes, pairs, rule) ||
                suppress_on_cpu(candidates, count, classes, counts, rule);
    free(candidates);
    return done;
}

bool dnt_hook_suppress_by_objectness(const dnt_host *host, dnt_host_box *boxes, int count,
                                     float overlap) {
    dnt_nms_rule rule = {overlap, 0};
    uint64_t *keys = malloc((count + 1) * (sizeof *keys + sizeof *boxes) + survivor_bytes(count));
    if (!keys) return false;
    dnt_host_box *given = memcpy(keys + count, boxes, count * sizeof *boxes);
    survivor_block *survivors = (survivor_block *)(given + count);
    for (int i = 0; i < count; i++)
        keys[i] = sort_key(boxes[i].objectness, i);
    const uint64_t *best_first = sorted_keys(keys, count);
    for (int i = 0; i < count; i++)
        boxes[i] = given[index_of(best_first[i])];
    /* Losers drop out early and survivors fill whole blocks, so a pair costs a sixth as much. */
    if (!done_on_gpu(host, boxes, count, ON_OBJECTNESS, (double)count * count / 6, rule))
        for (int i = 0, survived = 0; i < count; i++)
            if (!survives(rect_of(&boxes[i]), survivors, &survived, rule)) boxes[i].objectness = 0;
    free(keys);
    return true;
}
