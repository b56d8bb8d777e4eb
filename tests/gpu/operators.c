/* Cast, transfer and resize of darknet_turbo_ops.h against their CPU definitions. */
#include "gpu/device.h"
#include "runtime/transfer.h"

#include <float.h>

enum { GUARD = 16 };

/* Values at which conversions round, tie or saturate, among random bit patterns. */
static void *awkward_values(dnt_type type, size_t count) {
    static const long double edges[] = {0,
                                        0.5,
                                        1.5,
                                        2.5,
                                        127.5,
                                        128,
                                        255.5,
                                        257,
                                        2049,
                                        32767.5,
                                        65504,
                                        65519,
                                        65520,
                                        65535.5,
                                        16777217,
                                        2147483647.5,
                                        4294967295.5,
                                        0x1p31 + 0x1p23 + 1,
                                        0x1p63L - 1,
                                        0x1p63L,
                                        0x1p64L - 1,
                                        0x1p-25,
                                        1 + 0x1p-11 + 0x1p-40,
                                        FLT_MAX,
                                        INFINITY,
                                        NAN};
    uint8_t *values = scratch(count * dnt_type_bytes(type));
    for (size_t i = 0; i < count * dnt_type_bytes(type); i++)
        values[i] = random_int(0, 255);
    for (size_t i = 0; i < count; i += random_int(1, 2))
        dnt_cpu_store(values, type, i,
                      PICK(1, -1) * (PICK(0, 1) ? edges[random_int(0, COUNT(edges) - 1)]
                                                : random_real(0, 300)));
    return values;
}

static void check_cast(dnt_type from, dnt_type to, int count, int longest, double scale,
                       double shift) {
    describe_case("type %d to %d, %d samples, scale %g", from, to, count, scale);
    size_t in = dnt_type_bytes(from), out = dnt_type_bytes(to),
           room = (size_t)count * (longest + 2 * GUARD), at = 0;
    char *source = awkward_values(from, room), *expected = poisoned(room * out);
    char *device_source = to_device(source, room * in), *target = to_device(expected, room * out);
    dnt_cast_sample *host = scratch(count * sizeof *host), *device = scratch(count * sizeof *host);
    for (int i = 0; i < count; i++) {
        size_t length = i == 0 ? longest : PICK(0, random_int(1, longest), longest);
        host[i] = (dnt_cast_sample){source + at * in, expected + at * out, length};
        device[i] = (dnt_cast_sample){device_source + at * in, target + at * out, length};
        at += length + random_int(1, GUARD);
    }
    OK(dnt_cpu_cast(host, count, from, to, scale, shift, NULL));
    OK(dnt_cast(device, count, from, to, scale, shift, NULL));
    char *actual = from_device(target, room * out);
    for (size_t i = 0; i < room; i++) {
        if (memcmp(actual + i * out, expected + i * out, out) == 0) continue;
        EXPECT(isnan(dnt_cpu_load(actual, to, i)) && isnan(dnt_cpu_load(expected, to, i)),
               "%Lg became %Lg, expected %Lg", dnt_cpu_load(source, from, i),
               dnt_cpu_load(actual, to, i), dnt_cpu_load(expected, to, i));
    }
    release_scratch();
}

TEST(gpu_cast_every_pair) {
    need_gpu();
    for (dnt_type from = 0; from <= DNT_F64; from++)
        for (dnt_type to = 0; to <= DNT_F64; to++) {
            check_cast(from, to, 2, 17001, 1, 0);
            if (!is_quick_run()) check_cast(from, to, 2, 17001, 0.37, -2.5);
        }
}

TEST(gpu_cast_ragged_batches) {
    need_gpu();
    for (int i = 0; i < cases(20); i++)
        check_cast(DNT_U8, DNT_F32, PICK(1, 7, 64, 65, 300), PICK(1, 100, 9000), 1.0 / 255, 0);
    OK(dnt_cast(NULL, 0, DNT_U8, DNT_F32, 1, 0, NULL));
    OK(dnt_cast(&(dnt_cast_sample){0}, 1, DNT_U8, DNT_F32, 1, 0, NULL));
    FAILS(dnt_cast(&(dnt_cast_sample){.count = 1}, 1, DNT_U8, DNT_F32, 1, 0, NULL),
          DNT_BAD_ARGUMENT, "null");
}

