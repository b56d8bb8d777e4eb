#include "reader/reader.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_LISTED_ANCHORS = 128 };

static void read_anchors(dnt_section *section, dnt_head *head) {
    const float UNLISTED_SIZE = 0.5f;
    int total = dnt_cfg_int(section, "num", 1), mask[DNT_MAX_ANCHORS];
    float sizes[2 * MOST_LISTED_ANCHORS];
    int listed = dnt_cfg_floats(section, "anchors", sizes, 2 * MOST_LISTED_ANCHORS);
    if (total < 1) dnt_cfg_reject(section, "num", DNT_BAD_FILE, "must be positive");
    int masked = dnt_is_region(head) ? 0 : dnt_cfg_ints(section, "mask", mask, DNT_MAX_ANCHORS);
    head->anchors = masked ? masked : total;
    if (head->anchors > DNT_MAX_ANCHORS)
        dnt_cfg_reject(section, "num", DNT_UNSUPPORTED, "a head is limited to %d anchors",
                       DNT_MAX_ANCHORS);
    if (listed < 2 * total)
        dnt_cfg_warn(section, "anchors",
                     "num=%d needs as many pairs of anchors, but there are %d values; the others "
                     "are %g, as in darknet",
                     total, listed, UNLISTED_SIZE);
    for (int i = 0; i < head->anchors && section->status == DNT_OK; i++) {
        int anchor = masked ? mask[i] : i;
        if (anchor < 0 || anchor >= total) {
            dnt_cfg_reject(section, "mask", DNT_BAD_FILE,
                           "with num=%d the anchors are 0 to %d; darknet would read beyond them",
                           total, total - 1);
            return;
        }
        for (int side = 0, at = 2 * anchor; side < 2; side++, at++)
            head->anchor_sizes[i][side] = at < listed ? sizes[at] : UNLISTED_SIZE;
        if (head->anchor_sizes[i][0] <= 0 || head->anchor_sizes[i][1] <= 0)
            dnt_cfg_warn(section, "anchors",
                         "anchor %d has a side that is not positive, and so will its boxes",
                         anchor);
    }
}

/* Each line is a class's name and the number of its parent. */
static dnt_status read_tree(const char *path, int classes, int *parents) {
    dnt_text text;
    DNT_TRY(dnt_read_text(path, &text));
    int count = 0;
    bool valid = true;
    for (const char *line; valid && (line = dnt_next_line(&text));) {
        if (!*line) continue;
        double parent;
        line += strcspn(line, " \t");
        valid =
            count < classes && dnt_scan_number(&line, &parent) && parent >= -1 && parent < count;
        if (valid) parents[count++] = (int)parent;
    }
    free(text.bytes);
    if (valid && count == classes) return DNT_OK;
    return DNT_FAIL(DNT_BAD_FILE,
                    "%s: line %d: expected %d lines of a name and an earlier parent or -1", path,
                    text.line, classes);
}

static void read_region(dnt_section *section, dnt_graph *graph, dnt_head *head) {
    graph->nms_beta = 0;
    head->softmax = dnt_cfg_int(section, "softmax", 0) != 0;
    if (dnt_cfg_int(section, "coords", 4) != 4)
        dnt_cfg_reject(section, "coords", DNT_UNSUPPORTED, "only 4 is supported");
    if (dnt_cfg_int(section, "classfix", 0) == -1)
        dnt_cfg_reject(section, "classfix", DNT_UNSUPPORTED, "not supported");
    if (dnt_cfg_int(section, "background", 0))
        dnt_cfg_reject(section, "background", DNT_UNSUPPORTED, "not supported");
    const char *tree = dnt_cfg_text(section, "tree", NULL);
    if (tree && graph->parents)
        dnt_cfg_reject(section, "tree", DNT_UNSUPPORTED, "only one head may have a tree");
    if (!tree || section->status) return;
    head->parents = graph->parents = calloc(head->classes, sizeof(int));
    graph->tree_path = strdup(tree);
    dnt_status status = graph->parents && graph->tree_path
                            ? read_tree(tree, head->classes, graph->parents)
                            : DNT_OUT_OF_MEMORY;
    if (status) dnt_cfg_reject(section, "tree", status, "%s", dnt_error());
}

static void read_yolo(dnt_section *section, dnt_graph *graph, dnt_head *head) {
    static const char *const kinds[] = {"default", "cornersnms", "greedynms", "diounms", NULL};
    static const char *const points[] = {"center", "left_top", "right_bottom", NULL};
    static const float corners[] = {0, 0.5f, -0.5f};
    head->scale_x_y = dnt_cfg_float(section, "scale_x_y", 1);
    if (head->scale_x_y <= 0)
        dnt_cfg_reject(section, "scale_x_y", DNT_BAD_FILE, "must be positive");
    if (head->kind == DNT_YOLO)
        head->new_coords = dnt_cfg_int(section, "new_coords", 0) != 0;
    else
        head->corner = corners[dnt_cfg_lenient_choice(section, "yolo_point", points)];
    /* Stock takes the last head's. Despite its name, greedynms is DIoU with a fixed exponent. */
    float betas[] = {0, 0, 0.6f, dnt_cfg_float(section, "beta_nms", 0.6f)};
    int kind = dnt_cfg_lenient_choice(section, "nms_kind", kinds);
    graph->nms_beta = betas[kind];
    if (strcmp(kinds[kind], "diounms") == 0 && graph->nms_beta <= 0)
        dnt_cfg_reject(section, "beta_nms", DNT_UNSUPPORTED,
                       "must be positive; darknet would suppress next to nothing");
}

void dnt_read_head(dnt_section *section, dnt_head_kind kind, dnt_graph *graph, dnt_layer *layer) {
    dnt_head *head = &layer->head;
    head->kind = kind;
    head->classes = dnt_cfg_int(section, "classes", 20);
    if (head->classes < 1) dnt_cfg_reject(section, "classes", DNT_BAD_FILE, "must be positive");
    for (const dnt_layer *earlier = graph->layers; earlier < layer; earlier++)
        if (earlier->kind == DNT_LAYER_HEAD && earlier->head.classes != head->classes)
            dnt_cfg_reject(section, "classes", DNT_BAD_FILE, "the head at line %d has classes=%d",
                           earlier->line, earlier->head.classes);
    read_anchors(section, head);
    if (dnt_is_region(head))
        read_region(section, graph, head);
    else
        read_yolo(section, graph, head);
}
