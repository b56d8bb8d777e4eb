/* Stock's heads and boxes, through the hooks and through our reader. */
#include "host/host.h"

#include <glob.h>

static const float THRESHOLD = 0.25f, OVERLAP = 0.45f;

typedef struct {
    floats heads;
    box_list before, after; /* NMS */
} result;

typedef struct {
    double worst;
    double errors, sizes; /* sums of squares */
    agreement before, after;
    bool has_only_heads; /* stock makes no boxes of the latest model */
} pool;

static result from_host(network *net, dnt_picture picture, bool is_hooked) {
    float *input = letterboxed(net, picture).data;
    if (is_hooked)
        predict_hooked(net, input);
    else
        predict(net, input);
    result made = {.heads = host_heads(net, 0)};
    made.after = host_boxes(net, picture, THRESHOLD, OVERLAP);
    /* For a tree, asking for boxes changes the heads. */
    if (net->layers[net->n - 1].softmax_tree) predict(net, input);
    made.before = host_boxes(net, picture, THRESHOLD, 1);
    return made;
}

static result from_reader(dnt_detector *detector, dnt_picture picture) {
    dnt_options all = detector->options;
    all.overlap = 1;
    dnt_detector *unsuppressed;
    OK(dnt_share(detector, &all, &unsuppressed));
    result made = {.before = detect_one(unsuppressed, picture),
                   .after = detect_one(detector, picture)};
    dnt_close(unsuppressed);
    made.heads = detector_heads(detector, 0, (dnt_head_kind)HOST_REGION);
    return made;
}

static void add_to_pool(pool *p, result ours, result stock, double tolerance) {
    check_heads(ours.heads, stock.heads, tolerance);
    double error = relative_l2(ours.heads.values, stock.heads.values, stock.heads.count), size = 0;
    for (size_t i = 0; i < stock.heads.count; i++)
        size += (double)stock.heads.values[i] * stock.heads.values[i];
    p->worst = fmax(p->worst, error);
    p->errors += error * error * size;
    p->sizes += size;
    if (p->has_only_heads) return;
    tally_agreement(ours.before, stock.before, THRESHOLD, &p->before);
    tally_agreement(ours.after, stock.after, THRESHOLD, &p->after);
}

/* The bound on the heads is over all the pictures; one alone may be twice as far off in fp16. The
 * tallies count both sides' boxes. */
static void check_pool(const char *what, pool p, int least_boxes, dnt_mode mode) {
    printf("  %s: heads within %.1e (worst picture %.1e), %d/%d boxes paired before NMS, %d/%d "
           "after\n",
           what, sqrt(p.errors / p.sizes), p.worst, p.before.paired, p.before.needed,
           p.after.paired, p.after.needed);
    NEAR(sqrt(p.errors / p.sizes), 0, mode == DNT_FP16 ? 5e-3 : fmax(1e-4, STOCK_NOISE));
    CHECK(p.has_only_heads || p.after.needed >= 2 * least_boxes);
    CHECK(p.before.paired == p.before.needed);
    CHECK(p.after.paired >= 0.99 * p.after.needed);
}

static void pool_model(const char *name, char **paths, int count, dnt_mode mode, pool pools[2]) {
    use_mode(mode);
    describe_case("%s", name);
    model_files model = for_this_host(trained_model(name));
    network *stock = load_stock_model(model, 1), *hooked = load_model(model, 1);
    dnt_detector *detector = open_detector(model, options_for(mode));
    result *expected = scratch(count * sizeof *expected);
    dnt_picture *pictures = scratch(count * sizeof *pictures);
    pools[0].has_only_heads = pools[1].has_only_heads = !makes_boxes(stock);
    switch_mode("off");
    for (int i = 0; i < count; i++)
        expected[i] = from_host(stock, pictures[i] = load_picture(paths[i]), false);
    use_mode(mode);
    for (int i = 0; i < count; i++) {
        add_to_pool(&pools[0], from_host(hooked, pictures[i], true), expected[i],
                    mode == DNT_FP16 ? 1e-2 : 1e-4);
        add_to_pool(&pools[1], from_reader(detector, pictures[i]), expected[i],
                    mode == DNT_FP16 ? 1e-2 : 1e-4);
    }
}

