/* A list of paths, read a line at a time: it may be endless, or still being typed. */
#pragma once
#include "core/status.h"

#include <limits.h>
#include <stdio.h>

typedef struct {
    FILE *stream;
    char line[2 * PATH_MAX];
} list_reader;

/* *path points into the reader, and is null after the last. Blank lines and comments are skipped.
 */
dnt_status next_in_list(list_reader *reader, char **path);
