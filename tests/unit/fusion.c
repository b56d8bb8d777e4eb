/* Each rule of fusion, on small cfgs. */
#include "support/programs.h"

static dnt_program *check_fusion(const char *layers, const char *before, const char *after) {
    dnt_program *program = lowered(layers);
    check_steps(program, before);
    OK(dnt_fuse(program));
    check_steps(program, after);
    return program;
}

TEST(passes_fuse_extends_a_convolution_for_its_only_reader) {
    check_fusion(CONV(8) CONV(8) "[shortcut]\nfrom=0\n" HEAD, "C C A C", "C Ca C");
    check_fusion(CONV(8) "[maxpool]\nsize=2\nstride=2\n" HEAD, "C M C", "Cm C");
    check_fusion(CONV(8) "[dropout]\n[upsample]\n" HEAD, "C Y C", "Cu C");
    check_fusion(CONV(8) CONV(8) "[shortcut]\nfrom=0\n[upsample]\n" HEAD, "C C A Y C", "C Ca Y C");

    check_fusion(CONV(8) "[shortcut]\nfrom=0\n" HEAD, "C A C", "C A C");
    check_fusion(CONV(8) CONV(8) "[shortcut]\nfrom=0\nalpha=2\n" HEAD, "C C A C", "C C A C");
    check_fusion(CONV(8) CONV(8) "[shortcut]\nfrom=0\nactivation=mish\n" HEAD, "C C A C",
                 "C C A C");
    check_fusion(CONV(8) CONV(16) "[shortcut]\nfrom=0\n" HEAD, "C C A C", "C C A C");
    check_fusion(CONV(8) "[upsample]\nscale=2\n" HEAD, "C Y C", "C Y C");
    check_fusion(CONV(16) "[route]\nlayers=0\ngroups=2\n[upsample]\n" HEAD, "C Y C", "C Y C");
    check_fusion(CONV(8) "[upsample]\n" HEAD "[route]\nlayers=0\n" HEAD, "C Y C C", "C Y C C");
}

/* Of the last step that adds a shortcut. */
static bool sums_in_place(const char *layers) {
    dnt_program *program = lowered(layers);
    OK(dnt_fuse(program));
    const dnt_step *step = program->steps + program->step_count - 1;
    while (step->input_count == 1)
        step--;
    return step->output.buffer == step->inputs[1].buffer;
}

TEST(passes_fuse_lets_a_sum_overwrite_its_dead_shortcut) {
#define BLOCK(from_layer) CONV(8) CONV(8) "[shortcut]\nfrom=" #from_layer "\n"
    CHECK(sums_in_place(CONV(8) BLOCK(0) HEAD));
    CHECK(sums_in_place(CONV(8) BLOCK(0) BLOCK(3) HEAD));
    /* Other pixels' windows still read it. */
    CHECK(!sums_in_place(CONV(8) CONV(8) "[shortcut]\nfrom=0\n" HEAD));
    CHECK(!sums_in_place(CONV(8) BLOCK(0) HEAD ROUTE(0) HEAD));
    CHECK(!sums_in_place(CONV(8) BLOCK(0) CONV(8) ROUTE(3, 4) HEAD));
    CHECK(!sums_in_place(CONV(16) BLOCK(0) HEAD));
    CHECK(!sums_in_place(CONV(6) "[yolo]\nanchors=1,1\nclasses=1\n" ROUTE(0) CONV(6)
                             CONV(6) "[shortcut]\nfrom=0\n" HEAD));
}

TEST(passes_fuse_activates_the_sum_of_a_shortcut) {
    for (dnt_activation activation = DNT_LINEAR; activation <= DNT_RELIE; activation++) {
        const char *layers = format(CONV(8) CONV(8) "[shortcut]\nfrom=0\nactivation=%s\n" HEAD,
                                    dnt_activation_name(activation));
        const dnt_convolution_op *op =
            &check_fusion(layers, "C C A C", "C Ca C")->steps[1].op.convolution;
        CHECK(op->activation == DNT_LEAKY && op->sum_activation == activation);
    }
}