TEST(gpu_transfer_round_trips) {
    need_gpu();
    dnt_transfer *transfer;
    OK(dnt_transfer_open(&transfer));
    for (int i = 0; i < cases(48); i++) {
        size_t count = i == 0 ? 4200001 : PICK(0, 1, 7, 1001, 70001, 262144, 1400001),
               skew = PICK(0, 1);
        dnt_type type = i % 4 == 3 ? DNT_F32 : DNT_F16;
        describe_case("%zu values of type %d, case %d", count, type, i);
        dnt_transfer_choose(transfer, i % 3);
        size_t bytes = (count + 2) * sizeof(float);
        float *expected = random_floats(count + 2, -9, 9),
              *host =
                  (float *)memcpy(i % 2 ? pinned(bytes) : scratch(bytes), expected, bytes) + skew;
        char *device = (char *)to_device(NULL, bytes) + skew * dnt_type_bytes(type);
        void *stored = stored_as(expected + skew, count, type);
        OK(dnt_upload(transfer, device, type, host, count, NULL));
        CHECK(memcmp(from_device(device, count * dnt_type_bytes(type)), stored,
                     count * dnt_type_bytes(type)) == 0);
        memset(host, 0, count * sizeof(float));
        OK(dnt_download(transfer, host, device, type, count, NULL));
        CHECK(memcmp(host - skew, expected, bytes) == 0);
        release_scratch();
    }
    dnt_transfer_close(transfer);
}

static void check_resize(dnt_resize_options o, size_t skew) {
    describe_case("%dx%dx%dx%d to %dx%d, type %d, sampling %d, coordinates %d, interleaved %d",
                  o.images, o.channels, o.source_height, o.source_width, o.height, o.width, o.type,
                  o.sampling, o.coordinates, o.interleaved);
    size_t size = dnt_type_bytes(o.type), planes = (size_t)o.images * o.channels;
    size_t in = planes * o.source_width * o.source_height + skew,
           out = planes * o.width * o.height + skew + GUARD;
    char *source = stored_as(random_floats(in, 0, 255), in, o.type),
         *expected = scratch(out * size), *target = to_device(NULL, out * size);
    OK(dnt_cpu_resize(&o, source + skew * size, expected + skew * size, NULL));
    OK(dnt_resize(&o, (char *)to_device(source, in * size) + skew * size, target + skew * size,
                  NULL));
    float *actual = floats_from_device(target, out, o.type);
    double last_place = o.sampling == DNT_NEAREST ? 0
                        : o.type == DNT_U8        ? 1
                        : o.type == DNT_F16       ? 0.125
                                                  : 1e-4;
    for (size_t at = 0; at < out; at++)
        NEAR(actual[at], dnt_cpu_load_float(expected, o.type, at), last_place);
    release_scratch();
}

TEST(gpu_resize) {
    need_gpu();
    for (int i = 0; i < cases(300); i++) {
        dnt_resize_options o = {sizeof o,
                                PICK(DNT_U8, DNT_F16, DNT_F32),
                                PICK(0, 1),
                                PICK(0, 1, 2),
                                PICK(0, 1),
                                PICK(0, 1, 2, 3),
                                PICK(1, 3, 4, 16),
                                random_int(1, 40),
                                random_int(1, 40),
                                PICK(1, 8, 28, random_int(1, 60)),
                                random_int(1, 40),
                                PICK(0, 0, 1),
                                127};
        if (i % 100 == 99)
            o = (dnt_resize_options){sizeof o, o.type, o.sampling, o.coordinates, 0, 3, 1001, 14,
                                     14,       28,     28};
        if (i % 20 == 18)
            o = (dnt_resize_options){sizeof o, o.type, DNT_BILINEAR, o.coordinates,      0, 1, 11,
                                     101,      53,     212,          random_int(70, 130)};
        check_resize(o, PICK(0, 0, 1));
    }
    FAILS(dnt_resize(&(dnt_resize_options){0}, NULL, NULL, NULL), DNT_BAD_ARGUMENT, "size");
}

