/* do_nms_sort and do_nms_obj. Stock sorts and walks the whole array once for each class; here each
 * class sees only the boxes that score in it, and large jobs go to the GPU. */
#include "cpu/reference/reference.h"
#include "hosts/common/hooks.h"

DNT_STOCK(do_nms_sort);
DNT_STOCK(do_nms_obj);

typedef struct {
    detection det;
    int last_class; /* the last in which it scores, or -1 */
    int position;
} candidate;

/* One array of boxes and then of scores, on both sides, kept for the life of the process. */
static struct {
    pthread_mutex_t lock;
    dnt_stream stream;
    dnt_scratch host, device;
    dnt_gpu_nms_jobs jobs;
} gpu = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* As stock does, swaps the boxes of objectness 0 to the end. Returns how many are before them. */
static int set_aside_empty(detection *dets, int total) {
    for (int i = 0; i < total;) {
        if (dets[i].objectness != 0) {
            i++;
            continue;
        }
        detection empty = dets[i];
        dets[i] = dets[--total];
        dets[total] = empty;
    }
    return total;
}

/* The order that a stable sort by each class in turn leaves. */
static int as_stock_sorts(const void *first, const void *second) {
    const candidate *a = first, *b = second;
    if (a->last_class != b->last_class) return b->last_class - a->last_class;
    for (int c = a->last_class; c >= 0; c--)
        if (a->det.prob[c] != b->det.prob[c]) return a->det.prob[c] > b->det.prob[c] ? -1 : 1;
    return a->position - b->position;
}

static dnt_contender contender(const detection *dets, int i, float score) {
    box b = dets[i].bbox;
    return (dnt_contender){{b.x, b.y, b.w, b.h}, score, i, i};
}

/* With 0 classes, on objectness. */
static dnt_status run_on_gpu(dnt_hooks hooks, detection *dets, size_t total, size_t classes,
                             dnt_nms_rule rule) {
    const dnt_backend *backend = hooks.backend;
    size_t columns = classes ? classes : 1, bytes = total * (4 + columns) * sizeof(float);
    DNT_TRY(backend->device->select(hooks.device));
    if (!gpu.stream) DNT_TRY(backend->streams->open(&gpu.stream));
    DNT_TRY(dnt_reserve(backend, DNT_PINNED_MEMORY, bytes, &gpu.host));
    DNT_TRY(dnt_reserve(backend, DNT_DEVICE_MEMORY, bytes, &gpu.device));
    float *boxes = (float *)gpu.host.start, *scores = boxes + 4 * total;
    float *on_card = (float *)gpu.device.start;
    for (size_t i = 0; i < total; i++) {
        memcpy(boxes + 4 * i, &dets[i].bbox, sizeof(box));
        memcpy(scores + i * columns, classes ? dets[i].prob : &dets[i].objectness,
               columns * sizeof(float));
    }
    DNT_TRY(backend->memory->copy(on_card, boxes, bytes, gpu.stream));
    DNT_TRY(backend->operators->nms_sort(on_card, on_card + 4 * total, (int)total, (int)columns,
                                         rule.overlap, rule.beta, gpu.stream));
    DNT_TRY(backend->memory->copy(scores, on_card + 4 * total, total * columns * sizeof(float),
                                  gpu.stream));
    DNT_TRY(backend->streams->finish(gpu.stream));
    for (size_t i = 0; i < total; i++)
        memcpy(classes ? dets[i].prob : &dets[i].objectness, scores + i * columns,
               columns * sizeof(float));
    return DNT_OK;
}

/* `pairs` is the sum of each class's squared count. The constants are nanoseconds: a comparison on
 * the CPU, a round trip to the card, and packing and moving one score. */