TEST(passes_fuse_writes_sources_into_their_route) {
    dnt_program *program =
        check_fusion(CONV(8) CONV(16) "[route]\nlayers=1,0\n" HEAD, "C C Y Y C", "C C C");
    dnt_view first = program->steps[0].output, route = program->steps[2].inputs[0];
    CHECK(first.buffer == route.buffer && first.channel == 16);
    CHECK(program->steps[1].inputs[0].channel == 16);
    check_fusion(CONV(8) "[route]\nlayers=0,0\n" HEAD, "C Y Y C", "C Y C");
    check_fusion(CONV(8) CONV(5) "[route]\nlayers=0,1\n" HEAD, "C C Y Y C", "C C Y C");
    check_fusion(CONV(8) CONV(5) "[route]\nlayers=1,0\n" HEAD, "C C Y Y C", "C C Y Y C");
}

#define HALVE "[maxpool]\nsize=2\nstride=2\n"

TEST(passes_fuse_pools_the_sources_of_a_route) {
    const dnt_step *steps =
        check_fusion(CONV(8) POINT(16) ROUTE(0, 1) HALVE HEAD, "C C Y Y M C", "C Cm M C")->steps;
    CHECK(steps[1].output.channel == 8 && steps[1].output.shape.w == 4);
    CHECK(steps[2].output.channel == 0 && steps[2].output.shape.c == 8);
    CHECK(steps[1].output.buffer == steps[3].inputs[0].buffer &&
          steps[2].output.buffer == steps[3].inputs[0].buffer);
    /* Layer 1 moves into the second route instead. */
    check_fusion(CONV(8) POINT(8) ROUTE(0, 1) HALVE "[upsample]\n" ROUTE(4, 1) HEAD,
                 "C C Y Y M Y Y Y C", "C C M M Y C");
    /* Halves of a buffer cannot move. */
    check_fusion(CONV(16) POINT(16) ROUTE(0, 1) "groups=2\ngroup_id=1\n" HALVE HEAD, "C C Y Y M C",
                 "C C M M C");

    check_fusion(CONV(8) CONV(8) POINT(8) ROUTE(0, 1, 2) HALVE HEAD, "C C C Y Y Y M C",
                 "C C C M C");
    check_fusion(CONV(8) POINT(8) ROUTE(0, 1) HALVE HEAD ROUTE(2) HEAD, "C C Y Y M C C",
                 "C C M C C");
    check_fusion(CONV(5) POINT(8) ROUTE(0, 1) HALVE HEAD, "C C Y Y M C", "C C Y Y M C");
    check_fusion(CONV(8) POINT(8) ROUTE(0, 1) ROUTE(2) "groups=2\n" HALVE HEAD, "C C Y Y M C",
                 "C C M C");
}

/* Layers 1 and 3 read layer 0. */
static dnt_program *check_siblings(const char *rest, const char *after) {
    dnt_program *program = lowered(format(CONV(8) POINT(16) ROUTE(0) "%s" HEAD, rest));
    OK(dnt_fuse(program));
    check_steps(program, after);
    return program;
}

static void check_joint(const char *rest, const char *after, int pitch, int earlier, int later) {
    const dnt_program *program = check_siblings(rest, after);
    const dnt_step *joint = &program->steps[1];
    dnt_view a = dnt_view_of(program, 1), b = dnt_view_of(program, 3);
    CHECK(joint->constants->role == DNT_JOINT_FILTER && joint->constants->layer == 1);
    CHECK(joint->op.convolution.filter.outputs == a.shape.c + b.shape.c);
    CHECK(joint->output.channel == dnt_min(earlier, later));
    CHECK(a.buffer == joint->output.buffer && b.buffer == a.buffer);
    CHECK(program->buffers[a.buffer].pitch == pitch && a.channel == earlier && b.channel == later);
}

