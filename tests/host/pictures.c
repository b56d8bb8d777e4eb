/* The engine's side of a prediction from bytes. Only hank-ai's darknet has a call for it, but any
 * host's network can take it. */
#include "host/host.h"
#include "support/int8.h"

static const float THRESHOLD = 0.1f;

static bool predict_picture(const network *net, dnt_picture picture) {
    dnt_host_network described = dnt_for_engine(net);
    return dnt_hook_predict_picture(&dnt_this_host, &described, picture, THRESHOLD);
}

static box_list found_boxes(network *net, float threshold) {
    int count;
    detection *dets = dnt_find_boxes(net, net->w, net->h, threshold, true, false, &count);
    CHECK(dets);
    box_list list = list_detections(net, dets, count);
    free_detections(dets, count);
    dnt_sort_boxes(at_end(free, list.boxes), list.count);
    return list;
}

static void check_same_boxes(box_list ours, box_list expected) {
    CHECK(ours.count == expected.count && ours.count >= 6);
    for (int i = 0; i < ours.count; i++) {
        NEAR(ours.boxes[i].score, expected.boxes[i].score, 1e-6);
        CHECK(ours.boxes[i].class_id == expected.boxes[i].class_id);
    }
    check_agreement(ours, expected);
}

static bool are_heads_spoiled(const network *net) {
    return isnan(*net->layers[net->n - 1].output);
}

static void spoil_heads(const network *net) {
    for (const layer *l = net->layers; l < net->layers + net->n; l++)
        if (l->classes) memset(l->output, 0xff, sizeof(float) * l->outputs);
}

ON_BOTH(host_picture, gives_boxes_at_once_and_heads_when_asked) {
    use_mode(mode);
    model_files model = for_this_host(trained_model("shapes-v3"));
    network *net = load_model(model, 1);
    dnt_picture picture = load_picture("models/shapes.jpg");
    dnt_options options = options_for(mode);
    options.fit = DNT_STRETCH;
    options.resize = DNT_RESIZE_OPENCV;
    options.threshold = THRESHOLD;
    options.overlap = 1;
    box_list expected = detect_one(open_detector(model, options), picture);

    spoil_heads(net);
    CHECK(predict_picture(net, picture) && dnt_predict(net, NULL));
    box_list first = found_boxes(net, THRESHOLD);
    /* A host that folds batch norm itself has weights that round to other halves. */
    (mode == DNT_FP16 ? check_agreement : check_same_boxes)(first, expected);
    CHECK(are_heads_spoiled(net) && !dnt_predict(net, NULL));
    describe_case("a second search");
    check_same_boxes(found_boxes(net, THRESHOLD), first);
    CHECK(!are_heads_spoiled(net));

    describe_case("another threshold");
    spoil_heads(net);
    CHECK(predict_picture(net, picture) &&
          found_boxes(net, THRESHOLD / 100).count > expected.count);

    describe_case("floats after bytes");
    CHECK(predict_picture(net, picture));
    predict(net, scratch(net->inputs * sizeof(float)));
    CHECK(found_boxes(net, THRESHOLD).count == 0);
}

TEST(host_picture_is_declined_where_stock_does_more) {
    use_mode(DNT_CPU);
    dnt_picture picture = random_picture(40, 30, DNT_RGB);
    model_files model = generated_model(PLAIN_CFG, picture);
    network *net = load_model(model, 1);
    CHECK(predict_picture(net, picture) && !predict_picture(net, (dnt_picture){0}));
    switch_mode("layers");
    CHECK(!predict_picture(net, picture));

    use_mode(DNT_CPU);
    model.cfg =
        write_text("region.cfg", with_line(with_line(PLAIN_CFG, "[yolo]", "[region]"), "mask", ""));
    net = load_model(model, 1);
    CHECK(!predict_picture(net, picture) && dnt_predict(net, random_floats(net->inputs, 0, 1)));
}

TEST(host_picture_runs_in_int8_too) {
    use_mode(DNT_FP16);
    model_files model = calibrated_shapes();
    dnt_picture picture = load_picture("models/shapes.jpg");
    box_list found[2];
    for (int i = 0; i < 2; i++) {
        switch_mode(i ? "int8" : "fp16");
        network *net = load_model(model, 1);
        CHECK(predict_picture(net, picture));
        found[i] = found_boxes(net, THRESHOLD);
    }
    CHECK(found[1].count >= 6 && !are_identical(found[0], found[1]));
    NEAR(found[1].boxes->score, found[0].boxes->score, 0.02);
}
