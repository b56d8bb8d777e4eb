/* Stock darknet beside the plugin, stage by stage, in one process: `make compare` and `make demo`.
 *
 *   compare CFG WEIGHTS PICTURE [NAMES ANNOTATED.jpg]
 *
 * With WEIGHTS given as "-" it generates them. With the last two it also lists and draws the boxes.
 * It exits 1 if the boxes differ.
 */
#include "host/darknet_calls.h"
#include "media/draw.h"
#include "media/failure.h"
#include "support/generate.h"
#include "support/timing.h"

#include <fcntl.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LETTERBOX, NETWORK_STAGE, BOXES, NMS, TOTAL, STAGES };
enum { STOCK, LAYERS, PLUGIN, HEADER, COLUMNS };
enum { MOST_RUNS = 101 };
static const float THRESHOLD = 0.25f, OVERLAP = 0.45f;
static const double PATIENCE_MS = 3000;

typedef struct {
    double ms[STAGES], slow_total;
    box_list found;
    int candidates;
} column;

static void must(dnt_status status) {
    if (status == DNT_OK) return;
    fprintf(stderr, "compare: %s\n", dnt_error());
    exit(1);
}

/* Darknet prints every layer as it loads. */
static network *load_quietly(char *cfg, char *weights) {
    int saved[] = {dup(STDOUT_FILENO), dup(STDERR_FILENO)}, nowhere = open("/dev/null", O_WRONLY);
    if (saved[0] < 0 || saved[1] < 0 || nowhere < 0) must(DNT_FAIL(DNT_BAD_FILE, "%m"));
    fflush(stdout);
    for (int i = 0; i < 2; i++)
        dup2(nowhere, STDOUT_FILENO + i);
    network *net = load_for_detection(cfg, weights, 1);
    fflush(stdout);
    for (int i = 0; i < 2; i++)
        dup2(saved[i], STDOUT_FILENO + i);
    return net;
}

static void run_four_calls(network *net, image picture, double ms[STAGES], column *result) {
    double marks[STAGES] = {milliseconds_now()};
    image input = letterbox_image(picture, net->w, net->h);
    marks[1] = milliseconds_now();
    predict(net, input.data);
    marks[2] = milliseconds_now();
    detection *dets = get_boxes(net, picture.w, picture.h, THRESHOLD, &result->candidates);
    marks[3] = milliseconds_now();
    suppress(net, dets, result->candidates, OVERLAP);
    marks[4] = milliseconds_now();
    for (int stage = 0; stage < TOTAL; stage++)
        ms[stage] = marks[stage + 1] - marks[stage];
    ms[TOTAL] = marks[TOTAL] - marks[0];
    if (!result->found.boxes) result->found = list_detections(net, dets, result->candidates);
    free_detections(dets, result->candidates);
    free_image(input);
}

/* Each run decodes the picture anew, off the clock. Repeating one buffer in a tight loop would keep
 * the caches and the threads warmer than a user's are. */
typedef struct {
    const char *path;
    int channels;
} picture_file;

static dnt_picture load(picture_file file) {
    dnt_picture picture = {.format = file.channels == 1 ? DNT_GRAY : DNT_RGB};
    picture.pixels = stbi_load(file.path, &picture.width, &picture.height, NULL, file.channels);
    if (!picture.pixels) must(DNT_FAIL(DNT_BAD_FILE, "%s: %s", file.path, stbi_failure_reason()));
    return picture;
}

static void run_darknet(void *net, dnt_picture picture, double ms[STAGES], column *result) {
    image floats = to_image(picture);
    run_four_calls(net, floats, ms, result);
    free_image(floats);
}

static void run_header(void *detector, dnt_picture picture, double ms[STAGES], column *result) {
    double start = milliseconds_now();
    must(dnt_detect(detector, &picture, 1));
    ms[TOTAL] = milliseconds_now() - start;
    result->found.boxes = (dnt_box *)dnt_boxes(detector, 0, &result->found.count);
}