TEST(passes_fuse_joins_the_siblings_of_a_csp_block) {
    check_joint(POINT(8) CONV(32) ROUTE(4, 1), "C C C C", 56, 32, 48);
    check_joint(POINT(8) CONV(32) ROUTE(1, 4), "C C C C", 56, 8, 0);
    check_joint(POINT(8) CONV(32) ROUTE(1, 3, 4), "C C C C", 56, 0, 16);
    check_joint(POINT(8) CONV(32) ROUTE(3, 1, 4), "C C C C", 56, 8, 0);
    check_joint(POINT(5) CONV(32) ROUTE(4, 1), "C C C C", 56, 32, 48);
    check_joint(POINT(8) CONV(32) ROUTE(4, 3) CONV(8) ROUTE(1, 6), "C C C C C", 64, 40, 32);

    check_siblings(POINT(8) CONV(32) ROUTE(1, 4, 3), "C C C C C");
    check_siblings(POINT(5) CONV(32) ROUTE(1, 4), "C C C C C");
    check_siblings("[convolutional]\nactivation=mish\nfilters=8\n" ROUTE(1, 3), "C C C C");
    check_siblings(CONV(8) ROUTE(1, 3), "C C C C");
    check_siblings(POINT(8) "groups=2\n" ROUTE(1, 3), "C C C C");
    check_siblings(POINT(8) "[shortcut]\nfrom=1\n", "C C Ca C");
}

static bool refuses_pools(const dnt_task *fused) {
    return joins_no_convolutions(fused) && fused->op.convolution.ending != DNT_THEN_POOL;
}

/* The tile that matches the batch is the cheapest. */
static int list_tiles(const dnt_task *task, dnt_candidate candidates[DNT_MOST_CANDIDATES]) {
    for (int tile = 0; tile < 5; tile++)
        candidates[tile] = (dnt_candidate){{.tile = tile}, abs(tile - task->output.n)};
    return 5;
}

TEST(passes_follow_the_back_ends_answers) {
    const dnt_backend backend = {.kernels = &(dnt_kernel_table){refuses_pools, list_tiles}};
    dnt_program *program =
        lowered(CONV(8) "[maxpool]\nsize=2\nstride=2\n" CONV(8) "[upsample]\n" HEAD);
    program->target.backend = &backend;
    OK(dnt_fuse(program));
    check_steps(program, "C M Cu C");
    for (int batch = 1; batch <= 3; batch++) {
        program->target.batch = batch;
        OK(dnt_choose_kernels(program));
        for (int i = 0; i < program->step_count; i++)
            CHECK(program->steps[i].kernel.tile == batch);
    }
}

static dnt_program *check_fusion_with(dnt_kernel_table answers, const char *layers,
                                      const char *after) {
    dnt_program *program = lowered(layers);
    dnt_backend *backend = scratch(sizeof *backend);
    backend->kernels = memcpy(scratch(sizeof answers), &answers, sizeof answers);
    program->target.backend = backend;
    OK(dnt_fuse(program));
    check_steps(program, after);
    return program;
}

static bool takes_nothing(const dnt_task *fused) {
    return false;
}

#define SPP_POOL(size) ROUTE(0) "[maxpool]\nstride=1\nsize=" #size "\n"

TEST(passes_fuse_chains_the_pools_of_spp) {
    const dnt_program *program = check_fusion_with(
        (dnt_kernel_table){takes_nothing},
        CONV(8) SPP_POOL(5) SPP_POOL(9) SPP_POOL(13) ROUTE(6, 4, 2, 0) HEAD, "C M M M C");
    for (int i = 1; i <= 3; i++) {
        const dnt_step *step = &program->steps[i];
        CHECK(step->op.pool.size == 5 && step->inputs[0].channel == step[-1].output.channel);
    }
}

TEST(passes_fuse_joins_the_pools_of_spp) {
    const dnt_kernel_table any = {joins_no_convolutions};
    const dnt_step *step =
        &check_fusion_with(any, CONV(8) SPP_POOL(3) SPP_POOL(5) SPP_POOL(9) ROUTE(6, 4, 2, 0) HEAD,
                           "C M C")
             ->steps[1];
    dnt_later_pools later = step->op.later_pools;
    CHECK(step->op.pool.size == 3 && later.count == 2 && later.sizes[0] == 3 &&
          later.sizes[1] == 5);
    CHECK(step->inputs[0].channel == 24 && step->output.channel == 0 && step->output.shape.c == 24);

    check_fusion_with(
        any, CONV(8) SPP_POOL(3) SPP_POOL(5) SPP_POOL(7) SPP_POOL(9) ROUTE(8, 6, 4, 2) HEAD,
        "C M M C");
    check_fusion_with(any, CONV(8) SPP_POOL(3) SPP_POOL(5) ROUTE(4, 0, 2) HEAD, "C M M C");
    check_fusion_with(any, CONV(5) SPP_POOL(3) SPP_POOL(5) ROUTE(4, 2) HEAD, "C M M Y Y C");
}

