#include "command/job_record.h"

#include "command/paths.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define KIND "darknet-turbo job "
static const char FIRST_LINE[] = KIND "1\n";

static size_t size_of(const job_entry *entry) {
    return sizeof *entry + entry->count * sizeof(dnt_box);
}

static uint64_t checksum_of(const job_entry *entry) {
    return XXH3_64bits(entry->key, size_of(entry) - sizeof entry->checksum);
}

/* Null at the end, or at an entry that is torn. */
static const job_entry *entry_at(const buffer *entries, size_t offset) {
    if (entries->size - offset < sizeof(job_entry)) return NULL;
    const job_entry *entry = (const job_entry *)(entries->bytes + offset);
    bool fits =
        (uint64_t)entry->count <= (entries->size - offset - sizeof *entry) / sizeof(dnt_box);
    return fits && entry->checksum == checksum_of(entry) ? entry : NULL;
}

static int by_key(const void *first, const void *second) {
    const job_entry *const *a = first, *const *b = second;
    return memcmp((*a)->key, (*b)->key, sizeof(*a)->key);
}

/* New entries must follow the last sound one, so the file is cut there. */
static dnt_status read_entries(job_record *record) {
    struct stat info;
    buffer *entries = &record->earlier;
    long start = ftell(record->stream);
    if (fstat(fileno(record->stream), &info)) return FAIL(DNT_BAD_FILE, "%m");
    TRY(reserve_bytes(entries, info.st_size));
    entries->size = fread(entries->bytes, 1, entries->room, record->stream);
    if (ferror(record->stream)) return FAIL(DNT_BAD_FILE, "%m");
    record->by_key = calloc(entries->size / sizeof(job_entry) + 1, sizeof(job_entry *));
    if (!record->by_key) return OUT_OF_MEMORY;
    size_t end = 0;
    for (const job_entry *entry; (entry = entry_at(entries, end)); end += size_of(entry))
        record->by_key[record->count++] = entry;
    qsort(record->by_key, record->count, sizeof(job_entry *), by_key);
    record->has_entries = record->count > 0;
    return ftruncate(fileno(record->stream), start + (long)end) ? FAIL(DNT_BAD_FILE, "%m") : DNT_OK;
}

/* A file whose two lines are not whole has no entry either, and counts as new. */
static dnt_status read_heading(job_record *record) {
    char first[sizeof FIRST_LINE] = "";
    size_t length = fread(first, 1, sizeof first - 1, record->stream), room = 0;
    if (memcmp(first, FIRST_LINE, length) != 0)
        return FAIL(DNT_BAD_FILE, strncmp(first, KIND, strlen(KIND)) ? "it is damaged"
                                                                     : "a later version wrote it");
    char *line = NULL;
    bool is_whole = getline(&line, &room, record->stream) > 0 && !feof(record->stream);
    if (is_whole) record->heading = json_loads(line, 0, NULL);
    free(line);
    return is_whole && !record->heading ? FAIL(DNT_BAD_FILE, "it is damaged") : DNT_OK;
}

static dnt_status hold_and_read(job_record *record) {
    record->stream = fopen(record->path, "a+be");
    if (!record->stream) return FAIL(DNT_BAD_FILE, "%m");
    /* Some network file systems have no locks. */
    if (flock(fileno(record->stream), LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        return FAIL(DNT_BUSY, "another process is running this job");
    TRY(read_heading(record));
    return record->heading ? read_entries(record) : DNT_OK;
}

dnt_status open_job_record(char *path, job_record *record) {
    *record = (job_record){path};
    if (!path) return OUT_OF_MEMORY;
    dnt_status status = hold_and_read(record);
    if (status == DNT_OK) return DNT_OK;
    if (record->stream) fclose(record->stream);
    record->stream = NULL;
    return FAIL(status, "%s: %s", path, last_failure());
}

/* One write, so that threads do not mix theirs. */
static dnt_status append(const job_record *record, const void *bytes, size_t size) {
    errno = ENOSPC; /* a short write sets none */
    if (write(fileno(record->stream), bytes, size) == (ssize_t)size) return DNT_OK;
    return FAIL(DNT_BAD_FILE, "%s: %m", record->path);
}

dnt_status restart_job_record(job_record *record, json_t *heading) {
    json_decref(record->heading);
    record->heading = heading;
    record->count = 0;
    record->has_entries = false;
    if (ftruncate(fileno(record->stream), 0)) return FAIL(DNT_BAD_FILE, "%s: %m", record->path);
    char *json = json_dumps(heading, 0),
         *lines = json ? make_text("%s%s\n", FIRST_LINE, json) : NULL;
    dnt_status status = lines ? append(record, lines, strlen(lines)) : OUT_OF_MEMORY;
    free(json);
    free(lines);
    return status;
}

void close_job_record(job_record *record, bool is_kept) {
    if (record->stream && !is_kept) unlink(record->path);
    if (record->stream) fclose(record->stream);
    json_decref(record->heading);
    free_bytes(&record->earlier);
    free(record->by_key);
    free(record->path);
    *record = (job_record){0};
}

const job_entry *find_job_entry(const job_record *record, const uint64_t key[2]) {
    if (record->count == 0) return NULL;
    const job_entry *wanted = &(job_entry){.key = {key[0], key[1]}};
    const job_entry **found =
        bsearch(&wanted, record->by_key, record->count, sizeof(job_entry *), by_key);
    return found ? *found : NULL;
}

dnt_status add_job_entry(job_record *record, job_entry entry, const dnt_box *boxes) {
    job_entry *whole = malloc(size_of(&entry));
    if (!whole) return OUT_OF_MEMORY;
    *whole = entry;
    memcpy(whole + 1, boxes, entry.count * sizeof *boxes);
    whole->checksum = checksum_of(whole);
    dnt_status status = append(record, whole, size_of(whole));
    free(whole);
    if (status == DNT_OK) record->has_entries = true;
    return status;
}
