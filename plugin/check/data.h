/* The data of a question, on the host and on the device. */
#pragma once
#include "check/exam.h"

#define DNT_COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
/* One of the ints. They must be constants. */
#define DNT_ANY(exam, ...)                                                                         \
    ((int[]){__VA_ARGS__}[dnt_any_int(exam, 0, DNT_COUNT(((int[]){__VA_ARGS__})) - 1)])

/* Both ends are included. */
int dnt_any_int(dnt_exam *exam, int lowest, int highest);
float *dnt_any_floats(dnt_exam *exam, size_t count, float lowest, float highest);
/* Each rounded to the type. */
void *dnt_any_values(dnt_exam *exam, dnt_type type, size_t count, float lowest, float highest);
/* Of DNT_F16 or DNT_F32 from -1 to 1, or any DNT_I8, and quick enough for millions. */
void *dnt_noise(dnt_exam *exam, dnt_type type, size_t count);
float *dnt_as_floats(dnt_exam *exam, const void *values, dnt_type type, size_t count);

/* fp16 for an even number, if a network can run in it. */
dnt_type dnt_network_type(const dnt_exam *exam, int number);
const char *dnt_type_name(dnt_type type);

void *dnt_send(dnt_exam *exam, const void *host, size_t bytes);
enum { DNT_POISON = 0xff }; /* as bytes, NaN in every float type */
/* Device memory that is filled with it. */
void *dnt_poisoned(dnt_exam *exam, size_t bytes);
/* Both wait for the stream. */
void dnt_fetch_into(dnt_exam *exam, void *host, const void *device, size_t bytes);
void *dnt_fetch(dnt_exam *exam, const void *device, size_t bytes);

/* Poisoned device memory for a result, with a guard behind it. */
void *dnt_result_room(dnt_exam *exam, dnt_type type, size_t count);

typedef struct {
    float absolute, relative; /* the latter is a share of 1 + |expected| */
} dnt_tolerance;

/* Such a result is as expected, and its guard is untouched. */
void dnt_expect_result(dnt_exam *exam, const void *device, dnt_type type, const float *expected,
                       size_t count, dnt_tolerance tolerance);
