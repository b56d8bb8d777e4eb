/* Text files as people save them: any line ending, with or without a byte-order mark. */
#pragma once
#include "core/status.h"

#include <stdbool.h>

typedef struct {
    char *bytes; /* the caller frees it */
    char *rest;
    int line; /* the number of the latest line */
} dnt_text;

/* Refuses a binary or UTF-16 file by name. */
dnt_status dnt_read_text(const char *path, dnt_text *text);
/* The next line without the blanks at its ends, cut in place. Null after the last. */
char *dnt_next_line(dnt_text *text);
char *dnt_trim(char *string);
/* `words` has a space between each two. */
bool dnt_has_word(const char *words, const char *word);

/* A finite number at *cursor, whatever the locale. Moves the cursor behind it. */
bool dnt_scan_number(const char **cursor, double *number);
