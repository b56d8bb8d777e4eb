/* Odd cfgs that AlexeyAB's darknet runs. The figures are those of its `detector test` (59596d7, on
 * the CPU) for shapes-v3 with each change, on shapes.jpg. */
#include "support/models.h"

static box_list detect_with(const char *cfg_text, dnt_options options) {
    model_files model = {write_text("odd.cfg", cfg_text), trained_model("shapes-v3").weights};
    options.fit = DNT_FIT_AS_CFG;
    return detect_one(open_detector(model, options), load_picture("models/shapes.jpg"));
}

static char *clean_cfg(void) {
    return read_file_whole(trained_model("shapes-v3").cfg, NULL);
}

TEST(reader_gives_stocks_boxes_and_a_warning) {
    static const struct {
        const char *key, *line, *warning;
        int count;
        float best;
    } changes[] = {
        {"activation=leaky", "activation=leaky # note",
         "odd.cfg: line 15: [convolutional] activation=leaky: with a comment behind it, darknet "
         "trains and runs relu",
         5, 0.806f},
        {"num", "num=4\nscale_xy=2", "line 149: [yolo] scale_xy=2: nothing reads", 6, 0.9988f},
        {"width", "width=160\nletterbox=1", "line 6: [net] letterbox=1: nothing reads", 6, 0.9988f},
        {"width", "width=160\nwidth=320", "line 6: [net] width=320: ignored", 6, 0.9988f},
        {"num", "num=9", "num=9 needs as many pairs of anchors", 6, 0.9988f},
        {"[net]", "[net]\nTesting", "line 3: 'Testing' is not key=value", 6, 0.9988f},
        {"[net]", "[net]\nletter_box=", "line 3: 'letter_box=' is not", 6, 0.9988f},
        {"num", "num=4\nnms_kind=gredynms", "gredynms: darknet does not know", 6, 0.9988f},
        {"num", "num=4\nnms_kind=diounms ; why", "with a comment behind it", 6, 0.9988f},
        {"anchors", "anchors=0,20,30,30,0,44,62,62", "anchor 2 has a side that", 12, 0.9988f},
    };
    for (int i = 0; i < COUNT(changes); i++) {
        describe_case("%s", changes[i].line);
        dnt_options options = options_for(DNT_CPU);
        char **heard = hear_warnings(&options);
        box_list found =
            detect_with(with_line(clean_cfg(), changes[i].key, changes[i].line), options);
        EXPECT(strstr(*heard, changes[i].warning), "heard: %s", *heard);
        NEAR(found.count, changes[i].count, 0);
        NEAR(found.boxes->score, changes[i].best, 1e-4);
    }
}

TEST(reader_warns_where_it_departs_from_stock) {
    static const char *const changes[][3] = {
        {"from", "from=-3\nbeta=0.5", "beta=0.5: applied as in pjreddie's"},
        {"layers=-4", "layers=-4 # back, up", "darknet takes one more layer"},
        {"from", "from=-3,", "darknet takes one more layer"}};
    for (int i = 0; i < COUNT(changes); i++) {
        dnt_options options = options_for(DNT_CPU);
        char **heard = hear_warnings(&options);
        detect_with(with_line(clean_cfg(), changes[i][0], changes[i][1]), options);
        EXPECT(strstr(*heard, changes[i][2]), "heard: %s", *heard);
    }
}

TEST(reader_has_no_warning_for_a_clean_cfg) {
    dnt_options options = options_for(DNT_CPU);
    char **heard = hear_warnings(&options);
    const char *line = "batch_normalize=1 # a number ends by itself\npadding=0\nstopbackward=0";
    CHECK(detect_with(with_line(clean_cfg(), "batch_normalize", line), options).count == 6);
    EXPECT(!**heard, "heard: %s", *heard);
}

TEST(reader_takes_layers_behind_the_last_head) {
    const char *tails[] = {"[route]\nlayers=-4", "[route]\nlayers=-1\n[upsample]"};
    for (int i = 0; i < COUNT(tails); i++) {
        box_list found = detect_with(format("%s\n%s", clean_cfg(), tails[i]), options_for(DNT_CPU));
        CHECK(found.count == 6);
        NEAR(found.boxes[5].score, 0.6775, 1e-4);
    }
}

ON_BOTH(reader, takes_antialiasing) {
    static const float worst_scores[] = {0.6262f, 0.9794f};
    const char *text = clean_cfg(), *first = strstr(text, "stride=2");
    for (int i = 0; i < COUNT(worst_scores); i++) {
        box_list found =
            detect_with(format("%.*santialiasing=%d\n%s", (int)(first - text), text, i + 1, first),
                        options_for(mode));
        CHECK(found.count == 6);
        NEAR(found.boxes[5].score, worst_scores[i], mode == DNT_CPU ? 1e-4 : 0.02);
    }
}
