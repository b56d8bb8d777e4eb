/* Average precision as AlexeyAB's `detector map` defines it. Each box claims the label of its class
 * that it overlaps most; the best claim on a label is right, all else wrong. */
#include "command/measure.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { COCOS_POINTS = 101 };

typedef struct {
    standing box;
    float iou; /* with its label; 0 for a wrong box */
} verdict;

static bool is_right(verdict judged) {
    return judged.iou > 0;
}

static float iou_of(dnt_box a, dnt_box b) {
    float common = common_area(a, b);
    return common > 0 ? common / (a.width * a.height + b.width * b.height - common) : 0;
}

/* Returns the overlap with its label, or 0 for a wrong box. */
static float claim(dnt_box box, const truth *real, bool *is_claimed, float least_iou) {
    bool *best = NULL;
    for (size_t i = 0; i < real->count; i++) {
        const label *l = &real->labels[i];
        float iou = l->box.class_id == box.class_id && !l->is_crowd ? iou_of(box, l->box) : 0;
        if (iou <= least_iou) continue;
        least_iou = iou;
        best = &is_claimed[i];
    }
    bool is_first = best && !*best;
    if (best) *best = true;
    return is_first ? least_iou : 0;
}

static dnt_status judge(tally *t, const truth *real, const dnt_result *found) {
    for (const label *l = real->labels; l < real->labels + real->count; l++)
        t->label_counts[l->box.class_id] += !l->is_crowd;
    bool *is_claimed = calloc(real->count + 1, sizeof *is_claimed), has_room = is_claimed;
    for (const dnt_box *b = found->boxes; has_room && b < found->boxes + found->count; b++) {
        verdict *added = add_verdict(t, sizeof *added, b);
        if (added) added->iou = claim(*b, real, is_claimed, t->arguments->iou_threshold);
        has_room = added;
    }
    free(is_claimed);
    return has_room ? DNT_OK : OUT_OF_MEMORY;
}

/* From the worst box up, so that `best` is the highest precision at this recall or above. */
static double average_precision(const verdict *ranked, long long count, long long right,
                                long long labels, int points) {
    double best = 0, sum = 0;
    int point = points - 1;
    for (; count > 0 && labels > 0; right -= is_right(ranked[--count])) {
        for (; point >= 0 && point * labels > right * (points - 1); point--)
            sum += best / points;
        best = fmax(best, (double)right / (double)count);
        if (points == 0 && is_right(ranked[count - 1])) sum += best / (double)labels;
    }
    return points ? sum + best * (point + 1) / points : sum;
}

static double share(double part, long long whole) {
    return whole ? part / (double)whole : 0;
}

static void print_figures_at_threshold(const tally *t) {
    const verdict *verdicts = (const verdict *)t->verdicts.bytes;
    long long found = 0, right = 0, labels = 0;
    double ious = 0;
    for (size_t i = 0; i < t->verdicts.size / sizeof *verdicts; i++) {
        if (verdicts[i].box.score <= t->run->choices[verdicts[i].box.class_id].threshold) continue;
        found++;
        right += is_right(verdicts[i]);
        ious += verdicts[i].iou;
    }
    for (int c = 0; c < t->run->classes.count; c++)
        labels += t->label_counts[c];
    puts("Each label goes to its best box. Darknet's own TP is often lower: there a box under the "
         "threshold can take a label.");
    printf(
        "above %g%s: precision = %.2f, recall = %.2f, F1 = %.2f, TP = %lld, FP = %lld, FN = %lld, "
        "average IoU = %.2f %%\n",
        t->arguments->options.threshold,
        t->arguments->class_thresholds ? " or a class's own threshold" : "",
        share((double)right, found), share((double)right, labels),
        share(2 * (double)right, found + labels), right, found - right, labels - right,
        100 * share(ious, found));
}

static dnt_status print(tally *t) {
    const verdict *ranked = (const verdict *)t->verdicts.bytes;
    size_t next = 0, count = rank_verdicts(t, sizeof *ranked);
    printf("%5s %8s %8s %8s  %s\n", "class", "labels", "found", "AP %", "name");
    double sum = 0;
    int kept = 0, unlabelled = 0;
    for (int c = 0; c < t->run->classes.count; c++) {
        if (!t->run->choices[c].is_kept) continue;
        size_t first = next;
        long long right = 0, labels = t->label_counts[c];
        for (; next < count && ranked[next].box.class_id == c; next++)
            right += is_right(ranked[next]);
        double precision = right ? average_precision(ranked + first, (long long)(next - first),
                                                     right, labels, t->arguments->points)
                                 : 0;
        printf("%5d %8lld %8lld %8.2f  %s\n", c, labels, right, 100 * precision,
               t->run->classes.of_class[c]);
        sum += precision;
        kept++;
        unlabelled += labels == 0;
    }
    print_figures_at_threshold(t);
    if (t->arguments->points == COCOS_POINTS)
        printf(
            "This is darknet's figure, which counts classes without labels as zero: here %d of %d. "
            "COCO's leaves them out; -iou_thresh 0.5:0.95 gives it.\n",
            unlabelled, kept);
    printf("mAP@%.2f = %.2f %%\n", t->arguments->iou_threshold, 100 * share(sum, kept));
    return DNT_OK;
}

const measure DARKNETS_MEASURE = {1, judge, print};
