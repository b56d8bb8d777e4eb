/* An exam puts cases to a back end, and keeps the score of each family of kernels.
 *
 * A case that cannot go on, because a call or an allocation has failed, is left with longjmp. All
 * its memory comes from here, and is released when it ends either way. */
#pragma once
#include "check/images.h"
#include "core/backend.h"
#include "engine/noise.h"

#include <setjmp.h>

enum { DNT_NAME_ROOM = 96, DNT_CASE_ROOM = 640, DNT_FAILURE_ROOM = 832, DNT_MOST_FAMILIES = 64 };

typedef struct {
    char name[DNT_NAME_ROOM];
    int cases, failures;
    double worst_error; /* as a share of 1 + |expected| */
    char first_failure[DNT_FAILURE_ROOM];
} dnt_family;

typedef struct {
    const dnt_backend *backend;
    const dnt_image_operators *images; /* may be null */
    bool has_fp16;                     /* whether a network can run in it */
    dnt_stream stream;
    void *workspace;
    int *overflow;
    dnt_seed seed;

    dnt_family families[DNT_MOST_FAMILIES];
    int family_count;
    bool is_cut_short; /* a fault has left the device unusable */

    const char *subject;
    dnt_family *family; /* of the case in hand, or null */
    char description[DNT_CASE_ROOM];
    bool has_failed;
    struct dnt_loan *loans;
    dnt_status ending;
    jmp_buf way_out;
    float halves[1 << 16]; /* by their bits */
} dnt_exam;

/* Makes up the case of that number, and runs it on each kernel that can. */
typedef void dnt_question(dnt_exam *exam, int number);

typedef struct {
    const char *name;
    dnt_question *ask;
    int questions;
} dnt_subject;

/* The back end's device is current. Closing null is harmless. */
dnt_status dnt_exam_open(const dnt_backend *backend, const dnt_image_operators *images,
                         dnt_exam **exam);
void dnt_exam_close(dnt_exam *exam);
/* Fails only for lack of memory. What the kernels get wrong goes into the score. */
dnt_status dnt_examine(dnt_exam *exam, dnt_subject subject);

/* ---- For the questions ---- */

void dnt_begin_case(dnt_exam *exam, const char *family, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* The case goes on. Only its first failure counts. */
void dnt_fail_case(dnt_exam *exam, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Leaves the question after a failure. */
void dnt_must(dnt_exam *exam, dnt_status status);
/* Fails the case unless they differ by `allowed` at most, which NaN never does. */
bool dnt_expect(dnt_exam *exam, size_t index, float value, float expected, float allowed);

/* Zeroed. */
void *dnt_borrow(dnt_exam *exam, size_t bytes);
void *dnt_borrow_from_backend(dnt_exam *exam, dnt_memory memory, size_t bytes);
