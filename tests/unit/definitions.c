/* The CPU definitions of the public operators, which the kernels are held to, against known values.
 */
#include "cpu/reference/reference.h"
#include "engine/frame.h"
#include "support/test.h"

static void check_cast(dnt_type from, long double value, dnt_type to, double scale,
                       long double expected) {
    describe_case("%Lg from type %d to %d", value, from, to);
    uint64_t *source = scratch(8), *target = scratch(8);
    dnt_cpu_store(source, from, 0, value);
    OK(dnt_cpu_cast(&(dnt_cast_sample){source, target, 1}, 1, from, to, scale, 0, NULL));
    CHECK(dnt_cpu_load(target, to, 0) == expected);
}

TEST(definition_of_cast) {
    check_cast(DNT_F32, 2.5, DNT_U8, 1, 2);
    check_cast(DNT_F32, 3.5, DNT_U8, 1, 4);
    check_cast(DNT_F32, NAN, DNT_I64, 1, 0);
    check_cast(DNT_F32, NAN, DNT_BOOL, 1, 0);
    check_cast(DNT_F64, -1e30, DNT_I16, 1, -32768);
    check_cast(DNT_I8, -5, DNT_U64, 1, 0);
    check_cast(DNT_U64, UINT64_MAX, DNT_I64, 1, INT64_MAX);
    check_cast(DNT_I32, 2049, DNT_F16, 1, 2048);
    check_cast(DNT_I32, 65519, DNT_F16, 1, 65504);
    check_cast(DNT_I32, 65520, DNT_F16, 1, INFINITY);
    check_cast(DNT_F32, 0x1.8p-24, DNT_F16, 1, 0x1p-23);
    check_cast(DNT_U32, 0x1p31 + 0x1p23 + 1, DNT_BF16, 1, 0x1p31 + 0x1p24);
    check_cast(DNT_U8, 200, DNT_I8, -0.25, -50);
    uint16_t bits[2];
    dnt_cpu_store(bits, DNT_F16, 0, -1.5);
    dnt_cpu_store(bits, DNT_BF16, 1, -1.5);
    CHECK(bits[0] == 0xbe00 && bits[1] == 0xbfc0);
}

static void check_row(dnt_sampling sampling, dnt_coordinates coordinates, const float expected[5]) {
    dnt_resize_options options = {
        sizeof options, DNT_F32, sampling, coordinates, 0, 1, 1, 3, 1, 5, 1};
    float target[5];
    OK(dnt_cpu_resize(&options, (float[]){0, 10, 30}, target, NULL));
    for (int i = 0; i < 5; i++)
        NEAR(target[i], expected[i], 1e-5);
}

TEST(definition_of_resize) {
    check_row(DNT_BILINEAR, DNT_DARKNET_COORDINATES, (float[]){0, 5, 10, 20, 30});
    check_row(DNT_BILINEAR, DNT_ALIGN_CORNERS, (float[]){0, 5, 10, 20, 30});
    check_row(DNT_BILINEAR, DNT_HALF_PIXEL, (float[]){0, 4, 10, 22, 30});
    check_row(DNT_NEAREST, DNT_DARKNET_COORDINATES, (float[]){0, 0, 10, 10, 30});
    check_row(DNT_NEAREST, DNT_ALIGN_CORNERS, (float[]){0, 10, 10, 30, 30});
    check_row(DNT_NEAREST, DNT_HALF_PIXEL, (float[]){0, 0, 10, 30, 30});

    dnt_resize_options boxed = {
        sizeof boxed, DNT_U8, DNT_NEAREST, DNT_HALF_PIXEL, 1, 1, 2, 2, 1, 2, 3, 1, 9};
    uint8_t target[12];
    OK(dnt_cpu_resize(&boxed, (uint8_t[]){1, 2, 3, 4}, target, NULL));
    CHECK(memcmp(target, (uint8_t[]){9, 9, 9, 9, 1, 2, 3, 4, 9, 9, 9, 9}, sizeof target) == 0);
}

/* Neighbours have an IoU of 0.6 and a DIoU term of (1/41)^0.6 = 0.108; the outer two an IoU of 1/3.
 */
TEST(definition_of_nms) {
    const float boxes[] = {0, 0, 4, 4, 1, 0, 4, 4, 2, 0, 4, 4};
    float scores[] = {9, 1, 8, 5, 7, 5}, kept[] = {9, 8, 7}, objectness[] = {9, 8, 7},
          rows[] = {1, 2, 3};
    OK(dnt_cpu_nms_sort(boxes, scores, 3, 2, 0.5f, 0, NULL));
    CHECK(memcmp(scores, (float[]){9, 0, 0, 5, 7, 0}, sizeof scores) == 0);
    OK(dnt_cpu_nms_sort(boxes, kept, 3, 1, 0.5f, 0.6f, NULL));
    CHECK(kept[1] == 8);
    OK(dnt_cpu_nms_sort(boxes, kept, 3, 1, 0.49f, 0.6f, NULL));
    CHECK(kept[1] == 0);
    OK(dnt_cpu_nms_obj(boxes, objectness, rows, 3, 1, 0.5f, NULL));
    CHECK(objectness[1] == 0 && memcmp(rows, (float[]){1, 0, 3}, sizeof rows) == 0);
}

/* Red is Y 81, U 90, V 240. Each picture is 2x2 with red in its last pixel. */
TEST(definition_of_pixel_formats) {
    static const uint8_t pictures[][16] = {[DNT_RGB] = {[9] = 254},
                                           [DNT_BGR] = {[11] = 254},
                                           [DNT_RGBA] = {[12] = 254},
                                           [DNT_BGRA] = {[14] = 254},
                                           [DNT_NV12] = {[3] = 81, 90, 240},
                                           [DNT_NV21] = {[3] = 81, 240, 90},
                                           [DNT_I420] = {[3] = 81, 90, 240},
                                           [DNT_YUYV] = {[5] = 90, 81, 240},
                                           [DNT_UYVY] = {[4] = 90, 0, 240, 81},
                                           [DNT_PLANAR_RGB] = {[3] = 254}};
    for (dnt_format format = DNT_RGB; format <= DNT_PLANAR_RGB; format++) {
        describe_case("format %d", format);
        dnt_frame frame = dnt_frame_of((dnt_picture){pictures[format], 2, 2, format, 0, 0});
        dnt_source source = dnt_input_of(&frame, (dnt_fitting){.width = 2, .height = 2}).source;
        dnt_colour colour = dnt_read_pixel(&source, (dnt_line){1}, (dnt_line){1});
        CHECK(format == DNT_GRAY || (colour.r == 254 && colour.g == 0 && colour.b == 0));
    }
}
