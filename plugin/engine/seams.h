/* Makes one box of those that several crops of a frame have for one object. */
#pragma once
#include "core/backend.h"
#include "engine/tiles.h"

/* The boxes are best first, and stay so. Each has had its own crop's NMS, and its origin counts on
 * through the crops, at `origins` a crop. */
dnt_status dnt_merge_at_seams(const dnt_grid *grid, int origins, dnt_suppression nms,
                              dnt_box *boxes, int *count);
