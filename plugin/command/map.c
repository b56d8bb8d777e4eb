/* darknet-turbo map: brings each picture's boxes and labels to a measure. */
#include "command/annotations.h"
#include "command/commands.h"
#include "command/data_file.h"
#include "command/labels.h"
#include "command/paths.h"
#include "command/progress.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const measure *by;
    tally tally;
    annotations annotated; /* its path is null where label files are read */
    long long unlabelled;
} evaluation;

static dnt_status truth_of_labels(const buffer *boxes, const frame *f, truth **made) {
    size_t count = boxes->size / sizeof(dnt_box);
    truth *real = *made = malloc(sizeof *real + count * sizeof(label));
    if (!real) return OUT_OF_MEMORY;
    *real = (truth){(double)f->picture.width * f->picture.height, count};
    for (size_t i = 0; i < count; i++) {
        dnt_box box = ((const dnt_box *)boxes->bytes)[i];
        real->labels[i] = (label){box, real->pixels * box.width * box.height, false};
    }
    return DNT_OK;
}

/* *made stays null if the picture has no label file. */
static dnt_status read_label_file(const tally *t, const frame *f, truth **made) {
    char *path = label_path_of(&f->from, t->arguments->labels, TO_READ);
    if (!path) return OUT_OF_MEMORY;
    dnt_status status = DNT_OK;
    buffer boxes = {0};
    if (access(path, F_OK) == 0) {
        warn_if_turned(f);
        status = read_labels(path, t->run->classes.count, &boxes);
        if (status == DNT_OK) status = truth_of_labels(&boxes, f, made);
    }
    free_bytes(&boxes);
    free(path);
    return status;
}

static void keep_chosen_labels(const class_choice *choices, truth *real) {
    size_t kept = 0;
    for (size_t i = 0; i < real->count; i++)
        if (choices[real->labels[i].box.class_id].is_kept) real->labels[kept++] = real->labels[i];
    real->count = kept;
}

static dnt_status load_truth(void *context, frame *f) {
    const evaluation *e = context;
    if (f->is_video) return FAIL(DNT_BAD_FILE, "a video has no labels");
    truth *real = NULL;
    dnt_status status = e->annotated.path ? annotations_of(&e->annotated, f, &real)
                                          : read_label_file(&e->tally, f, &real);
    if (real) keep_chosen_labels(e->tally.run->choices, real);
    f->result = real;
    return status;
}

static dnt_status judge(void *context, frame *f) {
    evaluation *e = context;
    e->unlabelled += !f->result;
    if (!f->result && e->annotated.path) return DNT_OK;
    const truth none = {(double)f->picture.width * f->picture.height, 0};
    return e->by->judge(&e->tally, f->result ? f->result : &none, f->found);
}

static dnt_status report_unlabelled(const evaluation *e, long long pictures) {
    const arguments *a = e->tally.arguments;
    const char *file = e->annotated.path;
    long long labelled = pictures - e->unlabelled, listed = e->annotated.pictures;
    if (labelled == 0 && file)
        return FAIL(DNT_BAD_FILE, "%s: no picture has a file_name in %s", a->inputs[0], file);
    if (labelled == 0)
        return FAIL(DNT_BAD_FILE, "%s: no picture has a label file%s%s", a->inputs[0],
                    a->labels ? " in " : ", beside it or under labels/",
                    a->labels ? a->labels : "");
    if (e->unlabelled)
        tell_user("%lld of %lld pictures %s", e->unlabelled, pictures,
                  file ? "are not in the annotation file, and are left out"
                       : "have no label file, and count as empty");
    if (labelled < listed)
        tell_user("%s: only %lld of its %lld pictures are measured", file, labelled, listed);
    return DNT_OK;
}

static dnt_status evaluate(run *r, evaluation *e) {
    const arguments *a = e->tally.arguments;
    if (a->labels && has_extension(a->labels, ".json"))
        TRY(read_annotations(a->labels, &r->classes, a->names != NULL, &e->annotated));
    e->tally.label_counts = calloc(r->classes.count, e->by->counts_a_class * sizeof(long long));
    if (!e->tally.label_counts) return OUT_OF_MEMORY;
    TRY(run_all(r, (sink){e, load_truth, judge, free}));
    if (r->state.emitted == 0) return check_nothing_skipped(r);
    TRY(report_unlabelled(e, r->state.emitted));
    TRY(e->by->print(&e->tally));
    return check_nothing_skipped(r);
}

/* The arguments then point into `data`. */
static dnt_status follow_data_file(data_file *data, arguments *a) {
    TRY(read_data_file(a->inputs[0], data));
    if (!a->names) a->names = data->names;
    a->inputs = &data->valid;
    a->inputs_are_lists = true;
    return DNT_OK;
}

dnt_status mean_average_precision(const arguments *given) {
    arguments a = *given;
    data_file data = {0};
    run r = {0};
    evaluation e = {a.last_iou_threshold ? &COCOS_MEASURE : &DARKNETS_MEASURE, {&a, &r}};
    if (a.letter_box)
        warn_user("darknet's own map ignores -letter_box, and letterboxes only if the cfg says so");
    dnt_status status = has_extension(a.inputs[0], ".data") ? follow_data_file(&data, &a) : DNT_OK;
    if (status == DNT_OK && a.labels && access(a.labels, F_OK) != 0)
        status = FAIL(DNT_BAD_FILE, "%s: %m", a.labels);
    if (status == DNT_OK) status = list_inputs(&a, &r.from.listed);
    if (status == DNT_OK) status = open_run(&a, &r);
    if (status == DNT_OK) status = evaluate(&r, &e);
    close_run(&r);
    free_annotations(&e.annotated);
    free(e.tally.label_counts);
    free(e.tally.verdicts.bytes);
    free_data_file(&data);
    return status;
}
