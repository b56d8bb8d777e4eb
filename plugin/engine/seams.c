/* A tile shows only a part of an object that crosses its edge, so two crops' boxes are compared
 * within the pixels that both crops have. The best box of an object keeps its score, and those of
 * its sides that a tile has cut move out to where the other boxes end. */
#include "engine/seams.h"

#include <stdlib.h>

/* A side counts as cut if it is within this share of the box's size from a tile's inner edge. */
static const float NEAR_EDGE = 0.15f;
/* A box that stays cut is a fragment of a better one that covers this much of it. */
static const float FRAGMENT_SHARE = 0.8f;
/* In pixels, so that tiles that do not overlap still share a line to compare boxes on. */
static const float CROP_MARGIN = 1;

enum { LEFT, TOP, RIGHT, BOTTOM, SIDES, NONE = -1 };

/* In the frame's pixels. */
typedef struct {
    float at[SIDES];
} edges;

typedef struct {
    edges box;     /* within its crop; an object's best box grows */
    edges reach;   /* with its cut sides on the crop's edges */
    unsigned cuts; /* a bit for each side */
    int crop, class_id;
    int next_in_object;
    int best; /* the best piece of its object */
    bool is_dropped;
} piece;

typedef struct {
    edges seen;
    int first, end; /* of its pieces, which are best first */
    int object;     /* the latest that took one of them */
} crop_state;

typedef struct {
    const dnt_grid *grid;
    float overlap;
    piece *pieces; /* crop by crop, since each search reads through a crop's */
    int *of_box;   /* each box's piece */
    crop_state *crops;
} merging;

static float outermost(int side, float a, float b) {
    return side < RIGHT ? dnt_lesser(a, b) : dnt_greater(a, b);
}

static float area_of(edges e) {
    return dnt_greater(e.at[RIGHT] - e.at[LEFT], 0) * dnt_greater(e.at[BOTTOM] - e.at[TOP], 0);
}

static edges common(edges a, edges b) {
    return (edges){{dnt_greater(a.at[LEFT], b.at[LEFT]), dnt_greater(a.at[TOP], b.at[TOP]),
                    dnt_lesser(a.at[RIGHT], b.at[RIGHT]), dnt_lesser(a.at[BOTTOM], b.at[BOTTOM])}};
}

static edges edges_of_crop(const dnt_grid *grid, int index, float margin) {
    dnt_crop crop = dnt_crop_at(grid, index);
    return (edges){{(float)crop.left - margin, (float)crop.top - margin,
                    (float)(crop.left + crop.width) + margin,
                    (float)(crop.top + crop.height) + margin}};
}

static piece piece_of(const merging *job, dnt_box box, int crop) {
    const dnt_grid *grid = job->grid;
    float width = (float)grid->across.frame, height = (float)grid->down.frame;
    edges own = edges_of_crop(grid, crop, 0), whole = edges_of_crop(grid, grid->crops - 1, 0),
          found = {{(box.x - box.width / 2) * width, (box.y - box.height / 2) * height,
                    (box.x + box.width / 2) * width, (box.y + box.height / 2) * height}};
    piece p = {.box = common(found, own), .crop = crop, .next_in_object = NONE, .best = NONE};
    p.is_dropped = !(area_of(p.box) > 0);
    for (int side = 0; side < SIDES; side++) {
        float size = p.box.at[side % 2 + RIGHT] - p.box.at[side % 2];
        bool is_cut = own.at[side] != whole.at[side] &&
                      fabsf(own.at[side] - p.box.at[side]) < NEAR_EDGE * size;
        p.cuts |= (unsigned)is_cut << side;
        p.reach.at[side] = is_cut ? job->crops[crop].seen.at[side] : p.box.at[side];
    }
    return p;
}

typedef struct {
    int first, count;
} span;

/* At least the tiles that touch the stretch from `low` to `high`. */
static span tiles_along(dnt_tile_axis axis, float low, float high) {
    int from = (int)low - axis.start, to = (int)high - axis.start, last = axis.count - 1;
    int first = from < axis.tile ? 0 : dnt_min((from - axis.tile) / axis.step + 1, last);
    if (to < axis.length - axis.tile) last = dnt_max(to / axis.step, first);
    return (span){first, last - first + 1};
}

typedef struct {
    span columns, rows;
    int count;
} nearby;

/* The tiles that a box touches, and the whole area. */
static nearby crops_near(const dnt_grid *grid, edges box) {
    span columns = tiles_along(grid->across, box.at[LEFT], box.at[RIGHT]),
         rows = tiles_along(grid->down, box.at[TOP], box.at[BOTTOM]);
    return (nearby){columns, rows, columns.count * rows.count + 1};
}

static crop_state *nearby_crop(const merging *job, nearby near, int index) {
    int row = near.rows.first + index / near.columns.count,
        column = near.columns.first + index % near.columns.count;
    return &job->crops[index == near.count - 1 ? job->grid->crops - 1
                                               : row * job->grid->across.count + column];
}

/* A cut side may really lie anywhere up to the crop's edge, so it follows the other box that far.
 */
static edges as_seen_by(const merging *job, const piece *own, const piece *other) {
    edges box = own->box, wanted = common(own->reach, other->box);
    for (int side = 0; side < SIDES; side++)
        box.at[side] = outermost(side, box.at[side], wanted.at[side]);
    return common(box, job->crops[other->crop].seen);
}

