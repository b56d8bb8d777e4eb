/* darknet-turbo check: the card's kernels against the reference. */
#include "command/commands.h"

#include <stdio.h>
#include <stdlib.h>

dnt_status check(const arguments *a) {
    char *report;
    dnt_status status = from_library(dnt_check(&a->options, &report));
    if (report) fputs(report, stdout);
    free(report);
    /* The reason for a failure goes to stderr, and belongs behind the report. */
    return status && fflush(stdout) != 0 ? FAIL(DNT_BAD_FILE, "standard output: %m") : status;
}
