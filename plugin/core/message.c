#include "core/message.h"

#include <stdarg.h>
#include <stdio.h>

void dnt_tell(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    flockfile(stderr);
    fputs("darknet-turbo: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    funlockfile(stderr);
    va_end(arguments);
}

void dnt_say(const dnt_listener *listener, dnt_severity severity, const char *format, ...) {
    if (!listener) return;
    char text[DNT_MESSAGE_ROOM];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (listener->handler)
        listener->handler(listener->context, severity, text);
    else
        dnt_tell("%s%s", severity == DNT_WARNING ? "warning: " : "", text);
}
