// The tensor map that describes a convolution's input to Hopper's TMA.
#pragma once
#include "conv/convolution.cuh"

#include <cuda.h>

namespace dnt {

struct InputMap {
    CUtensorMap map;
    bool pointwise;   // rows are simply pixels; otherwise TMA runs in im2col mode
    int box_channels; // that one TMA load brings
};

// Each TMA load brings `height` rows.
dnt_status map_input(const Convolution &conv, int height, InputMap &input);

} // namespace dnt