static bool takes_leads(const dnt_task *fused) {
    return !dnt_has_follower(&fused->op);
}

static bool takes_only_two_leads(const dnt_task *fused) {
    return takes_leads(fused) && leads_of(&fused->op) == 2;
}

TEST(passes_fuse_joins_a_run_of_convolutions) {
    const dnt_kernel_table any = {takes_leads};
    const dnt_step *step =
        check_fusion_with(any, CONV(8) POINT(16) DEPTHWISE(16) HEAD, "lllC")->steps;
    const dnt_convolution_op *op = &step->op.convolution;
    CHECK(step->inputs[0].shape.c == 3 && step->output.shape.c == 6 && op->filter.inputs == 16);
    CHECK(op->leads[0].filter.padded_inputs == 4 && op->leads[2].filter.groups == 16);
    for (int part = 0; part < 4; part++)
        CHECK(step->constants[dnt_constant_of_part(op, part)].layer == part);

    check_fusion_with((dnt_kernel_table){takes_only_two_leads}, CONV(8) CONV(8) HEAD, "llC");
    check_fusion_with(any, CONV(8) CONV(8) CONV(8) "[shortcut]\nfrom=0\n" HEAD, "C lCa C");
    check_fusion_with(any, CONV(8) CONV(8) "[upsample]\n" HEAD, "lCu C");
    check_fusion_with(any, CONV(8) CONV(8) "dilation=2\n" HEAD, "lC C");
    check_fusion_with(any, CONV(8) CONV(8) ROUTE(0, 1) HEAD, "C C C");
    check_fusion_with(any, CONV(16) ROUTE(0) "groups=2\n" HEAD, "C C");
}

/* A depthwise convolution, with or without a 1x1 on either side. */
static bool takes_mobile_blocks(const dnt_task *fused) {
    if (leads_of(&fused->op) == 0) return takes_leads(fused);
    dnt_task parts[DNT_MOST_PARTS];
    char kinds[DNT_MOST_PARTS + 1] = "";
    for (int i = 0, count = dnt_take_apart(fused, parts); i < count; i++) {
        const dnt_convolution_op *op = &parts[i].op.convolution;
        kinds[i] = "-pd"[dnt_is_depthwise(op->filter) ? 2 : dnt_is_pointwise(op->window)];
    }
    return takes_leads(fused) && strstr("pdp", kinds);
}

static bool takes_mobile_blocks_and_pairs(const dnt_task *fused) {
    return takes_mobile_blocks(fused) || (takes_leads(fused) && leads_of(&fused->op) == 1);
}

TEST(passes_fuse_keeps_the_widest_tensors_out_of_memory) {
    const dnt_kernel_table blocks = {takes_mobile_blocks};
    check_fusion_with(
        blocks, CONV(8) POINT(32) DEPTHWISE(32) POINT(8) POINT(32) DEPTHWISE(32) POINT(8) HEAD,
        "C llC llC C");
    check_fusion_with(blocks, CONV(8) DEPTHWISE(8) POINT(8) DEPTHWISE(8) POINT(8) HEAD,
                      "C lC lC C");
    check_fusion_with((dnt_kernel_table){takes_mobile_blocks_and_pairs},
                      CONV(8) POINT(32) DEPTHWISE(32) POINT(8) HEAD, "C llC C");
}

static bool takes_followers(const dnt_task *fused) {
    return leads_of(&fused->op) == 0;
}

