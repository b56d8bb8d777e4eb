#include "engine/network.h"

#include <stdlib.h>

/* Each buffer holds the whole batch in order. The reused ones follow the kept ones, packed for
 * the pictures in hand so that a short batch stays in L2. */
static dnt_tensor locate(const dnt_network *network, dnt_view view, int count) {
    if (view.buffer == DNT_NO_BUFFER) return (dnt_tensor){0};
    const dnt_plan *plan = &network->plan;
    const dnt_buffer *buffer = &plan->buffers[view.buffer];
    size_t offset = buffer->kept ? buffer->offset * network->batch
                                 : plan->kept_bytes * network->batch + buffer->offset * count;
    return (dnt_tensor){network->arena + offset + view.channel * dnt_type_bytes(plan->type),
                        count,
                        view.shape.h,
                        view.shape.w,
                        view.shape.c,
                        buffer->pitch};
}

dnt_op dnt_network_op(const dnt_network *network, int index, int count) {
    const dnt_step *step = &network->plan.steps[index];
    dnt_op op = step->op;
    op.in = locate(network, step->in, count);
    op.other = locate(network, step->other, count);
    op.out = locate(network, step->out, count);
    const void *constants = network->constants->of_layer[step->layer][step->role];
    if (op.kind == DNT_OP_CONVOLVE) op.filter = constants;
    if (step->term > 0 && constants) {
        op.in_weights = step->term == 1 ? constants : NULL;
        op.other_weights = (const float *)constants +
                           (size_t)step->term * dnt_round_up(op.out.c, DNT_CHANNEL_PACK);
    }
    return op;
}

dnt_launch dnt_network_launch(const dnt_network *network, int stream) {
    return (dnt_launch){.stream = network->streams[stream],
                        .overflow = network->overflow,
                        .workspace =
                            network->workspaces + stream * network->backend->workspace_bytes()};
}

/* One chain of kernels, with the earlier heads on a branch beside it. */
static dnt_status queue(const dnt_network *network, int count) {
    const dnt_backend *backend = network->backend;
    const dnt_step *steps = network->plan.steps;
    bool branched = false;
    for (int i = 0; i < network->plan.step_count; i++) {
        dnt_launch launch = dnt_network_launch(network, steps[i].side);
        bool forks = steps[i].side && (i == 0 || !steps[i - 1].side);
        if (forks) DNT_TRY(backend->follow(network->streams[1], network->streams[0]));

        launch.overlap = i > 0;
        launch.backwards = i % 2;
        dnt_op op = dnt_network_op(network, i, count);
        DNT_TRY(backend->run(&op, &launch));
        branched |= forks;
    }
    return branched ? backend->follow(network->streams[0], network->streams[1]) : DNT_OK;
}

dnt_status dnt_network_run(dnt_network *network, int count) {
    const dnt_backend *backend = network->backend;
    if (!backend->begin_recording) return queue(network, count);
    dnt_recording **recording = &network->recordings[count - 1];
    if (!*recording) {
        DNT_TRY(backend->begin_recording(network->streams[0]));
        dnt_status queued = queue(network, count);
        /* After a failure the recording still has to end, with nothing kept. */
        dnt_status ended = backend->end_recording(network->streams[0], queued ? NULL : recording);
        DNT_TRY(queued ? queued : ended);
    }
    return backend->replay(*recording, network->streams[0]);
}

static void find_heads(dnt_network *network) {
    const dnt_graph *graph = &network->model->graph;
    const dnt_plan *plan = &network->plan;
    for (int i = 0; i < graph->count; i++) {
        if (graph->layers[i].kind != DNT_LAYER_HEAD) continue;
        dnt_tensor raw = locate(network, dnt_view_of(plan, i), network->batch);
        dnt_head head =
            dnt_sized_head(graph->layers[i].head, dnt_shape_of(plan->shapes, i), plan->shapes[0]);
        head.parents = network->constants->of_layer[i][DNT_OWN_FILTER];
        network->heads[network->head_count++] = (dnt_head_input){
            head, raw.data, plan->type, dnt_pixel_offset(raw, 1, 0, 0), 1, raw.pitch};
    }
}

