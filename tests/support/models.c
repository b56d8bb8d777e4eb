#include "support/models.h"

#include "reader/reader.h"
#include "support/generate.h"
#include "support/memory.h"

#include <glob.h>
#include <stb/stb_image.h>

model_files trained_model(const char *name) {
    if (strncmp(name, "shapes", 6) == 0)
        return (model_files){format("models/%s.cfg", name), format("models/%s.weights", name)};
    return (model_files){test_data(format("models/%s.cfg", name)),
                         test_data(format("models/%s.weights", name))};
}

model_files written_model(const char *cfg_text, const float *weights, size_t count) {
    const int32_t header[] = {0, 2, 0, 0, 0};
    size_t size = sizeof header + count * sizeof(float);
    char *bytes = memcpy(scratch(size), header, sizeof header);
    if (count) memcpy(bytes + sizeof header, weights, count * sizeof(float));
    return (model_files){write_text("written.cfg", cfg_text),
                         write_file("written.weights", bytes, size)};
}

model_files generated_model(const char *cfg_text, dnt_picture picture) {
    static int made;
    made++;
    model_files model = {write_text(format("generated-%d.cfg", made), cfg_text),
                         temporary(format("generated-%d.weights", made))};
    OK(generate_weights(model.cfg, picture, model.weights));
    at_end((void (*)(void *))(void (*)(void))remove, model.weights);
    return model;
}

model_files amplified(float factor, float undone) {
    enum { HEADER = 5, FILTERS = 16, SECOND_WEIGHTS = HEADER + FILTERS * (4 + 27) + 32 * 4 };
    model_files model = trained_model("shapes-v3");
    size_t size;
    float *weights = (float *)read_file_whole(model.weights, &size);
    for (int i = 0; i < 2 * FILTERS; i++)
        weights[HEADER + i] *= factor;
    for (int i = 0; i < 32 * FILTERS * 9; i++)
        weights[SECOND_WEIGHTS + i] *= undone;
    return (model_files){model.cfg, write_file("amplified.weights", weights, size)};
}

char *with_line(const char *text, const char *key, const char *line) {
    char *changed = format("%s", text);
    for (size_t at = 0; changed[at]; at += changed[at] == '\n') {
        if (strncmp(changed + at, key, strlen(key)) == 0) {
            changed = format("%.*s%s%s", (int)at, changed, line,
                             changed + at + strcspn(changed + at, "\n"));
            at += strlen(line);
        }
        at += strcspn(changed + at, "\n");
    }
    return changed;
}

dnt_picture load_picture(const char *path) {
    dnt_picture picture = {0};
    picture.pixels = at_end(free, stbi_load(path, &picture.width, &picture.height, NULL, 3));
    EXPECT(picture.pixels, "cannot load %s", path);
    return picture;
}

model_files red_amplifier(float gain, float undone) {
    const float weights[] = {0, gain, 0, 0, 0, gain, 0, 0, 0, 0, 1, 9, 0, 0, 0, 0, undone, 0};
    const char *cfg = "[net]\nwidth=1\nheight=1\nchannels=3\n"
                      "[conv]\nactivation=linear\n[conv]\nactivation=linear\n"
                      "[conv]\nfilters=6\nactivation=linear\n[yolo]\nclasses=1\nanchors=1,1\n";
    return written_model(cfg, weights, COUNT(weights));
}

size_t picture_bytes(const dnt_picture *picture) {
    size_t rows = picture->height, chroma_rows = (rows + 1) / 2, pitch = picture->pitch;
    size_t last = dnt_row_bytes(picture->format, picture->width);
    if (picture->format == DNT_I420)
        return rows * pitch + (2 * chroma_rows - 1) * ((pitch + 1) / 2) + (last + 1) / 2;
    if (picture->format == DNT_NV12 || picture->format == DNT_NV21) rows += chroma_rows;
    if (picture->format == DNT_PLANAR_RGB) rows *= 3;
    return (rows - 1) * pitch + last;
}

dnt_picture random_picture(int width, int height, dnt_format format) {
    dnt_picture picture = {NULL, width, height, format, 0, dnt_row_bytes(format, width)};
    size_t bytes = picture_bytes(&picture);
    uint8_t *pixels = scratch(bytes);
    for (size_t i = 0; i < bytes; i++)
        pixels[i] = random_int(0, 255);
    picture.pixels = pixels;
    return picture;
}

char **photos(int *count) {
    glob_t *found = scratch(sizeof *found);
    CHECK(glob(format("%s/*.jpg", test_data("coco64")), 0, NULL, found) == 0);
    at_end((void (*)(void *))globfree, found);
    *count = (int)found->gl_pathc;
    return found->gl_pathv;
}

