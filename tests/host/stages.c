/* The hooks around the network, each against stock on the same input. */
#include "host/host.h"

#include <float.h>

/* A hook that declines gives stock's result too, so the linker sends those calls through here. */
static int stock_calls;

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses) */
#define COUNT_CALLS(type, function, parameters, arguments)                                         \
    type __real_dnt_stock_##function parameters;                                                   \
    type __wrap_dnt_stock_##function parameters {                                                  \
        __atomic_add_fetch(&stock_calls, 1, __ATOMIC_RELAXED);                                     \
        return __real_dnt_stock_##function arguments;                                              \
    }
#ifdef DNT_HANK
typedef const image *passed_image;
#else
typedef image passed_image;
#endif
COUNT_CALLS(image, resize_image, (passed_image im, int w, int h), (im, w, h))
COUNT_CALLS(image, letterbox_image, (passed_image im, int w, int h), (im, w, h))
COUNT_CALLS(void, letterbox_image_into, (passed_image im, int w, int h, passed_image to),
            (im, w, h, to))
COUNT_CALLS(void, do_nms_sort, (detection * d, int n, int c, float t), (d, n, c, t))
COUNT_CALLS(void, do_nms_obj, (detection * d, int n, int c, float t), (d, n, c, t))
#if defined(DNT_ALEXEYAB) || defined(DNT_HANK)
COUNT_CALLS(void, diounms_sort, (detection * d, int n, int c, float t, NMS_KIND k, float b),
            (d, n, c, t, k, b))
#endif
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */

static image random_image(int width, int height, int channels) {
    return (image){width, height, channels, random_floats((size_t)width * height * channels, 0, 1)};
}

static void check_resizes(image source, int width, int height) {
    describe_case("%dx%d to %dx%d", source.w, source.h, width, height);
    image made[2][3];
    for (int side = 0; side < 2; side++) {
        switch_mode(side ? "cpu" : "off");
        stock_calls = 0;
        made[side][0] = kept_image(resize_image(source, width, height));
        made[side][1] = kept_image(letterbox_image(source, width, height));
        letterbox_image_into(source, width, height,
                             made[side][2] = kept_image(make_image(width, height, source.c)));
        CHECK(side ? stock_calls == 0 : stock_calls >= 3);
    }
    /* hank-ai's build lets the compiler fuse the blend's product and sum. */
    for (int i = 0; i < 3; i++)
        for (size_t at = 0; at < (size_t)width * height * source.c; at++)
            NEAR(made[1][i].data[at], made[0][i].data[at], IS_HANK ? 2 * FLT_EPSILON : 0);
    release_scratch();
}

TEST(host_resize_has_stocks_bits) {
    /* Stock's last row is almost black here. */
    check_resizes(random_image(1280, 720, 1), 608, 608);
    for (int i = 0; i < cases(150); i++)
        check_resizes(random_image(random_int(12, 200), random_int(12, 200), PICK(1, 3)),
                      random_int(40, 130), random_int(40, 130));
}

static detection *copy_detections(const detection *dets, int count, int classes) {
    detection *copy = memcpy(scratch(count * sizeof *dets), dets, count * sizeof *dets);
    for (int i = 0; i < count; i++)
        copy[i].prob =
            memcpy(scratch(classes * sizeof(float)), dets[i].prob, classes * sizeof(float));
    return copy;
}

static void check_same_detections(const detection *ours, const detection *stock, int count,
                                  int classes) {
    for (int i = 0; i < count; i++) {
        for (int side = 0; side < 4; side++)
            NEAR((&ours[i].bbox.x)[side], (&stock[i].bbox.x)[side],
                 1e-5 * (1 + fabsf((&stock[i].bbox.x)[side])));
        CHECK(ours[i].objectness == stock[i].objectness && ours[i].classes == stock[i].classes &&
              ours[i].sort_class == stock[i].sort_class);
        CHECK(memcmp(ours[i].prob, stock[i].prob, classes * sizeof(float)) == 0);
#if defined(DNT_ALEXEYAB) || defined(DNT_HANK)
        CHECK(ours[i].best_class_idx == stock[i].best_class_idx);
#endif
    }
}

