/* `check` on the card, whole and broken. */
#include "support/spoiled.h"

TEST(gpu_check_passes) {
    need_gpu();
    char *report;
    dnt_status status = dnt_check(NULL, &report);
    EXPECT(at_end(free, report) && status == DNT_OK && strstr(report, "\nimage  "), "%s\n%s",
           dnt_error(), report ? report : "");
}

TEST(gpu_check_blames_each_broken_family_alone) {
    CHECK(expect_each_family_blamed(need_gpu()) >= 15);
    expect_blame(spoiled_backend(need_gpu(), "pool in fp32", WRITES_NOTHING), "pool in fp32");
}
