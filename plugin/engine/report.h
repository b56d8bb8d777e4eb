/* Text for people, which a public call prints and its caller frees. */
#pragma once
#include "core/status.h"

#include <stdio.h>

typedef struct {
    FILE *out;
    char *text;
    size_t length;
} dnt_report;

/* The report must stay where it is until it is closed. */
dnt_status dnt_report_open(dnt_report *report);
/* Passes on the status of the printing. Only after success is there a *text. */
dnt_status dnt_report_close(dnt_report *report, dnt_status status, char **text);