TEST(passes_fuse_gives_a_convolution_the_1x1_that_follows) {
    const dnt_kernel_table any = {takes_followers};
    check_fusion_with(any, CONV(8) POINT(8) HEAD, "CF C");
    check_fusion_with(
        any, CONV(8) CONV(8) "[shortcut]\nfrom=0\n" POINT(8) CONV(8) "[shortcut]\nfrom=2\n" HEAD,
        "C Caf Ca C");
    check_fusion_with(any, CONV(8) POINT(8) ROUTE(0, 1) HEAD, "Cf C");
    check_fusion_with(any, CONV(6) "[yolo]\nanchors=1,1\nclasses=1\n" ROUTE(0) POINT(8) HEAD,
                      "Cf C");
    check_fusion_with(any, CONV(8) POINT(8) POINT(8) POINT(8) POINT(8) HEAD, "CF CF C C");
    const dnt_step *step =
        check_fusion_with(any, CONV(32) ROUTE(0) "groups=2\ngroup_id=1\n" POINT(8) HEAD, "CF C")
            ->steps;
    CHECK(step->op.convolution.follower_channel == 16 && step->follower_output.shape.c == 8);
    CHECK(step->constants[DNT_FOLLOWER_CONSTANT].layer == 2);

    check_fusion_with(any, CONV(8) POINT(8) "groups=2\n" HEAD, "C C C");
    check_fusion_with(any, CONV(8) POINT(8) "stride=2\n" HEAD, "C C C");
    check_fusion_with(any, CONV(8) POINT(8) "[upsample]\n" HEAD, "C Cu C");
    check_fusion_with(any, CONV(8) "[upsample]\n" POINT(8) HEAD, "Cu C C");
    check_fusion_with(any, CONV(8) CONV(8) ROUTE(0, 1) POINT(8) HEAD, "C C C C");
}

/* A follower has no kernel at batch 1, loses at 2, and wins at 3. */
static int list_followers_by_batch(const dnt_task *task,
                                   dnt_candidate candidates[DNT_MOST_CANDIDATES]) {
    bool follows = dnt_has_follower(&task->op);
    candidates[0] = (dnt_candidate){{.tile = follows}, follows ? 45 - 10 * task->output.n : 10};
    return !follows || task->output.n > 1;
}

TEST(passes_choose_parts_a_follower_that_does_not_pay) {
    for (int batch = 1; batch <= 3; batch++) {
        dnt_program *program = check_fusion_with(
            (dnt_kernel_table){takes_followers, list_followers_by_batch},
            CONV(32) ROUTE(0) "groups=2\ngroup_id=1\n" POINT(8) CONV(8) POINT(8) HEAD, "CF CF C");
        program->target.batch = batch;
        OK(dnt_choose_kernels(program));
        check_steps(program, batch == 3 ? "CF CF C" : "C C C C C");
        const dnt_step *second = &program->steps[1];
        CHECK(program->steps->kernel.tile == (batch == 3));
        CHECK(batch == 3 || (second->layer == 2 && second->constants->layer == 2 &&
                             second->inputs[0].channel == 16 && second->inputs[0].shape.c == 16));
    }
}

TEST(passes_place_and_schedule_know_a_followers_output) {
    dnt_program *program =
        check_fusion_with((dnt_kernel_table){takes_followers},
                          CONV(8) POINT(8) HEAD ROUTE(0) CONV(8) POINT(8) HEAD, "Cf C CF C");
    OK(dnt_assign_branches(program));
    OK(dnt_place_buffers(program));
    OK(dnt_schedule(program));
    const dnt_step *steps = program->steps;
    for (int i = 0; i < 4; i++)
        CHECK(steps[i].branch == (i == 1 ? DNT_SIDE_BRANCH : DNT_MAIN_BRANCH));
    CHECK(steps[1].dependency_count == 1 && steps[1].dependencies[0] == 0);
    const dnt_buffer *first = &program->buffers[steps[2].output.buffer],
                     *second = &program->buffers[steps[2].follower_output.buffer];
    CHECK(first->bytes > 0 && second->bytes > 0 && first->offset != second->offset);
}

TEST(passes_fuse_joins_siblings_before_leads_and_followers) {
    const dnt_step *stem =
        check_fusion_with(*dnt_reference_backend()->kernels,
                          CONV(8) CONV(8) POINT(16) ROUTE(1) POINT(8) POINT(8) ROUTE(5, 2) HEAD,
                          "llCf C")
            ->steps;
    CHECK(stem->output.shape.c == 24 && stem->op.convolution.follower_channel == 16);
}
