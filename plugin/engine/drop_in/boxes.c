/* The boxes in a head's output on the host, which the caller may have changed since the
 * prediction. */
#include "engine/drop_in/state.h"

#include <stdlib.h>

typedef struct {
    const dnt_box_search *asked;
    dnt_head head;
    const float *output;
    size_t cells, entries;
    bool interleaved;
    dnt_correction correction;
    float width, height; /* of the picture, in the caller's units */
} search;

enum { OBJECTNESS = 4, FIRST_CLASS }; /* among a box's entries */

static bool give_box(const search *s, size_t cell, size_t anchor) {
    size_t step = s->interleaved ? 1 : s->cells;
    const float *entries =
        s->output + (s->interleaved ? (cell * s->head.anchors + anchor) * s->entries
                                    : anchor * s->entries * s->cells + cell);
    dnt_rect rect = {entries[0], entries[step], entries[2 * step], entries[3 * step]};
    rect = dnt_correct(dnt_decode_rect(&s->head, (int)cell, (int)anchor, rect), s->correction);
    dnt_host_box box = {rect.x * s->width,
                        rect.y * s->height,
                        rect.w * s->width,
                        rect.h * s->height,
                        .objectness = entries[OBJECTNESS * step],
                        .scores = calloc(s->head.classes, sizeof(float))};
    if (!box.scores) return false;
    float threshold = s->asked->threshold;
    bool may_score = dnt_may_score(&s->head, box.objectness, threshold);
    for (int c = 0; may_score && c < s->head.classes; c++) {
        float score = box.objectness * entries[(FIRST_CLASS + c) * step];
        box.scores[c] = score > threshold ? score : 0;
    }
    return s->asked->take(s->asked->context, &box);
}

/* A region gives all its boxes, and a [yolo] those over the threshold. */
static bool give_boxes(const search *s) {
    size_t anchors = s->head.anchors, cells = s->cells, anchor_step = s->entries * cells;
    if (s->head.kind == DNT_REGION) {
        for (size_t i = 0; i < cells * anchors; i++)
            if (!give_box(s, i % cells, i / cells)) return false;
        return true;
    }
    const float *objectness = s->output + OBJECTNESS * cells;
    float threshold = s->asked->threshold;
    bool gives_all = s->interleaved;
    if (s->asked->by_anchor) {
        for (size_t anchor = 0; anchor < anchors; anchor++)
            for (size_t cell = 0; cell < cells; cell++)
                if (objectness[anchor * anchor_step + cell] > threshold &&
                    !give_box(s, cell, anchor))
                    return false;
        return true;
    }
    for (size_t cell = 0; cell < cells; cell++)
        for (size_t anchor = 0; anchor < anchors; anchor++)
            if ((gives_all || objectness[anchor * anchor_step + cell] > threshold) &&
                !give_box(s, cell, anchor))
                return false;
    return true;
}

bool dnt_has_anchors(const dnt_head *head) {
    for (int i = 0; i < head->anchors; i++)
        if (head->anchor_sizes[i][0] == 0) return false;
    return true;
}

bool dnt_hook_find_boxes(const dnt_box_search *asked, const dnt_head *head, const float *output) {
    int width = asked->picture_width, height = asked->picture_height;
    if (width < 1 || height < 1 || head->parents || head->kind == DNT_GAUSSIAN_YOLO ||
        !dnt_has_anchors(head))
        return false;
    dnt_shape input = {asked->input_width, asked->input_height, 0};
    dnt_placement inner = dnt_place(width, height, input.w, input.h, asked->letterbox);
    search s = {.asked = asked,
                .head = dnt_sized_head(*head, (dnt_shape){head->width, head->height, 0}, input),
                .output = output,
                .cells = (size_t)head->width * head->height,
                .entries = dnt_head_entries(head),
                .interleaved = head->kind == DNT_REGION_INTERLEAVED,
                .correction = dnt_make_correction(inner, input.w, input.h),
                .width = asked->relative ? 1 : (float)width,
                .height = asked->relative ? 1 : (float)height};
    return give_boxes(&s);
}
