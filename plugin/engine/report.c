#include "engine/report.h"

#include <stdbool.h>
#include <stdlib.h>

dnt_status dnt_report_open(dnt_report *report) {
    *report = (dnt_report){0};
    report->out = open_memstream(&report->text, &report->length);
    return report->out ? DNT_OK : DNT_OUT_OF_MEMORY;
}

dnt_status dnt_report_close(dnt_report *report, dnt_status status, char **text) {
    bool is_whole = !ferror(report->out);
    is_whole &= fclose(report->out) == 0 && report->text;
    if (status == DNT_OK && !is_whole) status = DNT_OUT_OF_MEMORY;
    if (status) free(report->text);
    *text = status ? NULL : report->text;
    return status;
}
