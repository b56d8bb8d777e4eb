#include "calibrate/verdict.h"

#include "engine/findings.h"

#include <stdlib.h>
#include <string.h>

static dnt_rect rect_of(dnt_box box) {
    return (dnt_rect){box.x, box.y, box.width, box.height};
}

static int by_rank(const void *first, const void *second) {
    int64_t a = dnt_rank_of(first), b = dnt_rank_of(second);
    return (a > b) - (a < b);
}

static bool is_suppressed(dnt_box box, const dnt_box *better, int count, dnt_nms_rule rule) {
    for (int i = 0; i < count; i++)
        if (better[i].class_id == box.class_id &&
            dnt_suppresses(rule, rect_of(better[i]), rect_of(box)))
            return true;
    return false;
}

/* Leaves the boxes that a detector would report at the start. */
static dnt_candidates keep_survivors(dnt_box *boxes, int count, const dnt_verdict *verdict) {
    dnt_sort_boxes(boxes, count);
    int left = 0;
    for (int i = 0; i < count && boxes[i].score > verdict->threshold; i++)
        if (!is_suppressed(boxes[i], boxes, left, verdict->nms)) boxes[left++] = boxes[i];
    return (dnt_candidates){boxes, left};
}

static int count_kept(dnt_candidates clear, dnt_candidates found) {
    int kept = 0;
    for (const dnt_box *wanted = clear.boxes; wanted < clear.boxes + clear.count; wanted++) {
        bool is_kept = false;
        for (const dnt_box *box = found.boxes; box < found.boxes + found.count; box++)
            is_kept |= box->class_id == wanted->class_id &&
                       dnt_iou(rect_of(*box), rect_of(*wanted)) > DNT_KEPT_OVERLAP;
        kept += is_kept;
    }
    return kept;
}

/* Gives each exact candidate the one of the same cell, anchor and class. Sorts `tried`. */
static void pair_up(dnt_candidates exact, dnt_box *tried, int count, dnt_box *partners) {
    qsort(tried, count, sizeof *tried, by_rank);
    for (int i = 0; i < exact.count; i++) {
        const dnt_box *found = bsearch(&exact.boxes[i], tried, count, sizeof *tried, by_rank);
        partners[i] = found ? *found : exact.boxes[i];
        if (!found) partners[i].score = 0;
    }
}

static dnt_box moved_towards(dnt_box box, dnt_box partner, float share) {
    box.x += share * (partner.x - box.x);
    box.y += share * (partner.y - box.y);
    box.width += share * (partner.width - box.width);
    box.height += share * (partner.height - box.height);
    box.score += share * (partner.score - box.score);
    return box;
}

/* A few dozen pictures have about a hundred clear boxes, too few to count losses of one in a
 * hundred. An error could as well have had the other sign, and larger ones show which boxes are at
 * risk. */
static void add_stress(dnt_candidates exact, const dnt_box *partners, dnt_candidates clear,
                       dnt_box *room, dnt_verdict *verdict) {
    static const float shares[] = {1, -1, 2, -2};
    enum { SHARES = sizeof shares / sizeof *shares };
    for (int s = 0; s < SHARES; s++) {
        for (int i = 0; i < exact.count; i++)
            room[i] = moved_towards(exact.boxes[i], partners[i], shares[s]);
        verdict->kept_under_stress +=
            (double)count_kept(clear, keep_survivors(room, exact.count, verdict)) / SHARES;
    }
}

static dnt_box *copy_to(dnt_box *room, dnt_candidates all) {
    return all.count ? memcpy(room, all.boxes, all.count * sizeof *room) : room;
}

dnt_status dnt_judge_picture(dnt_candidates exact, dnt_candidates tried, dnt_verdict *verdict) {
    size_t each = (size_t)dnt_max(exact.count, tried.count) + 1;
    dnt_box *reported = calloc(3 * each, sizeof *reported);
    if (!reported) return DNT_OUT_OF_MEMORY;
    dnt_box *partners = reported + each, *room = partners + each;
    dnt_candidates clear = keep_survivors(copy_to(reported, exact), exact.count, verdict);
    while (clear.count > 0 &&
           reported[clear.count - 1].score <= verdict->threshold + DNT_CLEAR_MARGIN)
        clear.count--;
    verdict->clear += clear.count;
    pair_up(exact, copy_to(room, tried), tried.count, partners);
    verdict->kept += count_kept(clear, keep_survivors(room, tried.count, verdict));
    add_stress(exact, partners, clear, room, verdict);
    for (int i = 0; i < exact.count; i++) {
        if (exact.boxes[i].score <= verdict->threshold) continue;
        verdict->candidates++;
        verdict->squared_changes += pow(partners[i].score - exact.boxes[i].score, 2);
    }
    free(reported);
    return DNT_OK;
}

double dnt_typical_change(const dnt_verdict *verdict) {
    return sqrt(verdict->squared_changes / dnt_max(verdict->candidates, 1));
}

double dnt_expected_share(const dnt_verdict *verdict) {
    return verdict->kept_under_stress / verdict->clear;
}
