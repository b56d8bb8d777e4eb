/* `tune` on the card, and detectors on what it stores. */
#include "engine/tuning_file.h"
#include "support/models.h"
#include "support/tuning.h"

enum { BATCH = 3 };

static int count_tuned_steps(const dnt_detector *detector) {
    const dnt_program *program = &detector->pipeline.network->program;
    int count = 0;
    for (int i = 0; i < program->step_count; i++)
        count += program->steps[i].is_tuned;
    return count;
}

static dnt_detector *untuned_detector(model_files model, dnt_options options) {
    set_variable("DARKNET_TURBO_TUNING", "off");
    dnt_detector *detector = open_detector(model, options);
    CHECK(count_tuned_steps(detector) == 0);
    use_fresh_tuning_folder();
    return detector;
}

/* A short batch with `keeps_kernels` runs what was chosen for the full one. */
static void expect_same_boxes(dnt_detector *tuned, dnt_detector *untuned) {
    dnt_picture picture = load_picture("models/shapes.jpg");
    CHECK(count_tuned_steps(tuned) > 10);
    tuned->pipeline.network->keeps_kernels = true;
    check_agreement(detect_one(tuned, picture), detect_one(untuned, picture));
    OK(dnt_detect(tuned, (dnt_picture[BATCH]){picture, picture, picture}, BATCH));
    check_agreement(boxes_of(tuned, BATCH - 1), boxes_of(untuned, 0));
}

static void tune_and_detect(dnt_mode mode) {
    model_files model = trained_model("shapes-v3");
    dnt_options options = options_for(mode);
    options.batch = BATCH;
    dnt_detector *untuned = untuned_detector(model, options);
    char **warnings = hear_warnings(&options), *report;
    OK(dnt_tune(model.cfg, &options, &report));
    times_in(at_end(free, report), BATCH);
    expect_same_boxes(open_detector(model, options), untuned);
    EXPECT(!**warnings, "%s", *warnings);
}

TEST(gpu_tune_in_fp16) {
    tune_and_detect(DNT_FP16);
}

TEST(gpu_tune_in_fp32) {
    tune_and_detect(DNT_FP32);
}

/* Whatever wins on another card, a detector can run it. */
static void store_any_kernels(const dnt_network *network) {
    const dnt_kernel_table *kernels = network->backend->kernels;
    dnt_tuning tuning = {scratch(network->program.step_count * sizeof(dnt_choice))};
    dnt_candidate *candidates = scratch(DNT_MOST_CANDIDATES * sizeof *candidates);
    for (int i = 0; i < network->program.step_count; i++) {
        dnt_task task = dnt_network_task(network, i);
        if (task.op.kind != DNT_OP_CONVOLVE) continue;
        char *name = scratch(DNT_TASK_NAME_ROOM), *kernel = scratch(DNT_KERNEL_NAME_ROOM);
        dnt_name_convolution(&task, name);
        if (dnt_find_choice(&tuning, name)) continue;
        int count = kernels->list(&task, candidates);
        kernels->name(candidates[random_int(0, count - 1)].kernel, kernel, DNT_KERNEL_NAME_ROOM);
        tuning.choices[tuning.count++] = (dnt_choice){name, kernel};
        dnt_sort_choices(&tuning);
    }
    dnt_tuning_place place;
    dnt_find_tuning_place(network->backend, &place);
    OK(dnt_merge_tuning(&place, &tuning));
}

TEST(gpu_tune_with_any_choices_keeps_the_boxes) {
    for (int i = 0; i < cases(10); i++) {
        model_files model = trained_model("shapes-v3");
        dnt_options options = options_for(i % 2 ? DNT_FP32 : DNT_FP16);
        options.batch = BATCH;
        dnt_detector *untuned = untuned_detector(model, options);
        store_any_kernels(untuned->pipeline.network);
        expect_same_boxes(open_detector(model, options), untuned);
        release_scratch();
    }
}