/* Medians, after a first run that sets things up. */
static column time_runs(__typeof__(run_darknet) *run, void *runner, picture_file file) {
    column result = {0};
    double ms[STAGES] = {0}, samples[STAGES][MOST_RUNS], start = 0;
    int runs = -1;
    for (; runs < 1 || (runs < MOST_RUNS && milliseconds_now() - start < PATIENCE_MS); runs++) {
        if (runs == 0) start = milliseconds_now();
        dnt_picture picture = load(file);
        run(runner, picture, ms, &result);
        free((void *)picture.pixels);
        for (int stage = 0; runs >= 0 && stage < STAGES; stage++)
            samples[stage][runs] = ms[stage];
    }
    for (int stage = 0; stage < STAGES; stage++)
        result.ms[stage] = median(samples[stage], runs);
    result.slow_total = percentile(samples[TOTAL], runs, 99);
    return result;
}

static column time_darknet(__typeof__(run_darknet) *run, network *net, picture_file file,
                           const char *mode) {
    switch_mode(mode);
#if defined(DNT_ALEXEYAB) || defined(DNT_HANK)
    *net->cuda_graph_ready = 0;
#endif
    return time_runs(run, net, file);
}

static void print_table(const column columns[COLUMNS]) {
    static const char *const stages[] = {"letterbox", "network", "boxes", "NMS", "total"};
    printf("\n%-12s %9s %9s %9s %9s\n", "ms", "stock", "layers", "plugin", "speed-up");
    for (int s = 0; s < STAGES; s++)
        printf("%-12s %9.3f %9.3f %9.3f %8.1fx\n", stages[s], columns[STOCK].ms[s],
               columns[LAYERS].ms[s], columns[PLUGIN].ms[s],
               columns[STOCK].ms[s] / columns[PLUGIN].ms[s]);
    printf("%-12s %9.3f %9.3f %9.3f\n", "total, p99", columns[STOCK].slow_total,
           columns[LAYERS].slow_total, columns[PLUGIN].slow_total);
    printf("%-32s %9.3f %8.1fx\n\n", "total through darknet_turbo.h", columns[HEADER].ms[TOTAL],
           columns[STOCK].ms[TOTAL] / columns[HEADER].ms[TOTAL]);
}

static bool agrees(const char *name, box_list found, box_list stock) {
    agreement tally = {0};
    tally_agreement(found, stock, THRESHOLD, &tally);
    printf("%-16s %s: %d of both sides' %d have a partner\n", name,
           tally.needed == 0              ? "no boxes to compare"
           : tally.paired == tally.needed ? "boxes agree"
                                          : "boxes DIFFER",
           tally.paired, tally.needed);
    return tally.paired == tally.needed;
}

static bool do_boxes_agree(const column columns[COLUMNS]) {
    static const char *const names[] = {[LAYERS] = "layers", "plugin", "darknet_turbo.h"};
    bool all_agree = true;
    printf("stock has %d candidates and keeps %d boxes\n", columns[STOCK].candidates,
           columns[STOCK].found.count);
    for (int c = LAYERS; c < COLUMNS; c++)
        all_agree &= agrees(names[c], columns[c].found, columns[STOCK].found);
    return all_agree;
}

#ifdef DNT_HANK
static dnt_picture as_bgr(dnt_picture rgb) {
    uint8_t *pixel = (uint8_t *)rgb.pixels, *end = pixel + (size_t)3 * rgb.width * rgb.height;
    for (; pixel < end; pixel += 3)
        memcpy(pixel, (uint8_t[]){pixel[2], pixel[1], pixel[0]}, 3);
    rgb.format = DNT_BGR;
    return rgb;
}

static void run_mat(void *net, dnt_picture picture, double ms[STAGES], column *result) {
    picture = as_bgr(picture);
    free(result->found.boxes);
    double start = milliseconds_now();
    result->found = predict_on_mat(net, picture);
    ms[TOTAL] = milliseconds_now() - start;
}

static void run_header_on_bgr(void *detector, dnt_picture picture, double ms[STAGES],
                              column *result) {
    run_header(detector, as_bgr(picture), ms, result);
}

