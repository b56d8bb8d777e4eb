/* Thresholds for each class, and NMS across classes. */
#include "support/models.h"

enum { CLASSES = 3 };

static dnt_options crowded_options(dnt_mode mode) {
    dnt_options options = options_for(mode);
    options.threshold = 0.001f;
    options.width = options.height = 96;
    return options;
}

static dnt_rect rect_of(dnt_box box) {
    return (dnt_rect){box.x, box.y, box.width, box.height};
}

/* The definition, on boxes that have had no NMS and are best first. */
static box_list choose(box_list all, const float *thresholds, bool across_classes) {
    box_list kept = {scratch(all.count * sizeof(dnt_box)), 0};
    for (const dnt_box *box = all.boxes; box < all.boxes + all.count; box++) {
        bool stays = box->score > thresholds[box->class_id];
        for (const dnt_box *better = kept.boxes; better < kept.boxes + kept.count; better++)
            if (across_classes || better->class_id == box->class_id)
                stays &= dnt_iou(rect_of(*better), rect_of(*box)) <= 0.45f;
        if (stays) kept.boxes[kept.count++] = *box;
    }
    return kept;
}

ON_BOTH(classes, have_their_thresholds_before_nms) {
    dnt_picture picture = load_picture("models/shapes.jpg");
    dnt_options options = crowded_options(mode);
    options.overlap = 1;
    box_list all = detect_one(open_detector(trained_model("shapes-v2"), options), picture);
    const float tables[][CLASSES] = {
        {0.001f, 0.001f, 0.001f}, {0.3f, 0.001f, 0.01f}, {1, 0.002f, 1}, {0.001f, 1, 0.001f}};
    int counts[2 * COUNT(tables)];
    for (int i = 0; i < COUNT(counts); i++) {
        const float *table = tables[i / 2];
        dnt_class_threshold own[] = {{2, table[2]}, {1, table[1]}};
        options = crowded_options(mode);
        options.threshold = table[0];
        options.class_thresholds = own;
        options.class_threshold_count = COUNT(own);
        options.agnostic_nms = i % 2;
        dnt_detector *first = open_detector(trained_model("shapes-v2"), options), *shared;
        memset(own, 0, sizeof own);
        OK(dnt_share(first, NULL, &shared));
        box_list expected = choose(all, table, options.agnostic_nms);
        bool agrees = are_identical(detect_one(shared, picture), expected);
        dnt_close(shared);
        CHECK(agrees);
        counts[i] = expected.count;
    }
    CHECK(counts[1] < counts[0] && counts[2] < counts[0]);
}

TEST(classes_that_are_wrong_are_refused) {
    model_files model = trained_model("shapes-v2");
    dnt_options options = options_for(DNT_CPU);
    dnt_detector *detector;
#define REFUSED(words)                                                                             \
    FAILS(dnt_open(model.cfg, model.weights, &options, &detector), DNT_BAD_ARGUMENT, words)
    options.class_threshold_count = 1;
    REFUSED("are null");
    options.class_thresholds = &(dnt_class_threshold){CLASSES, 0.5f};
    REFUSED("class 3 is not one of the cfg's, 0 to 2");
    options.class_thresholds = &(dnt_class_threshold){-1, 0.5f};
    REFUSED("class -1");
    options.class_thresholds = &(dnt_class_threshold){1, NAN};
    REFUSED("the threshold of class 1");
}
