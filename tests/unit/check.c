/* `check` on a card that is pretended, whole and broken. */
#include "check/check.h"

#include "check/subjects.h"
#include "support/memory.h"
#include "support/pretend_card.h"
#include "support/spoiled.h"

#include <dlfcn.h>
#include <libgen.h>

static char *passed_report(const dnt_backend *card, const dnt_image_operators *images,
                           dnt_thoroughness thoroughness) {
    char *report;
    dnt_status status = dnt_check_on(card, images, 0, thoroughness, &report);
    EXPECT(at_end(free, report) && status == DNT_OK, "%s\n%s", dnt_error(), report ? report : "");
    return report;
}

static void expect_text(const char *report, const char *wanted) {
    EXPECT(strstr(report, wanted), "no '%s' in\n%s", wanted, report);
}

TEST(check_passes_a_sound_card_and_describes_it) {
    const dnt_backend *card = pretend_card();
    pretend.joins_convolutions = true;
    const char *report =
        passed_report(card, NULL, is_quick_run() ? DNT_SMALL_CASES : DNT_ALL_CASES);
    const char *facts[] = {DNT_VERSION,
                           "no driver",
                           "Pretend Card (8 GB), number 0",
                           "Pretend Card, kernels 1",
                           "fp16 by default",
                           "/darknet-turbo/Pretend-Card-8-GB.tuning\n",
                           "cases passed"};
    for (int i = 0; i < COUNT(facts); i++)
        expect_text(report, facts[i]);
}

TEST(check_leaves_out_fp16_networks_where_the_card_has_none) {
    const dnt_backend *card = pretend_card();
    pretend.lacks_fp16 = true;
    set_variable("DARKNET_TURBO_TUNING", temporary(""));
    write_text("Pretend-Card-8-GB.tuning", "darknet-turbo tuning 1\n");
    const char *report = passed_report(card, NULL, DNT_SMALL_CASES);
    expect_text(report, "fp32 by default");
    expect_text(report, "no kernels for networks in fp16");
    expect_text(report, "odd in fp32");
    expect_text(report, "tuning:      ignored: ");
    CHECK(!strstr(report, "odd in fp16"));
}

TEST(check_blames_each_broken_family_alone) {
    CHECK(expect_each_family_blamed(pretend_card()) == 25);
}

TEST(check_names_the_kernel_the_shape_and_the_fault) {
    const struct {
        defect kind;
        const char *text;
    } faults[] = {{WRITES_NOTHING, "<odd 1> on 2 of 35x37x3 to 35x37x32, fp16 batch 2"},
                  {WRITES_NAN, "value 82879 is nan"},
                  {WRITES_TOO_FAR, "wrote behind its result"},
                  {HIDES_OVERFLOW, "did not raise the overflow flag"},
                  {CANNOT_START, "too many resources"}};
    for (int i = 0; i < cases(COUNT(faults)); i++) {
        const dnt_backend *card = spoiled_backend(pretend_card(), "odd in fp16", faults[i].kind);
        expect_text(expect_blame(card, "odd in fp16"), faults[i].text);
    }
}

static int finishes_left;

static dnt_status finish_until_fault(dnt_stream stream) {
    return finishes_left-- > 0 ? DNT_OK : DNT_FAIL(DNT_DEVICE_ERROR, "an illegal address");
}

TEST(check_stops_at_a_fault_that_takes_the_card_down) {
    dnt_backend card = *pretend_card();
    dnt_stream_table streams = *card.streams;
    streams.finish = finish_until_fault;
    card.streams = &streams;
    finishes_left = 2;
    const char *report = expect_blame(&card, "even in fp16");
    expect_text(report, ": an illegal address");
    expect_text(report, "size 3 stride 1x1 pad 1 dilation 1 leaky");
    expect_text(report, "the other cases did not run");
    expect_text(report, "1 of 2 cases passed");
}

TEST(check_survives_each_failed_allocation) {
    const dnt_backend *card = pretend_card();
    dnt_subject transfers = dnt_transfers_subject, decoding = dnt_decoding_subject;
    transfers.questions = decoding.questions = 1;
    const dnt_subject subjects[] = {dnt_reorgs_subject, transfers, decoding};
    int number = 0;
    for (bool failed = true; failed;) {
        dnt_exam *exam;
        fail_allocation(++number);
        dnt_status status = dnt_exam_open(card, NULL, &exam);
        for (int i = 0; i < COUNT(subjects) && status == DNT_OK; i++)
            status = dnt_examine(exam, subjects[i]);
        failed = allocation_failed();
        dnt_exam_close(exam);
        EXPECT(status == (failed ? DNT_NO_MEMORY : DNT_OK), "allocation %d: %s", number,
               dnt_error());
    }
    CHECK(number > 100);
}

/* The same source as the kernels', built with a loop in place of the GPU's threads. */
static dnt_image_operators image_operators_on_host(void) {
    char *program = at_end(free, realpath("/proc/self/exe", NULL));
    void *library = dlopen(format("%s/image-on-host.so", dirname(program)), RTLD_NOW);
    if (!library) SKIP("%s", dlerror());
    return (dnt_image_operators){
        dlsym(library, "dnt_image_add"),    dlsym(library, "dnt_image_convert"),
        dlsym(library, "dnt_image_pad"),    dlsym(library, "dnt_image_flip"),
        dlsym(library, "dnt_image_resize"), dlsym(library, "dnt_image_warp_affine"),
        dlsym(library, "dnt_image_dilate")};
}

static dnt_status flip_nothing(dnt_image source, dnt_image target, dnt_flip flip,
                               dnt_stream stream) {
    return DNT_OK;
}

TEST(check_covers_the_image_operators) {
    dnt_image_operators images = image_operators_on_host();
    expect_text(passed_report(pretend_card(), &images, DNT_SMALL_CASES), "\nimage  ");
    images.flip = flip_nothing;
    char *report;
    FAILS(dnt_check_on(pretend_card(), &images, 0, DNT_SMALL_CASES, &report), DNT_DEVICE_ERROR,
          "2 of");
    expect_text(at_end(free, report), "dnt_image_flip of 67x23x3 in uint8");
}

TEST(check_says_why_a_card_cannot_be_used) {
    dnt_options options = DNT_DEFAULT_OPTIONS;
    options.device = 1000;
    char *report;
    FAILS(dnt_check(&options, &report), DNT_NO_DEVICE, "no kernel was checked: ");
    expect_text(at_end(free, report), "none that can be used: ");
    FAILS(dnt_check(NULL, NULL), DNT_BAD_ARGUMENT, "null");
}
