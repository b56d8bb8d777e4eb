/* darknet_turbo.h as a caller meets it, on the CPU and on the GPU. */
#include "support/models.h"

/* A region of interest: the pitch stays that of the whole. */
static dnt_picture crop(dnt_picture picture, int margin) {
    size_t pitch = 3 * (size_t)picture.width;
    return (dnt_picture){(const char *)picture.pixels + margin * (pitch + 3),
                         picture.width - margin,
                         picture.height - margin,
                         DNT_RGB,
                         0,
                         pitch};
}

ON_BOTH(detector, takes_fewer_or_more_pictures_than_its_batch) {
    dnt_options options = options_for(mode);
    dnt_detector *single = open_detector(trained_model("shapes-v3"), options);
    options.batch = 4;
    dnt_detector *batched = open_detector(trained_model("shapes-v3"), options);
    dnt_picture pictures[9];
    for (int i = 0; i < COUNT(pictures); i++)
        pictures[i] = crop(load_picture("models/shapes.jpg"), 5 * i);
    for (int count = 0; count <= COUNT(pictures); count += 3) {
        OK(dnt_detect(batched, pictures, count));
        for (int i = 0; i < count; i++)
            check_agreement(boxes_of(batched, i), detect_one(single, pictures[i]));
        CHECK(!boxes_of(batched, count).boxes && boxes_of(batched, count).count == 0);
    }
}

ON_BOTH(detector, drops_no_box_at_a_threshold_of_zero) {
    dnt_options options = options_for(mode);
    options.threshold = 0;
    options.overlap = 1;
    options.width = 320;
    options.height = 256;
    box_list all = detect_one(open_detector(trained_model("shapes-v3"), options),
                              load_picture("models/shapes.jpg"));
    CHECK(all.count == (20 * 16 + 40 * 32) * 2 * 3);
    for (int i = 1; i < all.count; i++)
        CHECK(all.boxes[i - 1].score >= all.boxes[i].score);
}

ON_BOTH(detector, gives_finite_boxes_for_slivers) {
    dnt_options options = options_for(mode);
    options.threshold = 0;
    dnt_detector *detector = open_detector(trained_model("shapes-v2"), options);
    for (int i = 0; i < 3; i++) {
        box_list found =
            detect_one(detector, random_picture(i == 1 ? 5000 : 1, i == 2 ? 5000 : 1, DNT_RGB));
        CHECK(found.count > 0);
        for (const dnt_box *box = found.boxes; box < found.boxes + found.count; box++)
            CHECK(isfinite(box->x + box->y + box->width + box->height));
    }
}

typedef struct {
    const dnt_detector *source;
    dnt_picture picture;
    box_list expected;
    int matches;
} worker;

static void *share_and_detect(void *argument) {
    worker *w = argument;
    dnt_detector *own;
    if (dnt_share(w->source, NULL, &own)) return NULL;
    for (int round = 0; round < 5; round++)
        w->matches += !dnt_submit(own, &w->picture, 1) && !dnt_collect(own) &&
                      are_identical(boxes_of(own, 0), w->expected);
    dnt_close(own);
    return NULL;
}

ON_BOTH(detector, threads_get_the_same_bits) {
    worker workers[8];
    pthread_t threads[COUNT(workers)];
    for (int i = 0; i < 2; i++) {
        dnt_detector *detector =
            open_detector(trained_model(i ? "shapes-v2" : "shapes-v3"), options_for(mode));
        dnt_picture picture = load_picture("models/shapes.jpg");
        workers[i] = (worker){detector, picture, detect_one(detector, picture)};
    }
    for (int i = 2; i < COUNT(workers); i++)
        workers[i] = workers[i % 2];
    for (int i = 0; i < COUNT(workers); i++)
        CHECK(pthread_create(&threads[i], NULL, share_and_detect, &workers[i]) == 0);
    for (int i = 0; i < COUNT(workers); i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < COUNT(workers); i++)
        CHECK(workers[i].matches == 5);
}

