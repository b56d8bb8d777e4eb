/* The search, on a card whose times are pretended. */
#include "tune/tune.h"

#include "reader/reader.h"
#include "support/memory.h"
#include "support/models.h"
#include "support/pretend_card.h"
#include "support/tuning.h"
#include "tune/weights.h"

#include <glob.h>

static const char CFG[] = "models/shapes-v3.cfg";

static const dnt_backend *timekeeping_card(double (*cost)(const dnt_task *, int, bool)) {
    use_fresh_tuning_folder();
    const dnt_backend *card = pretend_card();
    pretend.kernels = 8;
    pretend.only_keeps_time = true;
    pretend.cost = cost;
    return card;
}

/* The size hardly matters to a pretended card. */
static dnt_options small_options(int batch) {
    dnt_options options = DNT_DEFAULT_OPTIONS;
    options.mode = DNT_FP32;
    options.width = options.height = 32;
    options.batch = batch;
    return options;
}

static char *tuned(const dnt_backend *card, dnt_options options) {
    char *report;
    OK(dnt_tune_on(card, pretended_time, CFG, &options, &report));
    return at_end(free, report);
}

static dnt_detector *detector_on(const dnt_backend *card, dnt_options options) {
    return detector_of(model_on(card, trained_model("shapes-v3")), options);
}

/* The kernel that a new detector gives all convolutions of that size. */
static int kernel_for(const dnt_backend *card, dnt_options options, int size) {
    const dnt_program *program = &detector_on(card, options)->pipeline.network->program;
    int kernel = -1;
    for (const dnt_step *step = program->steps; step < program->steps + program->step_count;
         step++) {
        if (step->op.kind != DNT_OP_CONVOLVE || step->op.convolution.window.size != size) continue;
        CHECK(kernel < 0 || kernel == kernel_number(step->kernel));
        kernel = kernel_number(step->kernel);
    }
    return kernel;
}

static bool is_pointwise(const dnt_task *task) {
    return task->op.convolution.window.size == 1;
}

static double five_wins_on_windows(const dnt_task *task, int kernel, bool in_network) {
    return kernel == 5 && !is_pointwise(task)   ? 60
           : kernel == 3 && !is_pointwise(task) ? 80
                                                : 100 + kernel;
}

TEST(tune_stores_the_quickest_kernels_and_detectors_use_them) {
    const dnt_backend *card = timekeeping_card(five_wins_on_windows);
    pretend.noise = 0.01;
    const char *report = tuned(card, small_options(1));
    tuned_times times = times_in(report, 1);
    NEAR(times.untuned, 1.9, 0.03);
    NEAR(times.tuned, 1.9 - 0.04 * times.changed, 0.03);
    CHECK(times.changed > 5 && strstr(report, "/Pretend-Card-8-GB.tuning\n"));
    CHECK(kernel_for(card, small_options(1), 3) == 5 && kernel_for(card, small_options(1), 1) == 0);

    dnt_options wider = small_options(1), in_fp16 = small_options(1);
    wider.width *= 3;
    in_fp16.mode = DNT_FP16;
    CHECK(kernel_for(card, small_options(2), 3) == 0 && kernel_for(card, wider, 3) == 0 &&
          kernel_for(card, in_fp16, 3) == 0);
    /* The stored name is no longer among the candidates. */
    pretend.kernels = 5;
    CHECK(kernel_for(card, small_options(1), 3) == 0);
}

static double five_wins_only_alone(const dnt_task *task, int kernel, bool in_network) {
    if (kernel == 5) return in_network ? 30 : 15;
    return kernel == 3 && !is_pointwise(task) ? 16 : 25 + kernel;
}

TEST(tune_believes_the_network_over_a_kernel_alone) {
    const dnt_backend *card = timekeeping_card(five_wins_only_alone);
    tuned(card, small_options(1));
    CHECK(kernel_for(card, small_options(1), 3) == 3 && kernel_for(card, small_options(1), 1) == 0);
}

static double none_gains_in_the_network(const dnt_task *task, int kernel, bool in_network) {
    return kernel > 0 && !in_network ? 90 : 100;
}

TEST(tune_does_not_take_noise_for_a_gain) {
    int lucky = 0;
    for (int i = 0; i < 10; i++) {
        const dnt_backend *card = timekeeping_card(none_gains_in_the_network);
        pretend.noise = 0.2;
        tuned_times times = times_in(tuned(card, small_options(1)), 1);
        lucky += times.changed > 0 || times.tuned != times.untuned ||
                 kernel_for(card, small_options(1), 3) != 0;
        release_scratch();
    }
    CHECK(lucky == 0);
}

TEST(tune_never_stores_a_kernel_that_is_wrong) {
    for (dnt_mode mode = DNT_FP16; mode <= DNT_FP32; mode++) {
        const dnt_backend *card = timekeeping_card(five_wins_on_windows);
        pretend.only_keeps_time = false;
        pretend.skips_launches = true;
        pretend.wrong_kernel = 5;
        dnt_options options = small_options(2);
        options.mode = mode;
        char **warnings = hear_warnings(&options);
        tuned(card, options);
        CHECK(strstr(*warnings, "<odd 5> disagrees with the default on fp") &&
              !strstr(*warnings, "<odd 3>"));
        CHECK(kernel_for(card, options, 3) == 3);
    }
}