static void check_coco_models(dnt_mode mode) {
    static const char *const models[] = {"yolo-fastest", "yolov3-nano", "yolo-lite-coco",
                                         "yolov4-tiny"};
    /* Under a sanitizer, each picture takes many seconds. */
    bool all = !is_quick_run();
    /* The last has grouped routes, which only AlexeyAB's darknet reads. */
    for (int m = 0; m < COUNT(models) - !IS_NEWER_FORK; m++) {
        pool pools[2] = {0};
        int count;
        char **paths = photos(&count);
        pool_model(models[m], paths, all ? count : 1, mode, pools);
        check_pool(format("%s, hooks", models[m]), pools[0], all ? 200 : 2, mode);
        check_pool(format("%s, reader", models[m]), pools[1], all ? 200 : 2, mode);
        release_scratch();
    }
}

TEST(host_coco_models_cpu) {
    check_coco_models(DNT_CPU);
}
TEST(host_coco_models_fp32) {
    check_coco_models(DNT_FP32);
}
TEST(host_coco_models_fp16) {
    check_coco_models(DNT_FP16);
}

ON_BOTH(host, other_models) {
    pool pools[2] = {0};
    int count;
    char **paths = photos(&count), *face = test_data("formats/jpeg/hopper.jpg");
    pool_model("yolo-lite-voc", paths, cases(6), mode, pools);
    pool_model("dronetv3", paths, cases(2), mode, pools);
    if (IS_NEWER_FORK) pool_model("yoloface", &face, 1, mode, pools);
    check_pool("hooks", pools[0], 3, mode);
    check_pool("reader", pools[1], 3, mode);
}

ON_BOTH(host, built_in_models) {
    pool pools[2] = {0};
    char *path = "models/shapes.jpg";
    if (!IS_HANK) pool_model("shapes-v2", &path, 1, mode, pools);
    pool_model("shapes-v3", &path, 1, mode, pools);
    check_pool("hooks", pools[0], IS_HANK ? 6 : 8, mode);
    check_pool("reader", pools[1], IS_HANK ? 6 : 8, mode);
}

static void check_random_graph(dnt_mode mode, int batch, agreement *tally) {
    double tolerance = mode == DNT_FP16 ? 5e-2 : 1e-4;
    int channels = PICK(1, 3, 3);
    dnt_picture pictures[3] = {0};
    for (int i = 0; i < batch; i++)
        pictures[i] = random_picture(random_int(40, 70), random_int(40, 70),
                                     channels == 1 ? DNT_GRAY : DNT_RGB);
    model_files model = generated_model(
        random_cfg((graph_rules){IS_NEWER_FORK, !HOST_HAS_GPU, channels, batch, IS_HANK}),
        pictures[0]);
    network *stock = load_stock_model(model, batch), *hooked = load_model(model, batch);
    float *input = scratch(sizeof(float) * stock->inputs * batch);
    switch_mode("off");
    for (size_t i = 0; i < (size_t)batch; i++)
        memcpy(input + i * stock->inputs, letterboxed(stock, pictures[i]).data,
               stock->inputs * sizeof(float));
    predict(stock, input);
    floats expected[3];
    for (int i = 0; i < batch; i++)
        expected[i] = host_heads(stock, i);
    box_list boxes = host_boxes(stock, pictures[0], THRESHOLD, 1);

    switch_mode("layers");
    predict(stock, input);
    for (int i = 0; i < batch; i++)
        check_heads(host_heads(stock, i), expected[i], 1e-5);

    use_mode(mode);
    predict_hooked(hooked, input);
    dnt_options options = options_for(mode);
    options.batch = batch;
    options.overlap = 1;
    dnt_detector *detector = open_detector(model, options);
    OK(dnt_detect(detector, pictures, batch));
    for (int i = 0; i < batch; i++) {
        check_heads(host_heads(hooked, i), expected[i], tolerance);
        check_heads(detector_heads(detector, i, (dnt_head_kind)HOST_REGION), expected[i],
                    tolerance);
    }
    tally_agreement(host_boxes(hooked, pictures[0], THRESHOLD, 1), boxes, THRESHOLD, tally);
    if (makes_boxes(stock))
        tally_agreement(detect_one(detector, pictures[0]), boxes, THRESHOLD, tally);
    CHECK(mode == DNT_FP16 || tally->paired == tally->needed);
}

