/* Examines a card in every subject, and writes the report. */
#include "check/check.h"

#include "check/subjects.h"
#include "engine/mode.h"
#include "engine/options.h"
#include "engine/report.h"
#include "engine/tuning_file.h"

#include <sys/utsname.h>

const dnt_subject *const dnt_small_subjects[] = {&dnt_convolutions_subject,
                                                 &dnt_pools_subject,
                                                 &dnt_spp_subject,
                                                 &dnt_copies_subject,
                                                 &dnt_reorgs_subject,
                                                 &dnt_sums_and_products_subject,
                                                 &dnt_int8_convolutions_subject,
                                                 &dnt_int8_moves_subject,
                                                 &dnt_int8_sums_subject,
                                                 &dnt_imports_subject,
                                                 &dnt_preprocessing_subject,
                                                 &dnt_head_activation_subject,
                                                 &dnt_decoding_subject,
                                                 &dnt_nms_of_lists_subject,
                                                 &dnt_nms_of_tables_subject,
                                                 &dnt_casts_subject,
                                                 &dnt_transfers_subject,
                                                 &dnt_resizes_subject,
                                                 &dnt_image_operators_subject,
                                                 NULL};

static void print_software(FILE *out, const dnt_backend *backend) {
    struct utsname system = {0};
    uname(&system);
    fprintf(out, "darknet-turbo %s on %s %s, %s\n", dnt_version(), system.sysname, system.release,
            system.machine);
    if (!backend) return;
    char versions[DNT_IDENTITY_ROOM];
    backend->device->versions(versions, sizeof versions);
    fprintf(out, "CUDA:        %s\n", versions);
}

static void print_arithmetic(FILE *out, const dnt_backend *backend) {
    fprintf(out, "arithmetic:  %s by default",
            backend->device->has_tensor_cores() ? "fp16" : "fp32");
    dnt_asked asked;
    if (dnt_read_environment(&asked))
        fprintf(out, "; %s", dnt_error());
    else if (asked != DNT_ASKED_FP16)
        fprintf(out, "; DARKNET_TURBO=%s", dnt_asked_name(asked));
    fputc('\n', out);
}

static dnt_status print_tuning(FILE *out, const dnt_tuning_place *place) {
    dnt_tuning_file file;
    dnt_status status = dnt_read_tuning(place, &file);
    fputs("tuning:      ", out);
    if (status)
        fprintf(out, "ignored: %s\n", dnt_error());
    else if (!*place->path)
        fputs("off\n", out);
    else if (!file.exists)
        fprintf(out, "none, since there is no %s\n", place->path);
    else
        fprintf(out, "%zu choices in %s\n", file.tuning.count, place->path);
    dnt_free_tuning_file(&file);
    return status == DNT_NO_MEMORY ? status : DNT_OK;
}

static dnt_status print_card(FILE *out, const dnt_backend *backend, int device) {
    dnt_tuning_place place;
    dnt_find_tuning_place(backend, &place);
    fprintf(out, "card:        %s, number %d\n", backend->device->name(), device);
    fprintf(out, "kernels for: %s\n", place.identity);
    print_arithmetic(out, backend);
    return print_tuning(out, &place);
}

static dnt_status examine_all(dnt_exam *exam, dnt_thoroughness thoroughness) {
    for (const dnt_subject *const *subject = dnt_small_subjects; *subject; subject++)
        DNT_TRY(dnt_examine(exam, **subject));
    if (thoroughness == DNT_SMALL_CASES) return DNT_OK;
    DNT_TRY(dnt_examine(exam, dnt_large_convolutions_subject));
    return dnt_examine(exam, dnt_large_resizes_subject);
}

static dnt_status print_score(FILE *out, const dnt_exam *exam) {
    int cases = 0, failures = 0;
    fprintf(out, "\n%-20s %6s  %s\n", "family", "cases", "worst error");
    for (const dnt_family *f = exam->families; f < exam->families + exam->family_count; f++) {
        fprintf(out, "%-20s %6d  %11.1e  ", f->name, f->cases, f->worst_error);
        if (f->failures)
            fprintf(out, "FAILED %d, first:\n    %s\n", f->failures, f->first_failure);
        else
            fputs("ok\n", out);
        cases += f->cases;
        failures += f->failures;
    }
    if (!exam->has_fp16) fputs("this card has no kernels for networks in fp16 or int8\n", out);
    if (exam->is_cut_short)
        fputs("a fault stopped the card, so the other cases did not run\n", out);
    fprintf(out, "\n%d of %d cases passed\n", cases - failures, cases);
    return failures ? DNT_FAIL(DNT_DEVICE_ERROR, "%d of %d cases failed", failures, cases) : DNT_OK;
}

static dnt_status check_card(FILE *out, const dnt_backend *backend,
                             const dnt_image_operators *images, int device,
                             dnt_thoroughness thoroughness) {
    dnt_status status =
        backend ? backend->device->select(device) : dnt_select_gpu(device, &backend);
    if (status) {
        fprintf(out, "card:        none that can be used: %s\n", dnt_error());
        return DNT_FAIL(status, "no kernel was checked: %s", dnt_error());
    }
    DNT_TRY(print_card(out, backend, device));
    dnt_exam *exam;
    DNT_TRY(dnt_exam_open(backend, images, &exam));
    status = examine_all(exam, thoroughness);
    if (status == DNT_OK) status = print_score(out, exam);
    dnt_exam_close(exam);
    return status;
}

dnt_status dnt_check_on(const dnt_backend *backend, const dnt_image_operators *images, int device,
                        dnt_thoroughness thoroughness, char **report) {
    dnt_report text;
    *report = NULL;
    DNT_TRY(dnt_report_open(&text));
    print_software(text.out, backend);
    void *callers_device = backend ? backend->device->save() : NULL;
    dnt_status verdict = check_card(text.out, backend, images, device, thoroughness);
    if (backend) backend->device->restore(callers_device);
    DNT_TRY(dnt_report_close(&text, DNT_OK, report));
    return verdict;
}

dnt_status dnt_check(const dnt_options *given, char **report) {
    if (!report) return DNT_FAIL(DNT_BAD_ARGUMENT, "dnt_check was given a null pointer");
    *report = NULL;
    dnt_options options = DNT_DEFAULT_OPTIONS;
    DNT_TRY(dnt_take_options(given, &options));
    return dnt_check_on(dnt_cuda_backend(), dnt_cuda_image_operators(), options.device,
                        DNT_ALL_CASES, report);
}
