#include "engine/tuning_file.h"

#include "reader/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define TITLE "darknet-turbo tuning "
#define VERSION "1"
#define FOR "for "
#define EQUALS " = "
#define END "end "

enum { END_ROOM = sizeof END + 16, SUFFIX_ROOM = 8 };

/* Letters and digits in any locale, and one dash for each run of anything else. */
static void make_file_name(const char *card, char *name, size_t room) {
    size_t length = 0;
    for (; *card && length + 1 < room; card++) {
        bool is_plain = (*card >= '0' && *card <= '9') || (*card >= 'A' && *card <= 'Z') ||
                        (*card >= 'a' && *card <= 'z');
        if (is_plain)
            name[length++] = *card;
        else if (length > 0 && name[length - 1] != '-')
            name[length++] = '-';
    }
    name[length - (length > 0 && name[length - 1] == '-')] = '\0';
}

void dnt_find_tuning_place(const dnt_backend *backend, dnt_tuning_place *place) {
    const char *named = getenv("DARKNET_TURBO_TUNING"), *cache = getenv("XDG_CACHE_HOME"),
               *home = getenv("HOME");
    char card[128], *path = place->path;
    make_file_name(backend->device->name(), card, sizeof card);
    backend->kernels->identify(place->identity, sizeof place->identity);
    int length = 0;
    if (named && *named)
        length =
            strcasecmp(named, "off") ? snprintf(path, PATH_MAX, "%s/%s.tuning", named, card) : 0;
    else if (cache && *cache == '/')
        length = snprintf(path, PATH_MAX, "%s/darknet-turbo/%s.tuning", cache, card);
    else if (home && *home)
        length = snprintf(path, PATH_MAX, "%s/.cache/darknet-turbo/%s.tuning", home, card);
    if (length <= 0 || length >= PATH_MAX) *path = '\0';
}

/* FNV-1a */
static const uint64_t EMPTY_CHECKSUM = 0xcbf29ce484222325;

static void add_to_checksum(uint64_t *checksum, const char *text) {
    for (; *text; text++)
        *checksum = (*checksum ^ (unsigned char)*text) * 0x100000001b3;
}

static void make_end(uint64_t checksum, char line[END_ROOM]) {
    snprintf(line, END_ROOM, END "%016" PRIx64, checksum);
}

static const char *behind(const char *start, const char *line) {
    return line && strncmp(line, start, strlen(start)) == 0 ? line + strlen(start) : NULL;
}

static char *next_filled_line(dnt_text *text) {
    char *line = dnt_next_line(text);
    while (line && !*line)
        line = dnt_next_line(text);
    return line;
}

/* Adds the line to the checksum, unless it is the end. */
static char *next_summed_line(dnt_text *text, uint64_t *checksum) {
    char *line = next_filled_line(text);
    if (!line || behind(END, line)) return line;
    add_to_checksum(checksum, line);
    add_to_checksum(checksum, "\n");
    return line;
}

/* Returns the first line that is not a choice in its order. */
static char *parse_choices(dnt_text *text, uint64_t *checksum, dnt_tuning *tuning) {
    for (;;) {
        char *line = next_summed_line(text, checksum), *equals = line ? strstr(line, EQUALS) : NULL;
        if (!equals || behind(END, line)) return line;
        *equals = '\0';
        if (tuning->count > 0 && strcmp(tuning->choices[tuning->count - 1].task, line) >= 0)
            return line;
        tuning->choices[tuning->count++] = (dnt_choice){line, equals + strlen(EQUALS)};
    }
}

static dnt_status parse(const dnt_tuning_place *place, dnt_text *text, dnt_tuning *tuning) {
    size_t most_choices = 1;
    for (const char *at = text->rest; at && (at = strstr(at, EQUALS)); at++)
        most_choices++;
    tuning->choices = calloc(most_choices, sizeof(dnt_choice));
    if (!tuning->choices) return DNT_OUT_OF_MEMORY;

    uint64_t checksum = EMPTY_CHECKSUM;
    const char *version = behind(TITLE, next_summed_line(text, &checksum));
    if (version && strcmp(version, VERSION) != 0)
        return DNT_FAIL(DNT_BAD_FILE, "%s: its format is %.10s, but this version reads " VERSION,
                        place->path, version);
    const char *identity = behind(FOR, next_summed_line(text, &checksum));
    const char *end = parse_choices(text, &checksum, tuning);
    char expected_end[END_ROOM];
    make_end(checksum, expected_end);
    if (!version || !identity || !end || strcmp(end, expected_end) != 0 || next_filled_line(text))
        return DNT_FAIL(DNT_BAD_FILE, "%s: it is cut short, edited or damaged", place->path);
    if (strcmp(identity, place->identity) != 0)
        return DNT_FAIL(DNT_BAD_FILE, "%s: it was made for \"%.400s\", but this is \"%s\"",
                        place->path, identity, place->identity);
    return DNT_OK;
}

