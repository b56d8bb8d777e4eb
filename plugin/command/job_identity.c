#include "command/job_identity.h"

#include "command/paths.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static dnt_status hash_place(const char *path, uint64_t *hash) {
    char *place = path ? place_of(path) : strdup("");
    if (!place) return OUT_OF_MEMORY;
    *hash = XXH3_64bits_withSeed(place, strlen(place), *hash);
    free(place);
    return DNT_OK;
}

/* Not standard output, a pipe or a device. */
static const char *file_among(const destinations *to, result_kind kind) {
    struct stat info;
    const char *path = to->results[kind];
    if (!path || strcmp(path, "-") == 0) return NULL;
    return stat(path, &info) != 0 || S_ISREG(info.st_mode) ? path : NULL;
}

static dnt_status hash_job(const destinations *to, uint64_t *hash) {
    const arguments *a = to->arguments;
    const int32_t numbers[] = {a->shard, a->shard_count, a->save_labels};
    *hash = XXH3_64bits(numbers, sizeof numbers);
    for (int i = 0; i < a->input_count; i++)
        TRY(hash_place(a->inputs[i], hash));
    for (result_kind kind = JSON; kind < TEXTS; kind++)
        TRY(hash_place(file_among(to, kind), hash));
    TRY(hash_place(a->labels, hash));
    return hash_place(a->draw, hash);
}

static const char *first_result_file(const destinations *to) {
    for (result_kind kind = JSON; kind < TEXTS; kind++)
        if (file_among(to, kind)) return to->results[kind];
    return NULL;
}

static const char *first_label_file(const listing *listed) {
    for (size_t i = 0; i < listed->count; i++)
        if (listed_at(listed, i)->source.labels.path)
            return listed_at(listed, i)->source.labels.path;
    return NULL;
}

dnt_status choose_record_path(const destinations *to, const listing *listed, char **path) {
    const char *folder = to->arguments->labels ? to->arguments->labels : to->arguments->draw,
               *beside = first_result_file(to);
    if (!beside) beside = first_label_file(listed);
    *path = NULL;
    if (!folder && !beside) return DNT_OK;
    uint64_t hash;
    TRY(hash_job(to, &hash));
    char name[64];
    snprintf(name, sizeof name, ".darknet-turbo-%016llx" JOB_RECORD_EXTENSION,
             (unsigned long long)hash);
    *path = folder ? join_path(folder, name)
                   : make_text("%.*s%s", (int)(basename(beside) - beside), beside, name);
    return *path ? DNT_OK : OUT_OF_MEMORY;
}

bool may_make_record_folder(const destinations *to) {
    return to->arguments->labels || to->arguments->draw || !first_result_file(to);
}

/* By its contents, so that the file may move. */
static dnt_status add_file(json_t *settings, const char *name, const char *path) {
    struct stat info;
    if (!path) return DNT_OK;
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return FAIL(DNT_BAD_FILE, "%s is no file, so a later run could not tell if it has changed",
                    path);
    FILE *file = fopen(path, "rbe");
    if (!file) return FAIL(DNT_BAD_FILE, "%s: %m", path);
    uint64_t hash = 0;
    char block[1 << 16];
    for (size_t size = sizeof block; size == sizeof block;) {
        size = fread(block, 1, sizeof block, file);
        hash = XXH3_64bits_withSeed(block, size, hash);
    }
    dnt_status status = ferror(file) ? FAIL(DNT_BAD_FILE, "%s: %m", path) : DNT_OK;
    fclose(file);
    TRY(status);
    return json_object_set_new(settings, name, json_sprintf("%016llx", (unsigned long long)hash))
               ? OUT_OF_MEMORY
               : DNT_OK;
}

static dnt_status add_calibration(json_t *settings, const arguments *a, const run *r) {
    static const char NAME[] = "the calibration";
    if (a->options.calibration || dnt_get(r->detector, DNT_MODE) != DNT_INT8)
        return add_file(settings, NAME, a->options.calibration);
    char *beside = make_text("%s" DNT_CALIBRATION_SUFFIX, a->weights);
    dnt_status status = beside ? add_file(settings, NAME, beside) : OUT_OF_MEMORY;
    free(beside);
    return status;
}

/* A setting that is added later must be absent at its default, or earlier records would not fit. */
dnt_status describe_settings(const arguments *a, const run *r, json_t **settings) {
    const dnt_options *o = &a->options;
    json_t *choices = json_array();
    int failures = 0;
    for (int c = 0; c < r->classes.count && (a->classes || a->class_thresholds); c++)
        if (r->choices[c].is_kept)
            failures |=
                json_array_append_new(choices, json_pack("[if]", c, r->choices[c].threshold));
    *settings = json_pack(
        "{si sf sf sb so sb s[ii] sf s[iiii] sb si s[ii] si ss?}",
        "the arithmetic (fp16, fp32 or cpu)", dnt_get(r->detector, DNT_MODE), "-thresh",
        o->threshold, "-nms", o->overlap, "-agnostic_nms", a->agnostic_nms,
        "-classes or -class_thresh", choices, "-tiles", a->tiles, "-tile_size", o->tile_width,
        o->tile_height, "-tile_overlap", o->tile_overlap, "-roi", a->roi.left, a->roi.top,
        a->roi.width, a->roi.height, "-letter_box", a->letter_box, "-resize", o->resize,
        "-width or -height", o->width, o->height, "-batch", o->batch, "-decoder", a->decoder);
    if (!*settings || failures) return OUT_OF_MEMORY;
    TRY(add_file(*settings, "the cfg", a->cfg));
    TRY(add_file(*settings, "the weights file", a->weights));
    TRY(add_calibration(*settings, a, r));
    TRY(add_file(*settings, "the word tree", dnt_tree_path(r->detector)));
    return add_file(*settings, "-names", a->names);
}

static const char *first_unlike(json_t *settings, const json_t *others) {
    const char *name;
    json_t *value;
    json_object_foreach(settings, name, value) {
        if (!json_equal(value, json_object_get(others, name))) return name;
    }
    return NULL;
}

const char *find_changed_setting(json_t *earlier, json_t *now) {
    const char *name = first_unlike(now, earlier);
    return name ? name : first_unlike(earlier, now);
}
