/* Every tiling of every convolution kernel against the CPU op. */
#include "support/exams.h"

typedef dnt_convolution_case convolution;

static dnt_activation any_activation(void) {
    return random_int(0, DNT_FIRST_UNFUSED - 1);
}

static convolution with_window(convolution c, dnt_window window) {
    c.window = window;
    c.main.size = window.size;
    return c;
}

static convolution centred(convolution c, int size, int stride) {
    return with_window(c, (dnt_window){size, stride, stride, size / 2, 1});
}

static convolution random_convolution(void) {
    convolution c = {
        .input = {random_int(1, 3), random_int(1, 23), random_int(1, 23),
                  PICK(1, 5, 8, 16, 24, 32, 45, 48, 64, 64, 96, 128, 160, 256)},
        {PICK(1, 8, 18, 32, 40, 64, 75, 128, 136, 255, 264), .activation = any_activation()}};
    int size = PICK(1, 1, 2, 3, 3, 3, 3, 5), stride = PICK(1, 1, 1, 2, 2, 3),
        dilation = size % 2 && size > 1 ? PICK(1, 1, 1, 2) : 1;
    int pad = dilation > 1 || size > dnt_min(c.input.h, c.input.w)
                  ? size / 2
                  : PICK(size / 2, size / 2, size / 2, 0, 2);
    int fusion = PICK(0, 0, 1, 1, 2);
    c.has_shortcut = fusion == 1;
    c.sums_in_place = c.has_shortcut && PICK(0, 1);
    if (c.has_shortcut)
        c.sum_activation = PICK(DNT_LINEAR, DNT_LINEAR, DNT_LEAKY, DNT_RELU, DNT_RELIE);
    if (fusion == 2) c.ending = DNT_THEN_UPSAMPLE;
    return with_window(
        c, (dnt_window){size, stride, PICK(stride, stride, 1), pad * dilation, dilation});
}

static convolution pooled(convolution c, int size) {
    return centred((convolution){.input = {c.input.n, 2 * c.input.h, 2 * c.input.w, c.input.c},
                                 c.main,
                                 .ending = DNT_THEN_POOL,
                                 .is_first_layer = c.is_first_layer},
                   size, 1);
}

static void check_all_tilings(dnt_type type, convolution c) {
    CHECK(passes_if_taken(need_gpu(), type, c));
}

TEST(gpu_convolution_dense) {
    for (int i = 0; i < cases(60); i++)
        check_all_tilings(DNT_F16, random_convolution());
}

/* Rows of any length, down to one pixel, end anywhere within a tile. */
TEST(gpu_convolution_three_taps_from_one_row) {
    for (int i = 0; i < cases(20); i++) {
        convolution c = centred(random_convolution(), 3, 1);
        c.input.w = PICK(1, 2, c.input.w, c.input.w, c.input.w);
        c.input.c = PICK(32, 64, 64, 96, 128, 192);
        check_all_tilings(DNT_F16, c);
    }
}

/* A row is longer than any tile. */
TEST(gpu_convolution_wide_rows) {
    for (int i = 0; i < cases(8); i++) {
        convolution c = centred(random_convolution(), 3, 1);
        c.input = (dnt_size){random_int(1, 2), random_int(1, 5), random_int(301, 640),
                             PICK(32, 64, 64, 128)};
        c.main.outputs = PICK(32, 64, 72, 128);
        check_all_tilings(DNT_F16, c);
    }
}

TEST(gpu_convolution_more_tiles_than_multiprocessors) {
    check_all_tilings(DNT_F16, (convolution){{2, 131, 133, 16},
                                             {136, 3, 1, any_activation(), 1},
                                             .has_shortcut = true,
                                             .sums_in_place = PICK(0, 1)});
    /* A lone picture, of which only the last tiles are split. */
    check_all_tilings(DNT_F16, (convolution){{1, 91, 93, 64},
                                             {136, 3, 1, any_activation(), 1},
                                             .has_shortcut = true,
                                             .sums_in_place = PICK(0, 1)});
    if (!is_quick_run())
        check_all_tilings(
            DNT_F16, (convolution){.input = {5, 131, 133, 136}, {24, 1, 1, any_activation(), 1}});
}

TEST(gpu_convolution_stem_and_pool) {
    for (int i = 0; i < cases(80); i++) {
        convolution c = random_convolution();
        c.is_first_layer = i % 3 > 0;
        c.input.c = c.is_first_layer ? random_int(1, 4) : PICK(8, 13, 16, 32);
        if (i % 2 == 0)
            check_all_tilings(DNT_F16, c);
        else
            CHECK(passes_if_taken(need_gpu(), DNT_F16, pooled(c, 3)) || c.input.c > 16);
    }
}

TEST(gpu_convolution_pooled_pointwise) {
    int taken = 0, count = cases(30);
    for (int i = 0; i < count; i++) {
        convolution c = random_convolution();
        c.input.c = i == 0 ? 64 : PICK(24, 45, 64, 64, 128, 128, 160, 256, 512);
        taken += passes_if_taken(need_gpu(), DNT_F16, pooled(c, 1));
    }
    EXPECT(3 * taken >= count, "only %d of %d cases were taken", taken, count);
}

TEST(gpu_convolution_grouped_and_depthwise) {
    for (int i = 0; i < cases(80); i++) {
        convolution c = random_convolution();
        bool depthwise = i % 8 > 1;
        c.main.groups = depthwise ? c.input.c + 1 : PICK(2, 3, 8);
        c.input.c = c.main.groups * (depthwise ? 1 : random_int(1, 9));
        c.main.outputs = c.main.groups * (depthwise ? 1 : random_int(2, 9));
        check_all_tilings(i % 2 ? DNT_F16 : DNT_F32, c);
    }
}

/* As in a ResNeXt: each band of outputs reads a band of the inputs alone. */
TEST(gpu_convolution_groups_in_bands) {
    for (int i = 0; i < cases(40); i++) {
        convolution c = centred(random_convolution(), PICK(1, 3, 3), PICK(1, 1, 2));
        c.main.groups = PICK(2, 4, 8, 16, 32, 32);
        c.input.c = PICK(128, 128, 192, 256, 256, 512);
        c.main.outputs = PICK(c.input.c, c.input.c, c.input.c, 128, 256);
        check_all_tilings(i % 2 ? DNT_F32 : DNT_F16, c);
    }
}

TEST(gpu_convolution_fp32) {
    for (int i = 0; i < cases(40); i++) {
        convolution c = random_convolution();
        c.is_first_layer = i % 4 == 0;
        if (c.is_first_layer) c.input.c = random_int(1, 4);
        check_all_tilings(DNT_F32, c);
    }
}

TEST(gpu_convolution_flags_overflow) {
    check_all_tilings(DNT_F16,
                      (convolution){{1, 9, 7, 32}, {136, 3, 1, DNT_LEAKY, 1}, .bias = 7e4f});
    check_all_tilings(DNT_F16,
                      (convolution){{1, 9, 7, 32}, {136, 3, 1, DNT_LEAKY, 1}, .bias = 6e4f});
    check_all_tilings(DNT_F16,
                      (convolution){{1, 9, 7, 12}, {12, 3, 1, DNT_LEAKY, 12}, .bias = 7e4f});
    check_all_tilings(DNT_F16, (convolution){{1, 8, 6, 3},
                                             {16, 3, 1, DNT_LEAKY, 1},
                                             .is_first_layer = true,
                                             .ending = DNT_THEN_POOL,
                                             .bias = 7e4f});
}
