/* darknet-turbo tune: measures a cfg's kernels on the card, and stores the choices. */
#include "command/commands.h"

#include <stdio.h>
#include <stdlib.h>

dnt_status tune(const arguments *a) {
    char *report;
    TRY(from_library(dnt_tune(a->cfg, &a->options, &report)));
    fputs(report, stdout);
    free(report);
    return DNT_OK;
}
