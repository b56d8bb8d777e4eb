/* The lines that tell the user what runs, and what to beware of. */
#pragma once
#include "core/status.h"

/* One line on stderr, starting "darknet-turbo: ". */
void dnt_tell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Where a caller's notices and warnings go. A zeroed one is stderr, and a null one hears nothing.
 */
typedef struct {
    dnt_message_handler *handler;
    void *context;
} dnt_listener;

static inline dnt_listener dnt_listener_of(const dnt_options *options) {
    return (dnt_listener){options->on_message, options->message_context};
}

/* Leaves dnt_error() as it is. */
void dnt_say(const dnt_listener *listener, dnt_severity severity, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
