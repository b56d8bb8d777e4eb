/* NMS for the hooks. Stock sorts and walks the whole array once for each class; here each class
 * sees only the boxes that score in it, and large jobs go to the GPU. */
#include "engine/drop_in/gpu_nms.h"
#include <stdlib.h>
#include <string.h>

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

static void sort_keys(uint64_t *keys, int count) {
    /* Most classes have a handful, for which calling qsort costs more than all the rest. */
    enum { HANDFUL = 8 };
    if (count > HANDFUL) qsort(keys, count, sizeof *keys, by_key);
    for (int i = 1; i < count && count <= HANDFUL; i++) {
        uint64_t next = keys[i], *place = &keys[i];
        for (; place > keys && next < place[-1]; place--)
            *place = place[-1];
        *place = next;
    }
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

/* The order that a stable sort by each class in turn leaves. */
static int as_stock_sorts(const void *first, const void *second) {
    const dnt_host_box *a = first, *b = second;
    if (a->last_class != b->last_class) return b->last_class - a->last_class;
    for (int c = a->last_class; c >= 0; c--)
        if (a->scores[c] != b->scores[c]) return a->scores[c] > b->scores[c] ? -1 : 1;
    return a->position - b->position;
}

/* Sorts the boxes as stock would, and counts those that score in each class. */
static void sort_and_count(dnt_host_box *boxes, int count, int classes, int *restrict counts) {
    for (int i = 0; i < count; i++) {
        const float *restrict scores = boxes[i].scores;
        int end = 0;
        for (int c = 0; c < classes; c++) {
            int scored = scores[c] > 0;
            counts[c] += scored;
            end = dnt_max(end, -scored & (c + 1)); /* without a branch, so that it vectorises */
        }
        boxes[i].last_class = end - 1;
    }
    qsort(boxes, count, sizeof *boxes, as_stock_sorts);
}

/* `counts` becomes where each class's keys end. */
static bool suppress_on_cpu(const dnt_host_box *sorted, int count, int classes, int *counts,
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
            if (sorted[i].scores[c] > 0) keys[counts[c]++] = sort_key(sorted[i].scores[c], i);
    for (int c = 0, first = 0; c < classes; first = counts[c++]) {
        uint64_t *best_first = keys + first;
        sort_keys(best_first, counts[c] - first);
        for (int i = 0, survived = 0; i < counts[c] - first; i++) {
            const dnt_host_box *box = &sorted[index_of(best_first[i])];
            if (!survives(dnt_rect_of(box), survivors, &survived, rule)) box->scores[c] = 0;
        }
    }
    free(keys);
    return true;
}

bool dnt_hook_suppress_by_class(const dnt_host *host, dnt_host_box *boxes, int count, int classes,
                                float overlap, float beta) {
    dnt_nms_job job = {.boxes = boxes, .count = count, .classes = classes, .rule = {overlap, beta}};
    int *counts = calloc(classes, sizeof *counts);
    if (!counts) return false;
    sort_and_count(boxes, count, classes, counts);
    for (int c = 0; c < classes; c++)
        job.pairs += (double)counts[c] * (counts[c] - 1);
    bool done = job.pairs == 0 || dnt_suppress_on_gpu(host, &job) ||
                suppress_on_cpu(boxes, count, classes, counts, job.rule);
    free(counts);
    return done;
}

typedef struct {
    uint64_t *keys;
    int count;
} key_list;

static void sort_key_list(void *list) {
    sort_keys(((key_list *)list)->keys, ((key_list *)list)->count);
}

bool dnt_hook_suppress_by_objectness(const dnt_host *host, dnt_host_box *boxes, int count,
                                     float overlap) {
    uint64_t *keys = malloc((count + 1) * (sizeof *keys + sizeof *boxes) + survivor_bytes(count));
    if (!keys) return false;
    dnt_host_box *given = memcpy(keys + count, boxes, count * sizeof *boxes);
    survivor_block *survivors = (survivor_block *)(given + count);
    for (int i = 0; i < count; i++)
        keys[i] = sort_key(boxes[i].objectness, i);
    /* Losers drop out early and survivors fill whole blocks, so a pair costs a sixth as much. The
     * card needs no order, so the sort can hide behind its work. */
    key_list list = {keys, count};
    dnt_nms_job job = {
        given,         count, DNT_ON_OBJECTNESS, {overlap, 0}, (double)count * count / 6,
        sort_key_list, &list};
    bool is_done = dnt_suppress_on_gpu(host, &job);
    if (!is_done) sort_keys(keys, count);
    for (int i = 0, survived = 0; i < count; i++) {
        boxes[i] = given[index_of(keys[i])];
        if (!is_done && !survives(dnt_rect_of(&boxes[i]), survivors, &survived, job.rule))
            boxes[i].objectness = 0;
    }
    free(keys);
    return true;
}
