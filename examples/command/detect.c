/* darknet-turbo detect: where each frame's boxes go. */
#include "command/commands.h"
#include "command/ffmpeg.h"
#include "command/formats.h"
#include "command/labels.h"
#include "command/paths.h"
#include "command/picture.h"
#include "command/result_file.h"
#include "command/run.h"
#include "draw.h"
#include "engine/mode.h"

#include <stb/stb_image_write.h>
#include <stdlib.h>
#include <string.h>

enum { LINES, JSON, JSON_LINES, COCO, TEXTS };

/* How the frames' texts are put together. */
static const struct {
    dnt_status (*format)(const frame *f, const names *classes, char **text);
    const char *start, *between, *after_each, *end;
} LAYOUTS[TEXTS] = {[LINES] = {format_lines, "", "", "", ""},
                    [JSON] = {format_json, "[\n", ",\n", "", "\n]\n"},
                    [JSON_LINES] = {format_json, "", "", "\n", ""},
                    [COCO] = {format_coco, "[\n", ",\n", "", "\n]\n"}};

typedef struct {
    const arguments *arguments;
    names classes;
    result_file texts[TEXTS], video;
    bool has_text[TEXTS];
    pid_t encoder;
    long long unsaved; /* label files and annotated pictures */
} outputs;

typedef struct {
    char *texts[TEXTS];
    char *complaint; /* why its labels or annotated picture were not saved */
} prepared;

static dnt_status save_labels(const outputs *o, const frame *f) {
    char *path = label_path(f->path);
    result_file file;
    dnt_status status =
        path ? open_result(path, o->arguments->overwrite, &file) : DNT_OUT_OF_MEMORY;
    free(path);
    DNT_TRY(status);
    write_labels(file.stream, f);
    return commit_result(&file);
}

static void write_bytes(void *stream, void *bytes, int count) {
    fwrite(bytes, 1, count, stream);
}

static dnt_status save_drawing(const outputs *o, frame *f, char *path) {
    if (are_same_file(path, f->path))
        return DNT_FAIL(DNT_BAD_FILE, "%s is an input; -draw needs another folder", path);
    if (f->picture.on_device || f->picture.format == DNT_GRAY) DNT_TRY(decode_picture(f, 3));
    make_folders_for(path);
    result_file file;
    DNT_TRY(open_result(path, o->arguments->overwrite, &file));
    draw_boxes(f->picture, boxes_of(f), f->box_count, &o->classes);
    if (stbi_write_jpg_to_func(write_bytes, file.stream, f->picture.width, f->picture.height,
                               (int)dnt_row_bytes(f->picture.format, 1), f->picture.pixels, 90))
        return commit_result(&file);
    abandon_result(&file);
    return DNT_FAIL(DNT_BAD_FILE, "%s: could not be encoded", path);
}

static dnt_status draw_picture(const outputs *o, frame *f) {
    const char *name = f->path + f->name_start;
    char *path = make_text("%s/%s%s", o->arguments->draw, name + (*name == '/'),
                           has_extension(name, ".jpg .jpeg") ? "" : ".jpg");
    dnt_status status = path ? save_drawing(o, f, path) : DNT_OUT_OF_MEMORY;
    free(path);
    return status;
}

static dnt_status prepare(void *context, frame *f) {
    const outputs *o = context;
    prepared *made = f->result = calloc(1, sizeof *made);
    if (!made) return DNT_OUT_OF_MEMORY;
    for (int t = 0; t < TEXTS; t++)
        if (o->texts[t].stream) DNT_TRY(LAYOUTS[t].format(f, &o->classes, &made->texts[t]));
    if (f->is_video) {
        if (o->video.stream) draw_boxes(f->picture, boxes_of(f), f->box_count, &o->classes);
        return DNT_OK;
    }
    dnt_status labelled = o->arguments->save_labels ? save_labels(o, f) : DNT_OK;
    dnt_status drawn = o->arguments->draw ? draw_picture(o, f) : DNT_OK;
    if (!labelled && !drawn) return DNT_OK;
    made->complaint = strdup(dnt_error());
    return made->complaint ? DNT_OK : DNT_OUT_OF_MEMORY;
}

static void discard(void *result) {
    prepared *made = result;
    for (int t = 0; t < TEXTS; t++)
        free(made->texts[t]);
    free(made->complaint);
    free(made);
}

