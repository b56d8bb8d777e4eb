/* Image operators on device memory, with OpenCV's results.
 *
 *     dnt_image frame = {nv12, 1920, 1080, 1, DNT_U8}, colour = {bgr, 1920, 1080, 3, DNT_U8};
 *     if (dnt_image_convert(frame, colour, DNT_NV12_TO_BGR, stream)) puts(dnt_error());
 *
 * Each call queues one kernel on `stream` of the current CUDA device and returns. Masks, matrices
 * and fill values are read from host memory before it does. The caller allocates the target, whose
 * size says what is wanted; its type and channels are the source's unless said otherwise. Images
 * must not overlap, except that an arithmetic target may be one of its sources. A library built
 * without nvcc has none of these functions.
 */
#ifndef DARKNET_TURBO_IMAGE_H
#define DARKNET_TURBO_IMAGE_H

#include "darknet_turbo_ops.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A region of interest is a pointer into a larger image, with that image's pitch. */
typedef struct {
    void *pixels;
    int width, height; /* 1 to 65536 */
    int channels;      /* 1 to 4, interleaved */
    dnt_type type;     /* DNT_U8 or DNT_F32 */
    size_t pitch;      /* bytes from row to row; 0 if rows are packed */
} dnt_image;

/* ---- Arithmetic. Bytes round to nearest and saturate. ---- */

/* Takes DNT_I8 in place of DNT_U8. */
DNT_API dnt_status dnt_image_abs(dnt_image source, dnt_image target, dnt_stream stream);
DNT_API dnt_status dnt_image_add(dnt_image a, dnt_image b, dnt_image target, dnt_stream stream);
DNT_API dnt_status dnt_image_subtract(dnt_image a, dnt_image b, dnt_image target,
                                      dnt_stream stream);
/* a * alpha + b * beta + gamma */
DNT_API dnt_status dnt_image_add_weighted(dnt_image a, dnt_image b, dnt_image target, float alpha,
                                          float beta, float gamma, dnt_stream stream);
/* scale * a * b */
DNT_API dnt_status dnt_image_multiply(dnt_image a, dnt_image b, dnt_image target, float scale,
                                      dnt_stream stream);
/* scale * a / b. A byte divided by 0 is 0. */
DNT_API dnt_status dnt_image_divide(dnt_image a, dnt_image b, dnt_image target, float scale,
                                    dnt_stream stream);

/* ---- Colour ---- */

/* Float colours run from 0 to 1. Hue runs to 180 in bytes and to 360 in floats.
 *
 * YUV is in bytes, laid out as dnt_format says, with the width and height of the picture that it
 * holds. These are even, or for UYVY and YUYV just the width. Those two have 2 channels, the other
 * three have 1. */
typedef enum {
    DNT_BGR_TO_BGRA,
    DNT_BGRA_TO_BGR,
    DNT_BGR_TO_RGB,   /* and back */
    DNT_BGRA_TO_RGBA, /* and back */
    DNT_BGR_TO_GRAY,
    DNT_GRAY_TO_BGR,
    DNT_BGRA_TO_GRAY,
    DNT_GRAY_TO_BGRA,
    DNT_BGR_TO_YCRCB,
    DNT_YCRCB_TO_BGR,
    DNT_BGR_TO_HSV,
    DNT_HSV_TO_BGR,
    DNT_BGR_TO_LAB,
    DNT_LAB_TO_BGR,
    DNT_NV12_TO_BGR,
    DNT_NV12_TO_BGRA,
    DNT_NV21_TO_BGR,
    DNT_NV21_TO_BGRA,
    DNT_I420_TO_BGR,
    DNT_I420_TO_BGRA,
    DNT_BGR_TO_I420,
    DNT_BGRA_TO_I420,
    DNT_YUV420_TO_GRAY, /* from NV12, NV21 or I420 */
    DNT_UYVY_TO_BGR,
    DNT_UYVY_TO_GRAY,
    DNT_YUYV_TO_BGR,
    DNT_YUYV_TO_GRAY
} dnt_conversion;

DNT_API dnt_status dnt_image_convert(dnt_image source, dnt_image target, dnt_conversion conversion,
                                     dnt_stream stream);

/* ---- Geometry. Flip, resize and warp take 1, 3 or 4 channels. ---- */

/* What lies outside a row "abcd". */
typedef enum {
    DNT_CONSTANT,   /* `fill`: a value for each channel, or null for 0 */
    DNT_REPLICATE,  /* aa|abcd|dd */
    DNT_REFLECT,    /* ba|abcd|dc */
    DNT_WRAP,       /* cd|abcd|ab */
    DNT_REFLECT_101 /* cb|abcd|cb */
} dnt_border;

typedef enum { DNT_IMAGE_NEAREST, DNT_IMAGE_LINEAR, DNT_IMAGE_AREA } dnt_interpolation;
typedef enum { DNT_FLIP_LEFT_RIGHT = 1, DNT_FLIP_UP_DOWN, DNT_FLIP_BOTH } dnt_flip;

/* copyMakeBorder: puts the source at (left, top) of the target, which must hold it. */
DNT_API dnt_status dnt_image_pad(dnt_image source, dnt_image target, int left, int top,
                                 dnt_border border, const float *fill, dnt_stream stream);
DNT_API dnt_status dnt_image_flip(dnt_image source, dnt_image target, dnt_flip flip,
                                  dnt_stream stream);
DNT_API dnt_status dnt_image_resize(dnt_image source, dnt_image target,
                                    dnt_interpolation interpolation, dnt_stream stream);
/* warpAffine, nearest or linear. `matrix` is two rows of three, from source to target positions. */
DNT_API dnt_status dnt_image_warp_affine(dnt_image source, dnt_image target, const double matrix[6],
                                         dnt_interpolation interpolation, dnt_border border,
                                         const float *fill, dnt_stream stream);

/* ---- Morphology ---- */

/* The largest or least of the pixels where `mask` is not 0; null is a full rectangle. It is up to
 * 127 a side, with its anchor at (width / 2, height / 2). Pixels outside the image do not count. */
DNT_API dnt_status dnt_image_dilate(dnt_image source, dnt_image target, const unsigned char *mask,
                                    int width, int height, dnt_stream stream);
DNT_API dnt_status dnt_image_erode(dnt_image source, dnt_image target, const unsigned char *mask,
                                   int width, int height, dnt_stream stream);

#ifdef __cplusplus
}
#endif
#endif
