/* Darknet's label files: a line for each object, with its class, centre and size. */
#pragma once
#include "command/frame.h"

#include <math.h>
#include <stdio.h>

typedef enum { TO_READ, TO_WRITE } label_use;

/* In `folder`, or if that is null, where AlexeyAB's darknet has a picture's labels. If there is no
 * file there, one that lies beside the picture or under labels/ stands in, with a warning. The
 * caller frees it. */
char *label_path_of(const input_file *picture, const char *folder, label_use use);
/* Labels of a picture that EXIF turns suit only a darknet that turns it too. */
void warn_if_turned(const frame *f);

/* Appends dnt_box after dnt_box to `boxes`. */
dnt_status read_labels(const char *path, int classes, buffer *boxes);
/* Each box once, with its best class. */
void write_labels(FILE *stream, const frame *f);

/* The part that is inside the picture. */
dnt_box clipped(dnt_box box);
