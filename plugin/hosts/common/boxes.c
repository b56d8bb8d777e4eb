/* get_network_boxes. It allocates as stock does, since the caller frees each part. */
#include "hosts/common/hooks.h"

typedef struct {
    const layer *head;
    float threshold;
    detection *dets;
    int count, room;
} gathering;

static bool take_box(void *context, const dnt_host_box *box) {
    gathering *g = (gathering *)context;
    if (g->count == g->room) {
        detection *grown = (detection *)reallocarray(g->dets, g->room, 2 * sizeof *grown);
        if (!grown) {
            free(box->scores);
            return false;
        }
        g->dets = grown;
        g->room *= 2;
    }
    detection *found = &g->dets[g->count++];
    *found = (detection){.bbox = {box->x, box->y, box->width, box->height},
                         .classes = g->head->classes,
                         .prob = box->scores,
                         .objectness = box->objectness};
    dnt_finish_detection(g->head, found, g->threshold);
    return true;
}

static bool gather(const network *net, const dnt_box_search *search, gathering *g) {
    const layer *last = &net->layers[net->n - 1];
    for (const layer *l = net->layers; l <= last; l++) {
        if (l->classes <= 0) continue;
        dnt_head head;
        g->head = l;
        if (l->classes != last->classes || !dnt_describe_head(l, &head) ||
            dnt_boxes_need_stock(l) || !dnt_hook_find_boxes(search, &head, l->output))
            return false;
    }
    return true;
}

static void drop_boxes(gathering *g) {
    while (g->count > 0)
        free(g->dets[--g->count].prob);
}

detection *dnt_find_boxes(const network *net, int width, int height, float threshold, bool relative,
                          bool letterbox, int *count) {
    enum { FIRST_ROOM = 64 };
    gathering g = {&net->layers[net->n - 1], threshold,
                   (detection *)malloc(FIRST_ROOM * sizeof(detection)), 0, FIRST_ROOM};
    dnt_box_search search = {net->w,    net->h,   width,     height,
                             threshold, relative, letterbox, DNT_LISTS_BOXES_BY_ANCHOR,
                             take_box,  &g};
    dnt_host_network described = dnt_for_engine(net);
    bool is_done = g.dets && dnt_hook_take_boxes(&described, &search);
    if (!is_done) {
        drop_boxes(&g);
        dnt_hook_fetch_heads(&described);
        is_done = g.dets && dnt_hooks_everything() && gather(net, &search, &g);
    }
    if (is_done) {
        if (count) *count = g.count;
        return g.dets;
    }
    drop_boxes(&g);
    free(g.dets);
    return NULL;
}
