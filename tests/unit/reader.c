/* What the reader accepts, and how it names what it refuses. */
#include "support/models.h"

#include <glob.h>

#include "reader/reader.h"

static dnt_status try_open(const char *cfg, const char *weights) {
    dnt_options options = options_for(DNT_CPU);
    dnt_detector *detector;
    dnt_status status = dnt_open(cfg, weights, &options, &detector);
    CHECK((status == DNT_OK) == (detector != NULL));
    dnt_close(detector);
    return status;
}

static char *with_line_ends(const char *text, const char *end) {
    char *changed = scratch(strlen(text) * (strlen(end) + 1) + 1), *next = changed;
    for (; *text; text++)
        next = *text == '\n' ? stpcpy(next, end) : mempcpy(next, text, 1);
    return changed;
}

TEST(reader_takes_cfgs_as_people_save_them) {
    model_files model = trained_model("shapes-v3");
    dnt_picture picture = load_picture("models/shapes.jpg");
    box_list clean = detect_one(open_detector(model, options_for(DNT_CPU)), picture);
    char *text = read_file_whole(model.cfg, NULL);
    const char *forms[] = {with_line_ends(text, "\r\n"),
                           with_line_ends(text, "\r"),
                           with_line_ends(text, " \t# why\n\n\t"),
                           format("\xEF\xBB\xBF%s", text),
                           format("%.*s", (int)strlen(text) - 1, text),
                           with_line(text, "batch=", "batch = 64"),
                           with_line(text, "anchors", "anchors =\t20, 20,30 ,30, 44.0,44, 62,62,")};
    for (int i = 0; i < COUNT(forms); i++) {
        describe_case("form %d", i);
        box_list found = detect_one(
            open_detector((model_files){write_text("saved \"as\" é.cfg", forms[i]), model.weights},
                          options_for(DNT_CPU)),
            picture);
        CHECK(found.count == 6 && clean.count == 6 &&
              memcmp(found.boxes, clean.boxes, 6 * sizeof(dnt_box)) == 0);
    }
}

TEST(reader_names_the_line_and_the_cause) {
    static const struct {
        const char *key, *line;
        dnt_status status;
        const char *words;
    } faults[] = {
        {"[upsample]", "[upsampel]", DNT_BAD_FILE, "line 161: [upsampel]: unknown section"},
        {"[upsample]", "[crnn]", DNT_UNSUPPORTED, "recurrent"},
        {"batch_normalize", "xnor=1", DNT_UNSUPPORTED, "line 10: [convolutional] xnor=1"},
        {"activation=leaky", "activation=leeky", DNT_BAD_FILE,
         "line 15: [convolutional] activation=leeky: unknown activation"},
        {"from", "from=-30", DNT_BAD_FILE, "layer 4 [shortcut]: it reads layer -26"},
        {"layers=-4", "layers=99", DNT_BAD_FILE, "it reads layer 99"},
        {"width", "width=168", DNT_BAD_FILE, "differ in size"},
        {"width", "width=100000", DNT_UNSUPPORTED, "past the limit"},
        {"width", "width=4l6", DNT_BAD_FILE, "line 5: [net] width=4l6: expected a whole number"},
        {"classes", "classes=4", DNT_BAD_FILE, "needs filters=18"},
        {"mask", "mask=3,4", DNT_BAD_FILE, "the anchors are 0 to 3"},
        {"activation=leaky", "activation=silu", DNT_BAD_FILE,
         "darknet runs relu. Write relu for weights that darknet trained, or swish for weights "
         "from PyTorch"},
        {"filters=32", "filters=0x20", DNT_BAD_FILE, "whole number; darknet would read 0"},
        {"num", "scale_x_y=1,05\nnum=4", DNT_BAD_FILE, "a number; darknet would read 1"},
        {"anchors", "anchors=20,20 30,30", DNT_BAD_FILE, "darknet would read 2030"},
        {"num", "nms_kind=diounms\nbeta_nms=0\nnum=4", DNT_UNSUPPORTED, "next to nothing"},
        {"from", "from=0", DNT_UNSUPPORTED, "a strided shortcut, from 80x80 to 40x40"},
        {"from", "activation=hard_mish\nfrom=-3", DNT_UNSUPPORTED, "outputs zeros"},
        {"stride=2", "stride=2\nantialiasing=1", DNT_UNSUPPORTED, "antialiasing changes its size"},
        {"stride=2", "stride=0", DNT_BAD_FILE, "must be positive"},
        {"[net]", "net", DNT_BAD_FILE, "line 2: expected [net]"},
    };
    model_files model = trained_model("shapes-v3");
    for (int i = 0; i < COUNT(faults); i++) {
        char *cfg = write_text(
            "bad.cfg", with_line(read_file_whole(model.cfg, NULL), faults[i].key, faults[i].line));
        FAILS(try_open(cfg, model.weights), faults[i].status, faults[i].words);
        CHECK(strstr(dnt_error(), cfg) == dnt_error());
    }
    FAILS(try_open(write_file("wide.cfg", "\xFF\xFE[\0n\0", 6), model.weights), DNT_BAD_FILE,
          "UTF-16");
    FAILS(try_open(model.weights, model.cfg), DNT_BAD_FILE, "swapped");
    FAILS(try_open("absent.cfg", model.weights), DNT_BAD_FILE, "absent.cfg: No such file");
    FAILS(try_open("models", model.weights), DNT_BAD_FILE, "Is a directory");
}

