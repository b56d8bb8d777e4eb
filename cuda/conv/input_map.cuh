// Describes a convolution's input to Hopper's copy engine.
#pragma once
#include "runtime/runtime.cuh"

#include <cuda.h>

namespace dnt {

struct InputMap {
    CUtensorMap map;
    bool pointwise; // rows are simply pixels; otherwise the engine walks windows
    int lanes;      // of one copy
};

// Each copy brings `height` rows.
dnt_status map_input(const dnt_op &op, int height, InputMap &input);

} // namespace dnt