dnt_status dnt_read_tuning(const dnt_tuning_place *place, dnt_tuning_file *file) {
    *file = (dnt_tuning_file){.exists = access(place->path, F_OK) == 0};
    if (!file->exists) return DNT_OK;
    dnt_text text;
    DNT_TRY(dnt_read_text(place->path, &text));
    file->text = text.bytes;
    dnt_status status = parse(place, &text, &file->tuning);
    if (status) dnt_free_tuning_file(file);
    return status;
}

void dnt_free_tuning_file(dnt_tuning_file *file) {
    free(file->tuning.choices);
    free(file->text);
    *file = (dnt_tuning_file){0};
}

static void write_line(FILE *out, uint64_t *checksum, const char *first, const char *second,
                       const char *third) {
    const char *parts[] = {first, second, third, "\n"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        add_to_checksum(checksum, parts[i]);
        fputs(parts[i], out);
    }
}

static void write_merged(FILE *out, const char *identity, dnt_tuning old, dnt_tuning news) {
    uint64_t checksum = EMPTY_CHECKSUM;
    write_line(out, &checksum, TITLE, VERSION, "");
    write_line(out, &checksum, FOR, identity, "");
    for (size_t o = 0, n = 0; o < old.count || n < news.count;) {
        int order = o == old.count    ? 1
                    : n == news.count ? -1
                                      : strcmp(old.choices[o].task, news.choices[n].task);
        dnt_choice choice = order < 0 ? old.choices[o] : news.choices[n];
        write_line(out, &checksum, choice.task, EQUALS, choice.kernel);
        o += order <= 0;
        n += order >= 0;
    }
    char end[END_ROOM];
    make_end(checksum, end);
    fprintf(out, "%s\n", end);
}

/* Only the holder of the lock writes the draft, so one name serves, and none are left to pile up.
 */
static dnt_status replace_file(const dnt_tuning_place *place, dnt_tuning old, dnt_tuning news) {
    char draft[PATH_MAX + SUFFIX_ROOM];
    snprintf(draft, sizeof draft, "%s.new", place->path);
    FILE *out = fopen(draft, "we");
    if (!out) return DNT_FAIL(DNT_BAD_FILE, "%s: %m", draft);
    write_merged(out, place->identity, old, news);
    bool is_written = fflush(out) == 0 && !ferror(out) && fsync(fileno(out)) == 0;
    dnt_status status = is_written ? DNT_OK : DNT_FAIL(DNT_BAD_FILE, "%s: %m", draft);
    fclose(out);
    if (status == DNT_OK && rename(draft, place->path) != 0)
        status = DNT_FAIL(DNT_BAD_FILE, "%s: %m", place->path);
    if (status) unlink(draft);
    return status;
}

static dnt_status merge_in_turn(const dnt_tuning_place *place, dnt_tuning news, int lock) {
    while (flock(lock, LOCK_EX) != 0)
        if (errno != EINTR) return DNT_FAIL(DNT_BAD_FILE, "locking %s: %m", place->path);
    dnt_tuning_file old;
    if (dnt_read_tuning(place, &old) == DNT_NO_MEMORY) return DNT_NO_MEMORY;
    dnt_status status = replace_file(place, old.tuning, news);
    dnt_free_tuning_file(&old);
    return status;
}

static dnt_status make_folders_above(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return DNT_FAIL(DNT_BAD_FILE, "%s: %m", path);
        *slash = '/';
    }
    return DNT_OK;
}

dnt_status dnt_merge_tuning(const dnt_tuning_place *place, const dnt_tuning *news) {
    char lock_path[PATH_MAX + SUFFIX_ROOM];
    snprintf(lock_path, sizeof lock_path, "%s.lock", place->path);
    DNT_TRY(make_folders_above(lock_path));
    int lock = open(lock_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (lock < 0) return DNT_FAIL(DNT_BAD_FILE, "%s: %m", lock_path);
    dnt_status status = merge_in_turn(place, *news, lock);
    close(lock);
    return status;
}
