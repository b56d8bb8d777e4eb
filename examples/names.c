#include "names.h"

#include "reader/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static dnt_status take_lines(const char *path, dnt_text *text, names *read) {
    int count = 0;
    for (char *line; (line = dnt_next_line(text));) {
        if (!*(line = dnt_without_comment(line))) continue;
        if (count < read->count && !(read->of_class[count] = strdup(line)))
            return DNT_OUT_OF_MEMORY;
        count++;
    }
    if (count == read->count) return DNT_OK;
    return DNT_FAIL(DNT_BAD_FILE, "%s: has %d names, but the cfg has classes=%d", path, count,
                    read->count);
}

dnt_status read_names(const char *path, int classes, names *read) {
    *read = (names){calloc(classes, sizeof(char *)), 0};
    if (!read->of_class) return DNT_OUT_OF_MEMORY;
    read->count = classes;
    for (int c = 0; !path && c < classes; c++)
        if (asprintf(&read->of_class[c], "%d", c) < 0) return DNT_OUT_OF_MEMORY;
    if (!path) return DNT_OK;
    dnt_text text;
    DNT_TRY(dnt_read_text(path, &text));
    dnt_status status = take_lines(path, &text, read);
    free(text.bytes);
    return status;
}

void free_names(names *read) {
    for (int c = 0; c < read->count; c++)
        free(read->of_class[c]);
    free(read->of_class);
}