static dnt_status set_up(dnt_network *network, dnt_type type, int width, int height) {
    const dnt_backend *backend = network->backend;
    const dnt_graph *graph = &network->model->graph;
    dnt_plan *plan = &network->plan;
    DNT_TRY(dnt_make_plan(graph, backend, type, width, height, plan));
    for (int i = 0; i < plan->buffer_count; i++) {
        int most =
            (int)(DNT_MAX_ELEMENTS / ((int64_t)plan->buffers[i].pixels * plan->buffers[i].pitch));
        if (network->batch > most)
            return DNT_FAIL(DNT_UNSUPPORTED,
                            "a batch of %d at %dx%d makes a tensor of over 2^31 values",
                            network->batch, width, height);
    }
    size_t heads = 1;
    for (int i = 0; i < graph->count; i++)
        heads += graph->layers[i].kind == DNT_LAYER_HEAD;
    network->heads = calloc(heads, sizeof *network->heads);
    network->recordings = calloc(network->batch, sizeof(dnt_recording *));
    if (!network->heads || !network->recordings) return DNT_OUT_OF_MEMORY;

    DNT_TRY(dnt_model_constants(network->model, type, &network->constants));
    DNT_TRY(backend->allocate(DNT_DEVICE_MEMORY,
                              (plan->kept_bytes + plan->reused_bytes) * network->batch,
                              (void **)&network->arena));
    DNT_TRY(backend->allocate(DNT_DEVICE_MEMORY, DNT_STREAMS * backend->workspace_bytes(),
                              (void **)&network->workspaces));
    DNT_TRY(backend->allocate(DNT_PINNED_MEMORY, sizeof(int), (void **)&network->overflow));
    for (int i = 0; i < DNT_STREAMS; i++)
        DNT_TRY(backend->open_stream(&network->streams[i]));
    network->input = locate(network, dnt_view_of(plan, DNT_NETWORK_INPUT), network->batch);
    find_heads(network);
    return DNT_OK;
}

dnt_status dnt_network_open(dnt_model *model, dnt_type type, int width, int height, int batch,
                            dnt_network **network) {
    *network = NULL;
    if (batch < 1 || batch > DNT_MAX_BATCH)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "a batch of %d is outside 1 to %d", batch, DNT_MAX_BATCH);
    DNT_TRY(model->backend->select(model->device));
    dnt_network *made = malloc(sizeof *made);
    if (!made) return DNT_OUT_OF_MEMORY;
    *made = (dnt_network){.model = model, .backend = model->backend, .batch = batch};
    dnt_model_hold(model);
    dnt_status status = set_up(made, type, width, height);
    if (status)
        dnt_network_close(made);
    else
        *network = made;
    return status;
}

void dnt_network_close(dnt_network *network) {
    if (!network) return;
    const dnt_backend *backend = network->backend;
    for (int i = 0; i < DNT_STREAMS; i++)
        backend->close_stream(network->streams[i]);
    for (int i = 0; network->recordings && i < network->batch; i++)
        if (network->recordings[i]) backend->discard(network->recordings[i]);
    backend->release(DNT_DEVICE_MEMORY, network->arena);
    backend->release(DNT_DEVICE_MEMORY, network->workspaces);
    backend->release(DNT_PINNED_MEMORY, network->overflow);
    free(network->recordings);
    free(network->heads);
    dnt_plan_free(&network->plan);
    dnt_model_release(network->model);
    free(network);
}

dnt_status dnt_network_open_in_fp32(const dnt_network *like, dnt_network **wide) {
    return dnt_network_open(like->model, DNT_F32, like->input.w, like->input.h, like->batch, wide);
}

dnt_status dnt_network_widen(dnt_network **network) {
    dnt_network *wide;
    DNT_TRY(dnt_network_open_in_fp32(*network, &wide));
    dnt_network_close(*network);
    *network = wide;
    return DNT_OK;
}
