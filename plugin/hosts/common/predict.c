/* network_predict on the plan, and what is kept for each network between calls. */
#include "engine/network.h"
#include "hosts/common/hooks.h"
#include "reader/reader.h"

typedef struct session {
    const layer *layers; /* the key: AlexeyAB's passes copies of the network itself */
    char *warning;
    bool declined;
    dnt_type type;
    dnt_model *model;
    dnt_network *network;
    dnt_transfer *transfer;
    void *planes; /* on the device: the input in darknet's layout, then the activated heads */
    struct session *next;
} session;

/* Guards the list. As in stock, one network is for one thread at a time. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static session *sessions;

static session **find(const network *net) {
    session **link = &sessions;
    while (*link && (*link)->layers != net->layers)
        link = &(*link)->next;
    return link;
}

static session *find_or_add(const network *net) {
    pthread_mutex_lock(&lock);
    session **link = find(net);
    if (!*link && (*link = calloc(1, sizeof **link))) (*link)->layers = net->layers;
    session *found = *link;
    pthread_mutex_unlock(&lock);
    return found;
}

static void close_network(session *s) {
    if (!s->model) return;
    dnt_network_close(s->network);
    s->model->backend->memory->release(DNT_DEVICE_MEMORY, s->planes);
    s->network = NULL;
    s->planes = NULL;
}

static void close_model(session *s) {
    close_network(s);
    if (s->model) s->model->backend->operators->transfer_close(s->transfer);
    dnt_model_release(s->model);
    *s = (session){.layers = s->layers, .warning = s->warning, .next = s->next};
}

void dnt_forget_network(const network *net) {
    pthread_mutex_lock(&lock);
    session **link = find(net), *found = *link;
    if (found) *link = found->next;
    pthread_mutex_unlock(&lock);
    if (!found) return;
    close_model(found);
    free(found->warning);
    free(found);
}

/* Stock takes a file of any length without a word, and leaves the rest of the network random. That
 * is normal before training, so the warning waits for a prediction. */
void dnt_note_weights(const network *net, const char *path) {
    session *s = find_or_add(net);
    if (!s) return;
    close_model(s);
    if (!path) return;
    dnt_graph graph;
    bool misfit = dnt_describe_network(net, &graph) == DNT_OK &&
                  dnt_check_weights_size(path, &graph, NULL) == DNT_BAD_FILE;
    free(s->warning);
    s->warning = misfit ? strdup(dnt_error()) : NULL;
    dnt_graph_free(&graph);
}

void dnt_forget_plans(void) {
    for (session *s = sessions; s; s = s->next)
        close_model(s);
}

static dnt_status open_model(session *s, const network *net, dnt_hooks hooks) {
    dnt_graph graph;
    dnt_status status = dnt_describe_network(net, &graph);
    if (status == DNT_OK)
        status = dnt_model_open(&graph, hooks.backend, dnt_host_device(net), &s->model);
    dnt_graph_free(&graph);
    DNT_TRY(status);
    s->type = hooks.type;
    DNT_TRY(hooks.backend->device->select(s->model->device));
    return hooks.backend->operators->transfer_open(&s->transfer);
}

static size_t head_floats(const dnt_head_input *input) {
    return (size_t)dnt_head_boxes(&input->head) * dnt_head_entries(&input->head);
}

/* Follows resize_network and set_batch_network. */
static dnt_status fit_network(session *s, const network *net) {
    const dnt_network *old = s->network;
    if (old && old->program.target.type == s->type && old->input.w == net->w &&
        old->input.h == net->h && old->batch >= net->batch)
        return DNT_OK;
    close_network(s);
    dnt_target target = {.type = s->type, .width = net->w, .height = net->h, .batch = net->batch};
    DNT_TRY(dnt_network_open(s->model, target, &s->network));
    DNT_TRY(dnt_check_shapes(net, s->network->program.shapes));
    size_t inputs = (size_t)net->w * net->h * net->c, outputs = 0;
    for (int i = 0; i < s->network->head_count; i++)
        outputs += head_floats(&s->network->heads[i]) + 64;
    return s->model->backend->memory->allocate(
        DNT_DEVICE_MEMORY, (inputs > outputs ? inputs : outputs) * net->batch * sizeof(float),
        &s->planes);
}

static float *next_head(float *output, const dnt_head_input *head, int batch) {
    return output + dnt_align(head_floats(head) * batch * sizeof(float)) / sizeof(float);
}

static dnt_status run(const session *s, const network *net, const float *input) {
    dnt_network *plan = s->network;
    const dnt_backend *backend = plan->backend;
    dnt_stream stream = plan->stream;
    dnt_tensor tensor = plan->input;
    tensor.n = net->batch;
    DNT_TRY(backend->device->select(s->model->device));
    DNT_TRY(backend->operators->upload(s->transfer, s->planes, s->type, input,
                                       (size_t)dnt_pixels(tensor) * tensor.c, stream));
    DNT_TRY(backend->detection->import_planes(s->planes, tensor, stream));
    DNT_TRY(dnt_network_run(plan, net->batch));

    /* Heads come down in fp32: in fp16, scores near 1 would tie and NMS would keep other boxes. */
    float *output = s->planes;
    for (const dnt_head_input *head = plan->heads; head < plan->heads + plan->head_count; head++) {
        DNT_TRY(backend->detection->activate_head(head, net->batch, output, DNT_F32, stream));
        output = next_head(output, head, net->batch);
    }
    output = s->planes;
    const dnt_head_input *head = plan->heads;
    for (int i = 0; i < net->n; i++) {
        if (s->model->graph.layers[i].kind != DNT_LAYER_HEAD) continue;
        DNT_TRY(backend->operators->download(s->transfer, net->layers[i].output, output, DNT_F32,
                                             head_floats(head) * net->batch, stream));
        output = next_head(output, head++, net->batch);
    }
    return DNT_OK;
}

static dnt_status predict(session *s, const network *net, const float *input, dnt_hooks hooks) {
    if (!s->model) DNT_TRY(open_model(s, net, hooks));
    DNT_TRY(fit_network(s, net));
    DNT_TRY(run(s, net, input));
    if (!*s->network->overflow) return DNT_OK;
    dnt_tell("this model's values overflow fp16; going on in fp32");
    DNT_TRY(dnt_network_widen(&s->network));
    s->type = DNT_F32;
    return run(s, net, input);
}

bool dnt_predict(const network *net, const float *input) {
    dnt_hooks hooks = dnt_active_hooks();
    session *s = hooks.layers ? find_or_add(net) : NULL;
    if (!s) return false;
    if (s->warning) dnt_tell("warning: %s", s->warning);
    free(s->warning);
    s->warning = NULL;
    if (!hooks.whole || s->declined) return false;
    if (predict(s, net, input, hooks) == DNT_OK) return true;
    dnt_tell("this network runs on stock darknet, with the per-layer hooks: %s", dnt_error());
    close_model(s);
    s->declined = true;
    return false;
}
