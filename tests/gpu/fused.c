/* The kernels that run several convolutions, against the CPU op of each in turn. */
#include "conv/card_facts.h"
#include "support/convolutions.h"

/* Of the whole output, of one of its halves, or of any range. */
static void add_follower(convolution *c, int outputs, dnt_activation usual) {
    int channels = c->main.outputs, range = PICK(0, 0, 0, 1, 1, 2);
    c->follower = recipe(outputs, 1, 1, usual);
    c->only_follower_reads = PICK(0, 0, 1);
    if (range == 1 && channels % (2 * DNT_CHANNEL_PACK) == 0) {
        c->follower_inputs = channels / 2;
        c->follower_channel = PICK(0, 1, 1) * channels / 2;
    } else if (range == 2) {
        c->follower_channel = random_int(0, (channels - 1) / DNT_CHANNEL_PACK) * DNT_CHANNEL_PACK;
        c->follower_inputs = random_int(1, channels - c->follower_channel);
    }
}

/* The later activations may well hide it. */
static convolution overflowing(convolution c) {
    int leads = count_leads(&c);
    c.bias = 7e4f;
    c.biased_part = random_int(0, leads + (c.follower.outputs > 0));
    dnt_recipe *part = c.biased_part < leads    ? &c.leads[c.biased_part]
                       : c.biased_part == leads ? &c.main
                                                : &c.follower;
    if (part->activation == DNT_RELU6 || part->activation == DNT_LOGISTIC)
        part->activation = DNT_LEAKY;
    /* What is neither stored nor read need not even be computed. */
    c.only_follower_reads &= c.follower_inputs == 0;
    return c;
}

/* Draws cases until the card has taken enough, and has each fourth of those overflow too. */
static void check_cases(convolution (*draw)(void), int wanted) {
    enum { DRAWS_FOR_EACH = 8 };
    int taken = 0, drawn = 0;
    for (; taken < wanted && drawn < DRAWS_FOR_EACH * (wanted + 2); drawn++) {
        convolution c = draw();
        if (!passes_if_taken(need_gpu(), DNT_F16, c)) continue;
        if (taken++ % 4 == 0) passes_if_taken(need_gpu(), DNT_F16, overflowing(c));
    }
    EXPECT(taken == wanted, "only %d of %d cases were taken", taken, drawn);
}

static convolution any_stem(void) {
    dnt_activation usual = usual_activation();
    convolution c = on_any_input(90, PICK(3, 3, 3, 1, 2, 4));
    c.is_first_layer = true;
    append(&c, recipe(PICK(32, 32, 32, 16, 24, random_int(1, 32)), 3, PICK(1, 2), usual));
    append(&c, recipe(PICK(64, 64, 64, 32, 48, random_int(1, 64)), 3, PICK(1, 2, 2), usual));
    if (PICK(0, 0, 1))
        append(&c, recipe(PICK(128, 128, 64, 64, 32, random_int(1, 128)), 1, 1, usual));
    if (PICK(0, 1)) add_follower(&c, PICK(32, 32, 64, 16, random_int(1, 64)), usual);
    return c;
}

TEST(gpu_fused_stem) {
    check_cases(any_stem, cases(80));
    CHECK(passes_if_taken(need_gpu(), DNT_F16,
                          (convolution){.input = {3, 211, 277, 3},
                                        .is_first_layer = true,
                                        .leads = {{32, 3, 1, DNT_LEAKY, 1}},
                                        .main = {64, 3, 2, DNT_LEAKY, 1}}));
}

TEST(gpu_fused_bottleneck) {
    check_cases(any_bottleneck, cases(160));
    CHECK(passes_if_taken(
        need_gpu(), DNT_F16,
        (convolution){.input = {3, 157, 163, 8},
                      .leads = {{32, 1, 1, DNT_LEAKY, 1}, {32, 3, 1, DNT_LEAKY, 32}},
                      .main = {8, 1, 1, DNT_LINEAR, 1},
                      .has_shortcut = true,
                      .adds_own_input = true}));
}

static convolution any_follower(void) {
    dnt_activation usual = usual_activation();
    convolution c = on_any_input(29, PICK(32, 32, 64, 64, 64, 128, 128, 256, 24, 45));
    int size = PICK(1, 3, 3);
    append(&c, recipe(PICK(32, 64, 64, 128, 128, 256, 256, random_int(32, 256)), size,
                      size == 3 ? PICK(1, 1, 1, 2) : 1, usual));
    if (PICK(0, 1)) add_shortcut(&c);
    add_follower(&c, PICK(24, 32, 64, 64, 128, 128, 255, 256, random_int(24, 256)), usual);
    return c;
}

/* The mma.sync kernels have no followers. */
static void need_followers(void) {
    need_gpu();
    if (!dnt_current_card_facts().hopper) SKIP("only Hopper's kernels take followers");
}

TEST(gpu_fused_follower) {
    need_followers();
    check_cases(any_follower, cases(60));
}

TEST(gpu_fused_follower_on_more_tiles_than_multiprocessors) {
    need_followers();
    CHECK(passes_if_taken(need_gpu(), DNT_F16,
                          (convolution){{3, 101, 103, 64},
                                        {128, 3, 1, DNT_LEAKY, 1},
                                        .has_shortcut = true,
                                        .follower = {64, 1, 1, DNT_LEAKY, 1}}));
    /* As between two of ResNeXt's blocks, on the widest tile. */
    CHECK(passes_if_taken(need_gpu(), DNT_F16,
                          (convolution){{1, 131, 133, 256},
                                        {256, 1, 1, DNT_LINEAR, 1},
                                        .has_shortcut = true,
                                        .sums_in_place = true,
                                        .sum_activation = DNT_LEAKY,
                                        .follower = {256, 1, 1, DNT_LEAKY, 1}}));
}
