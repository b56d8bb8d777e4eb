/* do_nms_sort and do_nms_obj. */
#include "hosts/common/hooks.h"

#include <limits.h>

DNT_STOCK(do_nms_sort);
DNT_STOCK(do_nms_obj);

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

/* The boxes that take part, with room behind them for a copy of their detections. */
static dnt_host_box *list_boxes(const detection *dets, int count) {
    dnt_host_box *boxes = (dnt_host_box *)malloc((count + 1) * (sizeof *boxes + sizeof *dets));
    for (int i = 0; boxes && i < count; i++) {
        box b = dets[i].bbox;
        boxes[i] = (dnt_host_box){b.x, b.y, b.w, b.h, dets[i].objectness, i, dets[i].prob, 0};
    }
    return boxes;
}

static void take_result(detection *dets, dnt_host_box *boxes, int count, int sort_class) {
    const detection *given = (detection *)memcpy(boxes + count, dets, count * sizeof *dets);
    for (int i = 0; i < count; i++) {
        dets[i] = given[boxes[i].position];
        dets[i].objectness = boxes[i].objectness;
        dets[i].sort_class = sort_class;
    }
}

bool dnt_suppress_by_class(detection *dets, int total, int classes, float overlap, float beta) {
    if (classes < 1 || (long long)total * classes >= INT_MAX || !(overlap >= 0) ||
        !dnt_hooks_everything())
        return false;
    int count = set_aside_empty(dets, total);
    if (count < 1) return true;
    dnt_host_box *boxes = list_boxes(dets, count);
    bool done =
        boxes && dnt_hook_suppress_by_class(&dnt_this_host, boxes, count, classes, overlap, beta);
    if (done) take_result(dets, boxes, count, classes - 1);
    free(boxes);
    return done;
}

void do_nms_sort(detection *dets, int total, int classes, float thresh) {
    if (!dnt_suppress_by_class(dets, total, classes, thresh, 0))
        dnt_stock_do_nms_sort(dets, total, classes, thresh);
}

static bool suppress_by_objectness(detection *dets, int total, int classes, float overlap) {
    if (total < DNT_FEWEST_FOR_NMS_OBJ || !(overlap >= 0) || !dnt_hooks_everything()) return false;
    int count = set_aside_empty(dets, total);
    dnt_host_box *boxes = list_boxes(dets, count);
    bool done = boxes && dnt_hook_suppress_by_objectness(&dnt_this_host, boxes, count, overlap);
    if (done) take_result(dets, boxes, count, -1);
    for (int i = 0; done && i < count; i++)
        if (dets[i].objectness == 0) memset(dets[i].prob, 0, classes * sizeof(float));
    free(boxes);
    return done;
}

void do_nms_obj(detection *dets, int total, int classes, float thresh) {
    if (!suppress_by_objectness(dets, total, classes, thresh))
        dnt_stock_do_nms_obj(dets, total, classes, thresh);
}
