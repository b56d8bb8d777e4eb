/* Which hooks run in this process. */
#include "hosts/common/hooks.h"

#include <stdatomic.h>

const char dnt_hooks_linked = 1;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool decided, training;
static dnt_hooks active;

#ifdef GPU
static const bool host_has_gpu = true;
#else
static const bool host_has_gpu = false;
#endif

static dnt_status choose(dnt_asked asked, dnt_hooks *hooks) {
    *hooks = (dnt_hooks){true, asked != DNT_ASKED_LAYERS, dnt_cpu_backend(), DNT_F32,
                         host_has_gpu ? gpu_index : 0};
    if (asked == DNT_ASKED_OFF) return DNT_FAIL(DNT_UNSUPPORTED, "DARKNET_TURBO=off");
    if (asked == DNT_ASKED_CPU || (asked == DNT_ASKED_LAYERS && !host_has_gpu)) return DNT_OK;
    if (hooks->device < 0) return DNT_FAIL(DNT_UNSUPPORTED, "darknet was told to use no GPU");
    DNT_TRY(dnt_select_gpu(hooks->device, &hooks->backend));
    if (asked == DNT_ASKED_FP16 && hooks->backend->device->has_tensor_cores())
        hooks->type = DNT_F16;
    return DNT_OK;
}

static dnt_hooks decide(void) {
    dnt_asked asked;
    dnt_hooks hooks;
    if (dnt_read_environment(&asked) || choose(asked, &hooks)) {
        dnt_tell("running stock darknet: %s", dnt_error());
        return (dnt_hooks){0};
    }
    const char *device = hooks.backend->device->name();
    if (!hooks.whole)
        dnt_tell("running only the per-layer hooks, on %s", device);
    else if (!hooks.backend->is_gpu)
        dnt_tell("running on %s", device);
    else if (hooks.type == DNT_F16 || asked == DNT_ASKED_FP32)
        dnt_tell("running in %s on %s", dnt_asked_name(asked), device);
    else
        dnt_tell("running in fp32 on %s, which has no tensor cores", device);
    return hooks;
}

dnt_hooks dnt_active_hooks(void) {
    if (training) return (dnt_hooks){0};
    if (decided) return active;
    pthread_mutex_lock(&lock);
    if (!decided) active = decide();
    decided = true;
    pthread_mutex_unlock(&lock);
    return active;
}

bool dnt_hooks_decided(void) {
    return decided;
}

bool dnt_hooks_wanted(void) {
    dnt_asked asked;
    return dnt_read_environment(&asked) == DNT_OK && asked != DNT_ASKED_OFF;
}

void dnt_note_training(void) {
    if (!atomic_exchange(&training, true))
        dnt_tell("training has started: running stock darknet from here on");
}

void dnt_restart_hooks(void) {
    dnt_forget_plans();
    decided = training = false;
}

/* Only trainers load this way, and their loader threads resize before any layer runs. */
DNT_STOCK(load_data);
pthread_t load_data(load_args args) {
    dnt_note_training();
    return dnt_stock_load_data(args);
}
