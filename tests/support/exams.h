/* The exams of `check`, for tests. */
#pragma once
#include "check/subjects.h"
#include "support/test.h"

/* It goes with the test's scratch memory. */
dnt_exam *open_exam(const dnt_backend *backend);
/* So many questions of the subject, and none may fail. */
void expect_pass(const dnt_backend *backend, dnt_subject subject, int questions);
