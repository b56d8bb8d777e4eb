#include "command/destinations.h"

#include "command/drawing.h"
#include "command/labels.h"
#include "command/paths.h"
#include "command/progress.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char STANDARD_OUTPUT[] = "/dev/stdout";

dnt_status check_frame_kind(const arguments *a, bool is_video) {
    if (is_video && (a->draw || a->save_labels))
        return FAIL(DNT_BAD_ARGUMENT,
                    "-draw and -save_labels are for pictures; a video takes -out_filename");
    if (is_video && a->coco && a->input_count > 1)
        return FAIL(DNT_BAD_ARGUMENT, "-coco takes a video only as the one INPUT, since each "
                                      "video's image_id counts from 1");
    if (!is_video && a->video)
        return FAIL(DNT_BAD_ARGUMENT, "-out_filename is for a video; pictures take -draw FOLDER");
    return DNT_OK;
}

static dnt_status add_inputs(destinations *d, const listing *inputs) {
    const arguments *a = d->arguments;
    TRY(add_input(&d->files, a->cfg));
    TRY(add_input(&d->files, a->weights));
    if (a->names) TRY(add_input(&d->files, a->names));
    for (int i = 0; i < a->input_count; i++)
        TRY(add_input(&d->files, strcmp(a->inputs[i], "-") ? a->inputs[i] : "/dev/stdin"));
    for (size_t i = 0; i < inputs->count; i++)
        if (listed_at(inputs, i)->kind != URL &&
            strcmp(listed_at(inputs, i)->source.path, "-") != 0)
            TRY(add_input(&d->files, listed_at(inputs, i)->source.path));
    return DNT_OK;
}

static dnt_status claim_results(destinations *d) {
    static const char *const owners[] = {"the readable lines", "-out", "-jsonl", "-coco",
                                         "-out_filename"};
    claim made;
    for (result_kind kind = JSON; kind < RESULTS; kind++) {
        const char **path = &d->results[kind];
        if (!*path || (strcmp(*path, "-") != 0 && !are_same_file(*path, STANDARD_OUTPUT))) continue;
        *path = "-";
        d->results[LINES] = NULL;
    }
    for (result_kind kind = LINES; kind < RESULTS; kind++) {
        const char *path = d->results[kind];
        if (path)
            TRY(claim_output(&d->files, strcmp(path, "-") ? path : STANDARD_OUTPUT, owners[kind],
                             &made));
    }
    const char *folders[] = {d->arguments->draw, d->arguments->labels};
    for (int i = 0; i < 2; i++)
        if (folders[i]) TRY(claim_output(&d->files, folders[i], "-draw or -labels", &made));
    return DNT_OK;
}

/* Takes `path` over. A picture that is listed twice is saved once, but one that a stream names
 * again may be a new photo. */
static dnt_status claim_target(destinations *d, const input_file *picture, char *path,
                               bool is_streamed, output_file *to) {
    to->path = path;
    if (!path) return OUT_OF_MEMORY;
    claim made;
    TRY(claim_output(&d->files, path, picture->path, &made));
    /* A new file must not replace another of this job where the file system ignores case. */
    to->may_replace = d->arguments->overwrite && (made != NEW_FILE || is_streamed);
    if (made != CLAIMED_BEFORE || is_streamed) return DNT_OK;
    free(path);
    to->path = NULL;
    return DNT_OK;
}

static char *drawing_path(const char *folder, const input_file *picture) {
    const char *name = name_below(picture);
    return make_text("%s/%s%s", folder, name, has_extension(name, ".jpg .jpeg") ? "" : ".jpg");
}

static dnt_status claim_targets(destinations *d, input_file *picture, bool is_streamed) {
    const arguments *a = d->arguments;
    if (a->save_labels)
        TRY(claim_target(d, picture, label_path_of(picture, a->labels, TO_WRITE), is_streamed,
                         &picture->labels));
    if (!a->draw) return DNT_OK;
    char *path = drawing_path(a->draw, picture);
    if (!path || !d->has_stream || !a->overwrite || access(path, F_OK) != 0 || is_our_drawing(path))
        return claim_target(d, picture, path, is_streamed, &picture->drawing);
    set_failure("%s is no earlier drawing, and the stream may yet name it as an input; -draw "
                "needs another folder",
                path);
    free(path);
    return DNT_BAD_FILE;
}

dnt_status admit_streamed_picture(void *context, input_file *picture) {
    destinations *d = context;
    const arguments *a = d->arguments;
    /* An endless stream then fills no table. */
    if (a->draw || a->save_labels)
        TRY(add_input(&d->files, picture->path));
    else
        TRY(check_input(&d->files, picture->path));
    if (a->coco) TRY(claim_coco_id(&d->ids, picture->path));
    return claim_targets(d, picture, true);
}

static input_file *picture_at(const listing *inputs, size_t index) {
    listed_input *input = listed_at(inputs, index);
    return input->kind == PICTURE && !input->source.is_skipped ? &input->source : NULL;
}

static dnt_status claim_ids(coco_ids *ids, const listing *inputs) {
    for (size_t i = 0; i < inputs->count; i++)
        if (picture_at(inputs, i)) TRY(claim_coco_id(ids, picture_at(inputs, i)->path));
    return DNT_OK;
}

static dnt_status choose_ids(coco_ids *ids, const listing *inputs) {
    if (claim_ids(ids, inputs) == DNT_OK) return DNT_OK;
    forget_coco_ids(ids);
    ids->keeps_names = true;
    TRY(claim_ids(ids, inputs));
    warn_user("%s, so names serve as ids", last_failure());
    return DNT_OK;
}

dnt_status plan_destinations(const arguments *a, const char *tree, listing *inputs,
                             destinations *made) {
    *made = (destinations){
        a, .results = {a->quiet ? NULL : "-", a->json, a->json_lines, a->coco, a->video},
        .has_stream = inputs->has_stream};
    if (inputs->has_video) TRY(check_frame_kind(a, true));
    TRY(open_ledger(&made->files));
    if (tree) TRY(add_input(&made->files, tree));
    TRY(add_inputs(made, inputs));
    TRY(claim_results(made));
    for (size_t i = 0; i < inputs->count; i++)
        if (picture_at(inputs, i)) TRY(claim_targets(made, picture_at(inputs, i), false));
    return a->coco ? choose_ids(&made->ids, inputs) : DNT_OK;
}

void close_destinations(destinations *closed) {
    close_ledger(&closed->files);
    forget_coco_ids(&closed->ids);
}