/* Generated weights amplify rounding more than trained ones, stock's as well as ours. */
static void need_exact_stock(void) {
    if (STOCK_NOISE > 0) SKIP("with cuDNN, stock is too inexact an oracle for generated weights");
}

/* In fp16 with generated weights, before NMS: over all the graphs of a test, and for each cfg. */
static const double LEAST_PAIRED_OVERALL = 0.98, LEAST_PAIRED_OF_ONE_CFG = 0.85;

static void check_share_paired(const char *what, agreement tally, double least) {
    printf("  %s: %d/%d boxes paired before NMS\n", what, tally.paired, tally.needed);
    CHECK(tally.needed > 0 && tally.paired >= least * tally.needed);
}

static void check_random_graphs(dnt_mode mode) {
    need_exact_stock();
    use_mode(mode);
    agreement tally = {0};
    for (int i = 0; i < cases(100); i++) {
        describe_case("graph %d", i);
        check_random_graph(mode, PICK(1, 3), &tally);
        release_scratch();
    }
    describe_case("all graphs");
    check_share_paired("random graphs", tally, LEAST_PAIRED_OVERALL);
}

TEST(host_random_graphs_cpu) {
    check_random_graphs(DNT_CPU);
}
TEST(host_random_graphs_fp32) {
    check_random_graphs(DNT_FP32);
}
TEST(host_random_graphs_fp16) {
    check_random_graphs(DNT_FP16);
}

/* With generated weights. DNT_TEST_CFGS narrows the cfgs. */
TEST(host_full_size_cfgs) {
    need_gpu();
    need_exact_stock();
    if (!HOST_HAS_GPU) SKIP("stock would take minutes on the CPU");
    const char *pattern = getenv("DNT_TEST_CFGS");
    if (!pattern) pattern = format("build/darknet/cfg/yolov[%s]*.cfg", IS_HANK ? "3" : "23");
    glob_t *cfgs = malloc(sizeof *cfgs);
    CHECK(cfgs && glob(pattern, GLOB_BRACE, NULL, cfgs) == 0);
    agreement in_fp16 = {0};
    for (size_t i = 0; i < cfgs->gl_pathc; i++) {
        describe_case("%s", cfgs->gl_pathv[i]);
        dnt_picture picture = load_picture("build/darknet/data/dog.jpg");
        model_files model = generated_model(
            read_file_whole(for_this_host((model_files){cfgs->gl_pathv[i]}).cfg, NULL), picture);
        network *net = load_model(model, 1);
        switch_mode("off");
        result stock = from_host(net, picture, false);
        for (dnt_mode mode = DNT_FP16; mode <= DNT_CPU; mode++) {
            pool both = {0};
            /* Past YOLOv3's depth, storing in fp16 alone costs more: 1.1e-2 on YOLOv4 at 608. */
            double bound = mode != DNT_FP16 ? 1e-4 : net->n <= 120 ? 1e-2 : 3e-2;
            use_mode(mode);
            add_to_pool(&both, from_host(net, picture, true), stock, bound);
            add_to_pool(&both, from_reader(open_detector(model, options_for(mode)), picture), stock,
                        bound);
            check_share_paired(
                format("%s, %s, heads within %.1e", cfgs->gl_pathv[i], mode_name(mode), both.worst),
                both.before, mode == DNT_FP16 ? LEAST_PAIRED_OF_ONE_CFG : 1);
            if (mode != DNT_FP16) continue;
            in_fp16.needed += both.before.needed;
            in_fp16.paired += both.before.paired;
        }
        release_scratch();
    }
    check_share_paired("all cfgs in fp16", in_fp16, LEAST_PAIRED_OVERALL);
    globfree(cfgs);
    free(cfgs);
}
