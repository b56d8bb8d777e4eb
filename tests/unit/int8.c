/* int8's arithmetic, which tensors may take it, and whole networks in it. */
#include "support/int8.h"

#include "calibrate/scales.h"
#include "cpu/reference/reference.h"
#include "engine/calibration_file.h"
#include "graph/int8.h"
#include "reader/reader.h"
#include "support/pretend_card.h"

/* A 1x1 convolution of one pixel on the reference. */
static float *convolved(dnt_tensor in, dnt_filter_source filter, float out_scale) {
    int outputs = filter.shape.outputs;
    float *room = scratch((dnt_filter_weights(filter.shape) + outputs) * sizeof *room);
    filter = dnt_quantize_filter(filter, in.scale, room);
    void *packed = scratch(dnt_cpu_filter_bytes(filter.shape, DNT_I8));
    OK(dnt_cpu_pack_filter(&filter, DNT_I8, packed, NULL, NULL));
    dnt_tensor out = {
        scratch(outputs * sizeof(float)), 1, 1, 1, outputs, outputs, DNT_F32, out_scale};
    dnt_op op = {DNT_OP_CONVOLVE,
                 .convolution = {filter.shape, {1, 1, 1, 0, 1}, .activation = DNT_LINEAR}};
    OK(dnt_cpu_run(&(dnt_task){op, .inputs = {in}, out, 1, .constants = {packed}}, NULL));
    return out.data;
}

TEST(int8_arithmetic_worked_out_by_hand) {
    /* The inputs are 2 and -4. The weights become 127 and 0, 127 and 2, -127 and -64, and zeros. */
    float inputs[] = {1, -2};
    const float weights[] = {127, 0.5f, 127, 1.5f, 254, 127, 0, 0}, scales[] = {1, 1, -4, 1},
                biases[] = {-2, 0, 0, 7};
    dnt_tensor in = {inputs, 1, 1, 1, 2, 2, DNT_F32, 0.5f};
    dnt_filter_source filter = {{2, 4, 1, 1, 2}, weights, scales, biases, 0};
    const float expected[][4] = {{125, 123, 8, 7}, {124, 124, 8, 8}, {63.5f, 63.5f, 8, 7}};
    const float out_scales[] = {0, 2, 0.5f};
    for (int i = 0; i < COUNT(out_scales); i++) {
        const float *out = convolved(in, filter, out_scales[i]);
        for (int c = 0; c < 4; c++)
            NEAR(out[c], expected[i][c], 0);
    }
}

/* In floats the first half would pass 2^24, and lose the odd product. */
TEST(int8_sums_are_exact) {
    enum { INPUTS = 4097 };
    float *inputs = scratch(INPUTS * sizeof *inputs), *weights = scratch(INPUTS * sizeof *weights);
    for (int i = 0; i < INPUTS; i++) {
        inputs[i] = i == INPUTS / 2 ? 1 : 127;
        weights[i] = i == INPUTS / 2 ? 1 : i < INPUTS / 2 ? 127.0f : -127.0f;
    }
    dnt_filter_source filter = {{INPUTS, 1, 1, 1, INPUTS}, weights, (float[]){1}, (float[]){0}, 0};
    NEAR(*convolved((dnt_tensor){inputs, 1, 1, 1, INPUTS, INPUTS, DNT_F32, 1}, filter, 0), 1, 0);
}

/* Each layer's group as a number, or a dash, without the head and its convolution. */
static void expect_groups(const char *layers, const char *groups, const char *stages) {
    describe_case("%s", layers);
    dnt_graph graph;
    OK(dnt_read_graph(write_text("groups.cfg", format("[net]\nwidth=16\nheight=16\nchannels=3\n%s"
                                                      "[conv]\nfilters=6\nactivation=linear\n"
                                                      "[yolo]\nclasses=1\nanchors=1,1\n",
                                                      layers)),
                      NULL, &graph));
    int *found[2];
    OK(dnt_find_int8_groups(&graph, &found[0]));
    OK(dnt_find_int8_stages(&graph, &found[1]));
    char *texts[] = {scratch(graph.count), scratch(graph.count)};
    for (int kind = 0; kind < 2; kind++) {
        for (int i = 0; i < graph.count - 2; i++)
            texts[kind][i] = "-0123456789"[found[kind][i] - DNT_NO_GROUP];
        free(found[kind]);
    }
    dnt_graph_free(&graph);
    EXPECT(!strcmp(texts[0], groups) && !strcmp(texts[1], stages), "%s and %s", texts[0], texts[1]);
}

