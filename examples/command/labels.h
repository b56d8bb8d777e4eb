/* Darknet's label files: a line for each object, with its class, centre and size. */
#pragma once
#include "command/frame.h"

#include <math.h>
#include <stdio.h>

/* The picture's path with .txt: under labels/ in place of images/ or JPEGImages/ if it is there,
 * else beside the picture. The caller frees it. */
char *label_path(const char *picture);

/* Appends dnt_box after dnt_box to `boxes`. */
dnt_status read_labels(const char *path, int classes, buffer *boxes);
void write_labels(FILE *stream, const frame *f);

/* The part that is inside the picture. */
dnt_box clipped(dnt_box box);
