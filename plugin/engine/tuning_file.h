/* The file in which a card's tuning is kept, in stored_text.h's frame:
 *
 *     darknet-turbo tuning 1
 *     for WHAT THE BACK END CALLS THE CARD AND ITS KERNELS
 *     TASK = KERNEL                        a line for each choice, in order
 *     end CHECKSUM
 *
 * These calls are about the back end's current device. */
#pragma once
#include "passes/tuning.h"

#include <limits.h>

enum { DNT_IDENTITY_ROOM = 400 };

typedef struct {
    char path[PATH_MAX]; /* empty if tuning is off, or the user has no cache folder */
    char identity[DNT_IDENTITY_ROOM];
} dnt_tuning_place;

/* Follows DARKNET_TURBO_TUNING, XDG_CACHE_HOME and HOME. */
void dnt_find_tuning_place(const dnt_backend *backend, dnt_tuning_place *place);

typedef struct {
    bool exists;
    dnt_tuning tuning;
    char *text; /* which the choices point into */
} dnt_tuning_file;

/* A missing file is an empty tuning. One that is stale or damaged gives DNT_BAD_FILE and an empty
 * tuning. Free the file after success. */
dnt_status dnt_read_tuning(const dnt_tuning_place *place, dnt_tuning_file *file);
void dnt_free_tuning_file(dnt_tuning_file *file);

/* Adds the choices to those in the file, or replaces a file that cannot be used. Readers see the
 * old file or the new one, and writers take turns. */
dnt_status dnt_merge_tuning(const dnt_tuning_place *place, const dnt_tuning *news);
