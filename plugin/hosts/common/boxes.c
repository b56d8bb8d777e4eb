/* get_network_boxes. It reads the heads' host outputs, which the caller may have changed since the
 * prediction, and allocates as stock does, since the caller frees each part. */
#include "hosts/common/hooks.h"

typedef struct {
    const layer *from;
    dnt_head head;
    size_t cells, entries;
    bool interleaved;
} host_head;

typedef struct {
    float threshold;
    dnt_correction correction;
    float width, height; /* of the caller's units */
    detection *dets;
    int count, room;
} search;

static bool is_head(const layer *l) {
    return l->classes > 0;
}

static bool describe(const network *net, const layer *from, host_head *to) {
    if (!dnt_describe_head(from, &to->head) || to->head.parents || dnt_boxes_need_stock(from))
        return false;
    for (int i = 0; i < to->head.anchors; i++)
        if (to->head.anchor_sizes[i][0] == 0) return false;
    to->from = from;
    to->head =
        dnt_sized_head(to->head, (dnt_shape){from->w, from->h, 0}, (dnt_shape){net->w, net->h, 0});
    to->cells = (size_t)from->w * from->h;
    to->entries = dnt_head_entries(&to->head);
    to->interleaved = to->head.kind == DNT_REGION_INTERLEAVED;
    return from->classes == net->layers[net->n - 1].classes;
}

static bool add_box(search *s, const host_head *h, size_t cell, size_t anchor) {
    if (s->count == s->room) {
        detection *grown = reallocarray(s->dets, s->room *= 2, sizeof *grown);
        if (!grown) return false;
        s->dets = grown;
    }
    size_t step = h->interleaved ? 1 : h->cells;
    const float *entries =
        h->from->output + (h->interleaved ? (cell * h->head.anchors + anchor) * h->entries
                                          : anchor * h->entries * h->cells + cell);
    dnt_rect rect = {entries[0], entries[step], entries[2 * step], entries[3 * step]};
    rect = dnt_correct(dnt_decode_rect(&h->head, (int)cell, (int)anchor, rect), s->correction);
    detection found = {
        .bbox = {rect.x * s->width, rect.y * s->height, rect.w * s->width, rect.h * s->height},
        .classes = h->head.classes,
        .objectness = entries[4 * step],
        .prob = calloc(h->head.classes, sizeof(float))};
    if (!found.prob) return false;
    bool may_score = dnt_may_score(&h->head, found.objectness, s->threshold);
    for (int c = 0; may_score && c < h->head.classes; c++) {
        float score = found.objectness * entries[(5 + c) * step];
        found.prob[c] = score > s->threshold ? score : 0;
    }
    dnt_finish_detection(h->from, &found, s->threshold);
    s->dets[s->count++] = found;
    return true;
}

/* In stock's order. A region gives all its boxes, a [yolo] those over the threshold. */
static bool add_boxes(search *s, const host_head *h) {
    size_t anchors = h->head.anchors;
    if (h->head.kind == DNT_REGION) {
        for (size_t i = 0; i < h->cells * anchors; i++)
            if (!add_box(s, h, i % h->cells, i / h->cells)) return false;
        return true;
    }
    const float *objectness = h->from->output + 4 * h->cells;
    for (size_t cell = 0; cell < h->cells; cell++)
        for (size_t anchor = 0; anchor < anchors; anchor++)
            if ((h->interleaved ||
                 objectness[anchor * h->entries * h->cells + cell] > s->threshold) &&
                !add_box(s, h, cell, anchor))
                return false;
    return true;
}

detection *dnt_find_boxes(const network *net, int width, int height, float threshold, bool relative,
                          bool letterbox, int *count) {
    enum { FIRST_ROOM = 64 };
    if (width < 1 || height < 1 || !dnt_active_hooks().whole) return NULL;
    search s = {
        threshold,
        dnt_make_correction(dnt_place(width, height, net->w, net->h, letterbox), net->w, net->h),
        relative ? 1 : (float)width,
        relative ? 1 : (float)height,
        malloc(FIRST_ROOM * sizeof(detection)),
        0,
        FIRST_ROOM};
    for (const layer *l = net->layers; s.dets && l < net->layers + net->n; l++) {
        host_head head;
        if (!is_head(l) || (describe(net, l, &head) && add_boxes(&s, &head))) continue;
        while (s.count > 0)
            free(s.dets[--s.count].prob);
        free(s.dets);
        return NULL;
    }
    if (count) *count = s.count;
    return s.dets;
}
