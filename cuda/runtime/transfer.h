/* What transfers decide for themselves, laid open for tests and benchmarks. */
#pragma once
#include "darknet_turbo_ops.h"

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { DNT_CONVERT_WHERE_FASTER, DNT_CONVERT_ON_GPU, DNT_CONVERT_ON_CPU } dnt_converter;
void dnt_transfer_choose(dnt_transfer *transfer, dnt_converter converter);

/* The other two need this. */
bool dnt_host_converts_halves(void);
/* `past_cache` spares reading the target before it is overwritten. */
void dnt_host_to_halves(uint16_t *halves, const float *floats, size_t count, bool past_cache);
void dnt_host_from_halves(float *floats, const uint16_t *halves, size_t count, bool past_cache);

#ifdef __cplusplus
}
#endif
