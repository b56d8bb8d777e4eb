#include "cpu/reference/reference.h"

#include <stdlib.h>
#include <string.h>

/* One box in one class. */
typedef struct {
    dnt_rect rect;
    float score;
    int64_t rank; /* of equal scores, the lower is better */
    int index;    /* for the caller */
} contender;

static int best_first(const void *first, const void *second) {
    const contender *a = first, *b = second;
    if (a->score != b->score) return a->score > b->score ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

/* Reorders them so that the survivors come first, and returns how many those are. */
static int contest(contender *contenders, int count, dnt_nms_rule rule) {
    qsort(contenders, count, sizeof *contenders, best_first);
    int survivors = 0;
    for (int i = 0; i < count; i++) {
        contender next = contenders[i];
        int better = 0;
        while (better < survivors && !dnt_suppresses(rule, contenders[better].rect, next.rect))
            better++;
        if (better < survivors) continue;
        contenders[i] = contenders[survivors];
        contenders[survivors++] = next;
    }
    return survivors;
}

static dnt_status suppress_columns(const float *boxes, float *scores, int count, int columns,
                                   dnt_nms_rule rule, float *rows, size_t row_length) {
    contender *contenders = calloc(count + 1, sizeof *contenders);
    if (!contenders) return DNT_OUT_OF_MEMORY;
    for (float *column = scores; column < scores + columns; column++) {
        int entered = 0;
        for (int i = 0; i < count; i++) {
            const float *box = boxes + 4 * (size_t)i;
            float score = column[(size_t)i * columns];
            if (score > 0)
                contenders[entered++] = (contender){{box[0], box[1], box[2], box[3]}, score, i, i};
        }
        for (int loser = contest(contenders, entered, rule); loser < entered; loser++) {
            size_t index = contenders[loser].index;
            column[index * columns] = 0;
            if (rows) memset(rows + index * row_length, 0, row_length * sizeof(float));
        }
    }
    free(contenders);
    return DNT_OK;
}

dnt_status dnt_cpu_nms_sort(const float *boxes, float *scores, int count, int classes,
                            float overlap, float beta, dnt_stream stream) {
    return suppress_columns(boxes, scores, count, classes, (dnt_nms_rule){overlap, beta}, NULL, 0);
}

dnt_status dnt_cpu_nms_obj(const float *boxes, float *objectness, float *scores, int count,
                           int classes, float overlap, dnt_stream stream) {
    return suppress_columns(boxes, objectness, count, 1, (dnt_nms_rule){overlap, 0}, scores,
                            classes);
}

dnt_status dnt_cpu_suppress(dnt_box_lists found, dnt_box_lists kept, int batch, dnt_suppression how,
                            dnt_stream stream) {
    contender *contenders = calloc(found.capacity, sizeof *contenders);
    if (!contenders) return DNT_OUT_OF_MEMORY;
    int contests = how.across_classes ? 1 : how.classes;
    for (size_t picture = 0; picture < (size_t)batch; picture++) {
        const dnt_box *boxes = found.boxes + picture * found.capacity;
        for (int c = 0; c < contests && found.counts[picture] <= found.capacity; c++) {
            int entered = 0;
            for (int i = 0; i < found.counts[picture]; i++) {
                dnt_box box = boxes[i];
                if ((how.across_classes || box.class_id == c) &&
                    (!how.thresholds || box.score > how.thresholds[box.class_id]))
                    contenders[entered++] = (contender){
                        {box.x, box.y, box.width, box.height}, box.score, dnt_rank_of(&box), i};
            }
            int survivors = contest(contenders, entered, how.rule);
            for (int i = 0; i < survivors; i++)
                kept.boxes[picture * kept.capacity + kept.counts[picture]++] =
                    boxes[contenders[i].index];
        }
    }
    free(contenders);
    return DNT_OK;
}
