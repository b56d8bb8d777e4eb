#include "engine/drop_in/session.h"

#include "engine/calibration_file.h"
#include "engine/drop_in/cudnn_rule.h"
#include "engine/options.h"
#include "reader/reader.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the list */
static dnt_session *sessions;

static dnt_session **find(const void *key) {
    dnt_session **link = &sessions;
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

dnt_session *dnt_find_session(const void *key) {
    pthread_mutex_lock(&lock);
    dnt_session *found = *find(key);
    pthread_mutex_unlock(&lock);
    return found;
}

static dnt_session *find_or_add(const void *key) {
    pthread_mutex_lock(&lock);
    dnt_session **link = find(key);
    if (!*link && (*link = calloc(1, sizeof **link))) (*link)->key = key;
    dnt_session *found = *link;
    pthread_mutex_unlock(&lock);
    return found;
}

static void close_model(dnt_session *s) {
    if (s->model) {
        const dnt_backend *backend = s->model->backend;
        void *hosts_device = dnt_visit_card(backend, s->model->device);
        dnt_network_close(s->network);
        dnt_close(s->detector);
        backend->memory->release(DNT_DEVICE_MEMORY, s->planes.start);
        backend->operators->transfer_close(s->transfer);
        dnt_model_release(s->model);
        backend->device->restore(hosts_device);
    }
    *s = (dnt_session){.key = s->key,
                       .warning = s->warning,
                       .int8_scales = s->int8_scales,
                       .why_not_int8 = s->why_not_int8,
                       .next = s->next};
}

void dnt_hook_forget(const void *key) {
    pthread_mutex_lock(&lock);
    dnt_session **link = find(key), *found = *link;
    if (found) *link = found->next;
    pthread_mutex_unlock(&lock);
    if (!found) return;
    close_model(found);
    free(found->warning);
    free(found->int8_scales);
    free(found->why_not_int8);
    free(found);
}

/* Now, since the process may change its folder or the files before it predicts. */
static void read_calibration(dnt_session *s, dnt_graph *graph, const char *weights) {
    free(s->int8_scales);
    free(s->why_not_int8);
    bool fails = graph && dnt_asks_for_int8(&(dnt_options)DNT_DEFAULT_OPTIONS) &&
                 dnt_read_calibration(NULL, weights, graph);
    s->why_not_int8 = fails ? strdup(dnt_error()) : NULL;
    s->int8_scales = graph ? graph->int8_scales : NULL;
    if (graph) graph->int8_scales = NULL;
}

static dnt_status take_calibration(const dnt_session *s, dnt_hooks hooks, dnt_graph *graph) {
    if (!hooks.int8) {
        if (s->why_not_int8) dnt_hook_warn(s->why_not_int8);
        return DNT_OK;
    }
    if (!s->int8_scales) {
        dnt_tell("this network runs in fp16: %s",
                 s->why_not_int8 ? s->why_not_int8
                                 : "int8 needs weights that were loaded from a file");
        return DNT_OK;
    }
    size_t bytes = graph->count * sizeof(float);
    if (!(graph->int8_scales = malloc(bytes))) return DNT_OUT_OF_MEMORY;
    memcpy(graph->int8_scales, s->int8_scales, bytes);
    return DNT_OK;
}

/* Stock takes a file of any length without a word, and leaves the rest of the network random. That
 * is normal before training, so the warning waits for a prediction. */
void dnt_hook_note_weights(const dnt_host_network *net, const char *path) {
    dnt_session *s = find_or_add(net->key);
    if (!s) return;
    close_model(s);
    if (!path) return;
    dnt_graph graph;
    bool has_graph = dnt_graph_of_host(net, &graph) == DNT_OK;
    bool misfit = has_graph && dnt_check_weights_size(path, &graph, NULL) == DNT_BAD_FILE;
    free(s->warning);
    s->warning = misfit ? strdup(dnt_error()) : NULL;
    read_calibration(s, has_graph ? &graph : NULL, path);
    dnt_graph_free(&graph);
}

void dnt_forget_programs(void) {
    for (dnt_session *s = sessions; s; s = s->next)
        close_model(s);
}

dnt_session *dnt_session_for_prediction(const dnt_host_network *net, dnt_hooks hooks) {
    dnt_session *s = find_or_add(net->key);
    if (!s) return NULL;
    s->result = DNT_HEADS_ON_HOST;
    if (hooks.extent == DNT_HOOK_NOTHING) return NULL;
    if (s->warning) dnt_hook_warn(s->warning);
    free(s->warning);
    s->warning = NULL;
    if (hooks.extent != DNT_HOOK_EVERYTHING || s->declined) return NULL;
    if (hooks.yields_to_card && net->device >= 0) {
        dnt_set_error("darknet has a GPU for it, and had none when the plugin started");
        dnt_session_decline(s);
        return NULL;
    }
    /* The line that announced the hooks has said so. */
    s->declined = !s->model && dnt_cudnn_wins(hooks.cudnn_advantage, net);
    return s->declined ? NULL : s;
}

dnt_status dnt_session_enter(dnt_session *s, const dnt_host_network *net, dnt_hooks hooks) {
    DNT_TRY(hooks.backend->device->select(s->model ? s->model->device : net->device));
    if (s->model) return DNT_OK;
    dnt_graph graph;
    dnt_status status = dnt_graph_of_host(net, &graph);
    if (status == DNT_OK) status = take_calibration(s, hooks, &graph);
    if (status == DNT_OK) status = dnt_model_open(&graph, hooks.backend, net->device, &s->model);
    dnt_graph_free(&graph);
    DNT_TRY(status);
    s->type = hooks.type;
    return hooks.backend->operators->transfer_open(&s->transfer);
}

void dnt_session_decline(dnt_session *s) {
    dnt_tell("this network runs on stock darknet, with the per-layer hooks: %s", dnt_error());
    close_model(s);
    s->declined = true;
}

bool dnt_has_hosts_size(const dnt_network *ours, const dnt_host_network *net) {
    return ours->input.w == net->width && ours->input.h == net->height;
}

dnt_status dnt_reserve_planes(dnt_session *s, const dnt_network *ours) {
    size_t most = (size_t)ours->input.w * ours->input.h * ours->input.c;
    for (int i = 0; i < ours->head_count; i++)
        most = MAX(most, dnt_head_floats(&ours->heads[i].head));
    return dnt_reserve(ours->backend, DNT_DEVICE_MEMORY, most * ours->batch * sizeof(float),
                       &s->planes);
}

/* Heads come down in fp32: in fp16, scores near 1 would tie and NMS would keep other boxes. */
dnt_status dnt_download_heads(const dnt_session *s, const dnt_network *ours,
                              const dnt_host_network *net) {
    const dnt_backend *backend = ours->backend;
    const dnt_head_input *head = ours->heads;
    for (int i = 0; i < net->layer_count; i++) {
        if (s->model->graph.layers[i].kind != DNT_LAYER_HEAD) continue;
        float *host = net->output(net->network, i);
        /* A region's softmax reads back what it has written, which is slow across the bus. */
        bool in_place = head->head.kind < DNT_REGION && backend->memory->locate(host).is_pinned;
        DNT_TRY(backend->detection->activate_head(
            head, net->batch, in_place ? (void *)host : s->planes.start, DNT_F32, ours->stream));
        if (!in_place)
            DNT_TRY(backend->operators->download(s->transfer, host, s->planes.start, DNT_F32,
                                                 dnt_head_floats(&head->head) * net->batch,
                                                 ours->stream));
        head++;
    }
    return backend->streams->finish(ours->stream);
}