static void run_nms(int variant, detection *dets, int count, int classes) {
    if (variant == 0) do_nms_sort(dets, count, classes, 0.45f);
    if (variant == 1) do_nms_obj(dets, count, classes, 0.45f);
#if defined(DNT_ALEXEYAB) || defined(DNT_HANK)
    if (variant > 1) diounms_sort(dets, count, classes, 0.45f, variant - 1, 0.8f);
#endif
}

static int by_place(const void *first, const void *second) {
    return memcmp(&((const detection *)first)->bbox, &((const detection *)second)->bbox,
                  sizeof(box));
}

ON_BOTH(host, nms_has_stocks_result_and_order) {
    dnt_gpu_nms_jobs before = dnt_count_gpu_nms_jobs();
    for (int i = 0; i < cases(60); i++) {
        int count = PICK(0, 1, 2, 30, 300, 700), classes = PICK(1, 3, 20), percent = PICK(5, 100),
            variant = i % (IS_NEWER_FORK ? 5 : 2);
        describe_case("%d boxes, %d classes, variant %d", count, classes, variant);
        detection *stock = scratch(count * sizeof *stock);
        for (detection *d = stock; d < stock + count; d++) {
            *d = (detection){.bbox = {random_real(0, 1), random_real(0, 1), random_real(0.1f, 0.4f),
                                      random_real(0.1f, 0.4f)},
                             .classes = classes,
                             .prob = random_floats(classes, 0, 1),
                             .objectness = PICK(0, 1, 1, 1) * random_real(0, 1)};
            /* Boxes of equal objectness must keep their order. */
            if (!IS_HANK && random_int(0, 1)) d->objectness = roundf(d->objectness * 8) / 8;
            for (int c = 0; c < classes; c++)
                if (random_int(1, 100) > percent) d->prob[c] = 0;
        }
        detection *ours = copy_detections(stock, count, classes);
        switch_mode("off");
        stock_calls = 0;
        run_nms(variant, stock, count, classes);
        CHECK(stock_calls == 1);
        use_mode(mode);
        run_nms(variant, ours, count, classes);
        CHECK(stock_calls == 1 + (variant == 1 && count < DNT_FEWEST_FOR_NMS_OBJ));
        /* Its std::sort leaves the order of equal scores open, and most are 0. */
        for (int side = 0; IS_HANK && side < 2; side++)
            qsort(side ? ours : stock, count, sizeof *stock, by_place);
        check_same_detections(ours, stock, count, classes);
        release_scratch();
    }
    dnt_gpu_nms_jobs after = dnt_count_gpu_nms_jobs();
    CHECK(after.failed == before.failed && (after.done > before.done) == (mode != DNT_CPU));
}

TEST(host_boxes_come_from_heads_that_the_caller_changed) {
    for (int version = IS_HANK ? 3 : 2; version <= 3; version++) {
        network *net = load_model(trained_model(format("shapes-v%d", version)), 1);
        switch_mode("cpu");
        predict_hooked(net, letterboxed(net, load_picture("models/shapes.jpg")).data);
        for (layer *l = net->layers; l < net->layers + net->n; l++)
            if (l->classes)
                memcpy(l->output, random_floats(l->outputs, 0, 1), l->outputs * sizeof(float));
        for (int i = 0; i < 6; i++) {
            int width = random_int(50, 900), height = random_int(50, 900), counts[2];
            float threshold = random_real(0, 0.9f);
            switch_mode("cpu");
            detection *ours = dnt_find_boxes(net, width, height, threshold, true, true, &counts[0]);
            switch_mode("off");
            detection *stock = get_boxes(net, width, height, threshold, &counts[1]);
            CHECK(ours && counts[0] == counts[1] && counts[0] > 10);
            check_same_detections(ours, stock, counts[0], 3);
            free_detections(ours, counts[0]);
            free_detections(stock, counts[1]);
        }
    }
}
