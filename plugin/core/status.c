#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[DNT_MESSAGE_ROOM];

void dnt_set_error(const char *format, ...) {
    char text[sizeof message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

const char *dnt_error(void) {
    return message;
}

const char *dnt_version(void) {
    return DNT_VERSION;
}
