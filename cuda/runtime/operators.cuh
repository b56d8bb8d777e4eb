// The parts of the CUDA back end, as core/backend.h describes them.
#pragma once
#include "runtime/runtime.cuh"

namespace dnt {

extern const dnt_device_table DEVICE_TABLE;
extern const dnt_memory_table MEMORY_TABLE;
extern const dnt_stream_table STREAM_TABLE;
extern const dnt_kernel_table KERNEL_TABLE;
extern const dnt_execution_table EXECUTION_TABLE;

// The values of dnt_kernel::family.
enum Family {
    DIRECT_KERNEL,
    MMA_KERNEL,
    WGMMA_KERNEL,
    HALO_KERNEL,
    DEPTHWISE_KERNEL,
    FP32_KERNEL,
    STEM_KERNEL,
    BOTTLENECK_KERNEL,
    POOL_KERNEL,
    COMBINE_KERNEL,
    REARRANGE_KERNEL
};

constexpr size_t WORKSPACE_BYTES = 6 << 20;

size_t filter_bytes(dnt_filter_shape shape, dnt_type type);
dnt_status pack_filter(const dnt_filter_source *source, dnt_type type, void *packed, void *staging,
                       dnt_stream stream);

// Whether a pool with later pools can run as one step.
bool fuses_pools(const dnt_task &task);

// Like the convolutions, each of these launches one kernel.
dnt_status pool(const dnt_task &task, Queue queue);
dnt_status rearrange(const dnt_task &task, Queue queue);
dnt_status combine(const dnt_task &task, Queue queue);

dnt_status preprocess(const dnt_source *sources, dnt_tensor input, dnt_stream stream);
dnt_status import_planes(const void *planes, dnt_tensor input, dnt_stream stream);
dnt_status check_head(const dnt_head *head, dnt_type type, int batch);
dnt_status activate_head(const dnt_head_input *input, int batch, void *output, dnt_type output_type,
                         dnt_stream stream);
dnt_status decode(const dnt_decoding *decoding, dnt_stream stream);
dnt_status suppress(dnt_box_lists found, dnt_box_lists kept, int batch, dnt_suppression how,
                    dnt_stream stream);

} // namespace dnt
