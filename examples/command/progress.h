/* A progress bar on stderr, if that is a terminal. */
#pragma once

/* `total` is -1 where it is unknown. */
void show_progress(long long done, long long total, double seconds);
/* Call it before writing anything else to the terminal. */
void clear_progress(void);
