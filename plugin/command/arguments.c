#include "command/arguments.h"

#include "command/class_choice.h"
#include "command/paths.h"
#include "media/lines.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MISUSE(...) FAIL(DNT_BAD_ARGUMENT, __VA_ARGS__)

typedef struct {
    const char *name;
    int actions;
    /* One of these is set. */
    bool *is_on;
    const char **text;
    float *fraction;
    int *whole;
    int least, most;
    dnt_status (*parse)(const char *value, arguments *a);
} flag;

/* Whether the text is just `count` whole numbers, with one of `marks` between each two. */
static bool scan_wholes(const char *text, const char *marks, int count, int *numbers) {
    for (int i = 0; i < count; i++) {
        if (i > 0 && strspn(text, marks) != 1) return false;
        text += i > 0;
        text += strspn(text, " ");
        char *end;
        long number = strtol(text, &end, 10);
        if (!isdigit((unsigned char)*text) || number > INT_MAX) return false;
        numbers[i] = (int)number;
        text = end + strspn(end, " ");
    }
    return !*text;
}

static dnt_status parse_tile_size(const char *value, arguments *a) {
    enum { SHORTEST_SIDE = 16 }; /* that the library takes */
    int sides[2];
    bool is_square = scan_wholes(value, "", 1, sides);
    if (is_square) sides[1] = sides[0];
    if (!(is_square || scan_wholes(value, "xX,", 2, sides)) ||
        MIN(sides[0], sides[1]) < SHORTEST_SIDE)
        return MISUSE("-tile_size takes pixels from %d up, as in 640 or 640x480, not '%s'",
                      SHORTEST_SIDE, value);
    a->options.tile_width = sides[0];
    a->options.tile_height = sides[1];
    a->tiles = true;
    return DNT_OK;
}

static dnt_status parse_tile_overlap(const char *value, arguments *a) {
    double share;
    const char *end = value;
    if (!scan_number(&end, &share) || *end || share < 0 || share > 0.9)
        return MISUSE("-tile_overlap takes a share from 0 to 0.9, such as 0.2, not '%s'", value);
    a->options.tile_overlap = (float)share;
    a->tiles = true;
    return DNT_OK;
}

static dnt_status parse_roi(const char *value, arguments *a) {
    int n[4];
    if (!scan_wholes(value, ",", 4, n) || n[2] == 0 || n[3] == 0)
        return MISUSE(
            "-roi takes left, top, width and height in pixels, as in 0,200,640,280, not '%s'",
            value);
    a->roi = (dnt_crop){n[0], n[1], n[2], n[3]};
    return DNT_OK;
}

static dnt_status parse_shard(const char *value, arguments *a) {
    int n[2];
    if (!scan_wholes(value, "/", 2, n) || n[0] >= n[1])
        return MISUSE("-shard takes I/N with I counted from 0, so 0/4 to 3/4, not '%s'", value);
    a->shard = n[0];
    a->shard_count = n[1];
    return DNT_OK;
}

static dnt_status parse_iou_thresholds(const char *value, arguments *a) {
    char *end;
    double first = strtod(value, &end), last = *end == ':' ? strtod(end + 1, &end) : 0;
    double steps = (last - first) / 0.05;
    bool is_range = first > 0 && last > first && last < 1 && fabs(steps - round(steps)) < 1e-6;
    if (*end || !(strchr(value, ':') ? is_range : first >= 0 && first <= 1))
        return MISUSE(
            "-iou_thresh takes a number from 0 to 1, such as 0.5, or COCO's range 0.5:0.95, "
            "which goes in steps of 0.05, not '%s'",
            value);
    a->iou_threshold = (float)first;
    a->last_iou_threshold = (float)last;
    return DNT_OK;
}

static dnt_status take_value(const flag *f, const char *value, arguments *a) {
    if (!value || !*value || (value[0] == '-' && value[1] && f->text))
        return MISUSE("-%s needs a value", f->name);
    if (f->parse) return f->parse(value, a);
    if (f->text) {
        *f->text = value;
        return DNT_OK;
    }
    double number;
    const char *end = value;
    bool is_number = scan_number(&end, &number) && !*end;
    if (f->fraction) {
        if (!is_number || number < 0 || number > 1)
            return MISUSE("-%s takes a number from 0 to 1, such as 0.5, not '%s'", f->name, value);
        *f->fraction = (float)number;
    } else {
        if (!is_number || number != floor(number) || number < f->least || number > f->most)
            return MISUSE("-%s takes a whole number from %d to %d, not '%s'", f->name, f->least,
                          f->most, value);
        *f->whole = (int)number;
    }
    return DNT_OK;
}

