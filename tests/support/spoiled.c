#include "support/spoiled.h"

#include "check/check.h"
#include "check/twins.h"
#include "core/parts.h"
#include "cpu/reference/reference.h"
#include "support/exams.h"

static const dnt_backend *real;
static const char *broken_family;
static defect its_defect;

static bool is_broken(const char *family) {
    return strcmp(family, broken_family) == 0;
}

/* value = value * factor + term, in device memory. */
static dnt_status alter(void *data, dnt_type type, size_t index, float factor, float term,
                        dnt_stream stream) {
    uint64_t value;
    size_t size = dnt_type_bytes(type);
    char *place = (char *)data + index * size;
    DNT_TRY(real->memory->copy(&value, place, size, stream));
    DNT_TRY(real->streams->finish(stream));
    dnt_cpu_store(&value, type, 0, factor ? dnt_cpu_load(&value, type, 0) * factor + term : term);
    DNT_TRY(real->memory->copy(place, &value, size, stream));
    return real->streams->finish(stream);
}

static dnt_status nudge(const char *family, void *data, dnt_type type, dnt_stream stream) {
    return is_broken(family) ? alter(data, type, 0, 1, 0.02f, stream) : DNT_OK;
}

static dnt_status run(const dnt_task *task, dnt_stream stream) {
    dnt_tensor out = dnt_has_follower(&task->op) ? task->follower_output : task->output;
    char family[DNT_NAME_ROOM];
    dnt_name_family(real, task, family);
    if (!is_broken(family)) return real->execution->run(task, stream);
    if (its_defect == WRITES_NOTHING) return DNT_OK;
    if (its_defect == CANNOT_START) return DNT_FAIL(DNT_DEVICE_ERROR, "too many resources");
    DNT_TRY(real->execution->run(task, stream));
    DNT_TRY(real->streams->finish(stream));
    size_t last = (size_t)(dnt_pixels(out) - 1) * out.pitch + out.c - 1;
    switch (its_defect) {
    case WRITES_NAN: return alter(out.data, out.type, last, 0, NAN, stream);
    case WRITES_TOO_FAR: return alter(out.data, out.type, last + out.pitch, 0, 0, stream);
    case HIDES_OVERFLOW: *task->overflow = 0; return DNT_OK;
    default:
        return out.type == DNT_I8 ? alter(out.data, out.type, last, -1, 9, stream)
                                  : alter(out.data, out.type, last, 1, 0.02f, stream);
    }
}

static dnt_status preprocess(const dnt_source *sources, dnt_tensor input, dnt_stream stream) {
    DNT_TRY(real->detection->preprocess(sources, input, stream));
    return nudge("preprocess", input.data, input.type, stream);
}

static dnt_status import_planes(const void *planes, dnt_tensor input, dnt_stream stream) {
    DNT_TRY(real->detection->import_planes(planes, input, stream));
    return nudge("import", input.data, input.type, stream);
}

static dnt_status activate_head(const dnt_head_input *input, int batch, void *output, dnt_type type,
                                dnt_stream stream) {
    DNT_TRY(real->detection->activate_head(input, batch, output, type, stream));
    return nudge("head", output, type, stream);
}

static dnt_status decode(const dnt_decoding *decoding, dnt_stream stream) {
    dnt_decoding stricter = *decoding;
    if (is_broken("decode")) stricter.threshold += 0.001f;
    return real->detection->decode(&stricter, stream);
}

static dnt_status suppress(dnt_box_lists found, dnt_box_lists kept, int batch, dnt_suppression how,
                           dnt_stream stream) {
    if (is_broken("nms of lists")) how.rule.overlap += 0.01f;
    return real->detection->suppress(found, kept, batch, how, stream);
}

static dnt_status nms_sort(const float *boxes, float *scores, int count, int classes, float overlap,
                           float beta, dnt_stream stream) {
    if (is_broken("nms of tables")) overlap += 0.01f;
    return real->operators->nms_sort(boxes, scores, count, classes, overlap, beta, stream);
}

static dnt_status upload(dnt_transfer *transfer, void *device, dnt_type type, const float *host,
                         size_t count, dnt_stream stream) {
    return real->operators->upload(transfer, device, type, host, count - is_broken("upload"),
                                   stream);
}

