#include "engine/stored_text.h"

#include "reader/text.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LINE_ROOM = 64 };

static uint64_t with_text(uint64_t checksum, const char *text) {
    for (; *text; text++)
        checksum = dnt_add_to_checksum(checksum, (unsigned char)*text);
    return checksum;
}

static void make_title(dnt_stored_format format, const char *version, char line[LINE_ROOM]) {
    snprintf(line, LINE_ROOM, "darknet-turbo %s %s", format.kind, version);
}

static void make_end(uint64_t checksum, char line[LINE_ROOM]) {
    snprintf(line, LINE_ROOM, "end %016" PRIx64, checksum);
}

const char *dnt_behind(const char *start, const char *line) {
    return line && strncmp(line, start, strlen(start)) == 0 ? line + strlen(start) : NULL;
}

static char *next_filled_line(dnt_text *text) {
    char *line = dnt_next_line(text);
    while (line && !*line)
        line = dnt_next_line(text);
    return line;
}

dnt_status dnt_read_stored(const char *path, dnt_stored_format format, dnt_stored_lines *stored) {
    *stored = (dnt_stored_lines){0};
    dnt_text text;
    DNT_TRY(dnt_read_text(path, &text));
    stored->bytes = text.bytes;
    size_t most = 1;
    for (const char *at = text.rest; at && (at = strpbrk(at, "\r\n")); at++)
        most++;
    if (!(stored->lines = calloc(most, sizeof *stored->lines))) return DNT_OUT_OF_MEMORY;

    char expected[LINE_ROOM];
    make_title(format, "", expected);
    const char *title = next_filled_line(&text), *version = dnt_behind(expected, title);
    if (!version) return DNT_DAMAGED(path);
    if (strcmp(version, format.version) != 0)
        return DNT_FAIL(DNT_BAD_FILE, "%s: its format is %.10s, but this version reads %s", path,
                        version, format.version);
    uint64_t checksum = with_text(with_text(DNT_EMPTY_CHECKSUM, title), "\n");
    char *line = next_filled_line(&text);
    for (char *next; (next = next_filled_line(&text)); line = next) {
        checksum = with_text(with_text(checksum, line), "\n");
        stored->lines[stored->count++] = line;
    }
    make_end(checksum, expected);
    return line && strcmp(line, expected) == 0 ? DNT_OK : DNT_DAMAGED(path);
}

bool dnt_is_stored_as(const char *path, dnt_stored_format format) {
    dnt_text text;
    char title[LINE_ROOM];
    make_title(format, "", title);
    bool starts_so = dnt_read_text(path, &text) == DNT_OK && dnt_behind(title, text.rest);
    free(text.bytes);
    return starts_so;
}

/* One name serves for every draft, so that none are left to pile up. */
dnt_status dnt_write_stored(const char *path, dnt_stored_format format, const char *body) {
    char draft[PATH_MAX + sizeof ".new"], title[LINE_ROOM], end[LINE_ROOM];
    snprintf(draft, sizeof draft, "%s.new", path);
    make_title(format, format.version, title);
    make_end(with_text(with_text(with_text(DNT_EMPTY_CHECKSUM, title), "\n"), body), end);
    FILE *out = fopen(draft, "we");
    if (!out) return DNT_FAIL(DNT_BAD_FILE, "%s: %m", draft);
    fprintf(out, "%s\n%s%s\n", title, body, end);
    bool is_written = fflush(out) == 0 && !ferror(out) && fsync(fileno(out)) == 0;
    dnt_status status = is_written ? DNT_OK : DNT_FAIL(DNT_BAD_FILE, "%s: %m", draft);
    fclose(out);
    if (status == DNT_OK && rename(draft, path) != 0)
        status = DNT_FAIL(DNT_BAD_FILE, "%s: %m", path);
    if (status) unlink(draft);
    return status;
}
