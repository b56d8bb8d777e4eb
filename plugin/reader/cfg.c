#include "reader/cfg.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Keeps sums and products of a few keys inside an int. */
static const double largest_whole = 1 << 17;

static dnt_status add_entry(dnt_cfg *cfg, char *line) {
    dnt_entry entry = {.line = cfg->text.line};
    char *equals = strchr(line, '='), *last = line + strlen(line) - 1;
    if (*line == '[' && *last == ']') {
        *last = '\0';
        entry.name = dnt_trim(line + 1);
        cfg->sections++;
    } else if (equals && cfg->sections > 0) {
        *equals = '\0';
        entry.name = dnt_trim(line);
        entry.value = dnt_trim(equals + 1);
    } else {
        return DNT_FAIL(DNT_BAD_FILE, "expected %s, found '%.40s'",
                        cfg->sections ? "key=value or a [section]" : "[net]", line);
    }
    cfg->entries[cfg->count++] = entry;
    return DNT_OK;
}

dnt_status dnt_read_cfg(const char *path, dnt_cfg *cfg) {
    *cfg = (dnt_cfg){0};
    DNT_TRY(dnt_read_text(path, &cfg->text));
    size_t room = 1;
    for (const char *c = cfg->text.rest; c && *c; c++)
        room += *c == '=' || *c == '[';
    cfg->entries = calloc(room, sizeof *cfg->entries);
    if (!cfg->entries) return DNT_OUT_OF_MEMORY;
    for (char *line; (line = dnt_next_line(&cfg->text));) {
        line[strcspn(line, "#;")] = '\0';
        line = dnt_trim(line);
        if (*line && add_entry(cfg, line))
            return DNT_FAIL(DNT_BAD_FILE, "%s: line %d: %s", path, cfg->text.line, dnt_error());
    }
    return cfg->sections ? DNT_OK
                         : DNT_FAIL(DNT_BAD_FILE, "%s: empty: a cfg starts with [net]", path);
}

void dnt_cfg_free(dnt_cfg *cfg) {
    free(cfg->text.bytes);
    free(cfg->entries);
}

bool dnt_next_section(const dnt_cfg *cfg, dnt_section *section) {
    const dnt_entry *title = section->end ? section->end : cfg->entries,
                    *end = cfg->entries + cfg->count;
    if (title == end) return false;
    *section = (dnt_section){title->name, title->line, title + 1, title + 1, DNT_OK};
    while (section->end < end && section->end->value)
        section->end++;
    return true;
}

static const dnt_entry *find(const dnt_section *section, const char *key) {
    for (const dnt_entry *entry = section->keys; entry < section->end; entry++)
        if (strcmp(entry->name, key) == 0) return entry;
    return NULL;
}

void dnt_cfg_reject(dnt_section *section, const char *key, dnt_status status, const char *format,
                    ...) {
    if (section->status) return;
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    const dnt_entry *entry = find(section, key);
    section->status = status;
    if (entry)
        dnt_set_error("line %d: [%s] %s=%.60s: %s", entry->line, section->name, key, entry->value,
                      reason);
    else
        dnt_set_error("line %d: [%.60s]: %s", section->line, section->name, reason);
}

const char *dnt_cfg_text(const dnt_section *section, const char *key, const char *otherwise) {
    const dnt_entry *entry = find(section, key);
    return entry ? entry->value : otherwise;
}

/* Fills whichever of `floats` and `ints` is given. */
static int read_list(dnt_section *section, const char *key, float *floats, int *ints, int room) {
    const char *cursor = dnt_cfg_text(section, key, NULL);
    int count = 0;
    for (double number; cursor && (*cursor || count == 0); count++) {
        bool valid = dnt_scan_number(&cursor, &number);
        cursor += strspn(cursor, " \t");
        if (!valid || (*cursor && *cursor != ',') || (ints && number != floor(number)))
            dnt_cfg_reject(section, key, DNT_BAD_FILE, "expected %s%s",
                           ints ? "a whole number" : "a number",
                           room > 1 ? ", or several with commas between" : "");
        else if (count == room)
            dnt_cfg_reject(section, key, DNT_BAD_FILE, "expected at most %d value%s", room,
                           room > 1 ? "s" : "");
        else if (fabs(number) > (ints ? largest_whole : 1e30))
            dnt_cfg_reject(section, key, DNT_BAD_FILE, "too large");
        if (section->status) return 0;
        if (ints)
            ints[count] = (int)number;
        else
            floats[count] = (float)number;
        cursor += *cursor == ',';
    }
    return count;
}

int dnt_cfg_floats(dnt_section *section, const char *key, float *values, int room) {
    return read_list(section, key, values, NULL, room);
}

int dnt_cfg_ints(dnt_section *section, const char *key, int *values, int room) {
    return read_list(section, key, NULL, values, room);
}

int dnt_cfg_int(dnt_section *section, const char *key, int otherwise) {
    int value;
    return dnt_cfg_ints(section, key, &value, 1) ? value : otherwise;
}

float dnt_cfg_float(dnt_section *section, const char *key, float otherwise) {
    float value;
    return dnt_cfg_floats(section, key, &value, 1) ? value : otherwise;
}

int dnt_cfg_choice(dnt_section *section, const char *key, const char *const *choices) {
    const char *value = dnt_cfg_text(section, key, choices[0]);
    for (int i = 0; choices[i]; i++)
        if (strcmp(value, choices[i]) == 0) return i;
    dnt_cfg_reject(section, key, DNT_BAD_FILE, "not a value that darknet knows");
    return 0;
}
