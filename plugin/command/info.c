/* darknet-turbo info: a cfg's program. It needs neither weights nor a card. */
#include "command/commands.h"

#include <stdio.h>
#include <stdlib.h>

dnt_status info(const arguments *a) {
    dnt_options options = a->options;
    if (options.batch == 0) options.batch = 1;
    char *text;
    dnt_status status = dnt_describe(a->cfg, &options, &text);
    if (status)
        return FAIL(status, "%s%s", status == DNT_UNSUPPORTED ? "declined: " : "", dnt_error());
    fputs(text, stdout);
    free(text);
    return DNT_OK;
}
