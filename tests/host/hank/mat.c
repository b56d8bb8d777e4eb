/* Darknet::predict on a cv::Mat, beside stock's. */
#include "engine/drop_in/session.h"
#include "host/host.h"

static const float THRESHOLD = 0.25f; /* stock's own */

/* In rows with a gap behind them, as in a part of a larger Mat. */
static dnt_picture as_mat(dnt_picture rgb, dnt_format format) {
    size_t step = format == DNT_BGRA ? 4 : 3, pitch = step * (rgb.width + PICK(0, 5));
    uint8_t *bytes = scratch(pitch * rgb.height);
    const uint8_t *next = rgb.pixels;
    for (int y = 0; y < rgb.height; y++)
        for (int x = 0; x < rgb.width; x++, next += 3)
            memcpy(bytes + y * pitch + x * step, (uint8_t[]){next[2], next[1], next[0], 7}, step);
    return (dnt_picture){bytes, rgb.width, rgb.height, format, .pitch = pitch};
}

static box_list kept_predictions(network *net, dnt_picture mat) {
    box_list found = predict_on_mat(net, mat);
    at_end(free, found.boxes);
    return found;
}

static bool took_the_fast_way(const network *net) {
    return dnt_find_session(dnt_for_engine(net).key)->result == DNT_HEADS_ON_CARD;
}

/* Stock's sort leaves their order open. */
static void check_same_predictions(box_list ours, box_list stock) {
    CHECK(ours.count == stock.count);
    for (const dnt_box *a = ours.boxes; a < ours.boxes + ours.count; a++) {
        float nearest = INFINITY;
        for (const dnt_box *b = stock.boxes; b < stock.boxes + stock.count; b++)
            if (a->class_id == b->class_id)
                nearest = fminf(
                    nearest, fabsf(a->x - b->x) + fabsf(a->y - b->y) + fabsf(a->width - b->width) +
                                 fabsf(a->height - b->height) + fabsf(a->score - b->score));
        NEAR(nearest, 0, 1e-4);
    }
}

static void check_photos(const char *name, dnt_mode mode) {
    use_mode(mode);
    network *net = load_model(for_this_host(trained_model(name)), 1);
    int count;
    char **paths = photos(&count);
    count = dnt_min(count, cases(64));
    dnt_picture *mats = scratch(count * sizeof *mats);
    box_list *stock = scratch(count * sizeof *stock);
    switch_mode("off");
    for (int i = 0; i < count; i++) {
        mats[i] = as_mat(load_picture(paths[i]), PICK(DNT_BGR, DNT_BGRA));
        stock[i] = kept_predictions(net, mats[i]);
    }
    use_mode(mode);
    agreement tally = {0};
    for (int i = 0; i < count; i++) {
        describe_case("%s, %s", name, paths[i]);
        box_list ours = kept_predictions(net, mats[i]);
        CHECK(took_the_fast_way(net));
        tally_agreement(ours, stock[i], THRESHOLD, &tally);
        if (mode != DNT_FP16 && STOCK_NOISE == 0) check_same_predictions(ours, stock[i]);
    }
    printf("  %s, Darknet::predict: %d/%d boxes paired after NMS\n", name, tally.paired,
           tally.needed);
    CHECK(tally.needed >= 2 * count && tally.paired >= 0.99 * tally.needed);
    release_scratch();
}

static void check_coco_models(dnt_mode mode) {
    check_photos("yolo-fastest", mode);
    check_photos("yolov4-tiny", mode);
}

TEST(host_mat_coco_models_cpu) {
    check_coco_models(DNT_CPU);
}
TEST(host_mat_coco_models_fp32) {
    check_coco_models(DNT_FP32);
}
TEST(host_mat_coco_models_fp16) {
    check_coco_models(DNT_FP16);
}

static void follow_settings(dnt_mode mode) {
    use_mode(mode);
    network *hooked = load_model(trained_model("shapes-v3"), 1),
            *stock = load_model(trained_model("shapes-v3"), 1);
    dnt_picture mat = as_mat(load_picture("models/shapes.jpg"), DNT_BGR);
    static const struct {
        float threshold, overlap;
        bool clips;
        int skipped, width;
    } settings[] = {{0.25f, 0.45f, true, -1, 224},
                    {0.6f, 0, true, -1, 224},
                    {0.001f, 0.2f, false, 1, 224},
                    {0.25f, 1, true, 0, 160},
                    {0, 0.45f, true, -1, 160}};
    for (const __typeof__(*settings) *s = settings; s < settings + COUNT(settings); s++) {
        describe_case("threshold %g, overlap %g", s->threshold, s->overlap);
        box_list found[2];
        for (int side = 0; side < 2; side++) {
            network *net = side ? hooked : stock;
            darknet_set_detection_threshold(net->real, s->threshold);
            darknet_set_non_maximal_suppression_threshold(net->real, s->overlap);
            darknet_fix_out_of_bound_values(net->real, s->clips);
            darknet_clear_skipped_classes(net->real);
            if (s->skipped >= 0) darknet_add_skipped_class(net->real, s->skipped);
            resize_network(net, s->width, 160);
            /* Not by switching modes, which would drop the very detector that is under test. */
            dnt_find_session(dnt_for_engine(net).key)->declined = net == stock;
            found[side] = kept_predictions(net, mat);
        }
        CHECK(took_the_fast_way(hooked) == (s->threshold > 0) && found[0].count > 1);
        if (STOCK_NOISE == 0 && s->threshold > 0) check_same_predictions(found[1], found[0]);
        check_agreement(found[1], found[0]);
    }
}

TEST(host_mat_follows_settings_and_size_cpu) {
    follow_settings(DNT_CPU);
}
TEST(host_mat_follows_settings_and_size_gpu) {
    follow_settings(DNT_FP32);
}

ON_BOTH(host_mat, leaves_the_heads_for_later_calls) {
    use_mode(mode);
    network *net = load_model(trained_model("shapes-v3"), 1);
    dnt_picture mat = as_mat(load_picture("models/shapes.jpg"), DNT_BGR),
                other = as_mat(random_picture(50, 50, DNT_RGB), DNT_BGR);
    size_t pixels = (size_t)net->w * net->h;
    float *maps[2];
    int counts[2];
    for (int side = 0; side < 2; side++) {
        switch_mode(side ? mode_name(mode) : "off");
        kept_predictions(net, other);
        make_heat_map(net, maps[side] = scratch(pixels * sizeof(float)));
        kept_predictions(net, mat);
        make_heat_map(net, maps[side]);
        kept_predictions(net, other);
        make_heat_map(net, scratch(pixels * sizeof(float)));
        kept_predictions(net, mat);
        detection *dets = make_network_boxes(net->real, 0.5f, &counts[side]);
        free_detections(dets, counts[side]);
    }
    NEAR(relative_l2(maps[1], maps[0], pixels), 0, mode == DNT_FP16 ? 1e-2 : 1e-4 + STOCK_NOISE);
    CHECK(counts[0] >= 6 && counts[0] == counts[1]);
}
