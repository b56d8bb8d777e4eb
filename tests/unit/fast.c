/* The CPU's fast back end against the reference, with each instruction set that runs here. */
#include "cpu/fast/fast.h"
#include "support/convolutions.h"
#include "support/models.h"

static void restore_settings(void *unused) {
    const dnt_cpu_kernels *tables[DNT_MOST_INSTRUCTION_SETS];
    dnt_fast_kernels = tables[dnt_list_cpu_kernels(tables) - 1];
    dnt_set_threads(0);
}

/* Until the scratch memory goes. More threads than cores divide the work as a large machine does.
 * False past the last instruction set. */
static bool use(int set, int threads) {
    const dnt_cpu_kernels *tables[DNT_MOST_INSTRUCTION_SETS];
    release_scratch();
    if (set >= dnt_list_cpu_kernels(tables)) return false;
    dnt_cpu_backend();
    at_end(restore_settings, &dnt_fast_kernels);
    dnt_fast_kernels = tables[set];
    dnt_resize_pool(threads);
    describe_case("%s on %d threads", tables[set]->name, threads);
    return true;
}

static void check_convolutions(convolution (*draw)(void), int count) {
    for (int i = 0; i < cases(count); i++) {
        convolution c = draw();
        for (int set = 0; use(set, PICK(1, 2, 5, 16)); set++)
            CHECK(passes_if_taken(dnt_cpu_backend(), DNT_F32, c));
    }
}

static void check_subject(dnt_subject subject, int count) {
    for (int set = 0; use(set, 3); set++)
        expect_pass(dnt_cpu_backend(), subject, cases(count));
}

static convolution any_dense(void) {
    convolution c = random_convolution();
    c.is_first_layer = PICK(0, 0, 0, 1);
    if (c.is_first_layer) c.input.c = random_int(1, 4);
    /* Most windows at the border of this one are all padding. */
    if (PICK(0, 0, 0, 0, 0, 1) && c.input.c < 32) c.window.pad = 7;
    if (c.input.c <= 32 && PICK(0, 0, 1)) return pooled(c, PICK(1, 3, 3));
    return c;
}

TEST(fast_dense_convolutions) {
    check_convolutions(any_dense, 60);
}

/* Both of its kernels are tried, Winograd's and the direct one. */
static convolution any_three_by_three(void) {
    convolution c = centred(random_convolution(), 3, 1);
    c.input.n = PICK(1, 1, 2);
    if (c.input.h >= 3 && c.input.w >= 3) c.window.pad = PICK(1, 1, 1, 0, 2);
    return c.input.c <= 64 && PICK(0, 0, 1) ? pooled(c, 3) : c;
}

TEST(fast_winograd) {
    check_convolutions(any_three_by_three, 30);
}

static convolution any_grouped(void) {
    return PICK(0, 0, 0, 1) ? any_convolution_in_bands() : any_grouped_convolution(PICK(0, 1));
}

TEST(fast_grouped_and_depthwise_convolutions) {
    check_convolutions(any_grouped, 40);
}

TEST(fast_bottlenecks) {
    check_convolutions(any_bottleneck, 60);
}

/* Too large for the cache, so that regions meet along both axes. */
static convolution any_wide(void) {
    convolution c = PICK(0, 1) ? any_bottleneck() : any_dense();
    if (c.window.size) c = centred(c, 3, c.ending == DNT_THEN_POOL ? 1 : PICK(1, 2));
    c.input = (dnt_size){1, 2 * random_int(3, 12), 2 * random_int(150, 200), c.input.c};
    if (!c.leads->outputs) c.input.c = dnt_min(c.input.c, 24);
    if (!c.leads->outputs) c.main.outputs = dnt_min(c.main.outputs, 40);
    return c;
}

TEST(fast_wide_pictures) {
    check_convolutions(any_wide, 10);
}

TEST(fast_cases_of_check) {
    if (is_quick_run()) SKIP("these take long under a sanitizer or an emulator");
    expect_pass(dnt_cpu_backend(), dnt_convolutions_subject, dnt_convolutions_subject.questions);
}

