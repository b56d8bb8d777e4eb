/* libFuzzer's entry for the reader that DNT_FUZZ names; run.sh lists them. */
#include "command/annotations.h"
#include "command/data_file.h"
#include "command/job_record.h"
#include "command/labels.h"
#include "command/list.h"
#include "command/y4m.h"
#include "engine/calibration_file.h"
#include "engine/detector.h"
#include "engine/stored_text.h"
#include "engine/tuning_file.h"
#include "graph/int8.h"
#include "media/names.h"
#include "reader/reader.h"
#include "reader/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char SMALL_CFG[] = "tests/fuzz/small.cfg";

static void require(bool holds) {
    if (!holds) abort();
}

static void read_message(void *context, dnt_severity severity, const char *text) {
    require(*text && !strpbrk(text, "\r\n"));
}

static void detect_and_close(dnt_detector *detector) {
    static const uint8_t pixels[5 * 4 * 3] = {9, 200, 31};
    int count;
    if (dnt_detect(detector, &(dnt_picture){pixels, 5, 4, DNT_RGB, 0, 0}, 1) == DNT_OK)
        for (const dnt_box *box = dnt_boxes(detector, 0, &count); count-- > 0; box++)
            require(isfinite(box->x + box->y + box->width + box->height + box->score) &&
                    box->class_id >= 0 && box->class_id < dnt_get(detector, DNT_CLASSES));
    dnt_close(detector);
}

static dnt_options on_cpu(void) {
    dnt_options options = DNT_DEFAULT_OPTIONS;
    options.mode = DNT_CPU;
    return options;
}

static double count_work(const dnt_step *step) {
    dnt_shape out = step->output.shape;
    bool pools = step->op.kind == DNT_OP_MAX_POOL || step->op.kind == DNT_OP_AVERAGE_POOL;
    int size = step->op.kind == DNT_OP_CONVOLVE ? step->op.convolution.window.size
               : pools                          ? step->op.pool.size
                                                : 1;
    return (double)out.w * out.h * out.c * size * size * step->inputs[0].shape.c;
}

static bool is_quick_to_run(const dnt_graph *graph) {
    dnt_program program;
    dnt_target target = {dnt_cpu_backend(), DNT_F32,    graph->input.w,
                         graph->input.h,    .batch = 1, .largest_batch = 1,
                         .unfused = true};
    bool compiled = dnt_compile(graph, target, &program) == DNT_OK;
    double work = (double)program.arena_bytes;
    for (int i = 0; compiled && i < program.step_count; i++)
        work += count_work(&program.steps[i]);
    dnt_program_free(&program);
    return compiled && work < 3e6;
}

/* Whatever the reader accepts must also run. */
static void try_cfg(const char *path) {
    dnt_graph graph;
    size_t count;
    if (dnt_read_graph(path, &(dnt_listener){read_message}, &graph) == DNT_OK &&
        dnt_count_weights(&graph, &count) == DNT_OK && count < 100000 && is_quick_to_run(&graph) &&
        (graph.weights = calloc(count + 1, sizeof(float)))) {
        for (size_t i = 0; i < count; i++)
            graph.weights[i] = 0.01f * (float)(i % 7);
        dnt_model *model = NULL;
        dnt_detector *detector;
        dnt_options options = on_cpu();
        options.threshold = 0.6f;
        require(!dnt_assign_weights(&graph) &&
                !dnt_model_open(&graph, dnt_cpu_backend(), 0, &model));
        if (dnt_open_model(model, &options, &detector) == DNT_OK) detect_and_close(detector);
        dnt_model_release(model);
    }
    dnt_graph_free(&graph);
}

static void try_weights(const char *path) {
    dnt_options options = on_cpu();
    dnt_detector *detector;
    if (dnt_open(SMALL_CFG, path, &options, &detector) == DNT_OK) detect_and_close(detector);
}

/* And the other files of lines. */
static void try_list(const char *path) {
    static line_reader reader;
    reader.stream = fopen(path, "rb");
    for (char *line; next_in_list(&reader, &line) == DNT_OK && line;) {
        require(*line && !strpbrk(line, "\r\n"));
        free(label_path_of(&(input_file){.path = line}, NULL, TO_READ));
    }
    fclose(reader.stream);
    names classes;
    read_names(path, 2, &classes);
    free_names(&classes);
    buffer labels = {0};
    read_labels(path, 2, &labels);
    free(labels.bytes);
    data_file data;
    read_data_file(path, &data);
    free_data_file(&data);
}

