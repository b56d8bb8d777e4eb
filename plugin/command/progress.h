/* What the user sees on stderr: messages, and a progress bar if that is a terminal. */
#pragma once
#include <stdatomic.h>

/* `total` is -1 where it is unknown. */
void show_progress(long long done, long long total, double seconds);
/* Call it before writing anything else to the terminal. */
void clear_progress(void);

/* One line, on any thread. It leaves last_failure() as it is. */
void tell_user(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define warn_user(...) tell_user("warning: " __VA_ARGS__)

/* For what may hold for each of thousands of files. */
#define WARN_ONCE(format, ...)                                                                     \
    do {                                                                                           \
        static atomic_flag warned = ATOMIC_FLAG_INIT;                                              \
        if (!atomic_flag_test_and_set(&warned))                                                    \
            warn_user(format " (said only once)", __VA_ARGS__);                                    \
    } while (0)
