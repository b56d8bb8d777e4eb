/* A libcuda.so.1 whose cuInit returns START_ERROR, and which has cards of the given CAPABILITIES.
 * tests/support/driver.py builds it. */
#include <string.h>

#ifndef START_ERROR
#define START_ERROR 0
#endif
#ifndef CAPABILITIES
#define CAPABILITIES 75
#endif

enum { NOT_INITIALIZED = 3, INVALID_DEVICE = 101, CAPABILITY_MAJOR = 75, FUTURE_VERSION = 99000 };
static const int capabilities[] = {CAPABILITIES};

int cuInit(unsigned flags) {
    return START_ERROR;
}

int cuDriverGetVersion(int *version) {
    *version = FUTURE_VERSION;
    return 0;
}

int cuDeviceGet(int *device, int number) {
    *device = number;
    return number < (int)(sizeof capabilities / sizeof *capabilities) ? 0 : INVALID_DEVICE;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = attribute == CAPABILITY_MAJOR ? capabilities[device] / 10 : capabilities[device] % 10;
    return 0;
}

static int any_other_call(void) {
    return NOT_INITIALIZED;
}

/* The runtime finds every function through this. CUDA 12 adds an argument that may be ignored. */
int cuGetProcAddress(const char *name, void **function) {
    *function = strcmp(name, "cuInit") == 0               ? (void *)cuInit
                : strcmp(name, "cuDriverGetVersion") == 0 ? (void *)cuDriverGetVersion
                : strcmp(name, "cuGetProcAddress") == 0   ? (void *)cuGetProcAddress
                                                          : (void *)any_other_call;
    return 0;
}

int cuGetProcAddress_v2(const char *name, void **function) {
    return cuGetProcAddress(name, function);
}
