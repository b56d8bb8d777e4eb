/* Orientations are EXIF's: from 1, which is upright, to 8. */
#pragma once
#include "command/frame.h"

/* `block` is EXIF data, with or without the name that a JPEG puts before it. 0 if it has none. */
int exif_orientation(const uint8_t *block, size_t size);
/* Replaces the frame's decoded pixels. */
dnt_status turn_upright(frame *f);
