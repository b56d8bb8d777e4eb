/* Lowering, placing and scheduling on small cfgs, and what must hold of any program. */
#include "support/generate.h"
#include "support/models.h"
#include "support/programs.h"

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
