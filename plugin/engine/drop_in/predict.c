/* network_predict: floats go up, and heads come down. */
#include "engine/drop_in/session.h"

/* Follows resize_network and set_batch_network. */
static dnt_status fit_network(dnt_session *s, const dnt_host_network *net, dnt_hooks hooks) {
    const dnt_network *old = s->network;
    if (old && old->program.target.type == s->type && dnt_has_hosts_size(old, net) &&
        old->batch >= net->batch)
        return DNT_OK;
    dnt_network_close(s->network);
    dnt_target target = {.type = s->type,
                         .int8 = dnt_runs_int8(s),
                         .width = net->width,
                         .height = net->height,
                         .batch = net->batch,
                         .unfused = !hooks.fuses};
    DNT_TRY(dnt_network_open(s->model, target, &(dnt_listener){0}, &s->network));
    DNT_TRY(dnt_check_host_shapes(net, s->network->program.shapes));
    return dnt_reserve_planes(s, s->network);
}

static dnt_status run(const dnt_session *s, const dnt_host_network *net, const float *input) {
    DNT_TRY(dnt_network_run_floats(s->network, s->transfer, s->planes.start, input, net->batch));
    return dnt_download_heads(s, s->network, net);
}

static dnt_status predict(dnt_session *s, const dnt_host_network *net, const float *input,
                          dnt_hooks hooks) {
    DNT_TRY(dnt_session_enter(s, net, hooks));
    DNT_TRY(fit_network(s, net, hooks));
    DNT_TRY(run(s, net, input));
    if (!*s->network->overflow) return DNT_OK;
    dnt_tell("this model's values overflow fp16; going on in fp32");
    DNT_TRY(dnt_network_widen(&s->network));
    s->type = DNT_F32;
    return run(s, net, input);
}

static bool has_run_already(const dnt_host_network *net) {
    const dnt_session *s = dnt_find_session(net->key);
    return s && s->result == DNT_BOXES_WAITING;
}

bool dnt_hook_predict(const dnt_host *host, const dnt_host_network *net, const float *input) {
    if (!input) return has_run_already(net);
    dnt_hooks hooks = dnt_active_hooks(host);
    dnt_session *s = dnt_session_for_prediction(net, hooks);
    if (!s) return false;
    void *hosts_device = hooks.backend->device->save();
    dnt_status status = predict(s, net, input, hooks);
    hooks.backend->device->restore(hosts_device);
    if (status) dnt_session_decline(s);
    return status == DNT_OK;
}