TEST(fast_pools_and_copies) {
    check_subject(dnt_pools_subject, 60);
    check_subject(dnt_copies_subject, 60);
    check_subject(dnt_reorgs_subject, 10);
}

TEST(fast_sums_products_and_activations) {
    check_subject(dnt_sums_and_products_subject, 20 * DNT_ACTIVATIONS);
}

TEST(fast_preprocessing) {
    check_subject(dnt_preprocessing_subject, 30);
}

TEST(fast_head_activation) {
    check_subject(dnt_head_activation_subject, 60);
}

static float *activated(const dnt_backend *backend, dnt_activation activation, float *values,
                        int count) {
    dnt_tensor input = {values, 1, 1, 1, count, count, DNT_F32, 0}, output = input;
    output.data = scratch(count * sizeof *values);
    dnt_task task = {{DNT_OP_ADD, .elementwise = {activation}}, .inputs = {input}, output, 1};
    OK(backend->execution->run(&task, NULL));
    return output.data;
}

TEST(fast_activations_hold_far_out_and_keep_nan) {
    for (int set = 0; use(set, 1); set++)
        for (dnt_activation activation = 0; activation < DNT_ACTIVATIONS; activation++) {
            float values[] = {NAN, 0,   1e-30f, -1e-3f, 9,    -9,    19.9f, 20.1f,
                              45,  -45, 87.5f,  -88,    1e4f, -1e4f, 1e12f, -1e12f};
            const float *ours = activated(dnt_cpu_backend(), activation, values, COUNT(values)),
                        *defined =
                            activated(dnt_reference_backend(), activation, values, COUNT(values));
            describe_case("%s with %s", dnt_activation_name(activation), dnt_fast_kernels->name);
            CHECK(isnan(*ours));
            for (int i = 1; i < COUNT(values); i++)
                NEAR(ours[i], defined[i], 1e-6 * (1 + fabsf(defined[i])));
        }
}

/* Of the last picture of a batch. The caller frees them. */
static floats heads_of(const char *model, int batch, bool no_fusion) {
    dnt_options options = options_for(DNT_CPU);
    options.width = is_quick_run() ? 64 : 224;
    options.height = is_quick_run() ? 96 : 160;
    options.batch = batch;
    options.no_fusion = no_fusion;
    dnt_detector *detector = open_detector(trained_model(model), options);
    dnt_picture pictures[] = {random_picture(50, 70, DNT_BGR), random_picture(90, 40, DNT_RGB),
                              load_picture("models/shapes.jpg")};
    OK(dnt_detect(detector, pictures + COUNT(pictures) - batch, batch));
    floats heads = detector_heads(detector, batch - 1, DNT_REGION);
    heads.values =
        memcpy(malloc(heads.count * sizeof(float)), heads.values, heads.count * sizeof(float));
    return heads;
}

/* SSE2 alone has no fused multiply-add, and so has bits of its own. */
static void check_same_bits(const char *model) {
    static const int threads[] = {1, 2, 3, 7, 16};
    floats first = {0};
    bool are_same = true;
    trained_model(model);
    for (int set = 0; use(set, 1); set++)
        for (int i = 0; i < COUNT(threads) && are_same && use(set, threads[i]); i++) {
            floats heads = heads_of(model, i == 2 ? 3 : 1, i == 3);
            if (i == 0 && set < 2) {
                free(first.values);
                first = heads;
                continue;
            }
            are_same = relative_l2(heads.values, first.values, first.count) == 0;
            free(heads.values);
            if (!are_same) free(first.values);
            CHECK(are_same);
        }
    free(first.values);
}

TEST(fast_same_bits_for_any_threads_batch_and_fusion) {
    check_same_bits("shapes-v3");
}

TEST(fast_same_bits_of_trained_models) {
    check_same_bits("yolo-fastest");
    if (!is_quick_run()) check_same_bits("yolov4-tiny");
}

TEST(fast_leaves_the_callers_floating_point_mode) {
    free(heads_of("shapes-v3", 1, false).values);
    volatile float tiny = 1e-40f;
    CHECK(tiny / 2 > 0);
}