#define CONV(filters) "[conv]\nsize=3\npad=1\nactivation=leaky\nfilters=" #filters "\n"

TEST(int8_groups_and_stages) {
    expect_groups(CONV(32) CONV(16) CONV(40) CONV(32), "01-3", "---3");
    expect_groups(CONV(32) CONV(32)
                      CONV(32) "[route]\nlayers=-1,-2\n[maxpool]\nsize=2\nstride=2\n[upsample]\n",
                  "011111", "-11111");
    expect_groups(CONV(32) CONV(32) CONV(40) "[route]\nlayers=-1,-2\n", "0---", "----");
    expect_groups(CONV(32) CONV(32) "[upsample]\nscale=2\n" CONV(32), "0--3", "---3");
    expect_groups(CONV(32) CONV(32) CONV(32) "groups=32\n" CONV(32) CONV(32), "0--34", "----4");
    expect_groups(CONV(32) CONV(64) CONV(32) CONV(64) "[shortcut]\nfrom=-3\n", "01234", "-11-1");
    expect_groups(CONV(32) CONV(64) CONV(24) CONV(64) "[shortcut]\nfrom=-3\n", "01-34", "-----");
    expect_groups("[maxpool]\nsize=2\nstride=2\n" CONV(32) "activation=leaky\nantialiasing=1\n",
                  "--", "--");
}

/* Every tensor that can be int8 is, whether or not that gains time. Null if none can. */
static float *all_scales(model_files files, dnt_picture picture) {
    dnt_model *model = model_on(dnt_cpu_backend(), files);
    int *groups, layers = model->graph.count;
    OK(dnt_find_int8_groups(&model->graph, &groups));
    float *scales = scratch(layers * sizeof *scales);
    dnt_frame frame = dnt_frame_of(picture);
    OK(dnt_choose_scales(model, options_for(DNT_CPU), at_end(free, groups), &frame, 1, scales));
    for (int i = 0; i < layers; i++)
        if (scales[i]) return scales;
    return NULL;
}

static floats heads_on(const dnt_backend *backend, model_files files, const float *scales,
                       dnt_picture picture, bool unfused) {
    dnt_model *model = model_on(backend, files);
    size_t bytes = model->graph.count * sizeof *scales;
    if (scales) model->graph.int8_scales = memcpy(malloc(bytes), scales, bytes);
    dnt_options options = options_for(DNT_CPU);
    options.mode = backend->is_gpu ? DNT_INT8 : DNT_CPU;
    options.no_fusion = unfused;
    dnt_detector *detector = detector_of(model, options);
    OK(dnt_detect(detector, &picture, 1));
    CHECK(dnt_get(detector, DNT_MODE) == (int)options.mode);
    return detector_heads(detector, 0, DNT_REGION);
}

static double distance(floats a, floats b) {
    return relative_l2(a.values, b.values, b.count);
}

/* A value that rounds the other way moves later ones, so two back ends differ by about as much as
 * int8 differs from floats. A mistaken scale or type is far more. */
static void check_random_graphs(const dnt_backend *backend) {
    int quantized = 0, count = cases(60);
    for (int i = 0; i < count || !quantized; i++, release_scratch()) {
        char *cfg = random_cfg((graph_rules){.alexeyab = true, .channels = 3, .batch = 1});
        describe_case("%s", cfg);
        dnt_picture picture = random_picture(40, 30, DNT_RGB);
        model_files files = generated_model(cfg, picture);
        const float *scales = all_scales(files, picture);
        if (!scales) continue;
        quantized++;
        const dnt_backend *reference = dnt_reference_backend();
        floats defined = heads_on(reference, files, scales, picture, true);
        double rounding = distance(defined, heads_on(reference, files, NULL, picture, true));
        NEAR(distance(heads_on(reference, files, scales, picture, false), defined), 0, 0);
        NEAR(distance(heads_on(backend, files, scales, picture, i % 4 == 0), defined), 0,
             1.5 * rounding + (backend->is_gpu ? 5e-2 : 1e-4));
    }
}

