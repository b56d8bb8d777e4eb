#include "reader/cfg.h"

#include "core/math/common.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Keeps sums and products of a few keys inside an int. */
static const double largest_whole = 1 << 17;

static const char *full_name(const char *title) {
    static const char *const names[][2] = {{"network", "net"},
                                           {"conv", "convolutional"},
                                           {"max", "maxpool"},
                                           {"avg", "avgpool"},
                                           {"local_avg", "local_avgpool"}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(title, names[i][0]) == 0) return names[i][1];
    return title;
}

static dnt_status add_entry(dnt_cfg *cfg, char *line) {
    char *comment = line;
    line = dnt_trim(strsep(&comment, "#;"));
    if (!*line) return DNT_OK;
    dnt_entry entry = {.comment = comment, .line = cfg->text.line};
    char *equals = strchr(line, '='), *last = line + strlen(line) - 1;
    if (*line == '[' && *last == ']') {
        *last = '\0';
        entry.name = full_name(dnt_trim(line + 1));
        cfg->sections++;
        cfg->has_commented_title |= comment != NULL;
    } else if (*line == '[' || cfg->sections == 0) {
        return DNT_FAIL(DNT_BAD_FILE, "expected %s, found '%.40s'",
                        cfg->sections ? "a [section]" : "[net]", line);
    } else if (equals && (equals != last || comment)) {
        *equals = '\0';
        entry.name = dnt_trim(line);
        entry.value = dnt_trim(equals + 1);
    } else {
        dnt_say(cfg->listener, DNT_WARNING,
                "%s: line %d: '%.40s' is not key=value, and is ignored, as in darknet", cfg->path,
                entry.line, line);
        return DNT_OK;
    }
    cfg->entries[cfg->count++] = entry;
    return DNT_OK;
}

dnt_status dnt_read_cfg(const char *path, const dnt_listener *listener, dnt_cfg *cfg) {
    *cfg = (dnt_cfg){.path = path, .listener = listener};
    DNT_TRY(dnt_read_text(path, &cfg->text));
    size_t room = 1;
    for (const char *c = cfg->text.rest; c && *c; c++)
        room += *c == '=' || *c == '[';
    cfg->entries = calloc(room, sizeof *cfg->entries);
    if (!cfg->entries) return DNT_OUT_OF_MEMORY;
    for (char *line; (line = dnt_next_line(&cfg->text));)
        if (add_entry(cfg, line))
            return DNT_FAIL(DNT_BAD_FILE, "%s: line %d: %s", path, cfg->text.line, dnt_error());
    return cfg->sections ? DNT_OK
                         : DNT_FAIL(DNT_BAD_FILE, "%s: empty: a cfg starts with [net]", path);
}

void dnt_cfg_free(dnt_cfg *cfg) {
    free(cfg->text.bytes);
    free(cfg->entries);
}

bool dnt_next_section(const dnt_cfg *cfg, dnt_section *section) {
    dnt_entry *title = section->end ? section->end : cfg->entries, *end = cfg->entries + cfg->count;
    if (title == end) return false;
    *section = (dnt_section){cfg, title->name, title->line, title + 1, title + 1, DNT_OK};
    while (section->end < end && section->end->value)
        section->end++;
    return true;
}

static dnt_entry *find(const dnt_section *section, const char *key) {
    for (dnt_entry *entry = section->keys; entry < section->end; entry++)
        if (strcmp(entry->name, key) == 0) return entry;
    return NULL;
}

typedef struct {
    char text[768];
} remark;

static remark make_remark(const dnt_section *section, const dnt_entry *entry, const char *format,
                          va_list arguments) {
    remark made;
    int used =
        entry ? snprintf(made.text, sizeof made.text, "line %d: [%.60s] %.60s=%.60s: ", entry->line,
                         section->name, entry->name, entry->value)
              : snprintf(made.text, sizeof made.text, "line %d: [%.60s]: ", section->line,
                         section->name);
    vsnprintf(made.text + used, sizeof made.text - used, format, arguments);
    return made;
}