static dnt_status download(dnt_transfer *transfer, float *host, const void *device, dnt_type type,
                           size_t count, dnt_stream stream) {
    return real->operators->download(transfer, host, device, type, count - is_broken("download"),
                                     stream);
}

static dnt_status cast(const dnt_cast_sample *samples, int count, dnt_type from, dnt_type to,
                       double scale, double shift, dnt_stream stream) {
    DNT_TRY(real->operators->cast(samples, count, from, to, scale, shift, stream));
    return nudge("cast", samples->target, to, stream);
}

static dnt_status resize(const dnt_resize_options *options, const void *source, void *target,
                         dnt_stream stream) {
    DNT_TRY(real->operators->resize(options, source, target, stream));
    return nudge("resize", target, options->type, stream);
}

const dnt_backend *spoiled_backend(const dnt_backend *wrapped, const char *family, defect kind) {
    static const dnt_detection_table detection = {preprocess, import_planes, activate_head, decode,
                                                  suppress};
    static dnt_backend backend;
    static dnt_execution_table execution;
    static dnt_operator_table operators;
    backend = *(real = wrapped);
    broken_family = family;
    its_defect = kind;
    execution = *real->execution;
    execution.run = run;
    operators = *real->operators;
    operators.upload = upload;
    operators.download = download;
    operators.cast = cast;
    operators.resize = resize;
    operators.nms_sort = nms_sort;
    backend.execution = &execution;
    backend.detection = &detection;
    backend.operators = &operators;
    return &backend;
}

static dnt_subject whole_subject;
static int picked_question;

static void ask_picked(dnt_exam *exam, int number) {
    whole_subject.ask(exam, picked_question);
}

static void examine_picked(dnt_exam *exam, const dnt_backend *backend) {
    exam->backend = backend;
    exam->family_count = 0;
    memset(exam->families, 0, sizeof exam->families);
    OK(dnt_examine(exam, (dnt_subject){whole_subject.name, ask_picked, 1}));
}

static bool is_blamed_alone(dnt_exam *exam, const dnt_backend *sound, const char *family) {
    examine_picked(exam, spoiled_backend(sound, family, SLIGHTLY_OFF));
    bool is_blamed = false;
    for (const dnt_family *f = exam->families; f < exam->families + exam->family_count; f++) {
        EXPECT(!f->failures || is_broken(f->name), "%s, for %s", f->first_failure, family);
        is_blamed |= f->failures > 0;
    }
    return is_blamed;
}

typedef struct {
    const char *names[DNT_MOST_FAMILIES];
    bool was_blamed[DNT_MOST_FAMILIES];
    int count;
} suspects;

static void try_suspects(suspects *all, dnt_exam *exam, const dnt_backend *sound) {
    examine_picked(exam, sound);
    bool takes_part[DNT_MOST_FAMILIES] = {false};
    for (const dnt_family *f = exam->families; f < exam->families + exam->family_count; f++) {
        int i = 0;
        while (i < all->count && strcmp(all->names[i], f->name) != 0)
            i++;
        if (i == all->count) all->names[all->count++] = format("%s", f->name);
        takes_part[i] = true;
    }
    for (int i = 0; i < all->count; i++)
        if (takes_part[i] && !all->was_blamed[i])
            all->was_blamed[i] = is_blamed_alone(exam, sound, all->names[i]);
}

int expect_each_family_blamed(const dnt_backend *sound) {
    suspects all = {.count = 0};
    dnt_exam *exam = open_exam(sound);
    for (const dnt_subject *const *subject = dnt_small_subjects; *subject; subject++) {
        whole_subject = **subject;
        for (picked_question = 0; picked_question < whole_subject.questions; picked_question++)
            try_suspects(&all, exam, sound);
    }
    for (int i = 0; i < all.count; i++)
        EXPECT(all.was_blamed[i], "a broken %s passed", all.names[i]);
    return all.count;
}

char *expect_blame(const dnt_backend *spoiled, const char *family) {
    char *report;
    FAILS(dnt_check_on(spoiled, NULL, 0, DNT_SMALL_CASES, &report), DNT_DEVICE_ERROR,
          "cases failed");
    const char *line = strstr(at_end(free, report), format("\n%s  ", family)),
               *blame = strstr(report, "FAILED");
    EXPECT(line && blame > line && blame < strchr(line + 1, '\n') && !strstr(blame + 1, "FAILED"),
           "%s is not blamed alone in\n%s", family, report);
    return report;
}
