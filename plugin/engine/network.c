#include "engine/network.h"

#include "engine/stored_tuning.h"

#include <stdlib.h>

static dnt_task bind_step(const dnt_network *network, const dnt_program *program, int index) {
    const dnt_step *step = &program->steps[index];
    dnt_task task = dnt_task_of(program, step, network->arena);
    for (int i = 0; i < DNT_MOST_CONSTANTS; i++) {
        dnt_constant constant = step->constants[i];
        const char *start = network->constants->of_layer[constant.layer][constant.role];
        task.constants[i] = constant.exists ? start + constant.offset : NULL;
    }
    task.overflow = network->overflow;
    task.workspace =
        network->workspaces + step->branch * network->backend->kernels->workspace_bytes;
    return task;
}

dnt_task dnt_network_task(const dnt_network *network, int step) {
    return bind_step(network, &network->program, step);
}

static dnt_status build(const dnt_network *network, const dnt_program *program,
                        dnt_executable **executable) {
    dnt_task *tasks = calloc(program->step_count + 1, sizeof *tasks);
    if (!tasks) return DNT_OUT_OF_MEMORY;
    for (int i = 0; i < program->step_count; i++)
        tasks[i] = bind_step(network, program, i);
    dnt_status status = network->backend->execution->build(tasks, program->step_count, executable);
    free(tasks);
    return status;
}

dnt_status dnt_network_build(const dnt_network *network, dnt_target target,
                             dnt_executable **executable) {
    dnt_program program;
    dnt_status status = dnt_compile(network->program.graph, target, &program);
    if (status == DNT_OK) status = build(network, &program, executable);
    dnt_program_free(&program);
    return status;
}

/* Fewer pictures are quicker with other kernels, so a short batch has a program of its own. */
static dnt_status build_for(const dnt_network *network, int count, dnt_executable **executable) {
    dnt_program program = network->program;
    program.target.batch = count;
    if (count == network->batch || network->keeps_kernels)
        return build(network, &program, executable);
    return dnt_network_build(network, program.target, executable);
}

dnt_status dnt_network_run(dnt_network *network, int count) {
    dnt_executable **executable = &network->executables[count - 1];
    if (!*executable) DNT_TRY(build_for(network, count, executable));
    return network->backend->execution->launch(*executable, network->stream);
}

dnt_status dnt_network_run_floats(dnt_network *network, dnt_transfer *transfer, void *planes,
                                  const float *input, int count) {
    const dnt_backend *backend = network->backend;
    dnt_tensor tensor = network->input;
    tensor.n = count;
    *network->overflow = 0;
    DNT_TRY(backend->operators->upload(transfer, planes, tensor.type, input,
                                       (size_t)dnt_pixels(tensor) * tensor.c, network->stream));
    DNT_TRY(backend->detection->import_planes(planes, tensor, network->stream));
    return dnt_network_run(network, count);
}

static void find_heads(dnt_network *network) {
    const dnt_program *program = &network->program;
    const dnt_graph *graph = program->graph;
    for (int i = 0; i < graph->count; i++) {
        if (graph->layers[i].kind != DNT_LAYER_HEAD) continue;
        dnt_head head = dnt_sized_head(graph->layers[i].head, dnt_shape_of(program->shapes, i),
                                       dnt_shape_of(program->shapes, DNT_NETWORK_INPUT));
        head.parents = network->constants->of_layer[i][DNT_OWN_FILTER];
        network->heads[network->head_count++] =
            dnt_tensor_head(&head, dnt_tensor_of(program, dnt_view_of(program, i), network->arena));
    }
}

static dnt_status set_up(dnt_network *network, dnt_target target) {
    const dnt_backend *backend = network->backend;
    const dnt_graph *graph = &network->model->graph;
    dnt_program *program = &network->program;
    DNT_TRY(dnt_compile(graph, target, program));
    size_t heads = 1;
    for (int i = 0; i < graph->count; i++)
        heads += graph->layers[i].kind == DNT_LAYER_HEAD;
    network->heads = calloc(heads, sizeof *network->heads);
    network->executables = calloc(network->batch, sizeof(dnt_executable *));
    if (!network->heads || !network->executables) return DNT_OUT_OF_MEMORY;

    DNT_TRY(dnt_model_constants(network->model, &target, &network->constants));
    DNT_TRY(backend->memory->allocate(DNT_DEVICE_MEMORY, program->arena_bytes,
                                      (void **)&network->arena));
    DNT_TRY(backend->memory->allocate(DNT_DEVICE_MEMORY,
                                      DNT_BRANCHES * backend->kernels->workspace_bytes,
                                      (void **)&network->workspaces));
    DNT_TRY(backend->memory->allocate(DNT_PINNED_MEMORY, sizeof(int), (void **)&network->overflow));
    DNT_TRY(backend->streams->open(&network->stream));
    network->input =
        dnt_tensor_of(program, dnt_view_of(program, DNT_NETWORK_INPUT), network->arena);
    find_heads(network);
    return DNT_OK;
}

dnt_status dnt_network_open(dnt_model *model, dnt_target target,
                            const dnt_listener *tuning_listener, dnt_network **network) {
    *network = NULL;
    target.backend = model->backend;
    target.largest_batch = target.batch;
    DNT_TRY(model->backend->device->select(model->device));
    if (tuning_listener)
        DNT_TRY(dnt_stored_tuning(model->backend, tuning_listener, &target.tuning));
    dnt_network *made = malloc(sizeof *made);
    if (!made) return DNT_OUT_OF_MEMORY;
    *made = (dnt_network){.model = model, .backend = model->backend, .batch = target.batch};
    dnt_model_hold(model);
    dnt_status status = set_up(made, target);
    if (status)
        dnt_network_close(made);
    else
        *network = made;
    return status;
}

void dnt_network_close(dnt_network *network) {
    if (!network) return;
    const dnt_backend *backend = network->backend;
    backend->streams->close(network->stream);
    for (int i = 0; network->executables && i < network->batch; i++)
        if (network->executables[i]) backend->execution->discard(network->executables[i]);
    backend->memory->release(DNT_DEVICE_MEMORY, network->arena);
    backend->memory->release(DNT_DEVICE_MEMORY, network->workspaces);
    backend->memory->release(DNT_PINNED_MEMORY, network->overflow);
    free(network->executables);
    free(network->heads);
    dnt_program_free(&network->program);
    dnt_model_release(network->model);
    free(network);
}

dnt_status dnt_network_open_in_fp32(const dnt_network *like, dnt_network **wide) {
    dnt_target target = like->program.target;
    target.type = DNT_F32;
    target.int8 = false;
    return dnt_network_open(like->model, target, NULL, wide);
}

dnt_status dnt_network_widen(dnt_network **network) {
    dnt_network *wide;
    DNT_TRY(dnt_network_open_in_fp32(*network, &wide));
    dnt_network_close(*network);
    *network = wide;
    return DNT_OK;
}
