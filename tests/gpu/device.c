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

/* Every tiling's output passes through here, so halves take the quick way where there is one. */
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

static size_t elements(dnt_tensor tensor) {
    return (size_t)dnt_pixels(tensor) * tensor.pitch;
}
static char *device_start(twin of) {
    return (char *)of.device.data - of.margin * dnt_type_bytes(of.type);
}

static twin make_twin(dnt_type type, dnt_tensor shape, int margin, float *values,
                      const void *stored) {
    twin made = {shape, shape, type, margin};
    made.host.type = DNT_F32;
    made.device.type = type;
    made.host.data = values + margin;
    made.device.data = (char *)to_device(stored, elements(shape) * dnt_type_bytes(type)) +
                       margin * dnt_type_bytes(type);
    return made;
}

twin random_twin(dnt_type type, int n, int h, int w, int c, int channels) {
    int margin = channels % DNT_CHANNEL_PACK ? 0 : PICK(0, 0, DNT_CHANNEL_PACK);
    dnt_tensor shape = {NULL, n, h, w, c, channels + margin * PICK(1, 2)};
    float *values = random_floats(elements(shape), -1, 1);
    return make_twin(type, shape, margin, values, stored_as(values, elements(shape), type));
}

twin blank_twin(dnt_type type, int n, int h, int w, int c, int margin) {
    dnt_tensor shape = {
        NULL, n, h, w, c, dnt_round_up(margin + c, DNT_CHANNEL_PACK) + PICK(0, DNT_CHANNEL_PACK)};
    return make_twin(type, shape, margin, scratch(elements(shape) * sizeof(float)),
                     poisoned(elements(shape) * dnt_type_bytes(type)));
}

void poison_twin(twin out) {
    size_t bytes = elements(out.device) * dnt_type_bytes(out.type);
    void *poison = malloc(bytes);
    CHECK(poison);
    copy_now(device_start(out), memset(poison, 0xff, bytes), bytes);
    free(poison);
}

void check_twin(twin out, int padding_channels, double tolerance) {
    size_t count = elements(out.device), size = dnt_type_bytes(out.type);
    float *values = malloc(count * (sizeof(float) + size));
    CHECK(values);
    copy_now(values + count, device_start(out), count * size);
    widen(values, values + count, count, out.type);
    const float *expected = (const float *)out.host.data - out.margin;
    for (size_t i = 0; i < count;)
        for (int c = -out.margin; c < out.host.pitch - out.margin; c++, i++) {
            bool right = c < 0 || c >= out.host.c + padding_channels ? isnan(values[i])
                         : c >= out.host.c                           ? isfinite(values[i])
                                           : fabsf(values[i] - expected[i]) <=
                                                 tolerance * (1 + fabsf(expected[i]));
            EXPECT(right, "pixel %zu channel %d is %g, expected %g", i / out.host.pitch, c,
                   values[i], expected[i]);
        }
    free(values);
}

dnt_task host_task(dnt_op op, twin in, twin other, twin out) {
    return (dnt_task){op, .inputs = {in.host, other.host}, out.host,
                      .input_count = other.host.data ? 2 : 1};
}

dnt_task device_task(dnt_op op, twin in, twin other, twin out) {
    return (dnt_task){op,
                      .inputs = {in.device, other.device},
                      out.device,
                      .input_count = other.host.data ? 2 : 1,
                      .overflow = pinned(sizeof(int)),
                      .workspace = to_device(NULL, need_gpu()->kernels->workspace_bytes),
                      .reversed = PICK(0, 1)};
}
