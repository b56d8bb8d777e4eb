/* The choice of a convolution's kernel, laid open for tests and benchmarks. */
#pragma once
#include "core/op.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    DNT_UNCHOSEN,
    DNT_DIRECT_KERNEL,
    DNT_MMA_KERNEL,
    DNT_WGMMA_KERNEL,
    DNT_DEPTHWISE_KERNEL,
    DNT_FP32_KERNEL
};
enum { DNT_MOST_TILINGS = 512 };

/* Every tiling that can run the op on the current card, the cost model's choice first. */
int dnt_list_tilings(const dnt_op *op, dnt_tiling tilings[DNT_MOST_TILINGS]);
void dnt_describe_tiling(dnt_tiling tiling, char *text, size_t room);

#ifdef __cplusplus
}
#endif
