/* Prints a cfg's program. */
#include "engine/mode.h"
#include "engine/model.h"
#include "engine/options.h"
#include "engine/report.h"
#include "engine/stored_tuning.h"
#include "engine/tuning_file.h"
#include "reader/reader.h"

static void print_shape(FILE *out, dnt_tensor tensor) {
    fprintf(out, "  %4d x%4d x%5d", tensor.w, tensor.h, tensor.c);
}

static void print_activation(FILE *out, dnt_activation activation) {
    if (activation != DNT_LINEAR) fprintf(out, " +%s", dnt_activation_name(activation));
}

static void print_convolution(FILE *out, const dnt_layer *layer, dnt_filter_role role,
                              const dnt_task *part) {
    const dnt_convolution_op *op = &part->op.convolution;
    fprintf(out, "  %dx%d/%d%s%s", op->window.size, op->window.size, op->window.stride_x,
            dnt_is_depthwise(op->filter) ? " depthwise" : "",
            role == DNT_BLUR_FILTER  ? " blur"
            : layer->batch_normalize ? " +batch norm"
                                     : "");
    print_activation(out, op->activation);
    if (role == DNT_JOINT_FILTER) fprintf(out, " +sibling");
    if (part->input_count > 1) fprintf(out, " +shortcut");
    print_activation(out, op->sum_activation);
    fprintf(out, "%s", dnt_ending_suffix(op->ending));
    if (part->inputs[0].scale || part->output.scale)
        fprintf(out, " [%s to %s]", part->inputs[0].scale ? "int8" : "floats",
                part->output.scale ? "int8" : "floats");
}

static void print_choices(FILE *out, const dnt_program *program, int index) {
    const dnt_step *step = &program->steps[index];
    if (!program->target.lacks_device) {
        char kernel[DNT_KERNEL_NAME_ROOM];
        program->target.backend->kernels->name(step->kernel, kernel, sizeof kernel);
        fprintf(out, "  <%s>%s", kernel, step->is_tuned ? " (tuned)" : "");
    }
    if (step->branch == DNT_SIDE_BRANCH) fprintf(out, " (side branch)");
    bool simply_follows = step->dependency_count == 1 && step->dependencies[0] == index - 1;
    for (int i = 0; i < step->dependency_count && !simply_follows; i++)
        fprintf(out, i == 0 ? " after step %d" : " and %d", step->dependencies[i]);
}

static void print_layer(FILE *out, const dnt_graph *graph, int layer, const dnt_task *task) {
    fprintf(out, " %5d  %-14s", layer, dnt_layer_name(&graph->layers[layer]));
    print_shape(out, task->inputs[0]);
    print_shape(out, task->output);
}

/* Each of the step's convolutions has a line. */
static void print_parts(FILE *out, const dnt_graph *graph, const dnt_step *step,
                        const dnt_task *task) {
    const dnt_convolution_op *op = &task->op.convolution;
    dnt_task parts[DNT_MOST_PARTS];
    for (int i = 0, count = dnt_take_apart(task, parts); i < count; i++) {
        dnt_constant filter = step->constants[dnt_constant_of_part(op, i)];
        if (i > 0) fprintf(out, "\n%4s", "+");
        print_layer(out, graph, filter.layer, &parts[i]);
        print_convolution(out, &graph->layers[filter.layer], filter.role, &parts[i]);
        if (i < op->lead_count + op->only_follower_reads) fprintf(out, " (not stored)");
    }
}

static void print_step(FILE *out, const dnt_program *program, int index) {
    const dnt_step *step = &program->steps[index];
    dnt_task task = dnt_task_of(program, step, NULL);
    fprintf(out, "%4d", index);
    if (step->op.kind == DNT_OP_CONVOLVE)
        print_parts(out, program->graph, step, &task);
    else
        print_layer(out, program->graph, step->layer, &task);
    if (step->op.kind == DNT_OP_ADD || step->op.kind == DNT_OP_MULTIPLY)
        print_activation(out, step->op.elementwise.activation);
    for (int i = 0; step->op.kind == DNT_OP_MAX_POOL && i < step->op.later_pools.count; i++)
        fprintf(out, " +maxpool");
    print_choices(out, program, index);
    fputc('\n', out);
}

static double count_flops(const dnt_program *program) {
    double flops = 0;
    for (int i = 0; i < program->step_count; i++) {
        dnt_task task = dnt_task_of(program, &program->steps[i], NULL);
        flops += dnt_count_flops(&task);
    }
    return flops / program->target.batch;
}

static void print_tuning(FILE *out, const dnt_program *program) {
    int convolutions = 0, tuned = 0;
    for (int i = 0; i < program->step_count; i++) {
        convolutions += program->steps[i].op.kind == DNT_OP_CONVOLVE;
        tuned += program->steps[i].is_tuned;
    }
    dnt_tuning_place place;
    dnt_find_tuning_place(program->target.backend, &place);
    fprintf(out, "%d of %d convolutions are tuned%s%s\n", tuned, convolutions, tuned ? ", by " : "",
            tuned ? place.path : "");
}

