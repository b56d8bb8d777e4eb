/* Picture files to pixels. */
#pragma once
#include "command/frame.h"

/* Reads the file into `stored`, and refuses one that is cut short or too large. */
dnt_status read_picture_file(frame *into);
bool is_jpeg(const buffer *file);
/* Whether that file is a JPEG that needs no turning. */
bool is_upright_jpeg(const frame *f);
/* With stb_image, as stock does, but upright by the EXIF orientation. `channels` is 1, 3 or 4. */
dnt_status decode_picture(frame *f, int channels);
