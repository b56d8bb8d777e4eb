/* The two ways into a network: darknet's planes, and frames. */
#include "check/subjects.h"

#include "check/twins.h"
#include "cpu/reference/reference.h"
#include "engine/frame.h"

enum { STORED_TOGETHER = 4, MOST_FRAMES = 40 };

static dnt_twin network_input(dnt_exam *exam, int number, int pictures, int channels) {
    int height = dnt_any_int(exam, 1, 50), width = dnt_any_int(exam, 1, 50);
    return dnt_output_twin(exam, dnt_network_type(exam, number),
                           (dnt_size){pictures, height, width, channels}, 0);
}

static void begin_input(dnt_exam *exam, const char *family, dnt_tensor input) {
    dnt_begin_case(exam, family, "%d of %dx%dx%d in %s", input.n, input.w, input.h, input.c,
                   dnt_type_name(input.type));
}

static void expect_input(dnt_exam *exam, dnt_twin input, float tolerance) {
    dnt_expect_twin(exam, input, dnt_round_up(input.host.c, STORED_TOGETHER) - input.host.c,
                    tolerance);
}

static void ask_import(dnt_exam *exam, int number) {
    dnt_twin input = network_input(exam, number, 1 + number % 3, DNT_ANY(exam, 1, 3, 4, 6));
    dnt_type type = input.device.type;
    size_t count = (size_t)dnt_pixels(input.host) * input.host.c;
    const void *planes = dnt_noise(exam, type, count);
    begin_input(exam, "import", input.device);
    dnt_must(exam,
             dnt_cpu_import_planes(dnt_as_floats(exam, planes, type, count), input.host, NULL));
    dnt_must(exam,
             exam->backend->detection->import_planes(
                 dnt_send(exam, planes, count * dnt_type_bytes(type)), input.device, exam->stream));
    expect_input(exam, input, 0);
}

static void make_sources(dnt_exam *exam, dnt_format format, dnt_tensor input, dnt_source *host,
                         dnt_source *device) {
    dnt_frame frame = {.size = sizeof frame, .format = format};
    frame.width = dnt_any_int(exam, 1, 90);
    frame.height = dnt_any_int(exam, 1, 90);
    frame.pitches[0] = dnt_row_bytes(format, frame.width) + DNT_ANY(exam, 0, 5);
    frame.matrix = DNT_ANY(exam, DNT_BT601, DNT_BT709);
    frame.full_range = DNT_ANY(exam, false, true);
    dnt_fitting fitting = {input.w, input.h, .letterbox = DNT_ANY(exam, false, true)};
    fitting.resize = DNT_ANY(exam, DNT_RESIZE_DARKNET, DNT_RESIZE_OPENCV);
    size_t bytes = dnt_plane_count(format) * frame.pitches[0] * frame.height;
    frame.planes[0] = dnt_any_values(exam, DNT_U8, bytes, 0, 255);
    *host = dnt_input_of(&frame, fitting).source;
    frame.planes[0] = dnt_send(exam, frame.planes[0], bytes);
    *device = dnt_input_of(&frame, fitting).source;
}

/* A batch mixes formats and sizes. */
static void ask_preprocessing(dnt_exam *exam, int number) {
    static const int batches[] = {1, MOST_FRAMES, 5};
    dnt_twin input = network_input(exam, number, batches[number % DNT_COUNT(batches)],
                                   DNT_ANY(exam, 1, 3, 3, 4));
    dnt_source host[MOST_FRAMES], device[MOST_FRAMES];
    for (int i = 0; i < input.host.n; i++)
        make_sources(exam, (number + i) % (DNT_PLANAR_RGB + 1), input.host, &host[i], &device[i]);
    begin_input(exam, "preprocess", input.device);
    dnt_must(exam, dnt_cpu_preprocess(host, input.host, NULL));
    dnt_must(exam, exam->backend->detection->preprocess(device, input.device, exam->stream));
    expect_input(exam, input, input.device.type == DNT_F16 ? 3e-4f : 3e-7f);
}

const dnt_subject dnt_imports_subject = {"import", ask_import, 8};
const dnt_subject dnt_preprocessing_subject = {"preprocess", ask_preprocessing, 6};
