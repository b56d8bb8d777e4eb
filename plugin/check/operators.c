/* Cast, transfer and resize of darknet_turbo_ops.h. */
#include "check/subjects.h"

#include "check/data.h"
#include "cpu/reference/reference.h"

#include <string.h>

enum { TYPES = DNT_F64 + 1 };

static void ask_cast(dnt_exam *exam, int number) {
    enum { COUNT = 1237 };
    dnt_type from = number / TYPES % TYPES, to = number % TYPES;
    double scale = number % 2 ? 0.37 : 1, shift = number % 2 ? -2.5 : 0;
    dnt_begin_case(exam, "cast", "%s to %s, times %g", dnt_type_name(from), dnt_type_name(to),
                   scale);
    dnt_cast_sample host = {dnt_any_values(exam, from, COUNT, -300, 300),
                            dnt_borrow(exam, COUNT * dnt_type_bytes(to)), COUNT};
    dnt_cast_sample device = {dnt_send(exam, host.source, COUNT * dnt_type_bytes(from)),
                              dnt_result_room(exam, to, COUNT), COUNT};
    dnt_must(exam, dnt_cpu_cast(&host, 1, from, to, scale, shift, NULL));
    dnt_must(exam,
             exam->backend->operators->cast(&device, 1, from, to, scale, shift, exam->stream));
    dnt_expect_result(exam, device.target, to, dnt_as_floats(exam, host.target, to, COUNT), COUNT,
                      (dnt_tolerance){0});
}

typedef struct {
    bool is_upload;
    dnt_type type;
    size_t count;
    float *host;
    void *device;
} trip;

/* It holds a transfer, and so must not be left halfway. */
static dnt_status travel(const dnt_exam *exam, trip t) {
    const dnt_operator_table *operators = exam->backend->operators;
    dnt_transfer *transfer;
    DNT_TRY(operators->transfer_open(&transfer));
    dnt_status status =
        t.is_upload
            ? operators->upload(transfer, t.device, t.type, t.host, t.count, exam->stream)
            : operators->download(transfer, t.host, t.device, t.type, t.count, exam->stream);
    operators->transfer_close(transfer);
    return status;
}

static void ask_transfer(dnt_exam *exam, int number) {
    trip t = {.is_upload = number % 2 == 0,
              number / 2 % 2 ? DNT_F32 : DNT_F16,
              number / 8 % 2 ? 300001 : 1001};
    bool is_pinned = number / 4 % 2;
    dnt_begin_case(exam, t.is_upload ? "upload" : "download", "%zu values of %s, in %s memory",
                   t.count, dnt_type_name(t.type), is_pinned ? "pinned" : "ordinary");
    const void *stored = dnt_noise(exam, t.type, t.count);
    const float *expected = dnt_as_floats(exam, stored, t.type, t.count);
    size_t bytes = t.count * sizeof(float);
    t.host = is_pinned ? dnt_borrow_from_backend(exam, DNT_PINNED_MEMORY, bytes)
                       : dnt_borrow(exam, bytes);
    t.device = t.is_upload ? dnt_result_room(exam, t.type, t.count)
                           : dnt_send(exam, stored, t.count * dnt_type_bytes(t.type));
    if (t.is_upload) memcpy(t.host, expected, bytes);
    dnt_must(exam, travel(exam, t));
    if (t.is_upload)
        dnt_expect_result(exam, t.device, t.type, expected, t.count, (dnt_tolerance){0});
    else
        for (size_t i = 0; i < t.count; i++)
            dnt_expect(exam, i, t.host[i], expected[i], 0);
}

static void try_resize(dnt_exam *exam, dnt_resize_options o) {
    o.size = sizeof o;
    dnt_begin_case(exam, "resize", "%d of %dx%dx%d to %dx%d in %s, %s, coordinates %d%s%s",
                   o.images, o.source_width, o.source_height, o.channels, o.width, o.height,
                   dnt_type_name(o.type), o.sampling == DNT_NEAREST ? "nearest" : "bilinear",
                   o.coordinates, o.interleaved ? ", interleaved" : "",
                   o.letterbox ? ", letterboxed" : "");
    size_t planes = (size_t)o.images * o.channels, size = dnt_type_bytes(o.type);
    size_t given = planes * o.source_width * o.source_height, made = planes * o.width * o.height;
    const void *source = dnt_any_values(exam, o.type, given, 0, 255);
    void *expected = dnt_borrow(exam, made * size), *result = dnt_result_room(exam, o.type, made);
    dnt_must(exam, exam->backend->operators->resize(&o, dnt_send(exam, source, given * size),
                                                    result, exam->stream));
    dnt_must(exam, dnt_cpu_resize(&o, source, expected, NULL));
    float last_place = o.type == DNT_U8 ? 1 : o.type == DNT_F16 ? 0.125f : 1e-4f;
    dnt_expect_result(exam, result, o.type, dnt_as_floats(exam, expected, o.type, made), made,
                      (dnt_tolerance){.absolute = o.sampling == DNT_NEAREST ? 0 : last_place});
}

static void ask_resize(dnt_exam *exam, int number) {
    static const dnt_type types[] = {DNT_U8, DNT_F16, DNT_F32};
    static const dnt_resize_options shapes[] = {
        {.sampling = DNT_NEAREST, .images = 2, 5, 26, 13, 52, 26},
        {.sampling = DNT_NEAREST, .interleaved = 1, 1, 3, 37, 23, 19, 41},
        {.sampling = DNT_BILINEAR, .images = 2, 3, 101, 53, 212, 71},
        {.sampling = DNT_BILINEAR, .images = 1, 3, 39, 17, 28, 28, .letterbox = 1, 127},
        {.sampling = DNT_BILINEAR, .interleaved = 1, 2, 3, 23, 29, 45, 11},
        {.sampling = DNT_BILINEAR, .interleaved = 1, 3, 16, 9, 7, 19, 17},
    };
    dnt_resize_options options = shapes[number / DNT_COUNT(types) % DNT_COUNT(shapes)];
    options.type = types[number % DNT_COUNT(types)];
    options.coordinates = dnt_any_int(exam, DNT_DARKNET_COORDINATES, DNT_HALF_PIXEL);
    try_resize(exam, options);
}

/* Many wide planes have a kernel of their own. */
static void ask_large_resize(dnt_exam *exam, int number) {
    try_resize(exam, (dnt_resize_options){
                         .type = DNT_F32, DNT_BILINEAR, .images = 700, 3, 57, 7, 132, 17});
}

const dnt_subject dnt_casts_subject = {"cast", ask_cast, TYPES *TYPES};
const dnt_subject dnt_transfers_subject = {"transfer", ask_transfer, 16};
const dnt_subject dnt_resizes_subject = {"resize", ask_resize, 18};
const dnt_subject dnt_large_resizes_subject = {"resize", ask_large_resize, 1};
