#include "engine/timing.h"

#include <stdlib.h>
#include <time.h>

double dnt_microseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int shorter_first(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

double dnt_median_time(double *times, int count) {
    qsort(times, count, sizeof *times, shorter_first);
    return times[(count - 1) / 2];
}

dnt_status dnt_time_launches(dnt_stopwatch watch, dnt_executable *executable, int launches,
                             double *time) {
    double start = watch.now();
    for (int i = 0; i < launches; i++)
        DNT_TRY(watch.backend->execution->launch(executable, watch.stream));
    DNT_TRY(watch.backend->streams->finish(watch.stream));
    *time = (watch.now() - start) / launches;
    return DNT_OK;
}

dnt_status dnt_time_executable(dnt_stopwatch watch, dnt_executable *executable, int launches,
                               int rounds, double *time) {
    double times[DNT_MOST_ROUNDS];
    DNT_TRY(dnt_time_launches(watch, executable, 1, times));
    for (int round = 0; round < rounds; round++)
        DNT_TRY(dnt_time_launches(watch, executable, launches, &times[round]));
    *time = dnt_median_time(times, rounds);
    return DNT_OK;
}

dnt_status dnt_time_task(dnt_stopwatch watch, const dnt_task *task, int links, int rounds,
                         double *time) {
    dnt_task chain[DNT_MOST_LINKS];
    for (int i = 0; i < links; i++) {
        chain[i] = *task;
        chain[i].reversed = i % 2;
        chain[i].dependencies[0] = i - 1;
        chain[i].dependency_count = i > 0;
    }
    dnt_executable *executable;
    DNT_TRY(watch.backend->execution->build(chain, links, &executable));
    dnt_status status = dnt_time_executable(watch, executable, 1, rounds, time);
    watch.backend->execution->discard(executable);
    if (status == DNT_OK) *time /= links;
    return status;
}
