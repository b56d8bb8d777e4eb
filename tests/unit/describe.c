/* What a caller can ask without detecting. */
#include "support/models.h"

static char *described(const char *cfg, const dnt_options *options) {
    char *text;
    OK(dnt_describe(cfg, options, &text));
    return at_end(free, text);
}

TEST(describe_follows_the_fusion_switch) {
    model_files model = trained_model("shapes-v3");
    dnt_options options = DNT_DEFAULT_OPTIONS;
    const char *fused = described(model.cfg, NULL);
    options.no_fusion = 1;
    const char *unfused = described(model.cfg, &options);
    CHECK(strcmp(fused, unfused) != 0 && !strstr(unfused, "+shortcut") &&
          !strstr(unfused, "+upsample"));

    set_variable("DARKNET_TURBO_FUSION", "OFF");
    CHECK(strcmp(described(model.cfg, NULL), unfused) == 0);
    set_variable("DARKNET_TURBO_FUSION", "on");
    CHECK(strcmp(described(model.cfg, NULL), fused) == 0);
    set_variable("DARKNET_TURBO_FUSION", "maybe");
    dnt_detector *detector;
    FAILS(dnt_open(model.cfg, model.weights, NULL, &detector), DNT_BAD_ARGUMENT,
          "=maybe is neither");
}

TEST(describe_names_what_it_cannot_read) {
    char *text = "stale";
    FAILS(dnt_describe("absent.cfg", NULL, &text), DNT_BAD_FILE, "absent.cfg");
    CHECK(!text);
    FAILS(dnt_describe(NULL, NULL, &text), DNT_BAD_ARGUMENT, "null");
    FAILS(dnt_describe("models/shapes-v3.cfg", NULL, NULL), DNT_BAD_ARGUMENT, "null");
}

TEST(describe_checks_a_picture_without_reading_it) {
    const char byte = 0;
    OK(dnt_check_picture(&(dnt_picture){&byte, 4000, 3000, DNT_NV12}));
    CHECK(dnt_check_picture(&(dnt_picture){&byte, 0, 3000}) == DNT_BAD_ARGUMENT);
    CHECK(dnt_check_picture(&(dnt_picture){&byte, 40, 30, DNT_RGB, 0, 119}) == DNT_BAD_ARGUMENT);
    CHECK(dnt_check_picture(NULL) == DNT_BAD_ARGUMENT);
}

TEST(describe_gives_no_tree_where_the_cfg_names_none) {
    CHECK(!dnt_tree_path(open_detector(trained_model("shapes-v2"), options_for(DNT_CPU))));
}
