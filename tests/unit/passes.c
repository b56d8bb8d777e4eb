/* Each pass alone, on small cfgs, and what must hold of any program. */
#include "passes/passes.h"
#include "reader/reader.h"
#include "support/generate.h"
#include "support/models.h"

#define CONV(filters) "[convolutional]\nsize=3\npad=1\nactivation=leaky\nfilters=" #filters "\n"
#define POINT(filters) "[convolutional]\nactivation=leaky\nfilters=" #filters "\n"
#define DEPTHWISE(filters) CONV(filters) "groups=" #filters "\n"
#define ROUTE(...) "[route]\nlayers=" #__VA_ARGS__ "\n"
#define HEAD CONV(6) "[yolo]\nanchors=1,1\nclasses=1\n"

static void free_graph(void *graph) {
    dnt_graph_free(graph);
}
static void free_program(void *program) {
    dnt_program_free(program);
}

static int leads_of(const dnt_op *op) {
    return op->kind == DNT_OP_CONVOLVE ? op->convolution.lead_count : 0;
}

static bool joins_no_convolutions(const dnt_task *fused) {
    return leads_of(&fused->op) == 0 && !dnt_has_follower(&fused->op);
}

static dnt_program *empty_program(const char *cfg, int batch) {
    static dnt_backend backend;
    static const dnt_kernel_table kernels = {joins_no_convolutions};
    backend.kernels = &kernels;
    dnt_graph *graph = at_end(free_graph, scratch(sizeof *graph));
    OK(dnt_read_graph(write_text("passes.cfg", cfg), NULL, graph));
    dnt_program *program = at_end(free_program, scratch(sizeof *program));
    *program =
        (dnt_program){graph, {&backend, DNT_F16, graph->input.w, graph->input.h, batch, batch}};
    return program;
}

static dnt_program *lowered(const char *layers) {
    describe_case("%s", layers);
    dnt_program *program =
        empty_program(format("[net]\nwidth=8\nheight=8\nchannels=3\n%s", layers), 1);
    OK(dnt_lower(program));
    return program;
}

/* A word for each step: a letter for its op and, for a convolution, one for each thing that is
 * fused into it. A follower is F if it alone reads the output, or else f. */
static void check_steps(const dnt_program *program, const char *expected) {
    char *words = "";
    for (const dnt_step *step = program->steps; step < program->steps + program->step_count;
         step++) {
        bool convolves = step->op.kind == DNT_OP_CONVOLVE;
        dnt_ending ending = convolves ? step->op.convolution.ending : DNT_THEN_STORE;
        words = format("%s %.*s%c%s%s%s", words, leads_of(&step->op), "lll",
                       "CMVYRSAX"[step->op.kind], convolves && step->input_count > 1 ? "a" : "",
                       ending == DNT_THEN_POOL       ? "m"
                       : ending == DNT_THEN_UPSAMPLE ? "u"
                                                     : "",
                       !dnt_has_follower(&step->op)               ? ""
                       : step->op.convolution.only_follower_reads ? "F"
                                                                  : "f");
    }
    EXPECT(strcmp(words + 1, expected) == 0, "the steps are%s", words);
}

static dnt_program *check_fusion(const char *layers, const char *before, const char *after) {
    dnt_program *program = lowered(layers);
    check_steps(program, before);
    OK(dnt_fuse(program));
    check_steps(program, after);
    return program;
}

TEST(passes_lower_gives_each_layer_plain_steps) {
    dnt_program *program =
        lowered(CONV(5) CONV(8) "[dropout]\n[route]\nlayers=0,2\n"
                                "[convolutional]\nactivation=gelu\n[shortcut]\nfrom=4,4\n" HEAD);
    check_steps(program, "C C Y Y C A A A C");
    CHECK(dnt_view_of(program, 2).buffer == dnt_view_of(program, 1).buffer);
    const dnt_step *second_copy = &program->steps[3];
    CHECK(second_copy->output.channel == 5 && second_copy->op.copy.zeros == 3);
    CHECK(program->buffers[second_copy->output.buffer].pitch == 16);
    CHECK(program->steps[5].input_count == 1 && program->steps[6].input_count == 2);
    for (int i = 0; i < program->buffer_count; i++)
        CHECK(program->buffers[i].type == DNT_F16);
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
        check_fusion_with(*dnt_cpu_backend()->kernels,
                          CONV(8) CONV(8) POINT(16) ROUTE(1) POINT(8) POINT(8) ROUTE(5, 2) HEAD,
                          "llCf C")
            ->steps;
    CHECK(stem->output.shape.c == 24 && stem->op.convolution.follower_channel == 16);
}