dnt_options options_for(dnt_mode mode) {
    if (mode != DNT_CPU) need_gpu();
    dnt_options options = DNT_DEFAULT_OPTIONS;
    options.mode = mode;
    options.fit = DNT_LETTERBOX;
    return options;
}

dnt_options revealing_options(dnt_mode mode) {
    dnt_options options = options_for(mode);
    options.width = options.height = 32;
    options.threshold = 0;
    options.overlap = 1;
    return options;
}

dnt_model *model_on(const dnt_backend *backend, model_files files) {
    dnt_graph graph;
    dnt_model *model;
    OK(dnt_read_graph(files.cfg, NULL, &graph));
    OK(dnt_read_weights(files.weights, &graph));
    OK(dnt_model_open(&graph, backend, 0, &model));
    return at_end((void (*)(void *))dnt_model_release, model);
}

dnt_detector *detector_of(dnt_model *model, dnt_options options) {
    dnt_detector *detector;
    OK(dnt_open_model(model, &options, &detector));
    return at_end((void (*)(void *))dnt_close, detector);
}

static void close_queue(void *queue) {
    dnt_queue_close(queue);
}

dnt_queue *open_queue(const dnt_detector *detector, dnt_queue_options options) {
    options.size = sizeof options;
    options.cards = options.card_count ? (int[4]){0} : NULL;
    dnt_queue *queue;
    OK(dnt_queue_open(detector, &options, &queue));
    return at_end(close_queue, queue);
}

static void note_warning(void *heard, dnt_severity severity, const char *text) {
    if (severity == DNT_WARNING) *(char **)heard = format("%s%s\n", *(char **)heard, text);
}

char **hear_warnings(dnt_options *options) {
    char **heard = options->message_context = scratch(sizeof *heard);
    options->on_message = note_warning;
    *heard = "";
    return heard;
}

static void close_detector(void *detector) {
    dnt_close(detector);
}

dnt_detector *open_detector(model_files model, dnt_options options) {
    dnt_detector *detector;
    OK(dnt_open(model.cfg, model.weights, &options, &detector));
    return at_end(close_detector, detector);
}

box_list boxes_of(const dnt_detector *detector, int picture) {
    box_list list;
    list.boxes = (dnt_box *)dnt_boxes(detector, picture, &list.count);
    return list;
}

bool are_identical(box_list a, box_list b) {
    return a.count == b.count && a.count > 0 &&
           memcmp(a.boxes, b.boxes, a.count * sizeof(dnt_box)) == 0;
}

void check_agreement(box_list a, box_list b) {
    agreement tally = {0};
    tally_agreement(a, b, 0.25f, &tally);
    CHECK(tally.needed > 0 && tally.paired == tally.needed);
}

box_list detect_one(dnt_detector *detector, dnt_picture picture) {
    box_list list;
    OK(dnt_detect(detector, &picture, 1));
    const dnt_box *boxes = dnt_boxes(detector, 0, &list.count);
    list.boxes = memcpy(scratch(list.count * sizeof *boxes), boxes, list.count * sizeof *boxes);
    return list;
}

floats detector_heads(const dnt_detector *detector, int picture, dnt_head_kind region_kind) {
    const dnt_network *network = detector->pipeline.network;
    const dnt_backend *backend = network->backend;
    floats all = {0};
    for (int i = 0; i < network->head_count; i++)
        all.count += (size_t)dnt_head_boxes(&network->heads[i].head) *
                     dnt_head_entries(&network->heads[i].head);
    float *device, *next;
    OK(backend->memory->allocate(DNT_DEVICE_MEMORY, all.count * sizeof(float), (void **)&device));
    next = device;
    for (int i = 0; i < network->head_count; i++) {
        dnt_head_input input = network->heads[i];
        input.data =
            (const char *)input.data + picture * input.picture_step * dnt_type_bytes(input.type);
        if (dnt_is_region(&input.head)) input.head.kind = region_kind;
        OK(backend->detection->activate_head(&input, 1, next, DNT_F32, network->stream));
        next += (size_t)dnt_head_boxes(&input.head) * dnt_head_entries(&input.head);
    }
    all.values = scratch(all.count * sizeof(float));
    OK(backend->memory->copy(all.values, device, all.count * sizeof(float), network->stream));
    backend->memory->release(DNT_DEVICE_MEMORY, device);
    return all;
}

memory_use memory_in_use(dnt_mode mode) {
    return (memory_use){host_bytes_in_use(), mode == DNT_CPU ? 0 : gpu_bytes_in_use()};
}

/* The slack is the allocator's caches, and the driver's own. */
void check_memory_is_flat(memory_use before, dnt_mode mode) {
    memory_use after = memory_in_use(mode);
    NEAR(fmax(after.host - before.host, 0), 0, mode == DNT_CPU ? 8e3 : 500e3);
    NEAR(after.gpu, before.gpu, 4.2e6);
}