void dnt_cfg_reject(dnt_section *section, const char *key, dnt_status status, const char *format,
                    ...) {
    if (section->status) return;
    va_list arguments;
    va_start(arguments, format);
    remark reason = make_remark(section, find(section, key), format, arguments);
    va_end(arguments);
    section->status = DNT_FAIL(status, "%s", reason.text);
}

void dnt_cfg_warn(const dnt_section *section, const char *key, const char *format, ...) {
    if (section->status) return;
    va_list arguments;
    va_start(arguments, format);
    remark warning = make_remark(section, find(section, key), format, arguments);
    va_end(arguments);
    dnt_say(section->cfg->listener, DNT_WARNING, "%s: %s", section->cfg->path, warning.text);
}

void dnt_cfg_warn_of_unread(const dnt_section *section,
                            bool (*is_known)(const char *section, const char *key)) {
    for (dnt_section rest = *section; rest.keys < rest.end; rest.keys++) {
        const dnt_entry *entry = rest.keys;
        if (entry->is_read || is_known(section->name, entry->name)) continue;
        const dnt_entry *first = find(section, entry->name);
        if (!first->is_read)
            dnt_cfg_warn(&rest, entry->name, "nothing reads this key here, nor in darknet");
        else if (strcmp(first->value, entry->value) != 0)
            dnt_cfg_warn(&rest, entry->name, "ignored, as in darknet: the one at line %d counts",
                         first->line);
    }
}

const char *dnt_cfg_text(const dnt_section *section, const char *key, const char *otherwise) {
    dnt_entry *entry = find(section, key);
    if (!entry) return otherwise;
    entry->is_read = true;
    return entry->value;
}

const char *dnt_cfg_comment(const dnt_section *section, const char *key) {
    const dnt_entry *entry = find(section, key);
    return entry && !section->cfg->has_commented_title ? entry->comment : NULL;
}

/* Darknet drops every blank, and then reads as much of a number as there is. */
static double as_darknet_reads(const char *text, bool is_whole) {
    char packed[64] = {0};
    for (size_t used = 0; *text && used < sizeof packed - 1; text++)
        if (*text != ' ' && *text != '\t') packed[used++] = *text;
    if (is_whole) return (double)strtol(packed, NULL, 10);
    double number;
    dnt_scan_number(&(const char *){packed}, &number);
    return number;
}

/* Fills whichever of `floats` and `ints` is given. */
static int read_list(dnt_section *section, const char *key, float *floats, int *ints, int room) {
    const char *cursor = dnt_cfg_text(section, key, NULL);
    int count = 0;
    for (double number; cursor && (*cursor || count == 0); count++) {
        double darknets = as_darknet_reads(cursor, ints);
        bool valid = dnt_scan_number(&cursor, &number) && number == darknets;
        cursor += strspn(cursor, " \t");
        if (!valid || (*cursor && *cursor != ',') || (room == 1 && *cursor && cursor[1]))
            dnt_cfg_reject(section, key, DNT_BAD_FILE, "expected %s%s; darknet would read %g",
                           ints ? "a whole number" : "a number",
                           room > 1 ? ", or several with commas between" : "", darknets);
        else if (count == room)
            dnt_cfg_reject(section, key, DNT_BAD_FILE, "expected at most %d values", room);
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

static int find_choice(const dnt_section *section, const char *key, const char *const *choices) {
    const char *value = dnt_cfg_text(section, key, choices[0]);
    for (int i = 0; choices[i]; i++)
        if (strcmp(value, choices[i]) == 0) return i;
    return -1;
}

int dnt_cfg_choice(dnt_section *section, const char *key, const char *const *choices) {
    int choice = find_choice(section, key, choices);
    if (choice < 0) dnt_cfg_reject(section, key, DNT_BAD_FILE, "not a value that darknet knows");
    return dnt_max(choice, 0);
}

int dnt_cfg_lenient_choice(dnt_section *section, const char *key, const char *const *choices) {
    int choice = find_choice(section, key, choices);
    if (choice == 0 || (choice > 0 && !dnt_cfg_comment(section, key))) return choice;
    dnt_cfg_warn(section, key, "darknet does not know this value%s, and takes '%s'; so does this",
                 choice > 0 ? " with a comment behind it" : "", choices[0]);
    return 0;
}
