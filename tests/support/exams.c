#include "support/exams.h"

static void close_exam(void *exam) {
    dnt_exam_close(exam);
}

dnt_exam *open_exam(const dnt_backend *backend) {
    dnt_exam *exam;
    OK(dnt_exam_open(backend, NULL, &exam));
    return at_end(close_exam, exam);
}

void expect_pass(const dnt_backend *backend, dnt_subject subject, int questions) {
    dnt_exam *exam = open_exam(backend);
    subject.questions = questions;
    OK(dnt_examine(exam, subject));
    CHECK(exam->family_count > 0);
    for (int i = 0; i < exam->family_count; i++)
        EXPECT(!exam->families[i].failures, "%s", exam->families[i].first_failure);
}
