#include "command/frame.h"

#include <stdlib.h>
#include <string.h>

dnt_status reserve_bytes(buffer *grown, size_t room) {
    if (room <= grown->room) return DNT_OK;
    if (room < 2 * grown->room) room = 2 * grown->room;
    uint8_t *bytes = realloc(grown->bytes, room);
    if (!bytes) return DNT_OUT_OF_MEMORY;
    grown->bytes = bytes;
    grown->room = room;
    return DNT_OK;
}

void skip_frame(frame *skipped) {
    if (!skipped->problem) skipped->problem = strdup(dnt_error());
    skipped->is_skipped = true;
}