TEST(gpu_resize_to_twice_the_size) {
    need_gpu();
    for (int i = 0; i < cases(120); i++) {
        int width = PICK(1, 13, 26, 52, 104), height = random_int(1, 30);
        check_resize((dnt_resize_options){sizeof(dnt_resize_options),
                                          PICK(DNT_U8, DNT_F16, DNT_F32), DNT_NEAREST, i % 3, 0, 2,
                                          random_int(1, 9), width, height, 2 * width, 2 * height,
                                          PICK(0, 1)},
                     PICK(0, 0, 1, 4));
    }
}

/* Enough of them for the kernel that walks down columns. */
TEST(gpu_resize_wide_planes) {
    need_gpu();
    for (int i = 0; i < cases(18); i++) {
        dnt_resize_options o = {sizeof o,
                                (dnt_type[]){DNT_U8, DNT_F16, DNT_F32}[i % 3],
                                DNT_BILINEAR,
                                i / 3 % 3,
                                i % 2,
                                700,
                                3,
                                PICK(1, 57, 131),
                                PICK(1, 7, 7, 23, 47),
                                132,
                                17};
        check_resize(o, 0);
        if (!o.interleaved) continue;
        /* Whole packs of channels. */
        o.channels = 32 / (int)dnt_type_bytes(o.type);
        o.images = 1000;
        o.width = 19;
        o.source_width = PICK(1, 9, 25);
        o.source_height = PICK(1, 7, 23);
        check_resize(o, 0);
    }
}

/* The input is zeros but for its end, where the output must then show it. */
TEST(gpu_large_inputs_pass_32_bit_indices) {
    const dnt_backend *gpu = need_gpu();
    size_t count = ((size_t)1 << 32) + (1 << 20);
    void *memory;
    if (is_quick_run() || gpu->memory->allocate(DNT_DEVICE_MEMORY, 4 * count, &memory))
        SKIP("needs 17 GB on the card, and no sanitizer");
    uint8_t *source = memory, *target = source + 2 * count, marks[] = {0, 0x40, 7, 9};
    OK(gpu->memory->copy(source + count - 2, marks + 2, 2, NULL));
    OK(dnt_cast(&(dnt_cast_sample){source, target, count}, 1, DNT_U8, DNT_I8, 2, 1, NULL));
    CHECK(memcmp(from_device(target + count - 3, 4), (uint8_t[]){1, 15, 19, 0}, 4) == 0);

    dnt_resize_options same = {sizeof same,        DNT_U8,
                               .images = 1,        .channels = (int)(count >> 10),
                               .source_width = 32, .source_height = 32,
                               .width = 32,        .height = 32};
    OK(dnt_resize(&same, source, target, NULL));
    CHECK(memcmp(from_device(target + count - 3, 4), (uint8_t[]){0, 7, 9, 0}, 4) == 0);

    OK(gpu->memory->copy(source + 2 * count - 2, marks, 2, NULL));
    for (int softmax = 0; softmax < 2; softmax++) {
        dnt_head head = {sizeof head, softmax ? DNT_REGION : DNT_YOLO, 128, 128, 1, 59, softmax};
        OK(dnt_activate_head(&head, source, target, DNT_F16, (int)(count >> 20), NULL));
        NEAR(*floats_from_device(target + 2 * count - 2, 1, DNT_F16),
             softmax ? exp(2) / (58 + exp(2)) : 1 / (1 + exp(-2)), 1e-3);
    }
    gpu->memory->release(DNT_DEVICE_MEMORY, memory);
}
