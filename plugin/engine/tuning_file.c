#include "engine/tuning_file.h"

#include "engine/report.h"
#include "engine/stored_text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOR "for "
#define EQUALS " = "

static const dnt_stored_format FORMAT = {"tuning", "1"};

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

/* The choices must be in their order. */
static dnt_status parse(const dnt_tuning_place *place, dnt_stored_lines stored,
                        dnt_tuning *tuning) {
    const char *identity = stored.count ? dnt_behind(FOR, stored.lines[0]) : NULL;
    if (!identity) return DNT_DAMAGED(place->path);
    if (!(tuning->choices = calloc(stored.count, sizeof(dnt_choice)))) return DNT_OUT_OF_MEMORY;
    for (size_t i = 1; i < stored.count; i++) {
        char *line = stored.lines[i], *equals = strstr(line, EQUALS);
        if (!equals) return DNT_DAMAGED(place->path);
        *equals = '\0';
        if (i > 1 && strcmp(stored.lines[i - 1], line) >= 0) return DNT_DAMAGED(place->path);
        tuning->choices[tuning->count++] = (dnt_choice){line, equals + strlen(EQUALS)};
    }
    if (strcmp(identity, place->identity) != 0)
        return DNT_FAIL(DNT_BAD_FILE, "%s: it was made for \"%.400s\", but this is \"%s\"",
                        place->path, identity, place->identity);
    return DNT_OK;
}

dnt_status dnt_read_tuning(const dnt_tuning_place *place, dnt_tuning_file *file) {
    *file = (dnt_tuning_file){.exists = access(place->path, F_OK) == 0};
    if (!file->exists) return DNT_OK;
    dnt_stored_lines stored;
    dnt_status status = dnt_read_stored(place->path, FORMAT, &stored);
    file->text = stored.bytes;
    if (status == DNT_OK) status = parse(place, stored, &file->tuning);
    free(stored.lines);
    if (status) dnt_free_tuning_file(file);
    return status;
}

void dnt_free_tuning_file(dnt_tuning_file *file) {
    free(file->tuning.choices);
    free(file->text);
    *file = (dnt_tuning_file){0};
}

static dnt_status replace_file(const dnt_tuning_place *place, dnt_tuning old, dnt_tuning news) {
    dnt_report text;
    DNT_TRY(dnt_report_open(&text));
    fprintf(text.out, FOR "%s\n", place->identity);
    for (size_t o = 0, n = 0; o < old.count || n < news.count;) {
        int order = o == old.count    ? 1
                    : n == news.count ? -1
                                      : strcmp(old.choices[o].task, news.choices[n].task);
        dnt_choice choice = order < 0 ? old.choices[o] : news.choices[n];
        fprintf(text.out, "%s" EQUALS "%s\n", choice.task, choice.kernel);
        o += order <= 0;
        n += order >= 0;
    }
    char *body;
    DNT_TRY(dnt_report_close(&text, DNT_OK, &body));
    dnt_status status = dnt_write_stored(place->path, FORMAT, body);
    free(body);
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
    char lock_path[PATH_MAX + sizeof ".lock"];
    snprintf(lock_path, sizeof lock_path, "%s.lock", place->path);
    DNT_TRY(make_folders_above(lock_path));
    int lock = open(lock_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (lock < 0) return DNT_FAIL(DNT_BAD_FILE, "%s: %m", lock_path);
    dnt_status status = merge_in_turn(place, *news, lock);
    close(lock);
    return status;
}
