/* Average precision as COCO defines it. At each overlap and each size of object, a box takes the
 * free label that it overlaps most. Crowds and labels of other sizes are the last resort, and a box
 * on one does not count. Nor does a class without labels. */
#include "command/labels.h"
#include "command/measure.h"
#include "command/progress.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ANY_SIZE, SMALL, MEDIUM, LARGE, SIZES };
enum { MOST_BOXES = 100 /* of one class in one picture */, POINTS = 101, MOST_OVERLAPS = 21 };
static const double OVERLAP_STEP = 0.05;

/* A bit for each overlap. */
typedef uint32_t overlap_set;

typedef struct {
    standing box;
    overlap_set right[SIZES], ignored[SIZES];
} verdict;

/* A label while its picture is judged. */
typedef struct {
    double iou; /* with the latest box */
    overlap_set taken[SIZES];
} target;

static int count_overlaps(const arguments *a) {
    return 1 + (int)lround((a->last_iou_threshold - a->iou_threshold) / OVERLAP_STEP);
}

static double overlap_at(const arguments *a, int index) {
    return round(a->iou_threshold * 100.0 + index * OVERLAP_STEP * 100) / 100;
}

/* An area on a border has both sizes. */
static bool has_size(double area, int size) {
    static const double sides[SIZES][2] = {{0, INFINITY}, {0, 32}, {32, 96}, {96, INFINITY}};
    return area >= sides[size][0] * sides[size][0] && area <= sides[size][1] * sides[size][1];
}

static bool counts_for(const label *l, int size) {
    return !l->is_crowd && has_size(l->area, size);
}

/* A crowd is judged by the share of the box that lies on it. */
static double iou_with(dnt_box box, const label *l) {
    double common = l->box.class_id == box.class_id ? common_area(box, l->box) : 0,
           own = (double)box.width * box.height;
    if (common == 0) return 0;
    return common / (l->is_crowd ? own : own + (double)l->box.width * l->box.height - common);
}

/* `near` has the indices of the labels that the box touches, and ends with -1. So may the result.
 */
static int best_label(const truth *real, const target *targets, const int *near, int size,
                      overlap_set bit, double least_iou) {
    int best = -1;
    for (; *near >= 0; near++) {
        const label *l = &real->labels[*near];
        if (targets[*near].iou < least_iou || (targets[*near].taken[size] & bit && !l->is_crowd))
            continue;
        int lead = best < 0 ? 1 : counts_for(l, size) - counts_for(&real->labels[best], size);
        if (lead > 0 || (lead == 0 && targets[*near].iou >= targets[best].iou)) best = *near;
    }
    return best;
}

static void judge_box(const arguments *a, const truth *real, target *targets, int *near,
                      dnt_box box, verdict *judged) {
    int touched = 0;
    for (size_t i = 0; i < real->count; i++)
        if ((targets[i].iou = iou_with(box, &real->labels[i])) > 0) near[touched++] = (int)i;
    near[touched] = -1;
    for (int o = 0, overlaps = count_overlaps(a); o < overlaps; o++)
        for (int size = 0; size < SIZES; size++) {
            overlap_set bit = 1u << o;
            int best = touched ? best_label(real, targets, near, size, bit, overlap_at(a, o)) : -1;
            if (best >= 0) targets[best].taken[size] |= bit;
            if (best >= 0 ? !counts_for(&real->labels[best], size)
                          : !has_size(real->pixels * box.width * box.height, size))
                judged->ignored[size] |= bit;
            else if (best >= 0)
                judged->right[size] |= bit;
        }
}

static dnt_status judge(tally *t, const truth *real, const dnt_result *found) {
    for (const label *l = real->labels; l < real->labels + real->count; l++)
        for (int size = 0; size < SIZES; size++)
            t->label_counts[l->box.class_id * SIZES + size] += counts_for(l, size);
    target *targets = calloc(real->count + 1, sizeof *targets);
    int *near = calloc(real->count + 1, sizeof *near),
        *of_class = calloc(t->run->classes.count, sizeof *of_class);
    bool has_room = targets && near && of_class;
    for (const dnt_box *b = found->boxes; has_room && b < found->boxes + found->count; b++) {
        if (++of_class[b->class_id] > MOST_BOXES) {
            if (b->score > t->run->choices[b->class_id].threshold)
                WARN_ONCE(
                    "COCO's measure takes only a picture's best %d boxes of each class, and %s "
                    "has more",
                    MOST_BOXES, t->run->classes.of_class[b->class_id]);
            continue;
        }
        verdict *added = add_verdict(t, sizeof *added, b);
        if (added) judge_box(t->arguments, real, targets, near, clipped(*b), added);
        has_room = added;
    }
    free(targets);
    free(near);
    free(of_class);
    return has_room ? DNT_OK : OUT_OF_MEMORY;
}

