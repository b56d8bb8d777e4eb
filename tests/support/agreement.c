#include "support/agreement.h"

#include "core/math/box.h"

static const float SCORE_MARGIN = 0.02f, LEAST_IOU = 0.95f;

static bool are_partners(dnt_box a, dnt_box b) {
    return a.class_id == b.class_id && fabsf(a.score - b.score) <= SCORE_MARGIN &&
           dnt_iou((dnt_rect){a.x, a.y, a.width, a.height},
                   (dnt_rect){b.x, b.y, b.width, b.height}) >= LEAST_IOU;
}

static void tally_one_way(box_list from, box_list among, float threshold, agreement *tally) {
    for (int i = 0; i < from.count; i++) {
        if (from.boxes[i].score < threshold + SCORE_MARGIN) continue;
        int partner = 0;
        while (partner < among.count && !are_partners(from.boxes[i], among.boxes[partner]))
            partner++;
        tally->needed++;
        tally->paired += partner < among.count;
    }
}

void tally_agreement(box_list ours, box_list theirs, float threshold, agreement *tally) {
    tally_one_way(ours, theirs, threshold, tally);
    tally_one_way(theirs, ours, threshold, tally);
}
