/* Back ends with one broken family of kernels, for `check` to find. */
#pragma once
#include "support/test.h"

typedef enum {
    SLIGHTLY_OFF, /* in one value of each result */
    /* These are for the kernels of tasks alone. */
    WRITES_NOTHING,
    WRITES_NAN,
    WRITES_TOO_FAR,
    HIDES_OVERFLOW,
    CANNOT_START
} defect;

/* `family` is as the report of a check has it. There is one such back end at a time. */
const dnt_backend *spoiled_backend(const dnt_backend *real, const char *family, defect kind);

/* Breaks each family in turn, until a question fails for it and for no other. Returns how many
 * there are. */
int expect_each_family_blamed(const dnt_backend *sound);
/* The check fails, and blames that family alone. Returns the report. */
char *expect_blame(const dnt_backend *spoiled, const char *family);
