/* A .names file: one class a line. */
#pragma once
#include "darknet_turbo.h"

typedef struct {
    char **of_class;
    int count;
} names;

/* Without a path, classes are named by their numbers. Free them whether or not this succeeds. */
dnt_status read_names(const char *path, int classes, names *read);
void free_names(names *read);
