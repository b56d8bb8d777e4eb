/* What the engine knows of the host as a whole. */
#include "hosts/common/hooks.h"

DNT_EXTERN const char dnt_hooks_linked;
const char dnt_hooks_linked = 1;

#ifdef GPU
const dnt_host dnt_this_host = {.has_gpu = true,
                                .gpu_index = &DNT_GPU_INDEX,
                                .cudnn = {
#ifdef CUDNN_HALF
                                    .half = true,
#endif
/* From version 8 on, cuDNN takes fp32 as leave to use TF32. cuBLAS does not. */
#if defined(CUDNN) && CUDNN_MAJOR >= 8
                                    .tf32 = true,
#endif
                                }};
#else
const dnt_host dnt_this_host = {.has_gpu = false};
#endif
