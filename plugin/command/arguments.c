#include "command/arguments.h"

#include "media/lines.h"

#include <math.h>
#include <string.h>

#define MISUSE(...) FAIL(DNT_BAD_ARGUMENT, __VA_ARGS__)

const char HELP[] =
    "usage: darknet-turbo detect CFG WEIGHTS INPUT... [flags]\n"
    "       darknet-turbo map CFG WEIGHTS LIST|FOLDER|FILE.data [flags]\n"
    "       darknet-turbo info CFG [flags]\n"
    "       darknet-turbo tune CFG [flags]  time the kernels on this card, and keep the quickest\n"
    "       darknet-turbo check [-i N]      test the kernels on this card\n"
    "\n"
    "An INPUT is a picture, a video, a folder or a .txt list of them, a URL such as rtsp://, or -\n"
    "for standard input, which carries paths or a YUV4MPEG2 stream.\n"
    "\n"
    "  -names FILE         class names, one a line\n"
    "  -thresh T           report scores above T (0.25); for map, in precision and recall\n"
    "  -nms T              overlap above which the weaker box goes (0.45); 1 keeps all\n"
    "  -letter_box         keep the aspect ratio, as pjreddie's darknet does\n"
    "  -resize NAME        darknet's resize, or opencv's as in a darknet built with it (darknet)\n"
    "  -width N -height N  the network's input size (the cfg's)\n"
    "  -ignore_extra_weights  take the start of a weights file that is too long for the cfg\n"
    "  -batch N            pictures in one pass (by the job's size; for tune 1, 8, 16 and 32)\n"
    "  -i N                the card to use (0)\n"
    "  -threads N          the most cores to keep busy (all that the process may use)\n"
    "  -decoder NAME       stb for stock's exact pixels, or nvjpeg (chosen by the job's size)\n"
    "detect:\n"
    "  -live               read all inputs side by side, and drop late frames; a URL implies it\n"
    "  -out FILE           AlexeyAB's JSON; for this and the next three, - is standard output\n"
    "  -jsonl FILE         the same, a line for each picture as soon as it is done\n"
    "  -coco FILE          COCO results\n"
    "  -out_filename FILE  the annotated video\n"
    "  -draw FOLDER        annotated pictures\n"
    "  -save_labels        a darknet label file for each picture\n"
    "  -overwrite          let labels, pictures and videos replace existing files\n"
    "  -quiet              no readable lines\n"
    "map:\n"
    "  -iou_thresh T       overlap that makes a match (0.5)\n"
    "  -points N           recall points: 11 for VOC 2007, 101 for COCO (0: the whole curve)\n"
    "\n"
    "DARKNET_TURBO=fp16, fp32 or cpu chooses the arithmetic.\n"
    "DARKNET_TURBO_THREADS=N is the default of -threads.\n"
    "DARKNET_TURBO_FUSION=off runs each layer by itself.\n"
    "DARKNET_TURBO_TUNING=FOLDER or off says where tune's choices are (~/.cache/darknet-turbo).\n"
    "\n"
    "examples:\n"
    "  darknet-turbo detect yolov3.cfg yolov3.weights dog.jpg -names coco.names -draw out\n"
    "  darknet-turbo detect yolov3.cfg yolov3.weights photos -quiet -out result.json\n"
    "  darknet-turbo detect yolov3.cfg yolov3.weights rtsp://gate rtsp://yard -jsonl log.jsonl\n"
    "  ffmpeg -i /dev/video0 -pix_fmt yuv420p -f yuv4mpegpipe - |\n"
    "      darknet-turbo detect yolov3.cfg yolov3.weights - -jsonl -\n"
    "  darknet-turbo map yolov3.cfg yolov3.weights coco.data\n";

typedef struct {
    const char *name;
    int actions;
    /* One of these is set. */
    bool *is_on;
    const char **text;
    float *fraction;
    int *whole;
    int least, most;
} flag;

