/* Calibrating, and its file. */
#include "calibrate/calibrate.h"

#include "calibrate/verdict.h"
#include "engine/calibration_file.h"
#include "engine/stored_text.h"
#include "reader/reader.h"
#include "support/int8.h"
#include "support/memory.h"
#include "support/pretend_card.h"

#include <unistd.h>

static dnt_box box_at(float x, float score, int origin) {
    return (dnt_box){x, 0.5f, 0.2f, 0.2f, score, score, 0, origin};
}

static dnt_verdict verdict_on(const dnt_box *exact, const dnt_box *tried, int count) {
    dnt_verdict verdict = {.threshold = 0.25f, .nms = {0.45f, 0}};
    OK(dnt_judge_picture((dnt_candidates){exact, count}, (dnt_candidates){tried, count}, &verdict));
    return verdict;
}

TEST(calibrate_counts_kept_boxes_and_those_at_risk) {
    /* One that stays, one that falls, one that would at twice its error, and one that is not clear.
     */
    const dnt_box exact[] = {box_at(0.1f, 0.9f, 0), box_at(0.4f, 0.4f, 1), box_at(0.7f, 0.4f, 2),
                             box_at(1, 0.3f, 3)};
    const dnt_box tried[] = {box_at(0.1f, 0.8f, 0), box_at(0.4f, 0.2f, 1), box_at(0.7f, 0.5f, 2),
                             box_at(1, 0.1f, 3)};
    dnt_verdict verdict = verdict_on(exact, tried, COUNT(exact));
    CHECK(verdict.clear == 3 && verdict.kept == 2);
    NEAR(dnt_expected_share(&verdict), 9.0 / 12, 1e-9);
    NEAR(dnt_typical_change(&verdict), sqrt(0.1 / 4), 1e-6);

    /* These overlap by 0.6, so NMS keeps one, and the other is not the same box. */
    const dnt_box tied[] = {box_at(0.5f, 0.81f, 0), box_at(0.55f, 0.8f, 1)};
    const dnt_box swapped[] = {box_at(0.5f, 0.79f, 0), box_at(0.55f, 0.8f, 1)};
    verdict = verdict_on(tied, swapped, COUNT(tied));
    CHECK(verdict.clear == 1 && verdict.kept == 0);
    NEAR(dnt_expected_share(&verdict), 0.5, 1e-9);
}

/* What is launched to be timed need not be computed, until the next network is built. */
static double time_without_work(void) {
    pretend.skips_launches = true;
    return pretended_time();
}

static dnt_status calibrate_on(const dnt_backend *backend, dnt_options options, char **report) {
    model_files files = trained_model("shapes-v3");
    dnt_calibration_task task = {files.cfg,        files.weights, temporary("made.int8"),
                                 shapes_frames(),  SHAPES_FRAMES, options,
                                 time_without_work};
    dnt_status status = dnt_calibrate_model(model_on(backend, files), task, report);
    at_end(free, *report);
    return status;
}

static dnt_options small_options(void) {
    dnt_options options = options_for(DNT_CPU);
    options.width = options.height = 96;
    options.kept_share = 0;
    return options;
}

static int count_scales(const char *path) {
    int count = 0;
    for (const char *at = read_file_whole(path, &(size_t){0}); (at = strstr(at, " scale ")); at++)
        count++;
    return count;
}

static double slower_alone(const dnt_task *task, int kernel, bool in_network) {
    if (in_network) pretend.skips_launches = false;
    return task->inputs[0].type != DNT_I8 ? 100 : task->inputs[0].n == 1 ? 120 : 50;
}

TEST(calibrate_keeps_fp16_where_the_card_is_no_faster_in_int8) {
    const dnt_backend *card = pretend_card();
    pretend.cost = slower_alone;
    dnt_options options = small_options();
    char *report;
    options.batch = 2;
    OK(calibrate_on(card, options, &report));
    EXPECT(strstr(report, "Pretend Card") && !strstr(report, "slower") &&
               count_scales(temporary("made.int8")) > 0,
           "%s", report);
    if (is_quick_run()) return;
    options.batch = 1;
    OK(calibrate_on(card, options, &report));
    EXPECT(strstr(report, "was slower on this card") && strstr(report, "in int8: 0 of 19") &&
               count_scales(temporary("made.int8")) == 0,
           "%s", report);
}

TEST(calibrate_survives_failed_allocations) {
    model_files files = trained_model("shapes-v3");
    dnt_options options = small_options();
    options.calibration = temporary("failing.int8");
    const dnt_frame *frames = shapes_frames();
    int number = 0;
    for (bool failed = true; failed;) {
        char *report;
        fail_allocation(number += 1 + number / (is_quick_run() ? 2 : 12));
        dnt_status status = dnt_calibrate(files.cfg, files.weights, frames, 8, &options, &report);
        failed = allocation_failed();
        free(report);
        EXPECT(status == (failed ? DNT_NO_MEMORY : DNT_OK), "allocation %d: %s", number,
               dnt_error());
        CHECK((access(options.calibration, F_OK) == 0) == !failed);
    }
    CHECK(number > 100);
}

