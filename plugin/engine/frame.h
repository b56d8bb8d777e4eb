/* The caller's frames: checking them, and describing them for the kernels. */
#pragma once
#include "core/math/box.h"
#include "core/math/source.h"
#include "core/status.h"

enum { DNT_MAX_PICTURE_SIDE = 1 << 16, DNT_MAX_PICTURE_PIXELS = 1 << 29 };

/* Whether this library knows a dnt_frame of that size. */
dnt_status dnt_check_frame_size(size_t size);
/* Reads no pixel. */
dnt_status dnt_check_frame(const dnt_frame *frame, bool on_gpu);

bool dnt_has_crop(const dnt_frame *frame);
/* Its crop, or else the whole. */
dnt_crop dnt_crop_of(const dnt_frame *frame);

/* The network's input, and how frames are fitted into it. */
typedef struct {
    int width, height;
    bool letterbox;
    dnt_resizing resize;
} dnt_fitting;

/* A frame as the pipeline takes it. */
typedef struct {
    dnt_source source;
    bool is_cropped;
    dnt_rect crop; /* its corner and size, as fractions of the frame */
} dnt_input;

/* For a frame that has passed its check. The planes are still the caller's. */
dnt_input dnt_input_of(const dnt_frame *frame, dnt_fitting fitting);

/* Of the elements that a plane has for the crop, before any thinning. */
typedef struct {
    int row_bytes, rows;
} dnt_extent;

dnt_extent dnt_extent_of(const dnt_source *source, int plane);
