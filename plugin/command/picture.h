/* Picture files and video planes to pixels, within the frame's share of memory. */
#pragma once
#include "command/codec.h"

/* Reads the file into `stored`, and refuses one that is cut short or too large. */
dnt_status read_picture_file(frame *into);
/* Upright. `channels` is 1, 3 or 4; some formats give colour whatever it is. */
dnt_status decode_picture(frame *f, int channels);
/* The library's YUV is BT.601 with video range, so any other becomes RGBA. `stored` stays. */
dnt_status decode_video_frame(frame *f);
