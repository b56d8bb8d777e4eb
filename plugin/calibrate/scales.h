/* Gives each group of tensors the scale with the least squared error on some pictures. A smaller
 * scale clips the rare large values, and rounds all the others more finely. */
#pragma once
#include "engine/detector.h"

/* `options` are those of a detector in fp32. `scales` gets one for each layer, which is 0 outside
 * the groups. */
dnt_status dnt_choose_scales(dnt_model *model, dnt_options options, const int *groups,
                             const dnt_frame *frames, int count, float *scales);
