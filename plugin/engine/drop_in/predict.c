/* network_predict, and what is kept for each of the host's networks between calls. */
#include "engine/drop_in/cudnn_rule.h"
#include "engine/drop_in/state.h"
#include "engine/network.h"
#include "reader/reader.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

typedef struct session {
    const void *key;
    char *warning;
    bool declined;
    dnt_type type;
    dnt_model *model;
    dnt_network *network;
    dnt_transfer *transfer;
    void *planes; /* on the device: the input in darknet's layout, then each activated head */
    struct session *next;
} session;

/* Guards the list. As in stock, one network is for one thread at a time. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static session *sessions;

static session **find(const void *key) {
    session **link = &sessions;
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

static session *find_or_add(const void *key) {
    pthread_mutex_lock(&lock);
    session **link = find(key);
    if (!*link && (*link = calloc(1, sizeof **link))) (*link)->key = key;
    session *found = *link;
    pthread_mutex_unlock(&lock);
    return found;
}

static void close_network(session *s) {
    dnt_network_close(s->network);
    s->model->backend->memory->release(DNT_DEVICE_MEMORY, s->planes);
    s->network = NULL;
    s->planes = NULL;
}

static void close_model(session *s) {
    if (s->model) {
        const dnt_backend *backend = s->model->backend;
        void *hosts_device = dnt_visit_card(backend, s->model->device);
        close_network(s);
        backend->operators->transfer_close(s->transfer);
        dnt_model_release(s->model);
        backend->device->restore(hosts_device);
    }
    *s = (session){.key = s->key, .warning = s->warning, .next = s->next};
}

void dnt_hook_forget(const void *key) {
    pthread_mutex_lock(&lock);
    session **link = find(key), *found = *link;
    if (found) *link = found->next;
    pthread_mutex_unlock(&lock);
    if (!found) return;
    close_model(found);
    free(found->warning);
    free(found);
}

/* Stock takes a file of any length without a word, and leaves the rest of the network random. That
 * is normal before training, so the warning waits for a prediction. */
void dnt_hook_note_weights(const dnt_host_network *net, const char *path) {
    session *s = find_or_add(net->key);
    if (!s) return;
    close_model(s);
    if (!path) return;
    dnt_graph graph;
    bool misfit = dnt_graph_of_host(net, &graph) == DNT_OK &&
                  dnt_check_weights_size(path, &graph, NULL) == DNT_BAD_FILE;
    free(s->warning);
    s->warning = misfit ? strdup(dnt_error()) : NULL;
    dnt_graph_free(&graph);
}

void dnt_forget_programs(void) {
    for (session *s = sessions; s; s = s->next)
        close_model(s);
}

static dnt_status open_model(session *s, const dnt_host_network *net, dnt_hooks hooks) {
    dnt_graph graph;
    dnt_status status = dnt_graph_of_host(net, &graph);
    if (status == DNT_OK) status = dnt_model_open(&graph, hooks.backend, net->device, &s->model);
    dnt_graph_free(&graph);
    DNT_TRY(status);
    s->type = hooks.type;

    return hooks.backend->operators->transfer_open(&s->transfer);
}

/* Follows resize_network and set_batch_network. */
static dnt_status fit_network(session *s, const dnt_host_network *net, dnt_hooks hooks) {
    const dnt_network *old = s->network;
    if (old && old->program.target.type == s->type && old->input.w == net->width &&
        old->input.h == net->height && old->batch >= net->batch)
        return DNT_OK;
    close_network(s);
    dnt_target target = {.type = s->type,
                         .width = net->width,
                         .height = net->height,
                         .batch = net->batch,
                         .unfused = !hooks.fuses};
    DNT_TRY(dnt_network_open(s->model, target, &(dnt_listener){0}, &s->network));
    DNT_TRY(dnt_check_host_shapes(net, s->network->program.shapes));
    size_t most = (size_t)net->width * net->height * net->channels;
    for (int i = 0; i < s->network->head_count; i++)
        most = MAX(most, dnt_head_floats(&s->network->heads[i].head));
    return s->model->backend->memory->allocate(DNT_DEVICE_MEMORY, most * net->batch * sizeof(float),
                                               &s->planes);
}

/* Heads come down in fp32: in fp16, scores near 1 would tie and NMS would keep other boxes. */
static dnt_status fetch_heads(const session *s, const dnt_host_network *net) {
    const dnt_backend *backend = s->network->backend;
    dnt_stream stream = s->network->stream;
    const dnt_head_input *head = s->network->heads;
    for (int i = 0; i < net->layer_count; i++) {
        if (s->model->graph.layers[i].kind != DNT_LAYER_HEAD) continue;
        float *host = net->output(net->network, i);
        /* A region's softmax reads back what it has written, which is slow across the bus. */
        bool in_place = head->head.kind < DNT_REGION && backend->memory->locate(host).is_pinned;
        DNT_TRY(backend->detection->activate_head(head, net->batch, in_place ? host : s->planes,
                                                  DNT_F32, stream));
        if (!in_place)
            DNT_TRY(backend->operators->download(s->transfer, host, s->planes, DNT_F32,
                                                 dnt_head_floats(&head->head) * net->batch,
                                                 stream));
        head++;
    }
    return backend->streams->finish(stream);
}

static dnt_status run(const session *s, const dnt_host_network *net, const float *input) {
    DNT_TRY(dnt_network_run_floats(s->network, s->transfer, s->planes, input, net->batch));
    return fetch_heads(s, net);
}

static dnt_status predict(session *s, const dnt_host_network *net, const float *input,
                          dnt_hooks hooks) {
    DNT_TRY(hooks.backend->device->select(s->model ? s->model->device : net->device));
    if (!s->model) DNT_TRY(open_model(s, net, hooks));
    DNT_TRY(fit_network(s, net, hooks));
    DNT_TRY(run(s, net, input));
    if (!*s->network->overflow) return DNT_OK;
    dnt_tell("this model's values overflow fp16; going on in fp32");
    DNT_TRY(dnt_network_widen(&s->network));
    s->type = DNT_F32;
    return run(s, net, input);
}

bool dnt_hook_predict(const dnt_host *host, const dnt_host_network *net, const float *input) {
    dnt_hooks hooks = dnt_active_hooks(host);
    session *s = hooks.extent != DNT_HOOK_NOTHING ? find_or_add(net->key) : NULL;
    if (!s) return false;
    if (s->warning) dnt_hook_warn(s->warning);
    free(s->warning);
    s->warning = NULL;
    if (hooks.extent != DNT_HOOK_EVERYTHING || s->declined) return false;
    /* The line that announced the hooks has said so. */
    s->declined = !s->model && dnt_cudnn_wins(hooks.cudnn_advantage, net);
    if (s->declined) return false;
    void *hosts_device = hooks.backend->device->save();
    dnt_status status = predict(s, net, input, hooks);
    hooks.backend->device->restore(hosts_device);
    if (status == DNT_OK) return true;
    dnt_tell("this network runs on stock darknet, with the per-layer hooks: %s", dnt_error());
    close_model(s);
    s->declined = true;
    return false;
}