TEST(detector_goes_on_in_fp32_after_an_overflow) {
    dnt_picture picture = load_picture("models/shapes.jpg");
    dnt_detector *detector = open_detector(amplified(0x1p17f, 0x1p-17f), options_for(DNT_FP16));
    CHECK(dnt_get(detector, DNT_MODE) == DNT_FP16);
    check_agreement(
        detect_one(detector, picture),
        detect_one(open_detector(trained_model("shapes-v3"), options_for(DNT_CPU)), picture));
    CHECK(dnt_get(detector, DNT_MODE) == DNT_FP32);
}

ON_BOTH(detector, reports_a_network_that_overflows_fp32) {
    dnt_picture picture = load_picture("models/shapes.jpg");
    dnt_detector *detector = open_detector(amplified(1e25f, 1e25f), options_for(mode));
    FAILS(dnt_detect(detector, &picture, 1), DNT_NOT_FINITE, "infinite or NaN");
    CHECK(boxes_of(detector, 0).count == 0);
}

TEST(detector_reads_pictures_on_the_device) {
    dnt_detector *detector = open_detector(trained_model("shapes-v3"), options_for(DNT_FP16));
    dnt_picture host = crop(load_picture("models/shapes.jpg"), 0), device = host;
    void *pixels;
    OK(need_gpu()->memory->allocate(DNT_DEVICE_MEMORY, picture_bytes(&host), &pixels));
    OK(need_gpu()->memory->copy(pixels, host.pixels, picture_bytes(&host), NULL));
    OK(need_gpu()->streams->finish(NULL));
    device.pixels = pixels;
    device.on_device = 1;
    CHECK(are_identical(detect_one(detector, device), detect_one(detector, host)));
    need_gpu()->memory->release(DNT_DEVICE_MEMORY, pixels);
}

TEST(detector_refuses_misuse) {
    model_files model = trained_model("shapes-v2");
    dnt_options options = options_for(DNT_CPU);
    dnt_detector *detector = open_detector(model, options), *other;
    dnt_picture picture = random_picture(8, 8, DNT_RGB), two[] = {picture, picture};
    FAILS(dnt_collect(detector), DNT_BAD_ARGUMENT, "nothing was submitted");
    FAILS(dnt_submit(detector, two, 2), DNT_BAD_ARGUMENT, "batch of 1");
    OK(dnt_submit(detector, two, 1));
    FAILS(dnt_detect(detector, two, 1), DNT_BUSY, "not been collected");
    OK(dnt_collect(detector));
    two[1].pitch = 5;
    FAILS(dnt_detect(detector, two, 2), DNT_BAD_ARGUMENT, "picture 1: a pitch of 5");
    FAILS(dnt_detect(NULL, two, 1), DNT_BAD_ARGUMENT, "null");
    atomic_flag_test_and_set(&detector->busy);
    FAILS(dnt_detect(detector, two, 1), DNT_BUSY, "another thread");

    FAILS(dnt_open(model.cfg, model.weights, &(dnt_options){0}, &other), DNT_BAD_ARGUMENT,
          "DNT_DEFAULT_OPTIONS");
    options.threshold = NAN;
    FAILS(dnt_share(detector, &options, &other), DNT_BAD_ARGUMENT, "threshold");
    options = options_for(DNT_CPU);
    options.batch = 100000;
    FAILS(dnt_share(detector, &options, &other), DNT_BAD_ARGUMENT, "batch");
    CHECK(!other);
}

/* Without that fork at hand, this is what takes AlexeyAB's layers through programs of every shape.
 */
TEST(detector_gives_the_same_heads_at_any_batch_on_random_graphs) {
    for (int i = 0; i < cases(40); i++) {
        describe_case("graph %d", i);
        dnt_picture pictures[] = {random_picture(50, 40, DNT_RGB),
                                  random_picture(31, 57, DNT_NV12)};
        dnt_options options = options_for(DNT_CPU);
        options.batch = 2;
        dnt_detector *detector = open_detector(
            generated_model(random_cfg((graph_rules){.alexeyab = true, .channels = 3, .batch = 1}),
                            pictures[0]),
            options);
        OK(dnt_detect(detector, pictures, 2));
        floats second = detector_heads(detector, 1, DNT_REGION);
        detect_one(detector, pictures[1]);
        NEAR(relative_l2(detector_heads(detector, 0, DNT_REGION).values, second.values,
                         second.count),
             0, 0);
        release_scratch();
    }
}