static void try_y4m(const char *path) {
    static line_reader reader;
    reader.stream = fopen(path, "rb");
    char *header;
    y4m_format format;
    frame f = {0};
    bool found = next_in_list(&reader, &header) == DNT_OK && header &&
                 parse_y4m_header(header, &format) == DNT_OK;
    while (found && read_y4m_frame(reader.stream, &format, &f, &found) == DNT_OK && found) {
        size_t width = f.picture.width, height = f.picture.height;
        require(width * height + 2 * ((width + 1) / 2) * ((height + 1) / 2) == f.stored.size &&
                f.stored.size <= f.stored.room);
        uint8_t *converted = calloc((size_t)f.picture.width * f.picture.height, 4);
        convert_to_rgba(&f.tags, f.picture.width, f.picture.height, f.stored.bytes, converted);
        free(converted);
    }
    free(f.stored.bytes);
    fclose(reader.stream);
}

static void try_tuning(const char *path) {
    dnt_tuning_place place = {.identity = "a card"};
    snprintf(place.path, sizeof place.path, "%s", path);
    dnt_tuning_file file;
    if (dnt_read_tuning(&place, &file)) read_message(NULL, DNT_WARNING, dnt_error());
    for (size_t i = 0; i < file.tuning.count; i++)
        require(dnt_find_choice(&file.tuning, file.tuning.choices[i].task) ==
                file.tuning.choices[i].kernel);
    dnt_free_tuning_file(&file);
}

/* The input goes within a sound frame, or hardly any would pass the checksum. */
static void try_calibration(const char *path) {
    static const char framed[] = "build/fuzz/framed.int8";
    dnt_text text;
    dnt_graph graph;
    require(!dnt_read_graph("models/shapes-v3.cfg", NULL, &graph));
    if (dnt_read_text(path, &text) == DNT_OK && text.rest) {
        require(!dnt_write_stored(framed, (dnt_stored_format){"calibration", "1"}, text.rest));
        if (dnt_read_calibration(framed, NULL, &graph))
            read_message(NULL, DNT_WARNING, dnt_error());
    }
    for (int i = 0; i < graph.count; i++)
        require(isfinite(dnt_int8_scale(&graph, i)) && dnt_int8_scale(&graph, i) >= 0);
    free(text.bytes);
    dnt_graph_free(&graph);
}

static void try_annotations(const char *path) {
    names classes = {(char *[]){"cat", "dog"}, 2};
    frame f = {.from.path = "in/a.jpg", .picture = {.width = 40, .height = 30}};
    for (int has_names = 0; has_names < 2; has_names++) {
        annotations all;
        truth *real = NULL;
        if (read_annotations(path, &classes, has_names, &all) == DNT_OK)
            annotations_of(&all, &f, &real);
        for (size_t i = 0; real && i < real->count; i++)
            require(real->labels[i].box.class_id >= 0 &&
                    real->labels[i].box.class_id < classes.count);
        free(real);
        free_annotations(&all);
    }
}

/* Whatever a record holds, an entry that is added to it must be found the next time. */
static void try_job_record(const char *path) {
    job_entry added = {.key = {1, 2}, .count = 1};
    bool was_added = false;
    for (int round = 0; round < 2; round++) {
        job_record record;
        bool is_open = open_job_record(strdup(path), &record) == DNT_OK && record.heading;
        require(!was_added || (is_open && find_job_entry(&record, added.key)));
        was_added = is_open && add_job_entry(&record, added, &(dnt_box){0}) == DNT_OK;
        close_job_record(&record, true);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    int file = memfd_create("input", 0);
    require(write(file, bytes, size) == (ssize_t)size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    const char *reader = getenv("DNT_FUZZ");
    require(reader);
    if (strcmp(reader, "cfg") == 0) try_cfg(path);
    if (strcmp(reader, "weights") == 0) try_weights(path);
    if (strcmp(reader, "list") == 0) try_list(path);
    if (strcmp(reader, "y4m") == 0) try_y4m(path);
    if (strcmp(reader, "tuning") == 0) try_tuning(path);
    if (strcmp(reader, "annotations") == 0) try_annotations(path);
    if (strcmp(reader, "calibration") == 0) try_calibration(path);
    if (strcmp(reader, "job") == 0) try_job_record(path);
    close(file);
    return 0;
}
