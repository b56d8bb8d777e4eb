#pragma once
#include <stdlib.h>
#include <time.h>

static inline double milliseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Both sort the values. */
static inline double percentile(double *values, int count, int percent) {
    qsort(values, count, sizeof *values, ascending);
    return values[count * percent / 100];
}

static inline double median(double *values, int count) {
    return percentile(values, count, 50);
}