static dnt_status take_value(const flag *f, const char *value) {
    if (!value || !*value || (value[0] == '-' && value[1] && f->text))
        return MISUSE("-%s needs a value", f->name);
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
    enum { RUNS = DETECT | MAP, COMPILES = RUNS | INFO | TUNE, ALL = COMPILES | CHECK };
    enum { LONGEST_SIDE = 16384, LARGEST_BATCH = 1024 }; /* that the library takes */
    const flag flags[] = {
        {"names", RUNS, .text = &a->names},
        {"thresh", RUNS, .fraction = &a->options.threshold},
        {"nms", RUNS, .fraction = &a->options.overlap},
        {"letter_box", RUNS, .is_on = &a->letter_box},
        {"resize", RUNS, .text = &a->resize},
        {"ignore_extra_weights", RUNS, .is_on = &a->ignore_extra_weights},
        {"width", COMPILES, .whole = &a->options.width, 1, LONGEST_SIDE},
        {"height", COMPILES, .whole = &a->options.height, 1, LONGEST_SIDE},
        {"batch", COMPILES, .whole = &a->options.batch, 1, LARGEST_BATCH},
        {"i", ALL, .whole = &a->options.device, 0, 1023},
        {"threads", ALL, .whole = &a->threads, 0, 65536},
        {"decoder", RUNS, .text = &a->decoder},
        {"out", DETECT, .text = &a->json},
        {"jsonl", DETECT, .text = &a->json_lines},
        {"coco", DETECT, .text = &a->coco},
        {"out_filename", DETECT, .text = &a->video},
        {"draw", DETECT, .text = &a->draw},
        {"save_labels", DETECT, .is_on = &a->save_labels},
        {"overwrite", DETECT, .is_on = &a->overwrite},
        {"quiet", DETECT, .is_on = &a->quiet},
        {"live", DETECT, .is_on = &a->live},
        {"iou_thresh", MAP, .fraction = &a->iou_threshold},
        {"points", MAP, .whole = &a->points, 0, 10001},
    };
    for (const flag *f = flags; f < flags + sizeof flags / sizeof *flags; f++) {
        if (strcmp(**word + strspn(**word, "-"), f->name) != 0) continue;
        if (!(f->actions & a->action)) return MISUSE("%s does not go with this action", **word);
        if (!f->is_on) return take_value(f, *++*word);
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
    return a->points == 1 ? MISUSE("-points is 0, or 2 and more") : DNT_OK;
}

static dnt_status take_action(const char *word, arguments *a) {
    static const struct {
        const char *name;
        action action;
    } actions[] = {
        {"detect", DETECT}, {"map", MAP}, {"info", INFO}, {"tune", TUNE}, {"check", CHECK}};
    static const char EXPECTED[] = "expected detect, map, info, tune or check";
    if (!word) return MISUSE("%s", EXPECTED);
    for (size_t i = 0; i < sizeof actions / sizeof *actions; i++)
        if (strcmp(word, actions[i].name) == 0) a->action = actions[i].action;
    return a->action ? DNT_OK : MISUSE("%s, not '%s'", EXPECTED, word);
}

dnt_status parse_arguments(int count, char **words, arguments *a) {
    *a = (arguments){.options = DNT_DEFAULT_OPTIONS, .iou_threshold = 0.5f};
    TRY(take_action(count > 0 ? *words : NULL, a));
    a->options.batch = 0;

    int plain = 0;
    for (char **word = words + 1; word < words + count; word++)
        if ((*word)[0] == '-' && (*word)[1])
            TRY(take_flag(&word, a));
        else
            words[plain++] = *word;
    a->options.ignore_extra_weights = a->ignore_extra_weights;
    a->options.keep_fp16 = true;
    if (a->letter_box) a->options.fit = DNT_LETTERBOX;
    if (a->resize && strcmp(a->resize, "opencv") == 0) a->options.resize = DNT_RESIZE_OPENCV;
    if (a->action == INFO && plain != 1) return MISUSE("info takes one CFG");
    if (a->action == TUNE && plain != 1) return MISUSE("tune takes one CFG, and no weights");
    if (a->action == CHECK) return plain ? MISUSE("check takes no files") : DNT_OK;
    if (a->action == MAP && plain != 3)
        return MISUSE("map takes CFG, WEIGHTS and one list, folder or .data file");
    if (a->action == DETECT && plain < 3) return MISUSE("detect takes CFG, WEIGHTS and an INPUT");
    a->cfg = words[0];
    if (a->action == INFO || a->action == TUNE) return DNT_OK;
    a->weights = words[1];
    a->inputs = words + 2;
    a->input_count = plain - 2;
    return check_flags(a);
}
