/* How a frame is cut into the crops that the network sees. */
#pragma once
#include "engine/frame.h"

typedef struct {
    int width, height; /* of a tile; 0 without tiles */
    float overlap;
    int origins; /* the cells and anchors of one crop */
} dnt_tiling;

/* Along one axis, in pixels. The last tile is moved back, so that it ends with the area. */
typedef struct {
    int frame;         /* its length */
    int start, length; /* of the area, which is the frame's crop */
    int tile, step, count;
} dnt_tile_axis;

/* The crops are the tiles, row by row, and then the whole area. A lone tile is the only crop. */
typedef struct {
    dnt_tile_axis across, down;
    int crops;
} dnt_grid;

/* dnt_check_frame, and that its tiles are not too many. */
dnt_status dnt_check_tiled_frame(const dnt_frame *frame, bool on_gpu, dnt_tiling tiling);
/* For a frame that has passed that check. */
dnt_grid dnt_grid_of(const dnt_frame *frame, dnt_tiling tiling);
dnt_crop dnt_crop_at(const dnt_grid *grid, int index);
/* The frame with one of its grid's crops. */
dnt_frame dnt_cut_frame(dnt_frame frame, const dnt_grid *grid, int index);
