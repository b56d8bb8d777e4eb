// The tensor maps that describe a convolution's input to Hopper's TMA. Each load brings `channels`
// of `rows` rows, swizzled at that width.
#pragma once
#include "conv/convolution.cuh"

#include <cuda.h>

namespace dnt {

// A row is a pixel.
dnt_status map_pixels(const Convolution &conv, int channels, int rows, CUtensorMap &map);
// A row is one tap of an output pixel's window, which TMA gathers in its im2col mode.
dnt_status map_windows(const Convolution &conv, int channels, int rows, CUtensorMap &map);

} // namespace dnt