TEST(int8_random_graphs_on_the_cpu) {
    check_random_graphs(dnt_cpu_backend());
}

TEST(int8_random_graphs_on_a_pretended_card) {
    check_random_graphs(pretend_card());
}

TEST(int8_random_graphs_gpu) {
    check_random_graphs(need_gpu());
}

static void check_trained_model(const dnt_backend *backend, const char *name, dnt_picture picture) {
    model_files files = trained_model(name);
    const float *scales = all_scales(files, picture);
    floats exact = heads_on(dnt_cpu_backend(), files, NULL, picture, false);
    floats defined = heads_on(dnt_reference_backend(), files, scales, picture, false);
    double rounding = distance(defined, exact);
    EXPECT(rounding > 1e-3 && rounding < 0.15, "%s: int8 is %g from fp32", name, rounding);
    NEAR(distance(heads_on(backend, files, scales, picture, false), defined), 0, rounding);
}

ON_BOTH(int8, built_in_models_follow_the_reference) {
    const dnt_backend *backend = mode == DNT_CPU ? dnt_cpu_backend() : need_gpu();
    check_trained_model(backend, "shapes-v3", load_picture("models/shapes.jpg"));
    check_trained_model(backend, "shapes-v2", load_picture("models/shapes.jpg"));
}

ON_BOTH(int8, yolov4_tiny_follows_the_reference) {
    if (is_quick_run()) SKIP("slow under a sanitizer");
    check_trained_model(mode == DNT_CPU ? dnt_cpu_backend() : need_gpu(), "yolov4-tiny",
                        load_picture(*photos(&(int){0})));
}

static dnt_options calibrated_options(dnt_mode mode, model_files files) {
    dnt_options options = options_for(mode);
    if (mode == DNT_CPU)
        options.calibration = format("%s" DNT_CALIBRATION_SUFFIX, files.weights);
    else
        options.mode = DNT_INT8;
    return options;
}

ON_BOTH(int8, shared_detectors_and_queues_stay_in_it) {
    model_files files = calibrated_shapes();
    dnt_picture picture = load_picture("models/shapes.jpg");
    dnt_detector *detector = open_detector(files, calibrated_options(mode, files)), *shared;
    CHECK(dnt_get(detector, DNT_MODE) == (mode == DNT_CPU ? DNT_CPU : DNT_INT8));
    box_list boxes = detect_one(detector, picture),
             in_floats = detect_one(open_detector(files, options_for(mode)), picture);
    CHECK(boxes.count == in_floats.count && !are_identical(boxes, in_floats));
    OK(dnt_share(detector, NULL, &shared));
    CHECK(are_identical(detect_one(at_end((void (*)(void *))dnt_close, shared), picture), boxes));

    dnt_queue *queue = open_queue(detector, (dnt_queue_options){.batch = 1, .card_count = 2});
    dnt_frame frame = dnt_frame_of(picture);
    for (int i = 0; i < 4; i++) {
        dnt_result *result;
        OK(dnt_queue_submit(queue, &frame, i, DNT_FOREVER));
        OK(dnt_queue_receive(queue, i, DNT_FOREVER, &result));
        at_end((void (*)(void *))dnt_result_free, result);
        CHECK(are_identical((box_list){(dnt_box *)result->boxes, result->count}, boxes));
    }
}

static void keep_layer_12(void *kept, const dnt_layer_output *output) {
    size_t count = (size_t)output->width * output->height * output->channels;
    if (output->layer == 12)
        *(floats *)kept = (floats){
            memcpy(scratch(count * sizeof(float)), output->values, count * sizeof(float)), count};
}

ON_BOTH(int8, layers_are_shown_as_what_they_stand_for) {
    model_files files = calibrated_shapes();
    dnt_options both[] = {calibrated_options(mode, files), options_for(mode)};
    floats shown[2];
    for (int i = 0; i < 2; i++) {
        both[i].on_layer = keep_layer_12;
        both[i].layer_context = &shown[i];
        detect_one(open_detector(files, both[i]), load_picture("models/shapes.jpg"));
    }
    double apart = distance(shown[0], shown[1]);
    EXPECT(apart > 2e-3 && apart < 0.1, "they are %g apart", apart);
}
