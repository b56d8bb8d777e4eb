#include "check/exam.h"

#include "cpu/reference/reference.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct dnt_loan {
    const dnt_backend *lender;
    dnt_memory memory;
    void *pointer;
    struct dnt_loan *next;
} loan;

static _Noreturn void leave_question(dnt_exam *exam, dnt_status status) {
    exam->ending = status;
    longjmp(exam->way_out, 1);
}

void dnt_must(dnt_exam *exam, dnt_status status) {
    if (status) leave_question(exam, status);
}

static void *borrow(dnt_exam *exam, const dnt_backend *lender, dnt_memory memory, size_t bytes) {
    loan *taken = malloc(sizeof *taken);
    if (!taken) leave_question(exam, DNT_OUT_OF_MEMORY);
    *taken = (loan){lender, memory, NULL, exam->loans};
    exam->loans = taken;
    dnt_must(exam, lender->memory->allocate(memory, bytes, &taken->pointer));
    return taken->pointer;
}

void *dnt_borrow(dnt_exam *exam, size_t bytes) {
    return borrow(exam, dnt_reference_backend(), DNT_DEVICE_MEMORY, bytes);
}

void *dnt_borrow_from_backend(dnt_exam *exam, dnt_memory memory, size_t bytes) {
    return borrow(exam, exam->backend, memory, bytes);
}

static void repay_loans(dnt_exam *exam) {
    while (exam->loans) {
        loan *latest = exam->loans;
        exam->loans = latest->next;
        latest->lender->memory->release(latest->memory, latest->pointer);
        free(latest);
    }
}

/* Should there ever be too many, the last one stands for the rest. */
static dnt_family *find_family(dnt_exam *exam, const char *name) {
    for (int i = 0; i < exam->family_count; i++)
        if (strcmp(exam->families[i].name, name) == 0 || i == DNT_MOST_FAMILIES - 1)
            return &exam->families[i];
    dnt_family *added = &exam->families[exam->family_count++];
    snprintf(added->name, sizeof added->name, "%s", name);
    return added;
}

void dnt_begin_case(dnt_exam *exam, const char *family, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(exam->description, sizeof exam->description, format, arguments);
    va_end(arguments);
    exam->family = find_family(exam, family);
    exam->family->cases++;
    exam->has_failed = false;
}

void dnt_fail_case(dnt_exam *exam, const char *format, ...) {
    if (!exam->family) dnt_begin_case(exam, exam->subject, "setting up");
    if (exam->has_failed) return;
    exam->has_failed = true;
    if (exam->family->failures++ > 0) return;
    char *text = exam->family->first_failure;
    int length = snprintf(text, DNT_FAILURE_ROOM, "%s: ", exam->description);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, DNT_FAILURE_ROOM - length, format, arguments);
    va_end(arguments);
}

bool dnt_expect(dnt_exam *exam, size_t index, float value, float expected, float allowed) {
    float difference = fabsf(value - expected);
    double error = isnan(difference) ? INFINITY : difference / (1 + fabsf(expected));
    if (error > exam->family->worst_error) exam->family->worst_error = error;
    if (difference <= allowed) return true;
    dnt_fail_case(exam, "value %zu is %.7g, but should be %.7g", index, value, expected);
    return false;
}

static void ask(dnt_exam *exam, dnt_question *question, int number) {
    exam->family = NULL;
    exam->ending = DNT_OK;
    if (setjmp(exam->way_out) == 0) question(exam, number);
}

dnt_status dnt_examine(dnt_exam *exam, dnt_subject subject) {
    exam->subject = subject.name;
    exam->seed = 1;
    for (int number = 0; number < subject.questions && !exam->is_cut_short; number++) {
        ask(exam, subject.ask, number);
        if (exam->ending && exam->ending != DNT_NO_MEMORY) dnt_fail_case(exam, "%s", dnt_error());
        exam->is_cut_short = exam->backend->streams->finish(exam->stream) != DNT_OK;
        if (exam->is_cut_short) dnt_fail_case(exam, "%s", dnt_error());
        repay_loans(exam);
        if (exam->ending == DNT_NO_MEMORY) return DNT_NO_MEMORY;
    }
    return DNT_OK;
}

static dnt_status equip(dnt_exam *exam) {
    const dnt_backend *backend = exam->backend;
    for (size_t i = 0; i < sizeof exam->halves / sizeof *exam->halves; i++)
        exam->halves[i] = dnt_cpu_load_float(&(uint16_t){i}, DNT_F16, 0);
    DNT_TRY(backend->streams->open(&exam->stream));
    DNT_TRY(backend->memory->allocate(DNT_DEVICE_MEMORY, backend->kernels->workspace_bytes,
                                      &exam->workspace));
    return backend->memory->allocate(DNT_PINNED_MEMORY, sizeof(int), (void **)&exam->overflow);
}

dnt_status dnt_exam_open(const dnt_backend *backend, const dnt_image_operators *images,
                         dnt_exam **exam) {
    dnt_exam *made = *exam = calloc(1, sizeof *made);
    if (!made) return DNT_OUT_OF_MEMORY;
    made->backend = backend;
    made->images = images;
    made->has_fp16 = backend->device->traits().runs_fp16;
    dnt_status status = equip(made);
    if (status) {
        dnt_exam_close(made);
        *exam = NULL;
    }
    return status;
}

void dnt_exam_close(dnt_exam *exam) {
    if (!exam) return;
    exam->backend->streams->close(exam->stream);
    exam->backend->memory->release(DNT_DEVICE_MEMORY, exam->workspace);
    exam->backend->memory->release(DNT_PINNED_MEMORY, exam->overflow);
    free(exam);
}
