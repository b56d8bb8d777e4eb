#include "support/exams.h"

static void close_exam(void *exam) {
    dnt_exam_close(exam);
}

dnt_exam *open_exam(const dnt_backend *backend) {
    dnt_exam *exam;
    OK(dnt_exam_open(backend, NULL, &exam));
    return at_end(close_exam, exam);
}

/* Returns how many families of kernels ran. */
static int expect_no_failure(const dnt_backend *backend, dnt_subject subject) {
    dnt_exam *exam = open_exam(backend);
    OK(dnt_examine(exam, subject));
    for (int i = 0; i < exam->family_count; i++)
        EXPECT(!exam->families[i].failures, "%s", exam->families[i].first_failure);
    return exam->family_count;
}

void expect_pass(const dnt_backend *backend, dnt_subject subject, int questions) {
    subject.questions = questions;
    CHECK(expect_no_failure(backend, subject) > 0);
}

static struct {
    dnt_convolution_case convolution;
    dnt_type type;
    int kernels;
} in_hand;

static void ask_convolution(dnt_exam *exam, int number) {
    exam->seed = random_int(1, 1 << 30);
    in_hand.kernels = dnt_try_convolution(exam, in_hand.type, &in_hand.convolution,
                                          in_hand.type == DNT_F32 ? 2e-5f : 6e-4f);
}

bool passes_if_taken(const dnt_backend *backend, dnt_type type, dnt_convolution_case c) {
    in_hand.convolution = c;
    in_hand.type = type;
    expect_no_failure(backend, (dnt_subject){"convolutions", ask_convolution, 1});
    release_scratch();
    return in_hand.kernels > 0;
}
