/* How many threads this process should keep busy. */
#pragma once
#include "core/status.h"

/* Those of its affinity mask, as far as its control group's quota pays for them. */
int dnt_count_cores(void);

/* The cores' worth of time that a process gets, rounded up, or INT_MAX. `membership` is its
 * /proc/self/cgroup, and `mount` is where the groups are. */
int dnt_cores_in_quota(const char *membership, const char *mount);

/* DARKNET_TURBO_THREADS, or 0 if that is unset or wrong. */
dnt_status dnt_read_thread_setting(int *threads);
