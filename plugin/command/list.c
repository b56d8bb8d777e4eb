#include "command/list.h"

#include <string.h>
#include <unistd.h>

/* A # may be part of a file's name. Where there is no such file, it starts a comment. */
static char *path_in(char *line) {

    if (!strchr(line, '#') || access(line, F_OK) == 0) return line;
    for (char *mark; (mark = strrchr(line, '#'));) {
        if (mark > line && mark[-1] != ' ' && mark[-1] != '\t') break;
        *mark = '\0';
        if (access(trimmed(line), F_OK) == 0) break;
    }
    return line;
}

dnt_status next_in_list(line_reader *reader, char **path) {
    do {
        TRY(next_line(reader, path));
    } while (*path && !*path_in(*path));
    return DNT_OK;
}