TEST(calibrate_refuses_what_it_cannot_use) {
    model_files files = calibrated_shapes();
    dnt_options options = small_options();
    dnt_frame *frames = shapes_frames();
    char *report;
    FAILS(dnt_calibrate(files.cfg, files.weights, NULL, 8, &options, &report), DNT_BAD_ARGUMENT,
          "null");
    FAILS(dnt_calibrate(files.cfg, files.weights, frames, 7, &options, &report), DNT_BAD_ARGUMENT,
          "at least 8");
    options.kept_share = NAN;
    FAILS(dnt_calibrate(files.cfg, files.weights, frames, 8, &options, &report), DNT_BAD_ARGUMENT,
          "kept_share");
    options = small_options();
    frames[3].width = 0;
    FAILS(dnt_calibrate(files.cfg, files.weights, frames, 8, &options, &report), DNT_BAD_ARGUMENT,
          "picture 3: ");
    CHECK(!report && count_scales(format("%s.int8", files.weights)) > 0);
}

static dnt_status read_into_shapes(const char *path, const char *cfg_text, const char *weights) {
    dnt_graph graph;
    OK(dnt_read_graph(write_text("read.cfg", cfg_text), NULL, &graph));
    dnt_status status = dnt_read_calibration(path, weights, &graph);
    CHECK((graph.int8_scales != NULL) == (status == DNT_OK));
    dnt_graph_free(&graph);
    return status;
}

TEST(calibration_file_belongs_to_its_layers_and_weights) {
    model_files files = calibrated_shapes();
    size_t size;
    char *cfg = read_file_whole(files.cfg, &size);
    OK(read_into_shapes(NULL, cfg, files.weights));
    OK(read_into_shapes(NULL,
                        format("# a note\r\n%s", with_line(with_line(cfg, "width", "width=320"),
                                                           "batch=", "batch=64")),
                        files.weights));
    FAILS(read_into_shapes(NULL, with_line(cfg, "activation=leaky", "activation=relu"),
                           files.weights),
          DNT_BAD_FILE, "made for shapes-v3.cfg, which has other layers");
    uint8_t *weights = (uint8_t *)read_file_whole(files.weights, &size);
    for (int i = 0; i < cases(20); i++) {
        weights[i ? random_int(0, (int)size - 1) : (int)size - 1] ^= 1 << random_int(0, 7);
        write_file("calibrated.weights", weights, size);
        FAILS(read_into_shapes(NULL, cfg, files.weights), DNT_BAD_FILE,
              "made for shapes-v3.weights, which had other values");
    }
}

TEST(calibration_file_that_is_cut_or_changed_is_refused) {
    size_t size;
    const char *cfg = read_file_whole("models/shapes-v3.cfg", &size);
    char *text = read_file_whole("tests/released/version-1.int8", &size);
    for (int i = 0; i < cases(200); i++) {
        size_t at = random_int(0, (int)size - 2);
        CHECK(read_into_shapes(write_file("cut.int8", text, at), cfg, NULL) == DNT_BAD_FILE);
        text[at] ^= 0x40;
        CHECK(read_into_shapes(write_file("changed.int8", text, size), cfg, NULL) == DNT_BAD_FILE);
        text[at] ^= 0x40;
    }
    FAILS(read_into_shapes(write_text("later.int8", with_line(text, "darknet-turbo",
                                                              "darknet-turbo calibration 2")),
                           cfg, NULL),
          DNT_BAD_FILE, "its format is 2");
}

/* With a sound checksum, as if another program had written them. */
TEST(calibration_file_with_scales_that_kernels_cannot_take_is_refused) {
    const char *cfg = read_file_whole("models/shapes-v3.cfg", &(size_t){0});
    char *owners = strchr(read_file_whole("tests/released/version-1.int8", &(size_t){0}), '\n') + 1;
    *strstr(owners, "layer ") = '\0';
    const char *lines[] = {"layer 18 scale 1",  "layer 21 scale 1", "layer 28 scale 1",
                           "layer -1 scale 1",  "layer 9 scale 0",  "layer 9 scale -1",
                           "layer 9 scale nan", "layer 9 scale 1 2"};
    const char *path = temporary("foreign.int8");
    for (int i = 0; i <= COUNT(lines); i++) {
        bool is_sound = i == COUNT(lines);
        OK(dnt_write_stored(path, (dnt_stored_format){"calibration", "1"},
                            format("%s%s\n", owners, is_sound ? "layer 9 scale 1" : lines[i])));
        EXPECT(read_into_shapes(path, cfg, NULL) == (is_sound ? DNT_OK : DNT_BAD_FILE),
               "line %d: %s", i, dnt_error());
    }
}
