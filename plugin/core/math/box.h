#pragma once
#include "core/math/sampling.h"

/* Centre and size. */
typedef struct {
    float x, y, w, h;
} dnt_rect;

/* Maps fractions of the network's input to fractions of the picture. */
typedef struct {
    float left, top, scale_x, scale_y;
} dnt_correction;

/* Like stock, takes the border as exactly half of what is spare, though the picture was placed at
 * a whole pixel. */
DNT_FORMULA dnt_correction dnt_make_correction(dnt_placement inner, int width, int height) {
    dnt_correction correction = {(float)(width - inner.width) / 2 / (float)width,
                                 (float)(height - inner.height) / 2 / (float)height,
                                 (float)width / (float)inner.width,
                                 (float)height / (float)inner.height};
    return correction;
}

DNT_FORMULA dnt_rect dnt_correct(dnt_rect box, dnt_correction by) {
    dnt_rect corrected = {(box.x - by.left) * by.scale_x, (box.y - by.top) * by.scale_y,
                          box.w * by.scale_x, box.h * by.scale_y};
    return corrected;
}

/* Not fminf and fmaxf, which are library calls on the CPU. */
DNT_FORMULA float dnt_lesser(float a, float b) {
    return a < b ? a : b;
}
DNT_FORMULA float dnt_greater(float a, float b) {
    return a > b ? a : b;
}

DNT_FORMULA float dnt_shared_length(float a, float a_size, float b, float b_size) {
    return dnt_lesser(a + a_size / 2, b + b_size / 2) - dnt_greater(a - a_size / 2, b - b_size / 2);
}

DNT_FORMULA float dnt_enclosing_length(float a, float a_size, float b, float b_size) {
    return dnt_greater(a + a_size / 2, b + b_size / 2) - dnt_lesser(a - a_size / 2, b - b_size / 2);
}

DNT_FORMULA float dnt_iou(dnt_rect a, dnt_rect b) {
    float w = dnt_shared_length(a.x, a.w, b.x, b.w), h = dnt_shared_length(a.y, a.h, b.y, b.h);
    if (w <= 0 || h <= 0) return 0;
    float shared = dnt_product(w, h);
    return shared / (dnt_product(a.w, a.h) + dnt_product(b.w, b.h) - shared);
}

/* Of two decoded boxes with equal scores, the one with the lower rank is better. */
DNT_FORMULA int64_t dnt_rank_of(const dnt_box *box) {
    return (int64_t)box->origin << 32 | box->class_id;
}

/* See dnt_nms_sort. */
typedef struct {
    float overlap, beta;
} dnt_nms_rule;

DNT_FORMULA bool dnt_suppresses(dnt_nms_rule rule, dnt_rect a, dnt_rect b) {
    float iou = dnt_iou(a, b);
    if (!(iou > rule.overlap)) return false;
    if (rule.beta <= 0) return true;
    float w = dnt_enclosing_length(a.x, a.w, b.x, b.w),
          h = dnt_enclosing_length(a.y, a.h, b.y, b.h);
    float distance = (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
    return iou - powf(distance / (w * w + h * h), rule.beta) > rule.overlap;
}