/* The mean, over the recalls, of the highest precision at that recall or above. */
static double average_precision(const verdict *ranked, size_t count, long long labels, int size,
                                overlap_set bit) {
    double best[POINTS] = {0}, sum = 0;
    long long counted = 0, right = 0;
    int point = 0;
    for (size_t i = 0; i < count; i++) {
        counted += !(ranked[i].ignored[size] & bit);
        if (!(ranked[i].right[size] & bit)) continue;
        double recall = (double)++right / (double)labels;
        /* pycocotools' own products, some of which are a hair above the round number. */
        while (point < POINTS - 1 && (point + 1) * 0.01 <= recall)
            point++;
        best[point] = fmax(best[point], (double)right / (double)counted);
    }
    for (double highest = 0; point >= 0; point--)
        sum += highest = fmax(highest, best[point]);
    return sum / POINTS;
}

typedef struct {
    double sum;
    int count;
} mean;

static void add_to(mean *m, double value) {
    m->sum += value;
    m->count++;
}

static double percent(mean m) {
    return 100 * m.sum / m.count;
}

typedef struct {
    mean by_size[SIZES], by_overlap[MOST_OVERLAPS];
} summary;

static void print_class(const tally *t, int class_id, const verdict *ranked, size_t count,
                        summary *all) {
    const long long *labels = &t->label_counts[(size_t)class_id * SIZES];
    mean own = {0};
    for (int size = 0; size < SIZES; size++)
        for (int o = 0; labels[size] && o < count_overlaps(t->arguments); o++) {
            double precision = average_precision(ranked, count, labels[size], size, 1u << o);
            add_to(&all->by_size[size], precision);
            if (size != ANY_SIZE) continue;
            add_to(&all->by_overlap[o], precision);
            add_to(&own, precision);
        }
    if (own.count)
        printf("%5d %8lld %8.2f  %s\n", class_id, labels[ANY_SIZE], percent(own),
               t->run->classes.of_class[class_id]);
}

static void print_summary(const arguments *a, const summary *all) {
    static const char *const words[SIZES] = {NULL, "small", "medium", "large"};
    for (int o = 0; o < count_overlaps(a); o++)
        if (overlap_at(a, o) == 0.5 || overlap_at(a, o) == 0.75)
            printf("AP%.0f = %.2f %%\n", 100 * overlap_at(a, o), percent(all->by_overlap[o]));
    for (int size = SMALL; size < SIZES; size++)
        if (all->by_size[size].count)
            printf("AP %s = %.2f %%\n", words[size], percent(all->by_size[size]));
        else
            printf("AP %s: no labels of that size\n", words[size]);
    printf("AP@%.2f:%.2f = %.2f %%\n", a->iou_threshold, a->last_iou_threshold,
           percent(all->by_size[ANY_SIZE]));
}

static dnt_status print(tally *t) {
    static const verdict none;
    size_t next = 0, count = rank_verdicts(t, sizeof(verdict));
    const verdict *ranked = count ? (const verdict *)t->verdicts.bytes : &none;
    summary all = {0};
    printf("%5s %8s %8s  %s\n", "class", "labels", "AP %", "name");
    for (int c = 0; c < t->run->classes.count; c++) {
        size_t first = next;
        while (next < count && ranked[next].box.class_id == c)
            next++;
        print_class(t, c, ranked + first, next - first, &all);
    }
    if (all.by_size[ANY_SIZE].count == 0)
        return FAIL(DNT_BAD_FILE, "no class has a label, so COCO's measure has no value");
    print_summary(t->arguments, &all);
    return DNT_OK;
}

const measure COCOS_MEASURE = {SIZES, judge, print};
