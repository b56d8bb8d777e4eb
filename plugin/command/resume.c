#include "command/resume.h"

#include "command/paths.h"
#include "command/progress.h"
#include "command/result_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { WORTH_RECORDING = 10 }; /* pictures, without -resume */

/* A picture that has changed since gets another key. */
static job_entry entry_for(const char *path, file_stamp stamp) {
    XXH128_hash_t key =
        XXH3_128bits_withSeed(path, strlen(path), XXH3_64bits(&stamp, sizeof stamp));
    return (job_entry){.key = {key.low64, key.high64}};
}

/* After a power cut, a file may have its name and not its contents. */
static bool is_saved(output_file file, bool may_be_empty) {
    struct stat info;
    return !file.path || (stat(file.path, &info) == 0 && (info.st_size > 0 || may_be_empty));
}

static dnt_status recall(const job_record *record, input_file *picture) {
    struct stat info;
    if (stat(picture->path, &info) != 0) return DNT_OK;
    const job_entry *entry = find_job_entry(record, entry_for(picture->path, stamp_of(&info)).key);
    if (!entry || !is_saved(picture->labels, entry->count == 0) ||
        !is_saved(picture->drawing, false))
        return DNT_OK;
    if (!(picture->earlier = malloc(sizeof *picture->earlier))) return OUT_OF_MEMORY;
    *picture->earlier = (earlier_result){
        {.error = "", .boxes = (const dnt_box *)(entry + 1), .count = (int)entry->count},
        entry->width,
        entry->height};
    return DNT_OK;
}

static dnt_status take_up(const job_record *record, const destinations *to, const inputs *from) {
    for (result_kind kind = JSON; kind < TEXTS; kind++)
        remove_partial_of(to->results[kind]);
    size_t done = 0;
    for (size_t i = from->next; i < from->end; i++) {
        listed_input *input = listed_at(&from->listed, i);
        if (input->kind != PICTURE || input->source.is_skipped) continue;
        if (to->arguments->resume) TRY(recall(record, &input->source));
        done += input->source.earlier != NULL;
        if (input->source.earlier) continue;
        remove_partial_of(input->source.labels.path);
        remove_partial_of(input->source.drawing.path);
    }
    if (to->arguments->resume)
        tell_user("resuming: %zu of %zu are done", done, from->end - from->next);
    else if (record->count)
        tell_user("starting over; -resume would keep what an earlier run of this job has done");
    return DNT_OK;
}

/* Takes `settings` over. */
static dnt_status settle_record(job_record *record, json_t *settings, const destinations *to,
                                const inputs *from) {
    bool resumes = to->arguments->resume;
    const char *changed =
        find_changed_setting(json_object_get(record->heading, "settings"), settings);
    if (!changed) {
        json_decref(settings);
        set_partial_tag(
            (uint32_t)json_integer_value(json_object_get(record->heading, "partial_tag")));
        return take_up(record, to, from);
    }
    if (resumes && record->count) {
        set_failure("-resume: %s has changed since this job began; to start over, give -overwrite "
                    "in place of -resume",
                    changed);
        json_decref(settings);
        return DNT_BAD_ARGUMENT;
    }
    if (resumes)
        tell_user("no earlier run of this job is recorded, so it starts at the first picture");
    uint32_t tag = draw_partial_tag();
    set_partial_tag(tag);
    return restart_job_record(record, json_pack("{si sb so}", "partial_tag", tag, "outlives_job",
                                                resumes, "settings", settings));
}

static dnt_status open_record(const destinations *to, run *r, job_record *record) {
    const listing *listed = &r->from.listed;
    if (listed->has_stream || listed->is_live || listed->pictures == 0)
        return FAIL(DNT_BAD_ARGUMENT,
                    "-resume is for folders and lists of pictures, not for streams or videos");
    char *path;
    TRY(choose_record_path(to, listed, &path));
    if (!path) return FAIL(DNT_BAD_ARGUMENT, "-resume needs an output that goes to a file");
    /* Even a small job replaces a record, which would else vouch for files that have changed. */
    if (!to->arguments->resume && listed->pictures < WORTH_RECORDING && access(path, F_OK) != 0) {
        free(path);
        return DNT_OK;
    }
    if (may_make_record_folder(to)) make_folders_for(path);
    TRY(open_job_record(path, record));
    json_t *settings;
    dnt_status status = describe_settings(to->arguments, r, &settings);
    if (status == DNT_OK) return settle_record(record, settings, to, &r->from);
    json_decref(settings);
    return status;
}

dnt_status begin_recording(const destinations *to, run *r, job_record *record) {
    if (to->arguments->resume) {
        accept_identical_results();
        return open_record(to, r, record);
    }
    if (open_record(to, r, record)) close_job_record(record, record->has_entries);
    return DNT_OK;
}

void record_frame(job_record *record, const arguments *a, const frame *f) {
    /* Of a picture that is listed twice, only the first has files to save. */
    bool is_repeated = (a->save_labels || a->draw) && !f->from.labels.path && !f->from.drawing.path;
    if (!record->stream || f->stamp.size == 0 || is_repeated) return;
    job_entry entry = entry_for(f->from.path, f->stamp);
    if (find_job_entry(record, entry.key)) return;
    entry.width = f->picture.width;
    entry.height = f->picture.height;
    entry.count = f->found->count;
    if (add_job_entry(record, entry, boxes_of(f)))
        WARN_ONCE("%s, so -resume could not go on from here", last_failure());
}

/* A job that began with -resume may be started again by a scheduler, and then has nothing to do. */
void end_recording(job_record *record, bool has_succeeded) {
    bool is_wanted =
        !has_succeeded || json_is_true(json_object_get(record->heading, "outlives_job"));
    if (!has_succeeded && record->has_entries)
        tell_user("%s notes the pictures that are done, for -resume", record->path);
    close_job_record(record, is_wanted && record->has_entries);
}
