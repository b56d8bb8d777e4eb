/* Test data on the card. All of it goes with the test's scratch memory. */
#pragma once
#include "cpu/reference/reference.h"
#include "support/test.h"

/* Zeroed if `host` is null. */
void *to_device(const void *host, size_t bytes);
void *from_device(const void *device, size_t bytes);
void *pinned(size_t bytes);
/* Bytes of 0xff, which is NaN in every float type. */
void *poisoned(size_t bytes);

/* `values` as `type`, which must hold them exactly afterwards: they are rounded in place. */
void *stored_as(float *values, size_t count, dnt_type type);
float *floats_from_device(const void *device, size_t count, dnt_type type);

/* One tensor on both sides: a view with other channels around it, as in a route. */
typedef struct {
    dnt_tensor host, device;
    dnt_type type;
    int margin; /* channels before the view */
} twin;

/* Random values that the type holds exactly. `channels` are stored for each pixel. */
twin random_twin(dnt_type type, int n, int h, int w, int c, int channels);
/* To be written: poison fills it and the channels around it. */
twin blank_twin(dnt_type type, int n, int h, int w, int c, int margin);
void poison_twin(twin out);
/* The card's values match the host's, padding channels are finite, and all around is still poison.
 */
void check_twin(twin out, int padding_channels, double tolerance);

/* `other` is all zeros where there is no second input. Neither task has its kernel or constants. */
dnt_task host_task(dnt_op op, twin in, twin other, twin out);
dnt_task device_task(dnt_op op, twin in, twin other, twin out);