static dnt_status emit(void *context, frame *f) {
    outputs *o = context;
    const prepared *made = f->result;
    if (f->is_video && (o->arguments->draw || o->arguments->save_labels))
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "-draw and -save_labels are for pictures; a video takes -out_filename");
    if (!f->is_video && o->video.stream)
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "-out_filename is for a video; pictures take -draw FOLDER");
    if (made->complaint) dnt_tell("%s", made->complaint);
    o->unsaved += made->complaint != NULL;
    for (int t = 0; t < TEXTS; t++) {
        if (!made->texts[t] || !*made->texts[t]) continue;
        fprintf(o->texts[t].stream, "%s%s%s", o->has_text[t] ? LAYOUTS[t].between : "",
                made->texts[t], LAYOUTS[t].after_each);
        o->has_text[t] = true;
        DNT_TRY(check_result(&o->texts[t]));
    }
    if (o->video.stream) write_y4m_frame(o->video.stream, f);
    return check_result(&o->video);
}

static dnt_status open_video(outputs *o, const char *path) {
    if (are_same_file(path, o->arguments->inputs[0]))
        return DNT_FAIL(DNT_BAD_FILE, "%s is the input; -out_filename needs another name", path);
    DNT_TRY(open_result(path, o->arguments->overwrite, &o->video));
    if (!o->video.partial || has_extension(path, ".y4m")) return DNT_OK;
    fclose(o->video.stream);
    o->video.stream = NULL;
    return start_ffmpeg(FFMPEG_ENCODES, o->video.partial, &o->video.stream, &o->encoder);
}

static dnt_status open_outputs(outputs *o) {
    const arguments *a = o->arguments;
    const char *paths[] = {a->quiet ? NULL : "-", a->json, a->json_lines, a->coco, a->video};
    for (int t = JSON; t <= TEXTS; t++)
        if (paths[t] && (strcmp(paths[t], "-") == 0 || strcmp(paths[t], "/dev/stdout") == 0)) {
            paths[t] = "-";
            paths[LINES] = NULL;
        }
    if (a->json || a->json_lines) DNT_TRY(check_names_for_json(&o->classes, a->names));
    for (int t = 0; t < TEXTS; t++) {
        if (!paths[t]) continue;
        /* No input is named so: such a file is an earlier result. */
        bool may_replace = a->overwrite || has_extension(paths[t], ".json .jsonl .ndjson");
        DNT_TRY(open_result(paths[t], may_replace, &o->texts[t]));
        fputs(LAYOUTS[t].start, o->texts[t].stream);
    }
    return a->video ? open_video(o, paths[TEXTS]) : DNT_OK;
}

static dnt_status finish_encoding(outputs *o) {
    if (!o->encoder) return DNT_OK;
    fclose(o->video.stream);
    o->video.stream = NULL;
    return await_ffmpeg(o->encoder) ? DNT_FAIL(DNT_BAD_FILE, "%s: %s", o->video.path, dnt_error())
                                    : DNT_OK;
}

/* Returns the first failure, which may be that of the run. */
static dnt_status close_outputs(outputs *o, dnt_status status) {
    char *reason = status ? strdup(dnt_error()) : NULL;
    dnt_status encoded = finish_encoding(o);
    if (reason) dnt_set_error("%s", reason);
    free(reason);
    if (status == DNT_OK) status = encoded ? encoded : commit_result(&o->video);
    keep_partial_result(&o->video);
    for (int t = 0; t < TEXTS; t++) {
        if (status == DNT_OK && o->texts[t].stream) {
            fputs(LAYOUTS[t].end, o->texts[t].stream);
            status = commit_result(&o->texts[t]);
        }
        (t == JSON_LINES ? keep_partial_result : abandon_result)(&o->texts[t]);
    }
    return status;
}

dnt_status detect(const arguments *a) {
    run r;
    outputs o = {.arguments = a};
    dnt_status status = open_run(a, &r);
    if (status == DNT_OK)
        status = read_names(a->names, dnt_get(r.detector, DNT_CLASSES), &o.classes);
    if (status == DNT_OK) status = open_outputs(&o);
    if (status == DNT_OK) status = run_all(&r, (sink){&o, prepare, emit, discard});
    /* A mistyped input must not put an empty result in an earlier one's place. */
    if (status == DNT_OK && r.emitted == 0) status = check_nothing_skipped(&r);
    status = close_outputs(&o, status);
    if (status == DNT_OK) status = check_nothing_skipped(&r);
    if (status == DNT_OK && o.unsaved)
        status = DNT_FAIL(DNT_BAD_FILE, "not saved: the labels or drawings of %lld of %lld",
                          o.unsaved, r.emitted);
    free_names(&o.classes);
    close_run(&r);
    return status;
}