static dnt_status print_program(FILE *out, const dnt_program *program) {
    const dnt_graph *graph = program->graph;
    const dnt_target *target = &program->target;
    size_t weights, constants = 0;
    DNT_TRY(dnt_count_weights(graph, &weights));
    fprintf(out, "%4s %5s  %-14s  %17s  %17s  %s\n", "step", "layer", "kind", "input", "output",
            "work");
    for (int i = 0; i < program->step_count; i++)
        print_step(out, program, i);
    for (int i = 0; i < graph->count; i++) {
        const dnt_layer *layer = &graph->layers[i];
        for (dnt_filter_role role = 0; role < DNT_FILTER_ROLES; role++)
            constants += dnt_constant_bytes(graph, program->shapes, target, i, role);
        if (layer->kind == DNT_LAYER_HEAD)
            fprintf(out, "%10d  [%s] on %d x %d cells: %d anchors, %d classes\n", i,
                    dnt_layer_name(layer), dnt_shape_of(program->shapes, i).w,
                    dnt_shape_of(program->shapes, i).h, layer->head.anchors, layer->head.classes);
    }
    fprintf(out, "\n%d layers in %d steps, none declined; %.2f GFLOP a picture\n", graph->count,
            program->step_count, count_flops(program) / 1e9);
    fprintf(out, "the .weights file holds %zu values\n", weights);
    fprintf(out, "memory in %s on %s at batch %d: %.1f MB of weights, %.1f MB of tensors\n",
            dnt_target_name(target), target->backend->is_gpu ? "a GPU" : "the CPU", target->batch,
            (double)constants / 1e6, (double)program->arena_bytes / 1e6);
    if (!target->lacks_device) print_tuning(out, program);
    return DNT_OK;
}

/* Unlike a detector, a build with CUDA keeps to it without a card, to show what a card would run.
 */
static dnt_status choose_target(dnt_options options, dnt_graph *graph, dnt_target *target) {
    dnt_asked asked = DNT_ASKED_FP16;
    if (options.mode == DNT_AUTO) DNT_TRY(dnt_read_environment(&asked));
    bool on_cpu = options.mode == DNT_CPU || asked == DNT_ASKED_CPU || !dnt_cuda_backend();
    const dnt_backend *backend = on_cpu ? dnt_cpu_backend() : dnt_cuda_backend();
    bool has_device = backend->device->select(options.device) == DNT_OK;
    bool may_use_fp16 =
        !on_cpu && (!has_device || backend->device->has_tensor_cores() ||
                    (options.mode != DNT_AUTO && backend->device->traits().runs_fp16));
    bool wants_fp32 = options.mode == DNT_FP32 || asked == DNT_ASKED_FP32;
    options.mode = on_cpu                        ? DNT_CPU
                   : !may_use_fp16               ? DNT_FP32
                   : dnt_asks_for_int8(&options) ? DNT_INT8
                   : wants_fp32                  ? DNT_FP32
                                                 : DNT_FP16;
    DNT_TRY(dnt_plan_int8(&options, graph));
    DNT_TRY(dnt_target_of(&options, graph, backend, target));
    target->lacks_device = !has_device;
    dnt_listener listener = dnt_listener_of(&options);
    return has_device ? dnt_stored_tuning(backend, &listener, &target->tuning) : DNT_OK;
}

static dnt_status print_to_text(const dnt_program *program, char **text) {
    dnt_report report;
    DNT_TRY(dnt_report_open(&report));
    return dnt_report_close(&report, print_program(report.out, program), text);
}

dnt_status dnt_describe(const char *cfg, const dnt_options *given, char **text) {
    if (text) *text = NULL;
    if (!cfg || !text) return DNT_FAIL(DNT_BAD_ARGUMENT, "dnt_describe was given a null pointer");
    dnt_options options = DNT_DEFAULT_OPTIONS;
    DNT_TRY(dnt_take_options(given, &options));
    dnt_listener listener = dnt_listener_of(&options);
    dnt_graph graph;
    dnt_target target;
    dnt_program program = {0};
    dnt_status status = dnt_read_graph(cfg, &listener, &graph);
    const dnt_backend *cuda = dnt_cuda_backend();
    void *callers_device = cuda ? cuda->device->save() : NULL;
    if (status == DNT_OK) status = choose_target(options, &graph, &target);
    if (status == DNT_OK) status = dnt_compile(&graph, target, &program);
    if (status == DNT_OK) status = print_to_text(&program, text);
    if (cuda) cuda->device->restore(callers_device);
    dnt_program_free(&program);
    dnt_graph_free(&graph);
    return status;
}
