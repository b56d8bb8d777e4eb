/* Times tasks and executables by the host's clock. All times are in microseconds. */
#pragma once
#include "core/backend.h"

enum { DNT_MOST_LINKS = 32, DNT_MOST_ROUNDS = 64 };

typedef double dnt_clock(void);
dnt_clock dnt_microseconds_now;

typedef struct {
    const dnt_backend *backend;
    dnt_stream stream; /* idle at each call */
    dnt_clock *now;
} dnt_stopwatch;

/* One launch's share of `launches` in a row. */
dnt_status dnt_time_launches(dnt_stopwatch watch, dnt_executable *executable, int launches,
                             double *time);
/* The median of that over `rounds`, after a launch that does not count. */
dnt_status dnt_time_executable(dnt_stopwatch watch, dnt_executable *executable, int launches,
                               int rounds, double *time);
/* One link's share of a chain of the task, which is how it meets its neighbours in a network. Its
 * weights stay in the cache, though, as they do not there. */
dnt_status dnt_time_task(dnt_stopwatch watch, const dnt_task *task, int links, int rounds,
                         double *time);

/* Sorts them. Of two in the middle it takes the lesser, since disturbances only add time. */
double dnt_median_time(double *times, int count);
