/* Every tiling of every convolution kernel against the CPU op. */
#include "support/convolutions.h"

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
    for (int i = 0; i < cases(80); i++)
        check_all_tilings(i % 2 ? DNT_F16 : DNT_F32, any_grouped_convolution(i % 8 > 1));
}

TEST(gpu_convolution_groups_in_bands) {
    for (int i = 0; i < cases(40); i++)
        check_all_tilings(i % 2 ? DNT_F32 : DNT_F16, any_convolution_in_bands());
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
