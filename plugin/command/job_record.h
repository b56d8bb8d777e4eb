/* The file in which a job notes each picture that it has finished. It is only ever appended to, so
 * a killed process leaves at most one torn entry at its end.
 *
 * Version 1 is the line "darknet-turbo job 1", a line of JSON, and then the entries, in the
 * machine's byte order. */
#pragma once
#include "media/buffer.h"

#include <jansson.h>
#include <stdbool.h>

/* Its boxes follow it. */
typedef struct {
    uint64_t checksum; /* XXH3 of the rest, with the boxes */
    uint64_t key[2];   /* stands for the picture */
    int32_t width, height;
    int64_t count;
} job_entry;

typedef struct {
    char *path;
    FILE *stream;    /* null unless this process holds the file */
    json_t *heading; /* null while the file is new */
    buffer earlier;  /* the entries that it held when it was opened */
    const job_entry **by_key;
    size_t count;
    _Atomic bool has_entries;
} job_record;

/* Takes `path` over, and makes the file if there is none. Fails if another process holds it. Close
 * the record whether or not this succeeds. */
dnt_status open_job_record(char *path, job_record *record);
/* Drops what it held, and takes `heading` over. */
dnt_status restart_job_record(job_record *record, json_t *heading);
void close_job_record(job_record *record, bool is_kept);

/* Among the earlier ones. Null if there is none. */
const job_entry *find_job_entry(const job_record *record, const uint64_t key[2]);
/* On any thread. It sets the checksum. */
dnt_status add_job_entry(job_record *record, job_entry entry, const dnt_box *boxes);
