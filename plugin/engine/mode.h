/* DARKNET_TURBO, and the lines that tell the user what runs. */
#pragma once
#include "core/backend.h"

typedef enum {
    DNT_ASKED_FP16,
    DNT_ASKED_FP32,
    DNT_ASKED_LAYERS,
    DNT_ASKED_CPU,
    DNT_ASKED_OFF
} dnt_asked;

/* Fails on a value that is none of these. */
dnt_status dnt_read_environment(dnt_asked *asked);
const char *dnt_asked_name(dnt_asked asked);

/* The CUDA backend with `device` current, if its kernels run there. */
dnt_status dnt_select_gpu(int device, const dnt_backend **backend);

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