/* Darknet::predict, beside dnt_detect with the same resize. */
static bool compare_on_mat(network *net, const dnt_detector *detector, picture_file file,
                           const char *mode) {
    dnt_options options = DNT_DEFAULT_OPTIONS;
    options.fit = DNT_STRETCH;
    options.resize = DNT_RESIZE_OPENCV;
    dnt_detector *stretching;
    must(dnt_share(detector, &options, &stretching));
    column stock = time_darknet(run_mat, net, file, "off"),
           plugin = time_darknet(run_mat, net, file, mode),
           header = time_runs(run_header_on_bgr, stretching, file);
    printf("\n%-16s %9s %9s %9s %11s\n", "ms", "stock", "plugin", "speed-up", "dnt_detect");
    printf("%-16s %9.3f %9.3f %8.1fx %11.3f\n", "Darknet::predict", stock.ms[TOTAL],
           plugin.ms[TOTAL], stock.ms[TOTAL] / plugin.ms[TOTAL], header.ms[TOTAL]);
    printf("%-16s %9.3f %9.3f %21.3f\n", "p99", stock.slow_total, plugin.slow_total,
           header.slow_total);
    dnt_close(stretching);
    return agrees("plugin", plugin.found, stock.found);
}
#endif

static void show_boxes(const column columns[COLUMNS], dnt_picture picture, int class_count,
                       const char *names_file, const char *annotated) {
    names classes;
    if (read_names(names_file, class_count, &classes))
        must(DNT_FAIL(DNT_BAD_FILE, "%s", last_failure()));
    for (int c = STOCK; c <= PLUGIN; c += PLUGIN) {
        printf("\n%s:\n", c == STOCK ? "stock" : "plugin");
        for (const dnt_box *b = columns[c].found.boxes;
             b < columns[c].found.boxes + columns[c].found.count; b++)
            printf("  %-14s %3.0f%%  centre %.3f %.3f  size %.3f %.3f\n",
                   classes.of_class[b->class_id], 100 * b->score, b->x, b->y, b->width, b->height);
    }
    draw_boxes(picture, columns[PLUGIN].found.boxes, columns[PLUGIN].found.count, &classes);
    if (!stbi_write_jpg(annotated, picture.width, picture.height, 3, picture.pixels, 90))
        must(DNT_FAIL(DNT_BAD_FILE, "%s: %m", annotated));
    printf("\nwrote %s\n", annotated);
    free_names(&classes);
}

int main(int count, char **words) {
    if (count != 4 && count != 6) {
        fputs("usage: compare CFG WEIGHTS|- PICTURE [NAMES ANNOTATED.jpg]\n", stderr);
        return 2;
    }
    dnt_picture picture = load((picture_file){words[3], 3});
    char *cfg = words[1], *weights = words[2], generated[64];
    if (strcmp(weights, "-") == 0) {
        puts("No weights given: generating some. The timings hold, but the boxes mean nothing.");
        snprintf(weights = generated, sizeof generated, "/proc/self/fd/%d",
                 memfd_create("weights", 0));
        must(generate_weights(cfg, picture, weights));
    }

    dnt_options options = DNT_DEFAULT_OPTIONS;
    options.fit = DNT_LETTERBOX;
    dnt_detector *detector;
    must(dnt_open(cfg, weights, &options, &detector));
    picture_file file = {words[3], dnt_get(detector, DNT_INPUT_CHANNELS) == 1 ? 1 : 3};
    column columns[COLUMNS] = {[HEADER] = time_runs(run_header, detector, file)};

    network *net = load_quietly(cfg, weights);
    int mode = dnt_get(detector, DNT_MODE);
    const char *ours = mode == DNT_CPU ? "cpu" : mode == DNT_FP32 ? "fp32" : "fp16";
    columns[PLUGIN] = time_darknet(run_darknet, net, file, ours);
    make_oracle(net);
    columns[LAYERS] = time_darknet(run_darknet, net, file, "layers");
    columns[STOCK] = time_darknet(run_darknet, net, file, "off");
    printf("\n%s at %dx%d, %s (%dx%d), threshold %.2f\n", cfg, net->w, net->h, words[3],
           picture.width, picture.height, THRESHOLD);
    print_table(columns);
    bool agree = do_boxes_agree(columns);
#ifdef DNT_HANK
    if (file.channels == 3) agree &= compare_on_mat(net, detector, file, ours);
#endif
    if (count == 6)
        show_boxes(columns, picture, dnt_get(detector, DNT_CLASSES), words[4], words[5]);
    dnt_close(detector);
    return agree ? 0 : 1;
}
