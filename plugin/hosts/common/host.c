/* What the engine knows of the host as a whole. */
#include "hosts/common/hooks.h"

const char dnt_hooks_linked = 1;

#ifdef GPU
const dnt_host dnt_this_host = {
    .has_gpu = true,
    .gpu_index = &gpu_index,
#ifdef CUDNN_HALF
    .cudnn.half = true,
#endif
/* From version 8 on, cuDNN takes fp32 as leave to use TF32. cuBLAS does not. */
#if defined(CUDNN) && CUDNN_MAJOR >= 8
    .cudnn.tf32 = true,
#endif
};
#else
const dnt_host dnt_this_host = {.has_gpu = false};
#endif

/* Only trainers load this way, and their loader threads resize before any layer runs. */
DNT_STOCK(load_data);
pthread_t load_data(load_args args) {
    dnt_hook_note_training();
    return dnt_stock_load_data(args);
}
