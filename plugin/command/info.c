/* darknet-turbo info: a cfg's plan. It needs neither weights nor a card. */
#include "command/commands.h"
#include "engine/mode.h"
#include "engine/model.h"
#include "passes/program.h"
#include "reader/reader.h"

#include <stdio.h>

static void print_shape(dnt_shape shape) {
    printf("  %4d x%4d x%5d", shape.w, shape.h, shape.c);
}

static void print_activation(dnt_activation activation) {
    if (activation != DNT_LINEAR) printf(" +%s", dnt_activation_name(activation));
}

static void print_convolution(const dnt_layer *layer, const dnt_step *step) {
    static const char *const endings[] = {
        [DNT_THEN_STORE] = "", [DNT_THEN_UPSAMPLE] = " +upsample", [DNT_THEN_POOL] = " +maxpool"};
    const dnt_convolution_op *op = &step->op.convolution;
    printf("  %dx%d/%d%s%s", op->window.size, op->window.size, op->window.stride_x,
           dnt_is_depthwise(op->filter) ? " depthwise" : "",
           step->constants[0].role == DNT_BLUR_FILTER ? " blur"
           : layer->batch_normalize                   ? " +batch norm"
                                                      : "");
    print_activation(op->activation);
    printf("%s%s", step->input_count > 1 ? " +shortcut" : "", endings[op->ending]);
}

static void print_step(const dnt_program *program, const dnt_step *step) {
    const dnt_layer *layer = &program->graph->layers[step->layer];
    printf("%5d  %-14s", step->layer, dnt_layer_name(layer));
    print_shape(step->inputs[0].shape);
    print_shape(step->output.shape);
    if (step->op.kind == DNT_OP_CONVOLVE) print_convolution(layer, step);
    if (step->op.kind == DNT_OP_ADD || step->op.kind == DNT_OP_MULTIPLY)
        print_activation(step->op.elementwise.activation);
    printf("%s\n", step->branch == DNT_SIDE_BRANCH ? " (side branch)" : "");
}

static double count_flops(const dnt_program *program) {
    double flops = 0;
    for (int i = 0; i < program->step_count; i++) {
        dnt_task task = dnt_task_of(program, &program->steps[i], NULL);
        if (task.op.kind == DNT_OP_CONVOLVE)
            flops += 2.0 * (double)dnt_filter_weights(task.op.convolution.filter) *
                     dnt_pixels(dnt_convolved(&task));
    }
    return flops / program->target.batch;
}

static dnt_status print_program(const dnt_program *program) {
    const dnt_graph *graph = program->graph;
    const dnt_target *target = &program->target;
    size_t weights, constants = 0;
    DNT_TRY(dnt_count_weights(graph, &weights));
    printf("%5s  %-14s  %17s  %17s  %s\n", "layer", "kind", "input", "output", "fused");
    for (int i = 0; i < program->step_count; i++)
        print_step(program, &program->steps[i]);
    for (int i = 0; i < graph->count; i++) {
        const dnt_layer *layer = &graph->layers[i];
        for (dnt_filter_role role = 0; role < DNT_FILTER_ROLES; role++)
            constants +=
                dnt_constant_bytes(graph, program->shapes, target->backend, target->type, i, role);
        if (layer->kind == DNT_LAYER_HEAD)
            printf("%5d  [%s] on %d x %d cells: %d anchors, %d classes\n", i, dnt_layer_name(layer),
                   dnt_shape_of(program->shapes, i).w, dnt_shape_of(program->shapes, i).h,
                   layer->head.anchors, layer->head.classes);
    }
    printf("\n%d layers in %d steps, none declined; %.2f GFLOP a picture\n", graph->count,
           program->step_count, count_flops(program) / 1e9);
    printf("the .weights file holds %zu values\n", weights);
    printf("memory in %s on %s at batch %d: %.1f MB of weights, %.1f MB of tensors\n",
           target->type == DNT_F16 ? "fp16" : "fp32", target->backend->is_gpu ? "a GPU" : "the CPU",
           target->batch, (double)constants / 1e6, (double)program->arena_bytes / 1e6);
    return DNT_OK;
}

dnt_status info(const arguments *a) {
    dnt_asked asked;
    DNT_TRY(dnt_read_environment(&asked));
    const dnt_backend *backend =
        asked != DNT_ASKED_CPU && dnt_cuda_backend() ? dnt_cuda_backend() : dnt_cpu_backend();
    dnt_graph graph;
    dnt_program program = {0};
    dnt_status status = dnt_read_graph(a->cfg, &(dnt_listener){0}, &graph);
    if (status == DNT_UNSUPPORTED) dnt_set_error("declined: %s", dnt_error());
    int batch = dnt_max(a->options.batch, 1);
    dnt_target target = {backend,
                         backend->is_gpu && asked != DNT_ASKED_FP32 ? DNT_F16 : DNT_F32,
                         a->options.width ? a->options.width : graph.input.w,
                         a->options.height ? a->options.height : graph.input.h,
                         batch,
                         batch,
                         .lacks_device = true};
    if (status == DNT_OK) status = dnt_compile(&graph, target, &program);
    if (status == DNT_OK) status = print_program(&program);
    dnt_program_free(&program);
    dnt_graph_free(&graph);
    return status;
}
