/* Every tiling of every kernel that reads or writes int8, against the reference's integers. */
#include "conv/card_facts.h"
#include "support/convolutions.h"

static int in_sixteens(int channels) {
    return dnt_round_up(channels, 16);
}

/* Only a plain convolution gives the other type, and only fp16 has odd numbers of channels. */
static convolution for_int8(convolution c) {
    c.input.c = in_sixteens(c.input.c);
    c.converts = !c.has_shortcut && c.ending != DNT_THEN_UPSAMPLE && PICK(0, 0, 1);
    if (!c.converts) c.main.outputs = in_sixteens(c.main.outputs);
    return c;
}

static void check_all_tilings(convolution c) {
    CHECK(passes_if_taken(need_gpu(), DNT_I8, for_int8(c)));
}

TEST(gpu_int8_dense) {
    for (int i = 0; i < cases(60); i++)
        check_all_tilings(random_convolution());
}

TEST(gpu_int8_three_taps) {
    for (int i = 0; i < cases(30); i++) {
        convolution c = centred(random_convolution(), 3, 1);
        c.input.w = PICK(1, 2, c.input.w, c.input.w, random_int(301, 640));
        c.input.h = c.input.w > 300 ? random_int(1, 4) : c.input.h;
        c.input.c = PICK(32, 32, 64, 64, 128, 192, 256);
        check_all_tilings(c);
    }
}

TEST(gpu_int8_more_tiles_than_multiprocessors) {
    for (int channels = 32; channels <= (is_quick_run() ? 32 : 128); channels *= 2)
        check_all_tilings((convolution){{2, 131, 133, channels},
                                        {channels == 32 ? 144 : 80, 3, 1, any_activation(), 1},
                                        .has_shortcut = true,
                                        .sums_in_place = PICK(0, 1)});
}

TEST(gpu_int8_groups) {
    for (int i = 0; i < cases(20); i++)
        check_all_tilings(any_convolution_in_bands());
}

TEST(gpu_int8_pooled) {
    for (int i = 0; i < cases(20); i++) {
        convolution c = random_convolution();
        c.input.c = PICK(16, 32, 64, 128, 128);
        check_all_tilings(pooled(c, c.input.c == 16 ? 3 : 1));
    }
}

TEST(gpu_int8_followers) {
    int taken = 0, count = cases(40);
    for (int i = 0; i < count; i++) {
        convolution c = on_any_input(30, PICK(32, 64, 64, 128, 256));
        dnt_activation usual = usual_activation();
        c.main = recipe(PICK(48, 64, 64, 112, 128, 128), PICK(1, 3, 3), PICK(1, 1, 2), usual);
        if (PICK(0, 1)) add_shortcut(&c);
        c.follower_converts = PICK(0, 0, 1);
        c.follower = recipe(c.follower_converts ? PICK(18, 75, 255) : PICK(16, 32, 64, 128, 272), 1,
                            1, usual);
        c.only_follower_reads = PICK(0, 0, 1);
        taken += passes_if_taken(need_gpu(), DNT_I8, c);
    }
    if (!taken && !dnt_current_card_facts().hopper) SKIP("only Hopper's kernels take followers");
    EXPECT(taken == count, "only %d of %d cases were taken", taken, count);
}

TEST(gpu_int8_from_fp16) {
    for (int i = 0; i < cases(40); i++) {
        convolution c = random_convolution();
        c = (convolution){c.input, c.main, .window = c.window, .converts = true};
        c.main.outputs = in_sixteens(c.main.outputs);
        if (i % 4 == 0) {
            c.converts = false;
            c.follower_converts = true;
            c.follower = recipe(PICK(32, 64, 144), 1, 1, DNT_LEAKY);
        }
        CHECK(passes_if_taken(need_gpu(), DNT_F16, c) || c.follower_converts);
    }
}

TEST(gpu_int8_from_the_stem) {
    for (int i = 0; i < cases(40); i++) {
        dnt_activation usual = usual_activation();
        convolution c = on_any_input(90, PICK(3, 3, 1));
        c.is_first_layer = c.converts = true;
        append(&c, recipe(PICK(32, 32, 24), 3, PICK(1, 2), usual));
        append(&c, recipe(PICK(64, 64, 48), 3, 2, usual));
        if (PICK(0, 1)) append(&c, recipe(PICK(128, 128, 64, 32), 1, 1, usual));
        if (PICK(0, 1, 1)) {
            c.follower = recipe(PICK(32, 32, 16), 1, 1, usual);
            c.follower_inputs = c.main.outputs > 48 ? PICK(32, 64) : c.main.outputs;
            c.follower_channel = PICK(0, 1) * (c.main.outputs - c.follower_inputs);
        }
        CHECK(passes_if_taken(need_gpu(), DNT_F16, c));
    }
}

/* NaN would round to an ordinary integer, so what leaves fp16's range is reported either way. */
TEST(gpu_int8_flags_overflow_of_fp16) {
    convolution c = {{1, 9, 7, 32}, {144, 3, 1, DNT_LEAKY, 1}, .converts = true, .bias = 7e4f};
    CHECK(passes_if_taken(need_gpu(), DNT_I8, c));
    CHECK(passes_if_taken(need_gpu(), DNT_F16, c));
}

TEST(gpu_int8_pools_copies_and_sums) {
    expect_pass(need_gpu(), dnt_int8_moves_subject, cases(40));
    expect_pass(need_gpu(), dnt_int8_sums_subject, cases(21));
}
