#include "engine/findings.h"

#include "engine/arrays.h"
#include "engine/seams.h"

#include <stdlib.h>

void dnt_findings_begin(dnt_findings *findings, dnt_grid grid) {
    *findings = (dnt_findings){.grid = grid, .boxes = findings->boxes, .room = findings->room};
}

dnt_status dnt_findings_take(dnt_findings *findings, const dnt_pipeline *pipeline, int picture) {
    int count, first_origin = findings->crops_taken++ * pipeline->tiling.origins;
    findings->is_not_finite |= dnt_pipeline_outcome(pipeline, picture, &count) != DNT_OK;
    size_t needed = (size_t)findings->count + count;
    if (needed >= INT32_MAX) return DNT_OUT_OF_MEMORY;
    DNT_TRY(dnt_grow_array((void **)&findings->boxes, &findings->room, needed, sizeof(dnt_box)));
    dnt_pipeline_copy_boxes(pipeline, picture, findings->boxes + findings->count);
    for (; count > 0; count--)
        findings->boxes[findings->count++].origin += first_origin;
    return DNT_OK;
}

/* A total order, so that results do not depend on which block of the GPU finished first. */
static int best_first(const void *first, const void *second) {
    const dnt_box *a = first, *b = second;
    if (a->score != b->score) return a->score > b->score ? -1 : 1;
    return (dnt_rank_of(a) > dnt_rank_of(b)) - (dnt_rank_of(a) < dnt_rank_of(b));
}

void dnt_sort_boxes(dnt_box *boxes, int count) {
    if (count > 1) qsort(boxes, count, sizeof *boxes, best_first);
}

dnt_status dnt_findings_settle(dnt_findings *findings, const dnt_pipeline *pipeline) {
    if (findings->is_not_finite) findings->count = 0;
    dnt_sort_boxes(findings->boxes, findings->count);
    if (findings->grid.crops == 1) return DNT_OK;
    return dnt_merge_at_seams(&findings->grid, pipeline->tiling.origins, pipeline->nms,
                              findings->boxes, &findings->count);
}