TEST(passes_place_reuses_memory_after_its_last_reader) {
    enum { INPUT = 8 * 8 * 4 * 2, NARROW = 8 * 8 * 8 * 2, WIDE = 8 * 8 * 32 * 2 };
    const char *chain = CONV(32) CONV(32) CONV(32) CONV(32) CONV(32) HEAD;
    dnt_program *program = lowered(chain);
    OK(dnt_place_buffers(program));
    CHECK(program->arena_bytes == INPUT + NARROW + 2 * WIDE);

    program = lowered(chain);
    program->target.largest_batch = 4;
    OK(dnt_place_buffers(program));
    CHECK(program->arena_bytes == 4 * (INPUT + NARROW) + 2 * WIDE);

    program = lowered(chain);
    program->target.keeps_layers = true;
    OK(dnt_place_buffers(program));
    CHECK(program->arena_bytes == INPUT + NARROW + 5 * WIDE);
}

TEST(passes_schedule_runs_an_earlier_head_beside_the_rest) {
    dnt_program *program = lowered(CONV(8) CONV(8) HEAD "[route]\nlayers=0\n" CONV(8) HEAD);
    OK(dnt_assign_branches(program));
    OK(dnt_place_buffers(program));
    OK(dnt_schedule(program));
    const int awaited[] = {-1, 0, 1, 0, 3};
    CHECK(program->step_count == COUNT(awaited));
    for (int i = 0; i < COUNT(awaited); i++) {
        const dnt_step *step = &program->steps[i];
        CHECK(step->branch == (i == 1 || i == 2 ? DNT_SIDE_BRANCH : DNT_MAIN_BRANCH));
        CHECK(step->dependency_count == (i > 0) && (i == 0 || step->dependencies[0] == awaited[i]));
    }
}

/* Runs a random step among those whose dependencies have run. */
static void run_in_any_order(const dnt_network *network) {
    int count = network->program.step_count;
    bool *done = scratch(count);
    for (int left = count, i = 0; left > 0;) {
        /* A branch often goes on, so that it gets far ahead of the other. */
        i = PICK(0, 1, 1, 1) ? (i + 1) % count : random_int(0, count - 1);
        dnt_task task = dnt_network_task(network, i);
        bool is_ready = !done[i];
        for (int d = 0; d < task.dependency_count; d++)
            is_ready &= done[task.dependencies[d]];
        if (!is_ready) continue;
        OK(network->backend->execution->run(&task, NULL));
        done[i] = true;
        left--;
    }
}

/* The arena starts as NaN, so that a step that runs too early shows. */
static floats heads_in_any_order(dnt_detector *detector, dnt_picture picture) {
    const dnt_network *network = detector->pipeline.network;
    memset(network->arena, 0xff, network->program.arena_bytes);
    OK(load_input(detector, picture));
    run_in_any_order(network);
    return detector_heads(detector, 0, DNT_REGION);
}

static model_files random_model(dnt_picture picture) {
    char *cfg = random_cfg((graph_rules){.alexeyab = true, .channels = 3, .batch = 1});
    describe_case("%s", cfg);
    return generated_model(cfg, picture);
}

TEST(passes_any_order_that_the_dependencies_allow_gives_the_same_bits) {
    dnt_picture picture = load_picture("models/shapes.jpg");
    int side_steps = 0;
    for (int i = 0; i < cases(60); i++) {
        dnt_options options = options_for(DNT_CPU);
        options.no_fusion = i % 2;
        dnt_detector *detector =
            open_detector(i < 2 ? trained_model("shapes-v3") : random_model(picture), options);
        detect_one(detector, picture);
        floats in_order = detector_heads(detector, 0, DNT_REGION),
               shuffled = heads_in_any_order(detector, picture);
        CHECK(relative_l2(shuffled.values, in_order.values, in_order.count) == 0);
        const dnt_program *program = &detector->pipeline.network->program;
        for (int s = 0; s < program->step_count; s++)
            side_steps += program->steps[s].branch == DNT_SIDE_BRANCH;
    }
    CHECK(side_steps > 0);
}

/* Fusion changes no sum in fp32. In fp16 a fused shortcut is rounded once instead of twice. */
ON_BOTH(passes, fusion_changes_no_head) {
    dnt_picture picture = load_picture("models/shapes.jpg");
    int saved = 0, joint = 0;
    for (int i = 0; i < cases(60); i++) {
        model_files model = random_model(picture);
        dnt_options options = options_for(mode);
        dnt_detector *fused = open_detector(model, options);
        options.no_fusion = true;
        dnt_detector *plain = open_detector(model, options);
        detect_one(fused, picture);
        detect_one(plain, picture);
        floats expected = detector_heads(plain, 0, DNT_REGION);
        NEAR(relative_l2(detector_heads(fused, 0, DNT_REGION).values, expected.values,
                         expected.count),
             0, mode == DNT_CPU ? 0 : 5e-3);
        const dnt_program *program = &fused->pipeline.network->program;
        saved += plain->pipeline.network->program.step_count - program->step_count;
        for (int s = 0; s < program->step_count; s++)
            joint += program->steps[s].constants->role == DNT_JOINT_FILTER;
    }
    CHECK(saved > 0 && (joint > 0 || is_quick_run()));
}