/* Moves *word past a value. The words end with a null one. */
static dnt_status take_flag(char ***word, arguments *a) {
    enum {
        RUNS = DETECT | MAP,
        LOADS = RUNS | CALIBRATE,
        COMPILES = LOADS | INFO | TUNE,
        ALL = COMPILES | CHECK
    };
    enum { LONGEST_SIDE = 16384, LARGEST_BATCH = 1024 }; /* that the library takes */
    const flag flags[] = {
        {"names", RUNS, .text = &a->names},
        {"thresh", LOADS, .fraction = &a->options.threshold},
        {"nms", LOADS, .fraction = &a->options.overlap},
        {"agnostic_nms", RUNS, .is_on = &a->agnostic_nms},
        {"classes", RUNS, .text = &a->classes},
        {"class_thresh", RUNS, .text = &a->class_thresholds},
        {"tiles", RUNS, .is_on = &a->tiles},
        {"tile_size", RUNS, .parse = parse_tile_size},
        {"tile_overlap", RUNS, .parse = parse_tile_overlap},
        {"roi", DETECT, .parse = parse_roi},
        {"letter_box", LOADS, .is_on = &a->letter_box},
        {"resize", LOADS, .text = &a->resize},
        {"ignore_extra_weights", LOADS, .is_on = &a->ignore_extra_weights},
        {"width", COMPILES, .whole = &a->options.width, 1, LONGEST_SIDE},
        {"height", COMPILES, .whole = &a->options.height, 1, LONGEST_SIDE},
        {"batch", COMPILES, .whole = &a->options.batch, 1, LARGEST_BATCH},
        {"int8", COMPILES & ~CALIBRATE, .is_on = &a->int8},
        {"calibration", COMPILES & ~CALIBRATE, .text = &a->options.calibration},
        {"keep", CALIBRATE, .fraction = &a->options.kept_share},
        {"i", ALL, .whole = &a->options.device, 0, 1023},
        {"threads", ALL, .whole = &a->threads, 0, 65536},
        {"decoder", RUNS, .text = &a->decoder},
        {"out", DETECT | CALIBRATE,
         .text = a->action == CALIBRATE ? &a->options.calibration : &a->json},
        {"jsonl", DETECT, .text = &a->json_lines},
        {"coco", DETECT, .text = &a->coco},
        {"out_filename", DETECT, .text = &a->video},
        {"draw", DETECT, .text = &a->draw},
        {"save_labels", DETECT, .is_on = &a->save_labels},
        {"labels", RUNS, .text = &a->labels},
        {"overwrite", DETECT, .is_on = &a->overwrite},
        {"resume", DETECT, .is_on = &a->resume},
        {"shard", DETECT, .parse = parse_shard},
        {"jsonl_errors", DETECT, .is_on = &a->json_lines_errors},
        {"quiet", DETECT, .is_on = &a->quiet},
        {"live", DETECT, .is_on = &a->live},
        {"iou_thresh", MAP, .parse = parse_iou_thresholds},
        {"points", MAP, .whole = &a->points, 0, 10001},
    };
    for (const flag *f = flags; f < flags + sizeof flags / sizeof *flags; f++) {
        if (strcmp(**word + strspn(**word, "-"), f->name) != 0) continue;
        if (!(f->actions & a->action)) return MISUSE("%s does not go with this action", **word);
        if (!f->is_on) return take_value(f, *++*word, a);
        *f->is_on = true;
        return DNT_OK;
    }
    return MISUSE("unknown flag %s", **word);
}

