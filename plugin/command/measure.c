#include "command/measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void *add_verdict(tally *t, size_t size, const dnt_box *box) {
    if (reserve_bytes(&t->verdicts, t->verdicts.size + size)) return NULL;
    standing *added = memset(t->verdicts.bytes + t->verdicts.size, 0, size);
    *added = (standing){box->score, box->class_id, t->verdicts.size};
    t->verdicts.size += size;
    return added;
}

static int by_class_then_score(const void *first, const void *second) {
    const standing *a = first, *b = second;
    if (a->class_id != b->class_id) return a->class_id - b->class_id;
    return a->score != b->score ? (a->score > b->score ? -1 : 1) : a->place < b->place ? -1 : 1;
}

size_t rank_verdicts(tally *t, size_t size) {
    size_t count = t->verdicts.size / size;
    if (count) qsort(t->verdicts.bytes, count, size, by_class_then_score);
    return count;
}

static float common_extent(float centre, float size, float other_centre, float other_size) {
    return fmaxf(0, fminf(centre + size / 2, other_centre + other_size / 2) -
                        fmaxf(centre - size / 2, other_centre - other_size / 2));
}

float common_area(dnt_box a, dnt_box b) {
    return common_extent(a.x, a.width, b.x, b.width) * common_extent(a.y, a.height, b.y, b.height);
}
