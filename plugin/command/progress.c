#include "command/progress.h"

#include "engine/mode.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static atomic_bool is_shown;

void show_progress(long long done, long long total, double seconds) {
    enum { WIDTH = 24 };
    if (done == 0 || !isatty(STDERR_FILENO)) return;
    double rate = (double)done / seconds;
    if (total >= done)
        fprintf(stderr, "\r[%-*.*s] %lld/%lld, %.0f/s, %.0f s left\033[K", WIDTH,
                (int)(WIDTH * done / total), "########################", done, total, rate,
                (double)(total - done) / rate);
    else
        fprintf(stderr, "\r%lld done, %.0f/s\033[K", done, rate);
    is_shown = true;
}

void clear_progress(void) {
    if (atomic_exchange(&is_shown, false)) fputs("\r\033[K", stderr);
}

void warn_user(const char *format, ...) {
    char text[DNT_MESSAGE_ROOM];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    clear_progress();
    dnt_say(&(dnt_listener){0}, DNT_WARNING, "%s", text);
}