static const dnt_picture BLACK = {(const uint8_t[3]){0}, 1, 1, DNT_RGB, 0, 0},
                         GRAY = {(const uint8_t[3]){9, 9, 9}, 1, 1, DNT_RGB, 0, 0},
                         WHITE = {(const uint8_t[3]){255, 255, 255}, 1, 1, DNT_RGB, 0, 0};

ON_BOTH(detector, lets_one_bad_picture_fail_alone) {
    dnt_options options = options_for(mode);
    options.batch = 4;
    dnt_detector *detector = open_detector(red_amplifier(1e20f, 1), options);
    const dnt_picture pictures[] = {BLACK, WHITE, BLACK, {0}, BLACK, BLACK};
    FAILS(dnt_detect(detector, pictures, COUNT(pictures)), DNT_NOT_FINITE, "picture 1: the net");
    FAILS(dnt_picture_status(detector, 1), DNT_NOT_FINITE, "infinite or NaN");
    FAILS(dnt_picture_status(detector, 3), DNT_BAD_ARGUMENT, "pixels are null");
    FAILS(dnt_picture_status(detector, 6), DNT_BAD_ARGUMENT, "no picture 6");
    for (int i = 0; i < COUNT(pictures); i++) {
        box_list found = boxes_of(detector, i);
        CHECK(found.count == (i != 1 && i != 3));
        if (found.count == 0) continue;
        OK(dnt_picture_status(detector, i));
        NEAR(found.boxes->score, 0.73097, 1e-4);
    }
    OK(dnt_submit(detector, pictures + 1, 2));
    FAILS(dnt_collect(detector), DNT_NOT_FINITE, "picture 0");
    CHECK(boxes_of(detector, 1).count == 1);
    /* Nothing of the bad picture stays in its place in the batch. */
    OK(dnt_detect(detector, pictures, 1));
}

TEST(detector_can_keep_fp16_after_an_overflow) {
    dnt_options options = options_for(DNT_FP16);
    options.keep_fp16 = 1;
    char **heard = hear_warnings(&options);
    dnt_detector *detector = open_detector(red_amplifier(1000, 0x1p-19f), options);
    box_list before = detect_one(detector, GRAY);
    for (int round = 0; round < 2; round++) {
        NEAR(detect_one(detector, WHITE).boxes->objectness, 0.948208, 1e-5);
        CHECK(dnt_get(detector, DNT_MODE) == DNT_FP16);
        CHECK(are_identical(detect_one(detector, GRAY), before));
    }
    CHECK(strcmp(*heard, "this model's values overflow fp16; such batches run again in fp32\n") ==
          0);
    options.mode = DNT_FP32;
    CHECK(!are_identical(detect_one(open_detector(red_amplifier(1000, 0x1p-19f), options), GRAY),
                         before));
}

TEST(detector_takes_the_options_of_the_first_release) {
    dnt_options options = options_for(DNT_CPU);
    options.size = offsetof(dnt_options, on_message);
    CHECK(options.size == 40);
    memset(&options.on_message, 0xff, sizeof options - options.size);
    CHECK(!open_detector(trained_model("shapes-v2"), options)->options.on_message);
}

/* An objectness of 0.18, under the threshold, times a raw class value of 4. */
ON_BOTH(detector, scores_a_region_without_softmax_as_alexeyabs) {
    const float weights[6 + 6 * 3] = {0, 0, 0, 0, -1.5f, 4};
    const char *cfg = "[net]\nwidth=1\nheight=1\nchannels=3\n[conv]\nfilters=6\nactivation=linear\n"
                      "[region]\nanchors=0.5,0.5\nnum=1\nclasses=1\n";
    box_list found = detect_one(
        open_detector(written_model(cfg, weights, COUNT(weights)), options_for(mode)), GRAY);
    CHECK(found.count == 1);
    NEAR(found.boxes->score, 0.729702, 1e-5);
}