static bool are_one_object(const merging *job, const piece *first, const piece *second) {
    if (area_of(common(first->reach, second->reach)) == 0) return false;
    edges a = as_seen_by(job, first, second), b = as_seen_by(job, second, first);
    float shared = area_of(common(a, b));
    return shared > job->overlap * (area_of(a) + area_of(b) - shared);
}

/* The crop's best piece that is free and matches. */
static int find_match(const merging *job, const piece *member, const crop_state *crop) {
    for (int i = crop->first; i < crop->end; i++) {
        const piece *other = &job->pieces[i];
        if (other->class_id == member->class_id && !other->is_dropped && other->best == NONE &&
            are_one_object(job, member, other))
            return i;
    }
    return NONE;
}

/* An object takes one piece from a crop, since that crop's NMS has told its pieces apart. */
static void gather_object(const merging *job, int best) {
    piece *pieces = job->pieces, *last = &pieces[best];
    last->best = job->crops[last->crop].object = best;
    for (int member = best; member != NONE; member = pieces[member].next_in_object) {
        nearby near = crops_near(job->grid, pieces[member].reach);
        for (int i = 0; i < near.count; i++) {
            crop_state *crop = nearby_crop(job, near, i);
            int match = crop->object == best ? NONE : find_match(job, &pieces[member], crop);
            if (match == NONE) continue;
            last->next_in_object = match;
            last = &pieces[match];
            last->best = crop->object = best;
            last->is_dropped = true;
        }
    }
}

static void grow_cut_sides(const merging *job, piece *best) {
    unsigned own_cuts = best->cuts;
    for (int i = best->next_in_object; i != NONE; i = job->pieces[i].next_in_object) {
        const piece *member = &job->pieces[i];
        best->cuts &= member->cuts;
        for (int side = 0; side < SIDES; side++)
            if (own_cuts >> side & 1)
                best->box.at[side] = outermost(side, best->box.at[side], member->box.at[side]);
    }
}

static bool is_fragment(const merging *job, const piece *cut) {
    nearby near = crops_near(job->grid, cut->box);
    for (int c = 0; c < near.count; c++) {
        const crop_state *crop = nearby_crop(job, near, c);
        for (int i = crop->first; i < crop->end; i++) {
            const piece *other = &job->pieces[i];
            if (other->class_id != cut->class_id || other->best == NONE) continue;
            const piece *better = &job->pieces[other->best];
            if (better != cut && !better->is_dropped &&
                area_of(common(better->box, cut->box)) > FRAGMENT_SHARE * area_of(cut->box))
                return true;
        }
    }
    return false;
}

static dnt_box with_edges(dnt_box box, edges e, const dnt_grid *grid) {
    float width = (float)grid->across.frame, height = (float)grid->down.frame;
    box.x = (e.at[LEFT] + e.at[RIGHT]) / 2 / width;
    box.y = (e.at[TOP] + e.at[BOTTOM]) / 2 / height;
    box.width = (e.at[RIGHT] - e.at[LEFT]) / width;
    box.height = (e.at[BOTTOM] - e.at[TOP]) / height;
    return box;
}

static void lay_out(const merging *job, int origins, bool across_classes, const dnt_box *boxes,
                    int count) {
    for (int i = 0; i < count; i++)
        job->crops[boxes[i].origin / origins].end++;
    for (int i = 0, first = 0; i < job->grid->crops; i++) {
        int own = job->crops[i].end;
        job->crops[i] = (crop_state){edges_of_crop(job->grid, i, CROP_MARGIN), first, first, NONE};
        first += own;
    }
    for (int i = 0; i < count; i++) {
        int crop = boxes[i].origin / origins, place = job->of_box[i] = job->crops[crop].end++;
        job->pieces[place] = piece_of(job, boxes[i], crop);
        job->pieces[place].class_id = across_classes ? 0 : boxes[i].class_id;
    }
}

static int keep_objects(const merging *job, dnt_box *boxes, int count) {
    int kept = 0;
    for (int i = 0; i < count; i++) {
        piece *p = &job->pieces[job->of_box[i]];
        if (p->is_dropped) continue;
        if (job->overlap < 1) {
            gather_object(job, job->of_box[i]);
            grow_cut_sides(job, p);
            p->is_dropped = p->cuts && is_fragment(job, p);
        }
        if (!p->is_dropped) boxes[kept++] = with_edges(boxes[i], p->box, job->grid);
    }
    return kept;
}

dnt_status dnt_merge_at_seams(const dnt_grid *grid, int origins, dnt_suppression nms,
                              dnt_box *boxes, int *count) {
    merging job = {grid, nms.rule.overlap, calloc(*count + 1, sizeof *job.pieces),
                   calloc(*count + 1, sizeof *job.of_box), calloc(grid->crops, sizeof *job.crops)};
    bool has_room = job.pieces && job.of_box && job.crops;
    if (has_room) {
        lay_out(&job, origins, nms.across_classes, boxes, *count);
        *count = keep_objects(&job, boxes, *count);
    }
    free(job.pieces);
    free(job.of_box);
    free(job.crops);
    return has_room ? DNT_OK : DNT_OUT_OF_MEMORY;
}
