#include "reader/text.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *skip_byte_order_mark(char *start) {
    return start + (strncmp(start, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
}

dnt_status dnt_read_text(const char *path, dnt_text *text) {
    *text = (dnt_text){0};
    FILE *file = fopen(path, "rbe");
    if (!file) return DNT_FAIL(DNT_BAD_FILE, "%s: %m", path);
    /* Reading up to a zero byte takes all of a text file and next to nothing of a binary one. */
    size_t room = 0;
    ssize_t length = getdelim(&text->bytes, &room, '\0', file);
    dnt_status status = DNT_OK;
    if (length < 0 && !feof(file))
        status = DNT_FAIL(errno == ENOMEM ? DNT_NO_MEMORY : DNT_BAD_FILE, "%s: %m", path);
    else if (length > 0 && text->bytes[length - 1] == '\0')
        status = DNT_FAIL(DNT_BAD_FILE,
                          "%s: not a text file: it is binary, or saved as UTF-16 instead of UTF-8",
                          path);
    else if (length > 0)
        text->rest = skip_byte_order_mark(text->bytes);
    fclose(file);
    if (status) {
        free(text->bytes);
        text->bytes = NULL;
    }
    return status;
}

char *dnt_trim(char *string) {
    static const char blanks[] = " \t\r\n";
    string += strspn(string, blanks);
    size_t length = strlen(string);
    while (length > 0 && strchr(blanks, string[length - 1]))
        string[--length] = '\0';
    return string;
}

bool dnt_has_word(const char *words, const char *word) {
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (strlen(word) == length && strncmp(words, word, length) == 0) return true;
    }
    return false;
}

char *dnt_next_line(dnt_text *text) {
    char *line = text->rest;
    if (!line || !*line) return NULL;
    char *end = line + strcspn(line, "\r\n");
    text->rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
    *end = '\0';
    text->line++;
    return dnt_trim(line);
}

bool dnt_scan_number(const char **cursor, double *number) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    char *end;
    *number = strtod_l(*cursor, &end, plain);
    freelocale(plain);
    bool found = end != *cursor && isfinite(*number);
    *cursor = end;
    return found;
}
