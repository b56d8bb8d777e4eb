/* `check` on the card, whole and broken. */
#include "support/spoiled.h"

TEST(gpu_check_passes_and_then_finds_a_broken_kernel) {
    const dnt_backend *gpu = need_gpu();
    char *report;
    dnt_status status = dnt_check(NULL, &report);
    EXPECT(at_end(free, report) && status == DNT_OK, "%s\n%s", dnt_error(), report ? report : "");
    /* The first family is a convolution's. tests/unit/check.c breaks every family. */
    const char *convolution = families_with("ok", report)[0];
    CHECK(convolution && strstr(report, "\nimage  "));
    expect_blame(spoiled_backend(gpu, convolution, SLIGHTLY_OFF), convolution);
    expect_blame(spoiled_backend(gpu, "nms of lists", SLIGHTLY_OFF), "nms of lists");
}
