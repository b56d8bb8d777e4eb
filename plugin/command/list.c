#include "command/list.h"

#include "reader/text.h"

#include <string.h>
#include <unistd.h>

/* A # may be part of a file's name. Where there is no such file, it starts a comment. */
static char *path_in(char *line) {
    line = dnt_trim(dnt_skip_byte_order_mark(line));
    if (!strchr(line, '#') || access(line, F_OK) == 0) return line;
    for (char *mark; (mark = strrchr(line, '#'));) {
        if (mark > line && mark[-1] != ' ' && mark[-1] != '\t') break;
        *mark = '\0';
        if (access(dnt_trim(line), F_OK) == 0) break;
    }
    return line;
}

dnt_status next_in_list(list_reader *reader, char **path) {
    for (int next = 0; next != EOF;) {
        size_t length = 0;
        while ((next = getc_unlocked(reader->stream)) != EOF && next != '\n' && next != '\r') {
            if (next == '\0' || length == sizeof reader->line - 1)
                return DNT_FAIL(
                    DNT_BAD_FILE,
                    "not a list of paths: it is binary, or saved as UTF-16 instead of UTF-8");
            reader->line[length++] = (char)next;
        }
        if (ferror(reader->stream)) return DNT_FAIL(DNT_BAD_FILE, "%m");
        reader->line[length] = '\0';
        *path = path_in(reader->line);
        if (**path) return DNT_OK;
    }
    *path = NULL;
    return DNT_OK;
}
