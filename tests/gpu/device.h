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