static double five_wins_on_followers(const dnt_task *task, int kernel, bool in_network) {
    return kernel == 5 && dnt_has_follower(&task->op) ? 60 : 100 + kernel;
}

static int count_steps_with_kernel(const dnt_backend *card, dnt_options options, int kernel) {
    const dnt_program *program = &detector_on(card, options)->pipeline.network->program;
    int count = 0;
    for (int i = 0; i < program->step_count; i++)
        count += kernel_number(program->steps[i].kernel) == kernel;
    return count;
}

/* The wrong kernel spoils the follower's output alone. */
TEST(tune_chooses_for_fused_steps_and_compares_both_their_outputs) {
    for (int is_wrong = 0; is_wrong <= 1; is_wrong++) {
        const dnt_backend *card = timekeeping_card(five_wins_on_followers);
        pretend.joins_convolutions = pretend.skips_launches = true;
        pretend.only_keeps_time = false;
        pretend.wrong_kernel = 5 * is_wrong;
        dnt_options options = small_options(2);
        char **warnings = hear_warnings(&options);
        tuned(card, options);
        CHECK((strstr(*warnings, "<odd 5> disagrees") != NULL) == is_wrong);
        CHECK((count_steps_with_kernel(card, options, 5) == 0) == is_wrong);
    }
}

static double slowness;

/* YOLOv3 takes an H100 about 0.4 ms, and 0.2 ms for each picture. */
static double slow_cost(const dnt_task *task, int kernel, bool in_network) {
    double share = kernel == 2 ? 0.8 : 1 + kernel % 7 / 2.0;
    return slowness * (400 + 200 * task->output.n) / 19 * share;
}

TEST(tune_keeps_to_a_minute_on_slow_cards_and_to_seconds_on_fast_ones) {
    const struct {
        double slowness, seconds;
        int batch, largest_batch;
    } cards[] = {{1, 8, 0, 32}, {1, 2, 1, 1}, {50, 50, 0, 32}, {50, 50, 32, 32}, {400, 50, 0, 1}};
    for (int i = 0; i < COUNT(cards); i++) {
        const dnt_backend *card = timekeeping_card(slow_cost);
        pretend.kernels = DNT_MOST_CANDIDATES;
        slowness = cards[i].slowness;
        const char *report = tuned(card, small_options(cards[i].batch));
        describe_case("card %d took %.1f s:\n%s", i, pretend.clock / 1e6, report);
        CHECK(pretend.clock < cards[i].seconds * 1e6);
        CHECK(kernel_for(card, small_options(cards[i].largest_batch), 3) == 2);
        CHECK(!strstr(report, "   32  left out for lack of time") == (slowness < 100));
    }
}

static double number_of_the_batch_wins(const dnt_task *task, int kernel, bool in_network) {
    return kernel == task->output.n ? 50 : 100;
}

static int kernel_run_for(dnt_detector *detector, int count) {
    dnt_network *network = detector->pipeline.network;
    OK(dnt_network_run(network, count));
    return first_kernel_of(network->executables[count - 1]);
}

TEST(tune_merges_batches_and_changes_no_kernel_of_a_running_process) {
    const dnt_backend *card = timekeeping_card(number_of_the_batch_wins);
    tuned(card, small_options(4));
    tuned(card, small_options(1));
    dnt_detector *free_to_choose = detector_on(card, small_options(4)),
                 *same_bits = detector_on(card, small_options(4));
    same_bits->pipeline.network->keeps_kernels = true;
    tuned(card, small_options(2));
    CHECK(kernel_run_for(free_to_choose, 4) == 4 && kernel_run_for(free_to_choose, 1) == 1);
    CHECK(kernel_run_for(free_to_choose, 2) == 0 && kernel_for(card, small_options(2), 3) == 0);
    CHECK(kernel_run_for(same_bits, 1) == 4);

    /* Another spelling is read afresh, as by another process. */
    set_variable("DARKNET_TURBO_TUNING", format("%s/.", getenv("DARKNET_TURBO_TUNING")));
    CHECK(kernel_for(card, small_options(2), 3) == 2 && kernel_for(card, small_options(4), 3) == 4);
}

TEST(tune_for_other_kernels_is_ignored_with_one_message) {
    const dnt_backend *card = timekeeping_card(five_wins_on_windows);
    dnt_options options = small_options(1);
    char **warnings = hear_warnings(&options);
    tuned(card, options);
    pretend.identity = "Pretend Card, kernels 2";
    CHECK(kernel_for(card, options, 3) == 0 && kernel_for(card, options, 3) == 0);
    const char *said = strstr(*warnings, "made for \"Pretend Card, kernels 1\"");
    EXPECT(said && !strstr(said + 1, "made for") && strstr(said, "ignored"), "%s", *warnings);
}

