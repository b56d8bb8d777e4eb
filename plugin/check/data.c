#include "check/data.h"

#include "cpu/reference/reference.h"

#include <string.h>

enum { GUARD_BYTES = 256 };

int dnt_any_int(dnt_exam *exam, int lowest, int highest) {
    return lowest + (int)(dnt_random_fraction(&exam->seed) * (highest - lowest + 1.0));
}

void *dnt_any_values(dnt_exam *exam, dnt_type type, size_t count, float lowest, float highest) {
    void *values = dnt_borrow(exam, count * dnt_type_bytes(type));
    for (size_t i = 0; i < count; i++)
        dnt_cpu_store_float(values, type, i, dnt_random_between(&exam->seed, lowest, highest));
    return values;
}

float *dnt_any_floats(dnt_exam *exam, size_t count, float lowest, float highest) {
    return dnt_any_values(exam, DNT_F32, count, lowest, highest);
}

void *dnt_noise(dnt_exam *exam, dnt_type type, size_t count) {
    enum { SIXTEENTH = 0x2c00, ONE = 0x3c00, SIGN_BIT = 15 };
    if (type == DNT_F32) return dnt_any_floats(exam, count, -1, 1);
    if (type == DNT_I8) return dnt_any_values(exam, type, count, INT8_MIN, INT8_MAX);
    uint16_t *halves = dnt_borrow(exam, count * sizeof *halves);
    for (size_t i = 0; i < count; i++) {
        int bits = dnt_any_int(exam, 2 * SIXTEENTH, 2 * ONE - 1);
        halves[i] = (uint16_t)(bits / 2 | bits % 2 << SIGN_BIT);
    }
    return halves;
}

float *dnt_as_floats(dnt_exam *exam, const void *values, dnt_type type, size_t count) {
    float *floats = dnt_borrow(exam, count * sizeof *floats);
    for (size_t i = 0; i < count; i++)
        floats[i] = type == DNT_F16 ? exam->halves[((const uint16_t *)values)[i]]
                                    : dnt_cpu_load_float(values, type, i);
    return floats;
}

dnt_type dnt_network_type(const dnt_exam *exam, int number) {
    return exam->has_fp16 && number % 2 == 0 ? DNT_F16 : DNT_F32;
}

const char *dnt_type_name(dnt_type type) {
    static const char *const names[] = {"bool",   "uint8", "int8",   "uint16", "int16",
                                        "uint32", "int32", "uint64", "int64",  "fp16",
                                        "bf16",   "fp32",  "fp64"};
    return names[type];
}

void *dnt_send(dnt_exam *exam, const void *host, size_t bytes) {
    void *device = dnt_borrow_from_backend(exam, DNT_DEVICE_MEMORY, bytes);
    dnt_must(exam, exam->backend->memory->copy(device, host, bytes, exam->stream));
    return device;
}

void *dnt_poisoned(dnt_exam *exam, size_t bytes) {
    return dnt_send(exam, memset(dnt_borrow(exam, bytes), DNT_POISON, bytes), bytes);
}

void dnt_fetch_into(dnt_exam *exam, void *host, const void *device, size_t bytes) {
    dnt_must(exam, exam->backend->memory->copy(host, device, bytes, exam->stream));
    dnt_must(exam, exam->backend->streams->finish(exam->stream));
}

void *dnt_fetch(dnt_exam *exam, const void *device, size_t bytes) {
    void *host = dnt_borrow(exam, bytes);
    dnt_fetch_into(exam, host, device, bytes);
    return host;
}

void *dnt_result_room(dnt_exam *exam, dnt_type type, size_t count) {
    return dnt_poisoned(exam, count * dnt_type_bytes(type) + GUARD_BYTES);
}

void dnt_expect_result(dnt_exam *exam, const void *device, dnt_type type, const float *expected,
                       size_t count, dnt_tolerance tolerance) {
    size_t bytes = count * dnt_type_bytes(type);
    const uint8_t *stored = dnt_fetch(exam, device, bytes + GUARD_BYTES);
    const float *values = dnt_as_floats(exam, stored, type, count);
    for (size_t i = 0; i < count; i++)
        if (!dnt_expect(exam, i, values[i], expected[i],
                        tolerance.absolute + tolerance.relative * (1 + fabsf(expected[i]))))
            return;
    for (size_t i = 0; i < GUARD_BYTES; i++)
        if (stored[bytes + i] != DNT_POISON) dnt_fail_case(exam, "it wrote behind its result");
}