static dnt_status check_flags(const arguments *a) {
    const char *results[] = {a->json, a->json_lines, a->coco, a->video};
    for (int i = 0; i < 4; i++)
        for (int earlier = 0; earlier < i; earlier++)
            if (results[i] && results[earlier] && strcmp(results[i], results[earlier]) == 0)
                return MISUSE("two results cannot both go to %s", results[i]);
    if (a->decoder && strcmp(a->decoder, "stb") != 0 && strcmp(a->decoder, "nvjpeg") != 0)
        return MISUSE("-decoder is stb or nvjpeg, not '%s'", a->decoder);
    if (a->resize && strcmp(a->resize, "darknet") != 0 && strcmp(a->resize, "opencv") != 0)
        return MISUSE("-resize is darknet or opencv, not '%s'", a->resize);
    if (a->video && a->input_count != 1) return MISUSE("-out_filename takes one video as INPUT");
    if (a->video && a->shard_count > 1) return MISUSE("-shard does not split a video");
    if (a->json_lines_errors && !a->json_lines) return MISUSE("-jsonl_errors needs -jsonl FILE");
    if (a->options.calibration && strcmp(a->options.calibration, "-") == 0)
        return MISUSE("a calibration is a file, so it cannot be -");
    TRY(check_class_lists(a));
    if (a->last_iou_threshold && a->points && a->points != 101)
        return MISUSE("a range of -iou_thresh is COCO's measure, which has 101 -points");
    if (a->action == MAP && has_extension(a->inputs[0], ".json"))
        return MISUSE("map takes the pictures as its input, and their annotations as -labels %s",
                      a->inputs[0]);
    if (a->action == DETECT && a->labels && has_extension(a->labels, ".json"))
        return MISUSE("for detect, -labels is a folder; -coco writes COCO results");
    return a->points == 1 ? MISUSE("-points is 0, or 2 and more") : DNT_OK;
}

static dnt_status take_action(const char *word, arguments *a) {
    static const struct {
        const char *name;
        action action;
    } actions[] = {{"detect", DETECT},       {"map", MAP},    {"info", INFO}, {"tune", TUNE},
                   {"calibrate", CALIBRATE}, {"check", CHECK}};
    static const char EXPECTED[] = "expected detect, map, info, tune, calibrate or check";
    if (!word) return MISUSE("%s", EXPECTED);
    for (size_t i = 0; i < sizeof actions / sizeof *actions; i++)
        if (strcmp(word, actions[i].name) == 0) a->action = actions[i].action;
    return a->action ? DNT_OK : MISUSE("%s, not '%s'", EXPECTED, word);
}

dnt_status parse_arguments(int count, char **words, arguments *a) {
    *a = (arguments){.options = DNT_DEFAULT_OPTIONS, .shard_count = 1, .iou_threshold = 0.5f};
    TRY(take_action(count > 0 ? *words : NULL, a));
    a->options.batch = 0;

    int plain = 0;
    for (char **word = words + 1; word < words + count; word++)
        if ((*word)[0] == '-' && (*word)[1])
            TRY(take_flag(&word, a));
        else
            words[plain++] = *word;
    a->options.ignore_extra_weights = a->ignore_extra_weights;
    a->options.agnostic_nms = a->agnostic_nms;
    a->options.tiles = a->tiles;
    a->save_labels |= a->labels && a->action == DETECT;
    a->options.keep_fp16 = true;
    if (a->int8) a->options.mode = DNT_INT8;
    if (a->letter_box) a->options.fit = DNT_LETTERBOX;
    if (a->resize && strcmp(a->resize, "opencv") == 0) a->options.resize = DNT_RESIZE_OPENCV;
    if (a->action == INFO && plain != 1) return MISUSE("info takes one CFG");
    if (a->action == TUNE && plain != 1) return MISUSE("tune takes one CFG, and no weights");
    if (a->action == CHECK) return plain ? MISUSE("check takes no files") : DNT_OK;
    if (a->action == MAP && plain != 3)
        return MISUSE("map takes CFG, WEIGHTS and one list, folder or .data file");
    if (a->action == DETECT && plain < 3) return MISUSE("detect takes CFG, WEIGHTS and an INPUT");
    if (a->action == CALIBRATE && plain < 3)
        return MISUSE("calibrate takes CFG, WEIGHTS and pictures");
    a->cfg = words[0];
    if (a->action == INFO || a->action == TUNE) return DNT_OK;
    a->weights = words[1];
    a->inputs = words + 2;
    a->input_count = plain - 2;
    return check_flags(a);
}