static bool done_on_gpu(detection *dets, int total, int classes, double pairs, dnt_nms_rule rule) {
    dnt_hooks hooks = dnt_active_hooks();
    if (!hooks.whole || !hooks.backend->is_gpu || 1.5 * pairs < 60e3 + 1.0 * total * classes)
        return false;
    if (pthread_mutex_trylock(&gpu.lock) != 0) return false;
    dnt_status status = run_on_gpu(hooks, dets, total, classes, rule);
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

/* Sorts `dets` as stock would, and counts the boxes that score in each class. */
static void sort_and_count(detection *dets, int total, int classes, candidate *candidates,
                           int *restrict counts) {
    for (int i = 0; i < total; i++) {
        const float *restrict scores = dets[i].prob;
        int last = 0;
        for (int c = 0; c < classes; c++) {
            int scored = scores[c] > 0;
            counts[c] += scored;
            last = dnt_max(last, -scored & (c + 1));
        }
        dets[i].sort_class = classes - 1;
        candidates[i] = (candidate){dets[i], last - 1, i};
    }
    qsort(candidates, total, sizeof *candidates, as_stock_sorts);
    for (int i = 0; i < total; i++)
        dets[i] = candidates[i].det;
}

/* `counts` becomes where each class's contenders end. */
static bool suppress_on_cpu(detection *dets, int total, int classes, const candidate *sorted,
                            int *counts, dnt_nms_rule rule) {
    int start = 0;
    for (int c = 0; c < classes; c++) {
        start += counts[c];
        counts[c] = start - counts[c];
    }
    dnt_contender *contenders = malloc((start + 1) * sizeof *contenders);
    if (!contenders) return false;
    for (int i = 0; i < total; i++)
        for (int c = 0; c <= sorted[i].last_class; c++)
            if (dets[i].prob[c] > 0) contenders[counts[c]++] = contender(dets, i, dets[i].prob[c]);
    for (int c = 0, first = 0; c < classes; first = counts[c++])
        for (int loser = first + dnt_cpu_contest(contenders + first, counts[c] - first, rule);
             loser < counts[c]; loser++)
            dets[contenders[loser].index].prob[c] = 0;
    free(contenders);
    return true;
}

static bool is_ours(dnt_nms_rule rule) {
    return rule.overlap >= 0 && dnt_active_hooks().whole;
}

bool dnt_suppress_by_class(detection *dets, int total, int classes, dnt_nms_rule rule) {
    if (classes < 1 || (int64_t)total * classes >= INT32_MAX || !is_ours(rule)) return false;
    total = set_aside_empty(dets, total);
    if (total < 1) return true;
    candidate *candidates = malloc(total * sizeof *candidates + classes * sizeof(int));
    if (!candidates) return false;
    int *counts = memset(candidates + total, 0, classes * sizeof(int));
    sort_and_count(dets, total, classes, candidates, counts);
    double pairs = 0;
    for (int c = 0; c < classes; c++)
        pairs += (double)counts[c] * (counts[c] - 1);
    bool done = pairs == 0 || done_on_gpu(dets, total, classes, pairs, rule) ||
                suppress_on_cpu(dets, total, classes, candidates, counts, rule);
    free(candidates);
    return done;
}

void do_nms_sort(detection *dets, int total, int classes, float thresh) {
    if (!dnt_suppress_by_class(dets, total, classes, (dnt_nms_rule){thresh, 0}))
        dnt_stock_do_nms_sort(dets, total, classes, thresh);
}

/* Rises as the objectness falls, and then with the position, which is its low half. */
static uint64_t sort_key(float objectness, uint32_t position) {
    uint32_t bits;
    memcpy(&bits, &objectness, sizeof bits);
    return (uint64_t)(bits >> 31 ? bits : bits ^ INT32_MAX) << 32 | position;
}

/* Returns the array that ends up sorted. With qsort, small jobs take as long as stock's. */
static uint64_t *merge_sort(uint64_t *keys, uint64_t *spare, size_t count) {
    for (size_t run = 1; run < count; run *= 2) {
        for (size_t out = 0; out < count;) {
            size_t left = out, middle = out + run < count ? out + run : count, right = middle,
                   end = middle + run < count ? middle + run : count;
            while (left < middle && right < end) {
                bool from_right = keys[right] < keys[left];
                spare[out++] = from_right ? keys[right] : keys[left];
                right += from_right;
                left += !from_right;
            }
            while (out < end)
                spare[out++] = keys[left < middle ? left++ : right++];
        }
        uint64_t *merged = spare;
        spare = keys;
        keys = merged;
    }
    return keys;
}

static bool sort_by_objectness(detection *dets, size_t total) {
    uint64_t *keys = malloc((total + 1) * (2 * sizeof *keys + sizeof *dets));
    if (!keys) return false;
    detection *given = memcpy(keys + 2 * total, dets, total * sizeof *dets);
    for (size_t i = 0; i < total; i++)
        keys[i] = sort_key(dets[i].objectness, i);
    const uint64_t *sorted = merge_sort(keys, keys + total, total);
    for (size_t i = 0; i < total; i++)
        dets[i] = given[(uint32_t)sorted[i]];
    free(keys);
    return true;
}

static bool zero_losers_on_cpu(detection *sorted, int total, dnt_nms_rule rule) {
    dnt_contender *contenders = malloc((total + 1) * sizeof *contenders);
    if (!contenders) return false;
    for (int i = 0; i < total; i++)
        contenders[i] = contender(sorted, i, sorted[i].objectness);
    for (int loser = dnt_cpu_contest_sorted(contenders, total, rule); loser < total; loser++)
        sorted[contenders[loser].index].objectness = 0;
    free(contenders);
    return true;
}

static bool suppress_by_objectness(detection *dets, int total, int classes, dnt_nms_rule rule) {
    total = set_aside_empty(dets, total);
    if (!sort_by_objectness(dets, total)) return false;
    /* Losers drop out early when all boxes meet, so fewer of the pairs are ever compared. */
    if (!done_on_gpu(dets, total, 0, (double)total * total / 2, rule) &&
        !zero_losers_on_cpu(dets, total, rule))
        return false;
    for (int i = 0; i < total; i++) {
        dets[i].sort_class = -1;
        if (dets[i].objectness == 0) memset(dets[i].prob, 0, classes * sizeof(float));
    }
    return true;
}

void do_nms_obj(detection *dets, int total, int classes, float thresh) {
    dnt_nms_rule rule = {thresh, 0};
    if (total < DNT_FEWEST_FOR_NMS_OBJ || !is_ours(rule) ||
        !suppress_by_objectness(dets, total, classes, rule))
        dnt_stock_do_nms_obj(dets, total, classes, thresh);
}
