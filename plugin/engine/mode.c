#include "engine/mode.h"

#include <stdlib.h>
#include <strings.h>

const char *dnt_asked_name(dnt_asked asked) {
    static const char *const names[] = {"fp16", "fp32", "int8", "layers", "cpu", "off"};
    return names[asked];
}

dnt_status dnt_read_environment(dnt_asked *asked) {
    const char *value = getenv("DARKNET_TURBO");
    for (*asked = DNT_ASKED_FP16; value && *value && strcasecmp(value, dnt_asked_name(*asked)) != 0;
         ++*asked)
        if (*asked == DNT_ASKED_OFF)
            return DNT_FAIL(
                DNT_BAD_ARGUMENT,
                "DARKNET_TURBO=%.40s is not one of fp16, fp32, int8, layers, cpu and off", value);
    return DNT_OK;
}

dnt_status dnt_read_fusion_switch(bool *fuses) {
    const char *value = getenv("DARKNET_TURBO_FUSION");
    *fuses = !value || !*value || strcasecmp(value, "on") == 0;
    if (*fuses || strcasecmp(value, "off") == 0) return DNT_OK;
    return DNT_FAIL(DNT_BAD_ARGUMENT, "DARKNET_TURBO_FUSION=%.40s is neither on nor off", value);
}

void *dnt_visit_card(const dnt_backend *backend, int device) {
    void *callers_device = backend->device->save();
    backend->device->select(device);
    return callers_device;
}

#ifndef DNT_WITH_CUDA
const dnt_backend *dnt_cuda_backend(void) {
    return NULL;
}
#endif

dnt_status dnt_select_gpu(int device, const dnt_backend **backend) {
    const dnt_backend *cuda = dnt_cuda_backend();
    if (!cuda) return DNT_FAIL(DNT_NO_DEVICE, "built without nvcc, so there are no GPU kernels");
    DNT_TRY(cuda->device->select(device));
    *backend = cuda;
    return DNT_OK;
}
