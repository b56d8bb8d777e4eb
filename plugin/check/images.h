/* Those operators of darknet_turbo_image.h that are checked. They belong to no back end. */
#pragma once
#include "darknet_turbo_image.h"

typedef struct {
    __typeof__(dnt_image_add) *add;
    __typeof__(dnt_image_convert) *convert;
    __typeof__(dnt_image_pad) *pad;
    __typeof__(dnt_image_flip) *flip;
    __typeof__(dnt_image_resize) *resize;
    __typeof__(dnt_image_warp_affine) *warp_affine;
    __typeof__(dnt_image_dilate) *dilate;
} dnt_image_operators;

/* Null in a build without CUDA. */
const dnt_image_operators *dnt_cuda_image_operators(void);
