/* A prediction from a picture: bytes go up, and only the boxes over the threshold come down. */
#include "engine/drop_in/session.h"

#include <stdlib.h>
#include <string.h>

static const dnt_network *network_of(const dnt_session *s) {
    return s->detector->pipeline.network;
}

/* Other heads, and masks past the anchors, have their boxes made by stock. */
static bool has_plain_heads(const dnt_graph *graph) {
    int classes = graph->layers[graph->count - 1].head.classes;
    for (const dnt_layer *l = graph->layers; l < graph->layers + graph->count; l++)
        if (l->kind == DNT_LAYER_HEAD &&
            (l->head.kind != DNT_YOLO || l->head.classes != classes || !dnt_has_anchors(&l->head)))
            return false;
    return true;
}

/* NMS is left to the host's own call, which then has its rule and its order. */
static dnt_status fit_detector(dnt_session *s, const dnt_host_network *net, dnt_hooks hooks) {
    if (s->detector && dnt_has_hosts_size(network_of(s), net)) return DNT_OK;
    dnt_close(s->detector);
    s->detector = NULL;
    dnt_options options = DNT_DEFAULT_OPTIONS;
    options.mode = dnt_runs_int8(s) ? DNT_INT8 : s->type == DNT_F16 ? DNT_FP16 : DNT_FP32;
    options.width = net->width;
    options.height = net->height;
    options.fit = DNT_STRETCH;
    options.resize = DNT_RESIZE_OPENCV;
    options.overlap = 1;
    options.no_fusion = !hooks.fuses;
    DNT_TRY(dnt_open_model(s->model, &options, &s->detector));
    DNT_TRY(dnt_check_host_shapes(net, network_of(s)->program.shapes));
    return dnt_reserve_planes(s, network_of(s));
}

static dnt_status predict(dnt_session *s, const dnt_host_network *net, dnt_picture picture,
                          float threshold, dnt_hooks hooks) {
    DNT_TRY(dnt_session_enter(s, net, hooks));
    if (!has_plain_heads(&s->model->graph)) return DNT_OK;
    DNT_TRY(fit_detector(s, net, hooks));
    s->detector->pipeline.threshold = threshold;
    dnt_status status = dnt_detect(s->detector, &picture, 1);
    if (status == DNT_OK) s->result = DNT_BOXES_WAITING;
    return status == DNT_NOT_FINITE ? DNT_OK : status;
}

bool dnt_hook_predict_picture(const dnt_host *host, const dnt_host_network *net,
                              dnt_picture picture, float threshold) {
    /* At a threshold of 0, a box counts even if it scores in no class. */
    if (net->batch != 1 || net->channels != 3 || !(threshold > 0) || dnt_check_picture(&picture))
        return false;
    dnt_hooks hooks = dnt_active_hooks(host);
    dnt_session *s = dnt_session_for_prediction(net, hooks);
    if (!s) return false;
    void *hosts_device = hooks.backend->device->save();
    dnt_status status = predict(s, net, picture, threshold, hooks);
    hooks.backend->device->restore(hosts_device);
    if (status) dnt_session_decline(s);
    return s->result == DNT_BOXES_WAITING;
}

static int by_origin(const void *first, const void *second) {
    return ((const dnt_box *)first)->origin - ((const dnt_box *)second)->origin;
}

/* The detector lists a box once for each of its classes. */
static bool give_boxes(const dnt_session *s, const dnt_box_search *asked) {
    int count, classes = dnt_get(s->detector, DNT_CLASSES);
    dnt_boxes(s->detector, 0, &count);
    dnt_box *next = s->detector->boxes, *end = next + count;
    qsort(next, count, sizeof *next, by_origin);
    while (next < end) {
        dnt_host_box box = {next->x,          next->y,
                            next->width,      next->height,
                            next->objectness, .scores = calloc(classes, sizeof(float))};
        if (!box.scores) return false;
        for (int origin = next->origin; next < end && next->origin == origin; next++)
            box.scores[next->class_id] = next->score;
        if (!asked->take(asked->context, &box)) return false;
    }
    return true;
}

bool dnt_hook_take_boxes(const dnt_host_network *net, const dnt_box_search *asked) {
    dnt_session *s = dnt_find_session(net->key);
    if (!s || s->result != DNT_BOXES_WAITING) return false;
    s->result = DNT_HEADS_ON_CARD;
    return asked->threshold == s->detector->pipeline.threshold && asked->relative &&
           !asked->letterbox && give_boxes(s, asked);
}

/* The heads of an earlier picture must not pass for those of this one. */
static void clear_heads(const dnt_session *s, const dnt_host_network *net) {
    const dnt_head_input *head = network_of(s)->heads;
    for (int i = 0; i < net->layer_count; i++)
        if (s->model->graph.layers[i].kind == DNT_LAYER_HEAD)
            memset(net->output(net->network, i), 0, dnt_head_floats(&head++->head) * sizeof(float));
}

void dnt_hook_fetch_heads(const dnt_host_network *net) {
    dnt_session *s = dnt_find_session(net->key);
    if (!s || s->result == DNT_HEADS_ON_HOST) return;
    s->result = DNT_HEADS_ON_HOST;
    if (net->batch != 1 || !dnt_has_hosts_size(network_of(s), net)) return;
    const dnt_backend *backend = s->model->backend;
    void *hosts_device = dnt_visit_card(backend, s->model->device);
    dnt_status status = dnt_download_heads(s, network_of(s), net);
    backend->device->restore(hosts_device);
    if (status == DNT_OK) return;
    dnt_tell("warning: the heads of the latest picture are lost: %s", dnt_error());
    clear_heads(s, net);
}
