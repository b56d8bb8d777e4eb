/* The frame of a text file that the library stores:
 *
 *     darknet-turbo KIND VERSION
 *     LINES
 *     end CHECKSUM                 of the lines above, whatever their line ends */
#pragma once
#include "core/status.h"

#include <stdbool.h>
#include <stdint.h>

/* FNV-1a, for anything that fits a word. */
#define DNT_EMPTY_CHECKSUM UINT64_C(0xcbf29ce484222325)
static inline uint64_t dnt_add_to_checksum(uint64_t checksum, uint64_t value) {
    return (checksum ^ value) * 0x100000001b3;
}

typedef struct {
    const char *kind, *version;
} dnt_stored_format;

typedef struct {
    char *bytes, **lines; /* the caller frees both, also after a failure */
    size_t count;
} dnt_stored_lines;

/* Gives the lines within the frame, without blank ones. Messages name the file. */
dnt_status dnt_read_stored(const char *path, dnt_stored_format format, dnt_stored_lines *stored);
/* `body` is whole lines. Readers see the old file or the new one. Writers must take turns. */
dnt_status dnt_write_stored(const char *path, dnt_stored_format format, const char *body);
/* Whether the file starts as one of that kind does, in any version. */
bool dnt_is_stored_as(const char *path, dnt_stored_format format);

/* What follows `start` in the line. Null if the line starts otherwise, or is null. */
const char *dnt_behind(const char *start, const char *line);
#define DNT_DAMAGED(path) DNT_FAIL(DNT_BAD_FILE, "%s: it is cut short, edited or damaged", path)
