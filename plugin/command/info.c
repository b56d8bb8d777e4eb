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

static void print_step(const dnt_graph *graph, const dnt_step *step) {
    const dnt_op *op = &step->op;
    printf("%5d  %-14s", step->layer, dnt_layer_name(&graph->layers[step->layer]));
    print_shape(step->in.shape);
    print_shape(step->out.shape);
    if (op->kind == DNT_OP_CONVOLVE)
        printf("  %dx%d/%d%s%s", op->window.size, op->window.size, op->window.stride_x,
               dnt_is_depthwise(op->filter_shape) ? " depthwise" : "",
               step->role == DNT_BLUR_FILTER                ? " blur"
               : graph->layers[step->layer].batch_normalize ? " +batch norm"
                                                            : "");
    if (op->activation != DNT_LINEAR) printf(" +%s", dnt_activation_name(op->activation));
    printf("%s%s%s%s\n",
           op->kind == DNT_OP_CONVOLVE && step->other.buffer != DNT_NO_BUFFER ? " +shortcut" : "",
           op->then_pool ? " +maxpool" : "", op->then_upsample ? " +upsample" : "",
           step->side ? " (side branch)" : "");
}

static dnt_status print_plan(const dnt_graph *graph, const dnt_backend *backend,
                             const dnt_plan *plan, int batch) {
    size_t weights, constants = 0;
    DNT_TRY(dnt_count_weights(graph, &weights));
    printf("%5s  %-14s  %17s  %17s  %s\n", "layer", "kind", "input", "output", "fused");
    double flops = 0;
    for (const dnt_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        print_step(graph, step);
        dnt_shape out = step->role == DNT_BLUR_FILTER
                            ? dnt_shape_of(plan->shapes, step->layer)
                            : dnt_unblurred_shape(graph, plan->shapes, step->layer);
        if (step->op.kind == DNT_OP_CONVOLVE)
            flops += 2.0 * (double)dnt_filter_weights(step->op.filter_shape) * out.w * out.h;
    }
    for (int i = 0; i < graph->count; i++) {
        const dnt_layer *layer = &graph->layers[i];
        for (dnt_filter_role role = 0; role < DNT_FILTER_ROLES; role++)
            constants += dnt_constant_bytes(graph, plan->shapes, backend, plan->type, i, role);
        if (layer->kind == DNT_LAYER_HEAD)
            printf("%5d  [%s] on %d x %d cells: %d anchors, %d classes\n", i, dnt_layer_name(layer),
                   dnt_shape_of(plan->shapes, i).w, dnt_shape_of(plan->shapes, i).h,
                   layer->head.anchors, layer->head.classes);
    }
    printf("\n%d layers in %d steps, none declined; %.2f GFLOP a picture\n", graph->count,
           plan->step_count, flops / 1e9);
    printf("the .weights file holds %zu values\n", weights);
    printf("memory in %s on %s at batch %d: %.1f MB of weights, %.1f MB of tensors\n",
           plan->type == DNT_F16 ? "fp16" : "fp32", backend->is_gpu ? "a GPU" : "the CPU", batch,
           (double)constants / 1e6, (double)(plan->kept_bytes + plan->reused_bytes) * batch / 1e6);
    return DNT_OK;
}

dnt_status info(const arguments *a) {
    dnt_asked asked;
    DNT_TRY(dnt_read_environment(&asked));
    const dnt_backend *backend =
        asked != DNT_ASKED_CPU && dnt_cuda_backend() ? dnt_cuda_backend() : dnt_cpu_backend();
    dnt_graph graph;
    dnt_plan plan = {0};
    dnt_status status = dnt_read_graph(a->cfg, &(dnt_listener){0}, &graph);
    if (status == DNT_UNSUPPORTED) dnt_set_error("declined: %s", dnt_error());
    if (status == DNT_OK)
        status = dnt_make_plan(&graph, backend,
                               backend->is_gpu && asked != DNT_ASKED_FP32 ? DNT_F16 : DNT_F32,
                               a->options.width ? a->options.width : graph.input.w,
                               a->options.height ? a->options.height : graph.input.h, &plan);
    if (status == DNT_OK) status = print_plan(&graph, backend, &plan, dnt_max(a->options.batch, 1));
    dnt_plan_free(&plan);
    dnt_graph_free(&graph);
    return status;
}
