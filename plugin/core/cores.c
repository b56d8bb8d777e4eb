#include "core/cores.h"

#include "core/math/common.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The two numbers that start the file. A word such as "max" counts as 0. */
static void read_numbers(const char *folder, const char *name, long long numbers[2]) {
    char path[PATH_MAX + 32], line[64] = "", *rest;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file && !fgets(line, sizeof line, file)) *line = 0;
    if (file) fclose(file);
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static int quota_of_group(const char *folder, bool is_version_2) {
    long long quota[2], period[2];
    read_numbers(folder, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (is_version_2)
        *period = quota[1];
    else
        read_numbers(folder, "cpu.cfs_period_us", period);
    if (*quota <= 0 || *period <= 0) return INT_MAX;
    long long cores = (*quota - 1) / *period + 1;
    return cores > INT_MAX ? INT_MAX : (int)cores;
}

/* Every ancestor's quota holds too. In a container the mount itself may be the process's group. */
static int quota_with_ancestors(const char *mount, const char *group, bool is_version_2) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s%s/", mount, is_version_2 ? "" : "/cpu", group);
    int cores = INT_MAX;
    for (char *slash; (slash = strrchr(folder + strlen(mount), '/'));) {
        *slash = 0;
        cores = dnt_min(cores, quota_of_group(folder, is_version_2));
    }
    return cores;
}

static bool names_cpu(char *controllers) {
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0) return true;
    return false;
}

int dnt_cores_in_quota(const char *membership, const char *mount) {
    int cores = INT_MAX;
    FILE *file = fopen(membership, "re");
    if (!file) return cores;
    /* A line is number:controllers:group. Version 2's has no controllers. */
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        bool is_version_2 = group && !*controllers;
        if (is_version_2 || (group && names_cpu(controllers)))
            cores = dnt_min(cores, quota_with_ancestors(mount, group, is_version_2));
    }
    fclose(file);
    return cores;
}

int dnt_count_cores(void) {
    cpu_set_t cores;
    return dnt_min(sched_getaffinity(0, sizeof cores, &cores) ? CPU_SETSIZE : CPU_COUNT(&cores),
                   dnt_cores_in_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}

dnt_status dnt_read_thread_setting(int *threads) {
    const char *value = getenv("DARKNET_TURBO_THREADS");
    *threads = 0;
    if (!value) return DNT_OK;
    char *rest;
    long number = strtol(value, &rest, 10);
    if (number < 0 || rest[strspn(rest, " \t\r\n")])
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "DARKNET_TURBO_THREADS=%.40s is not a number of threads, or 0 for all",
                        value);
    *threads = number > INT_MAX ? INT_MAX : (int)number;
    return DNT_OK;
}
