/* Whether two runtimes found the same boxes. */
#pragma once
#include "darknet_turbo.h"

typedef struct {
    dnt_box *boxes;
    int count;
} box_list;

typedef struct {
    int needed; /* boxes that either side scores 0.02 or more above the threshold */
    int paired; /* those with a partner: same class, IoU 0.95 or more, score within 0.02 */
} agreement;

/* Adds one picture to the tally. */
void tally_agreement(box_list ours, box_list theirs, float threshold, agreement *tally);
