#pragma once
#include "support/test.h"

/* Names one that does not exist yet, until the test ends. A process reads each folder once. */
void use_fresh_tuning_folder(void);

typedef struct {
    double untuned, tuned; /* milliseconds */
    int changed;
} tuned_times;

/* From the report of a tune. */
tuned_times times_in(const char *report, int batch);
