/* The exams of `check`, for tests. */
#pragma once
#include "check/convolution_case.h"
#include "check/subjects.h"
#include "support/test.h"

/* It goes with the test's scratch memory. */
dnt_exam *open_exam(const dnt_backend *backend);
/* So many questions of the subject, and none may fail. */
void expect_pass(const dnt_backend *backend, dnt_subject subject, int questions);

/* Every kernel gives the reference's result, within bounds that are tighter than those of `check`.
 * False if the back end does not take the case as one step. */
bool passes_if_taken(const dnt_backend *backend, dnt_type type, dnt_convolution_case c);
