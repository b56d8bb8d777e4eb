/* What int8 does to fp32's boxes, summed over pictures. */
#pragma once
#include "core/math/box.h"
#include "core/status.h"

/* A clear box scores this much above the threshold in fp32. It is kept if int8 has a box of its
 * class above the threshold that overlaps it by more than DNT_KEPT_OVERLAP. */
#define DNT_CLEAR_MARGIN 0.1f
#define DNT_KEPT_OVERLAP 0.7f

/* Set the first two, and start the rest from zero. */
typedef struct {
    float threshold;
    dnt_nms_rule nms;
    int clear, kept;
    double kept_under_stress; /* the mean count if the errors were as they are, reversed, or twice
                                 either */
    /* Of the candidates above the threshold. The tensors' shares of the squares add up. */
    int candidates;
    double squared_changes;
} dnt_verdict;

/* A picture's boxes before NMS. */
typedef struct {
    const dnt_box *boxes;
    int count;
} dnt_candidates;

dnt_status dnt_judge_picture(dnt_candidates exact, dnt_candidates tried, dnt_verdict *verdict);

/* The root mean square of the candidates' change in score. */
double dnt_typical_change(const dnt_verdict *verdict);
/* A cautious guess at the share of clear boxes kept on other such pictures. There must be a clear
 * box. */
double dnt_expected_share(const dnt_verdict *verdict);
