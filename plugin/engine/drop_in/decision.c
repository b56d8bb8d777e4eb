/* Which hooks run in this process. */
#include "core/cores.h"
#include "engine/drop_in/cudnn_rule.h"
#include "engine/drop_in/state.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool decided, training;
static dnt_hooks active;

static void tell_why_not_fp16(const dnt_hooks *hooks) {
    const dnt_device_table *device = hooks->backend->device;
    dnt_device_traits card = device->traits();
    char reason[96] = "which has no tensor cores";
    if (card.capability >= 75 && card.tensor_cores)
        snprintf(reason, sizeof reason, "whose tensor cores need a build with ARCHS=%d",
                 card.capability);
    else if (card.tensor_cores)
        snprintf(reason, sizeof reason, "whose tensor cores are too old for the plugin");
    if (hooks->cudnn_advantage.half || hooks->cudnn_advantage.tf32)
        dnt_tell("running on %s, %s. Darknet's cuDNN keeps each network that it runs mostly on "
                 "them, unless DARKNET_TURBO=fp32",
                 device->name(), reason);
    else
        dnt_tell("running in fp32 on %s, %s", device->name(), reason);
}

static void tell_choice(dnt_asked asked, const dnt_hooks *hooks) {
    const char *device = hooks->backend->device->name();
    if (hooks->extent == DNT_HOOK_LAYERS)
        dnt_tell("running only the per-layer hooks, on %s", device);
    else if (!hooks->backend->is_gpu)
        dnt_tell("running on %s", device);
    else if (hooks->type == DNT_F16 || asked == DNT_ASKED_FP32)
        dnt_tell("running in %s on %s", dnt_asked_name(asked), device);
    else
        tell_why_not_fp16(hooks);
}

static dnt_status choose_gpu(const dnt_host *host, dnt_asked asked, dnt_hooks *hooks) {
    if (hooks->device < 0) return DNT_FAIL(DNT_UNSUPPORTED, "darknet was told to use no GPU");
    const dnt_backend *cuda = dnt_cuda_backend();
    void *hosts_device = cuda ? cuda->device->save() : NULL;
    dnt_status status = dnt_select_gpu(hooks->device, &hooks->backend);
    if (status == DNT_OK && (asked == DNT_ASKED_FP16 || asked == DNT_ASKED_INT8)) {
        const dnt_device_table *card = hooks->backend->device;
        if (card->has_tensor_cores()) hooks->type = DNT_F16;
        hooks->int8 = asked == DNT_ASKED_INT8 && hooks->type == DNT_F16;
        hooks->cudnn_advantage = dnt_cudnn_advantage(host->cudnn, card->traits());
    }
    if (status == DNT_OK) tell_choice(asked, hooks);
    if (cuda) cuda->device->restore(hosts_device);
    return status;
}

static dnt_status choose(const dnt_host *host, dnt_hooks *hooks) {
    dnt_asked asked;
    DNT_TRY(dnt_read_environment(&asked));
    if (asked == DNT_ASKED_OFF) return DNT_FAIL(DNT_UNSUPPORTED, "DARKNET_TURBO=off");
    *hooks =
        (dnt_hooks){.extent = asked == DNT_ASKED_LAYERS ? DNT_HOOK_LAYERS : DNT_HOOK_EVERYTHING,
                    .backend = dnt_cpu_backend(),
                    .type = DNT_F32,
                    .device = host->has_gpu ? *host->gpu_index : 0};
    DNT_TRY(dnt_read_fusion_switch(&hooks->fuses));
    DNT_TRY(dnt_read_thread_setting(&(int){0}));
    DNT_TRY(hooks->backend->device->select(0));
    if (asked == DNT_ASKED_CPU || (asked == DNT_ASKED_LAYERS && !host->has_gpu)) {
        tell_choice(asked, hooks);
        return DNT_OK;
    }
    dnt_status status = choose_gpu(host, asked, hooks);
    /* Stock on a card that we cannot use is still faster than our CPU kernels. */
    bool stock_has_card = host->has_gpu && hooks->device >= 0;
    if (status == DNT_OK || stock_has_card || asked == DNT_ASKED_LAYERS) return status;
    hooks->yields_to_card = host->has_gpu;
    dnt_tell("running on the CPU: %s", dnt_error());
    return DNT_OK;
}

dnt_hooks dnt_active_hooks(const dnt_host *host) {
    if (training) return (dnt_hooks){.extent = DNT_HOOK_NOTHING};
    if (decided) return active;
    pthread_mutex_lock(&lock);
    if (!decided && choose(host, &active)) {
        dnt_tell("running stock darknet: %s", dnt_error());
        active = (dnt_hooks){.extent = DNT_HOOK_NOTHING};
    }
    decided = true;
    pthread_mutex_unlock(&lock);
    return active;
}

dnt_hook_extent dnt_hook_decide(const dnt_host *host) {
    return dnt_active_hooks(host).extent;
}

bool dnt_hook_is_decided(void) {
    return decided;
}

bool dnt_hook_is_wanted(void) {
    dnt_asked asked;
    return dnt_read_environment(&asked) == DNT_OK && asked != DNT_ASKED_OFF;
}

void dnt_hook_note_training(void) {
    if (!atomic_exchange(&training, true))
        dnt_tell("training has started: running stock darknet from here on");
}

void dnt_restart_hooks(void) {
    dnt_forget_programs();
    decided = training = false;
}

void dnt_hook_warn(const char *text) {
    dnt_tell("warning: %s", text);
}
