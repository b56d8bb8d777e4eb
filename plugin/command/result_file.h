/* A file that takes its name only once it is whole. Until then it is NAME.partial-XXXXXX.EXT, and
 * an earlier file of that name stays as it was. "-", pipes and devices are written as they are. */
#pragma once
#include "media/failure.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    FILE *stream; /* null unless open */
    char *path, *partial;
    bool may_replace, has_earlier;
} result_file;

/* The XXXXXX is drawn for each file, unless a job sets one for all. A later run of that job can
 * then find what a killed one has left. */
uint32_t draw_partial_tag(void);
void set_partial_tag(uint32_t tag);
/* Null and "-" are harmless. */
void remove_partial_of(const char *path);
/* From now on, an earlier file with the very bytes of the new one is no obstacle, and stays. */
void accept_identical_results(void);

dnt_status open_result(const char *path, bool may_replace, result_file *file);
/* JSON Lines that are appended under the file's own name, so that `tail -F` can follow them. A file
 * that holds something else is emptied only if `may_replace`. */
dnt_status open_growing_result(const char *path, bool may_replace, result_file *file);
/* Flushes, and reports any write that has failed. */
dnt_status check_result(const result_file *file);
/* These four close it, and do nothing to one that is zeroed. */
dnt_status commit_result(result_file *file);
/* For a result that lacks some inputs: an earlier one stays, and this one keeps its partial name.
 */
dnt_status commit_result_with_gaps(result_file *file);
void abandon_result(result_file *file);
/* For a file whose start is of use by itself: keeps it under its partial name, and says so. */
void keep_partial_result(result_file *file);
