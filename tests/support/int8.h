/* Models with int8 scales, for tests. All of it goes with the test's scratch memory. */
#pragma once
#include "support/models.h"

enum { SHAPES_FRAMES = 12 };

/* Different crops of the built-in picture. */
dnt_frame *shapes_frames(void);
/* A copy of shapes-v3, with its calibration beside the weights. */
model_files calibrated_shapes(void);
