#include "gpu/device.h"

#include "runtime/transfer.h"

static void release_device(void *pointer) {
    dnt_cuda_backend()->memory->release(DNT_DEVICE_MEMORY, pointer);
}
static void release_pinned(void *pointer) {
    dnt_cuda_backend()->memory->release(DNT_PINNED_MEMORY, pointer);
}

static void copy_now(void *target, const void *source, size_t bytes) {
    OK(dnt_cuda_backend()->memory->copy(target, source, bytes, NULL));
    OK(dnt_cuda_backend()->streams->finish(NULL));
}

void *to_device(const void *host, size_t bytes) {
    void *device;
    OK(need_gpu()->memory->allocate(DNT_DEVICE_MEMORY, bytes, &device));
    if (host) copy_now(device, host, bytes);
    return at_end(release_device, device);
}

void *from_device(const void *device, size_t bytes) {
    void *host = scratch(bytes);
    copy_now(host, device, bytes);
    return host;
}

void *pinned(size_t bytes) {
    void *memory;
    OK(need_gpu()->memory->allocate(DNT_PINNED_MEMORY, bytes, &memory));
    return at_end(release_pinned, memory);
}

void *poisoned(size_t bytes) {
    return memset(scratch(bytes), 0xff, bytes);
}

void *stored_as(float *values, size_t count, dnt_type type) {
    void *stored = scratch(count * dnt_type_bytes(type));
    for (size_t i = 0; i < count; i++) {
        dnt_cpu_store_float(stored, type, i, values[i]);
        values[i] = dnt_cpu_load_float(stored, type, i);
    }
    return stored;
}

/* Halves take the quick way where there is one. */
static void widen(float *values, const void *stored, size_t count, dnt_type type) {
    if (type == DNT_F16 && count > 1000 && dnt_host_converts_halves())
        dnt_host_from_halves(values, stored, count, false);
    else
        dnt_cpu_cast(&(dnt_cast_sample){stored, values, count}, 1, type, DNT_F32, 1, 0, NULL);
}

float *floats_from_device(const void *device, size_t count, dnt_type type) {
    float *values = scratch(count * sizeof(float));
    widen(values, from_device(device, count * dnt_type_bytes(type)), count, type);
    return values;
}
