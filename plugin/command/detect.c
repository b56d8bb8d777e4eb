/* darknet-turbo detect: writes each frame's boxes. */
#include "command/commands.h"
#include "command/destinations.h"
#include "command/drawing.h"
#include "command/formats.h"
#include "command/labels.h"
#include "command/paths.h"
#include "command/progress.h"
#include "command/resume.h"
#include "command/video_writer.h"

#include <stdlib.h>
#include <string.h>

/* How the frames' texts are put together. */
static const struct {
    dnt_status (*format)(const frame *f, const vocabulary *words, char **text);
    const char *start, *between, *after_each, *end;
} LAYOUTS[TEXTS] = {[LINES] = {format_lines, "", "", "", ""},
                    [JSON] = {format_json, "[\n", ",\n", "", "\n]\n"},
                    [JSON_LINES] = {format_json, "", "", "\n", ""},
                    [COCO] = {format_coco, "[\n", ",\n", "", "\n]\n"}};

typedef struct {
    const arguments *arguments;
    destinations to;
    const names *classes;
    result_file texts[TEXTS];
    bool has_text[TEXTS];
    video_writer video;
    job_record record;
    long long unsaved; /* label files and annotated pictures */
} outputs;

typedef struct {
    char *texts[TEXTS];
    char *complaint; /* why its labels or annotated picture were not saved */
} prepared;

static dnt_status save_labels(const frame *f) {
    warn_if_turned(f);
    make_folders_for(f->from.labels.path);
    result_file file;
    TRY(open_result(f->from.labels.path, f->from.labels.may_replace, &file));
    write_labels(file.stream, f);
    return commit_result(&file);
}

static dnt_status prepare(void *context, frame *f) {
    outputs *o = context;
    prepared *made = f->result = calloc(1, sizeof *made);
    if (!made) return OUT_OF_MEMORY;
    for (int t = 0; t < TEXTS; t++)
        if (o->to.results[t])
            TRY(LAYOUTS[t].format(f, &(vocabulary){o->classes, &o->to.ids}, &made->texts[t]));
    if (f->is_video && o->to.results[VIDEO]) TRY(annotate_video_frame(&o->video, f, o->classes));
    if (f->from.earlier) return DNT_OK;
    dnt_status labelled = f->from.labels.path ? save_labels(f) : DNT_OK;
    dnt_status drawn = f->from.drawing.path ? save_drawing(f, o->classes) : DNT_OK;
    if (!labelled && !drawn) {
        record_frame(&o->record, o->arguments, f);
        return DNT_OK;
    }
    made->complaint = strdup(last_failure());
    return made->complaint ? DNT_OK : OUT_OF_MEMORY;
}

static void discard(void *result) {
    prepared *made = result;
    for (int t = 0; t < TEXTS; t++)
        free(made->texts[t]);
    free(made->complaint);
    free(made);
}

static dnt_status write_text(outputs *o, result_kind kind, const char *text) {
    if (!text || !*text) return DNT_OK;
    fprintf(o->texts[kind].stream, "%s%s%s", o->has_text[kind] ? LAYOUTS[kind].between : "", text,
            LAYOUTS[kind].after_each);
    o->has_text[kind] = true;
    return check_result(&o->texts[kind]);
}

static dnt_status emit_problem(void *context, frame *f) {
    char *text;
    TRY(format_problem(f, &text));
    dnt_status status = write_text(context, JSON_LINES, text);
    free(text);
    return status;
}

static dnt_status emit(void *context, frame *f) {
    outputs *o = context;
    const prepared *made = f->result;
    TRY(check_frame_kind(o->arguments, f->is_video));
    if (made->complaint) tell_user("%s", made->complaint);
    o->unsaved += made->complaint != NULL;
    for (result_kind kind = LINES; kind < TEXTS; kind++)
        TRY(write_text(o, kind, made->texts[kind]));
    return o->to.results[VIDEO] ? write_video_frame(&o->video, f) : DNT_OK;
}

static dnt_status open_outputs(outputs *o, bool is_live) {
    const arguments *a = o->arguments;
    const char *const *paths = o->to.results;
    if (a->json || a->json_lines) TRY(check_names_for_json(o->classes, a->names));
    for (int t = 0; t < TEXTS; t++) {
        if (!paths[t]) continue;
        /* Such a file is an earlier result. */
        bool may_replace = a->overwrite || has_extension(paths[t], ".json .jsonl .ndjson");
        TRY(t == JSON_LINES && is_live ? open_growing_result(paths[t], a->overwrite, &o->texts[t])
                                       : open_result(paths[t], may_replace, &o->texts[t]));
        fputs(LAYOUTS[t].start, o->texts[t].stream);
    }
    return paths[VIDEO] ? open_result(paths[VIDEO], a->overwrite, &o->video.file) : DNT_OK;
}

/* Returns the first failure, which may be that of the run. */
static dnt_status close_outputs(outputs *o, dnt_status status, bool has_gaps) {
    dnt_status (*commit)(result_file *) = has_gaps ? commit_result_with_gaps : commit_result;
    char *reason = status ? strdup(last_failure()) : NULL;
    dnt_status encoded = finish_video(&o->video);
    if (reason) set_failure("%s", reason);
    free(reason);
    if (status == DNT_OK) status = encoded ? encoded : commit(&o->video.file);
    keep_partial_result(&o->video.file);
    for (int t = 0; t < TEXTS; t++) {
        if (status == DNT_OK && o->texts[t].stream) {
            fputs(LAYOUTS[t].end, o->texts[t].stream);
            status = commit(&o->texts[t]);
        }
        (t == JSON_LINES ? keep_partial_result : abandon_result)(&o->texts[t]);
    }
    return status;
}

static dnt_status detect_all(run *r, outputs *o) {
    const arguments *a = o->arguments;
    TRY(list_inputs(a, &r->from.listed));
    TRY(open_run(a, r));
    TRY(plan_destinations(a, dnt_tree_path(r->detector), &r->from.listed, &o->to));
    o->classes = &r->classes;
    TRY(begin_recording(&o->to, r, &o->record));
    TRY(open_outputs(o, r->from.listed.is_live));
    TRY(run_all(r, (sink){o, prepare, emit, discard, a->json_lines_errors ? emit_problem : NULL}));
    /* With no picture done, there is no result, unless the reasons were asked for. */
    return r->state.emitted == 0 && !a->json_lines_errors ? check_nothing_skipped(r) : DNT_OK;
}

dnt_status detect(const arguments *a) {
    outputs o = {.arguments = a};
    run r = {.from = {.admit = admit_streamed_picture, .context = &o.to}};
    dnt_status status = detect_all(&r, &o);
    status = close_outputs(&o, status, r.state.skipped > 0);
    if (status == DNT_OK) status = check_nothing_skipped(&r);
    if (status == DNT_OK && o.unsaved)
        status = FAIL(DNT_BAD_FILE, "not saved: the labels or drawings of %lld of %lld", o.unsaved,
                      r.state.emitted);
    end_recording(&o.record, status == DNT_OK);
    close_destinations(&o.to);
    close_run(&r);
    return status;
}