static dnt_status allocate_little(dnt_memory memory, size_t bytes, void **zeroed) {
    if (bytes > 3000000) return DNT_FAIL(DNT_NO_MEMORY, "out of GPU memory");
    return dnt_reference_backend()->memory->allocate(memory, bytes, zeroed);
}

TEST(tune_leaves_out_a_usual_batch_that_the_card_has_no_room_for) {
    dnt_backend card = *timekeeping_card(five_wins_on_windows);
    dnt_memory_table memory = *card.memory;
    memory.allocate = allocate_little;
    card.memory = &memory;
    dnt_options options = small_options(0);
    options.width = options.height = 64;
    char *report = tuned(&card, options);
    EXPECT(times_in(report, 8).changed > 0 && strstr(report, "32  left out: out of GPU memory"),
           "%s", report);
    options.batch = 32;
    FAILS(dnt_tune_on(&card, pretended_time, CFG, &options, &report), DNT_NO_MEMORY, "GPU memory");
}

static double second_wins_once(const dnt_task *task, int kernel, bool in_network) {
    return kernel == 1 && task->inputs[0].c == 3 ? 1e5 : 1e6;
}

TEST(tune_survives_each_failed_allocation) {
    const dnt_backend *card = timekeeping_card(second_wins_once);
    pretend.kernels = 2;
    dnt_options options = small_options(1);
    int number = 0;
    for (bool failed = true; failed;) {
        char *report;
        fail_allocation(++number);
        dnt_status status = dnt_tune_on(card, pretended_time, CFG, &options, &report);
        failed = allocation_failed();
        EXPECT(status == (failed ? DNT_NO_MEMORY : DNT_OK) && !report == failed,
               "allocation %d: %s", number, dnt_error());
        free(report);
    }
    CHECK(number > 100 && kernel_for(card, options, 1) == 0);
}

static void expect_values_in_range(const char *cfg) {
    dnt_graph *graph = at_end((void (*)(void *))dnt_graph_free, scratch(sizeof *graph));
    if (dnt_read_graph(cfg, NULL, graph) || graph->input.c != 3) return;
    OK(dnt_invent_weights(graph));
    dnt_model *model;
    dnt_network *network;
    OK(dnt_model_open(graph, dnt_reference_backend(), 0, &model));
    dnt_target target = {.type = DNT_F32, 64, 64, 1, .keeps_layers = true};
    OK(dnt_network_open(model, target, NULL, &network));
    dnt_model_release(model);
    at_end((void (*)(void *))dnt_network_close, network);
    size_t inputs = dnt_pixel_offset(network->input, 1, 0, 0);
    memcpy(network->input.data, random_floats(inputs, -1, 1), inputs * sizeof(float));
    OK(dnt_network_run(network, 1));
    for (int i = 0; i < network->program.step_count; i++) {
        dnt_tensor out = dnt_network_task(network, i).output;
        double squares = 0;
        for (int pixel = 0; pixel < dnt_pixels(out); pixel++)
            for (int c = 0; c < out.c; c++)
                squares += pow(((float *)out.data)[(size_t)pixel * out.pitch + c], 2);
        double size = sqrt(squares / dnt_pixels(out) / out.c);
        EXPECT(size > 0.02 && size < 30, "%s: step %d has values of about %g", cfg, i, size);
    }
}

TEST(tune_invents_weights_that_keep_values_in_range) {
    glob_t *found = at_end((void (*)(void *))globfree, scratch(sizeof *found));
    const char *named = getenv("DNT_TEST_CFGS");
    CHECK(glob(named ? named : "models/*.cfg", 0, NULL, found) == 0);
    for (size_t i = 0; i < found->gl_pathc; i++)
        expect_values_in_range(found->gl_pathv[i]);

    /* Unless the filters make up for it, each block doubles the variance. */
    char *cfg = "[net]\nwidth=64\nheight=64\nchannels=3\n[conv]\nfilters=16\nactivation=linear\n";
    for (int block = 0; block < 60; block++)
        cfg = format("%s[conv]\nfilters=16\nsize=3\npad=1\nbatch_normalize=1\nactivation=mish\n"
                     "[dropout]\n[shortcut]\nfrom=-3\n",
                     cfg);
    cfg = write_text("deep.cfg", format("%s[yolo]\nclasses=11\nnum=1\nanchors=9,9\n", cfg));
    char *text;
    OK(dnt_describe(cfg, NULL, &text));
    free(text);
    expect_values_in_range(cfg);
}

TEST(tune_names_what_it_lacks) {
    dnt_options options = options_for(DNT_CPU);
    char *report = "stale";
    FAILS(dnt_tune("absent.cfg", &options, &report), DNT_BAD_FILE, "absent.cfg");
    CHECK(!report);
    FAILS(dnt_tune(NULL, NULL, &report), DNT_BAD_ARGUMENT, "null");
    set_variable("DARKNET_TURBO_TUNING", "OFF");
    FAILS(dnt_tune(CFG, &options, &report), DNT_BAD_ARGUMENT, "DARKNET_TURBO_TUNING is off");
}
