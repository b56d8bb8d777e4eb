/* A COCO annotation file, as the labels of `map`. */
#pragma once
#include "command/measure.h"

#include <jansson.h>

typedef struct {
    const char *path;
    long long pictures;
    json_t *by_name; /* from the last part of a file_name to its images, each with its labels */
} annotations;

/* Categories become classes by name if `has_names` and all are found, else in the order of their
 * ids. Free them whether or not this succeeds. */
dnt_status read_annotations(const char *path, const names *classes, bool has_names,
                            annotations *read);
/* On any thread. *made is null if the file does not list the picture; the caller frees it. */
dnt_status annotations_of(const annotations *all, const frame *f, truth **made);
void free_annotations(annotations *freed);