TEST(reader_checks_weights) {
    model_files model = trained_model("shapes-v3");
    size_t size;
    char *bytes = read_file_whole(model.weights, &size);
    FAILS(try_open(model.cfg, write_file("short", bytes, size - 4)), DNT_BAD_FILE,
          format("needs %zu bytes of weights, but the file has %zu", size, size - 4));
    FAILS(try_open(model.cfg, write_file("long", bytes, size + 1)), DNT_BAD_FILE, "another cfg");
    FAILS(try_open(model.cfg, write_text("empty", "")), DNT_BAD_FILE, "empty: empty");
    FAILS(try_open(model.cfg, write_text("page", "<!DOCTYPE html><html>")), DNT_BAD_FILE,
          "web page");
    FAILS(
        try_open(model.cfg, write_text("pointer", "version https://git-lfs.github.com/spec/v1\n")),
        DNT_BAD_FILE, "Git LFS");
    memcpy(bytes + 4, (int32_t[]){0, 1, 0, 0}, 16);
    OK(try_open(model.cfg, write_file("old-header", bytes + 4, size - 4)));
    memcpy(bytes + size - 4, (float[]){NAN}, 4);
    FAILS(try_open(model.cfg, write_file("diverged", bytes + 4, size - 4)), DNT_BAD_FILE,
          "infinite or NaN");
}

TEST(reader_compiles_every_yolov2_and_yolov3_that_darknet_ships) {
    glob_t *cfgs = scratch(sizeof *cfgs);
    if (glob("build/darknet/cfg/yolov[23]*.cfg", 0, NULL, cfgs)) SKIP("no build/darknet");
    at_end((void (*)(void *))globfree, cfgs);
    CHECK(cfgs->gl_pathc == 9);
    for (size_t i = 0; i < cfgs->gl_pathc; i++) {
        dnt_graph graph;
        dnt_program program;
        OK(dnt_read_graph(cfgs->gl_pathv[i], NULL, &graph));
        OK(dnt_compile(&graph, (dnt_target){dnt_reference_backend(), DNT_F16, 416, 416, 1, 1},
                       &program));
        int convolutions = program.step_count;
        for (const dnt_step *s = program.steps; s < program.steps + program.step_count; s++)
            convolutions += s->op.convolution.lead_count + s->op.convolution.has_follower;
        /* Every shortcut, upsample and route of YOLOv3 is folded into one of its 75 convolutions.
         */
        if (strstr(cfgs->gl_pathv[i], "/yolov3.cfg"))
            CHECK(convolutions == 75 && program.arena_bytes < 25 << 20);
        dnt_program_free(&program);
        dnt_graph_free(&graph);
    }
}
