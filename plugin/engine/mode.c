#include "engine/mode.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

const char *dnt_asked_name(dnt_asked asked) {
    static const char *const names[] = {"fp16", "fp32", "layers", "cpu", "off"};
    return names[asked];
}

dnt_status dnt_read_environment(dnt_asked *asked) {
    const char *value = getenv("DARKNET_TURBO");
    for (*asked = DNT_ASKED_FP16; value && *value && strcasecmp(value, dnt_asked_name(*asked)) != 0;
         ++*asked)
        if (*asked == DNT_ASKED_OFF)
            return DNT_FAIL(DNT_BAD_ARGUMENT,
                            "DARKNET_TURBO=%.40s is not one of fp16, fp32, layers, cpu and off",
                            value);
    return DNT_OK;
}

#ifndef DNT_WITH_CUDA
const dnt_backend *dnt_cuda_backend(void) {
    return NULL;
}
#endif

dnt_status dnt_select_gpu(int device, const dnt_backend **backend) {
    const dnt_backend *cuda = dnt_cuda_backend();
    if (!cuda) return DNT_FAIL(DNT_NO_DEVICE, "built without nvcc, so there are no GPU kernels");
    DNT_TRY(cuda->select(device));
    *backend = cuda;
    return DNT_OK;
}

void dnt_tell(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    flockfile(stderr);
    fputs("darknet-turbo: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    funlockfile(stderr);
    va_end(arguments);
}

void dnt_say(const dnt_listener *listener, dnt_severity severity, const char *format, ...) {
    if (!listener) return;
    char text[DNT_MESSAGE_ROOM];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (listener->handler)
        listener->handler(listener->context, severity, text);
    else
        dnt_tell("%s%s", severity == DNT_WARNING ? "warning: " : "", text);
}
