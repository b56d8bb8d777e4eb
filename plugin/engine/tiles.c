#include "engine/tiles.h"

enum { MOST_TILES = 1 << 16 };

static dnt_tile_axis axis_of(int frame, int start, int length, int tile, float overlap) {
    if (tile == 0 || tile >= length)
        return (dnt_tile_axis){frame, start, length, length, length, 1};
    int step = tile - (int)(overlap * (float)tile);
    return (dnt_tile_axis){frame, start, length,
                           tile,  step,  1 + dnt_divide_up(length - tile, step)};
}

dnt_grid dnt_grid_of(const dnt_frame *frame, dnt_tiling tiling) {
    dnt_crop area = dnt_crop_of(frame);
    dnt_grid grid = {axis_of(frame->width, area.left, area.width, tiling.width, tiling.overlap),
                     axis_of(frame->height, area.top, area.height, tiling.height, tiling.overlap),
                     0};
    int tiles = grid.across.count * grid.down.count;
    grid.crops = tiles + (tiles > 1);
    return grid;
}

dnt_status dnt_check_tiled_frame(const dnt_frame *frame, bool on_gpu, dnt_tiling tiling) {
    DNT_TRY(dnt_check_frame(frame, on_gpu));
    if (!tiling.width) return DNT_OK;
    /* Each crop's boxes have origins of their own. */
    int tiles = dnt_grid_of(frame, tiling).crops - 1,
        most = dnt_min(MOST_TILES, INT32_MAX / tiling.origins - 1);
    if (tiles <= most) return DNT_OK;
    return DNT_FAIL(DNT_BAD_ARGUMENT, "it has %d tiles, and the limit is %d; make them larger",
                    tiles, most);
}

static int start_of(dnt_tile_axis axis, int index) {
    return axis.start + dnt_min(index * axis.step, axis.length - axis.tile);
}

dnt_crop dnt_crop_at(const dnt_grid *grid, int index) {
    dnt_tile_axis across = grid->across, down = grid->down;
    if (index == grid->crops - 1)
        return (dnt_crop){across.start, down.start, across.length, down.length};
    return (dnt_crop){start_of(across, index % across.count), start_of(down, index / across.count),
                      across.tile, down.tile};
}

dnt_frame dnt_cut_frame(dnt_frame frame, const dnt_grid *grid, int index) {
    if (grid->crops > 1) frame.crop = dnt_crop_at(grid, index);
    return frame;
}
