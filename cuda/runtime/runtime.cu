// Errors, and launching a kernel.
#include "runtime/runtime.cuh"

#include <string.h>

namespace dnt {
namespace {

constexpr int SHARED_WITHOUT_OPT_IN = 48 << 10;

// Launch attributes came with CUDA 11.8, and so did the first card that has a use for them.
#if CUDART_VERSION >= 11080
cudaLaunchAttributeValue cluster_of(const Grid &grid) {
    cudaLaunchAttributeValue value = {};
    value.clusterDim = {unsigned(grid.cluster), 1, 1};
    return value;
}
#endif

dnt_status launch_on_stream(const void *kernel, const Grid &grid, void **arguments) {
#if CUDART_VERSION >= 11080
    cudaLaunchAttribute attributes[2] = {};
    cudaLaunchConfig_t config = {grid.blocks,       grid.threads, size_t(grid.shared),
                                 grid.queue.stream, attributes,   0};
    if (grid.pdl && current_card().code >= 90) {
        attributes[config.numAttrs].id = cudaLaunchAttributeProgrammaticStreamSerialization;
        attributes[config.numAttrs++].val.programmaticStreamSerializationAllowed = 1;
    }
    if (grid.cluster > 1) {
        attributes[config.numAttrs].id = cudaLaunchAttributeClusterDimension;
        attributes[config.numAttrs++].val = cluster_of(grid);
    }
    // Only then, since this runtime also works with the drivers of CUDA 11.4, which lack the call.
    if (config.numAttrs) return check(cudaLaunchKernelExC(&config, kernel, arguments), "a launch");
#endif
    return check(cudaLaunchKernel(kernel, grid.blocks, grid.threads, arguments, grid.shared,
                                  grid.queue.stream),
                 "a launch");
}

dnt_status add_to_graph(const void *kernel, const Grid &grid, void **arguments) {
    cudaKernelNodeParams node = {const_cast<void *>(kernel), grid.blocks, grid.threads,
                                 unsigned(grid.shared),      arguments,   nullptr};
    DNT_CUDA(cudaGraphAddKernelNode(grid.queue.node, grid.queue.graph, nullptr, 0, &node));
#if CUDART_VERSION >= 11080
    cudaLaunchAttributeValue cluster = cluster_of(grid);
    if (grid.cluster > 1)
        DNT_CUDA(cudaGraphKernelNodeSetAttribute(*grid.queue.node,
                                                 cudaLaunchAttributeClusterDimension, &cluster));
#endif
    return DNT_OK;
}

// Counting the cards fails only if cuInit has, which it can with nearly any code.
dnt_status check_start() {
    int cards;
    switch (cudaError_t error = cudaGetDeviceCount(&cards)) {
    case cudaSuccess: return DNT_OK;
    case cudaErrorNoDevice: return DNT_FAIL(DNT_NO_DEVICE, "%s", cudaGetErrorString(error));
    case cudaErrorInsufficientDriver:
        return DNT_FAIL(DNT_NO_DEVICE, "no NVIDIA driver, or one too old for CUDA %d",
                        CUDART_VERSION / 1000);
    default:
        return DNT_FAIL(DNT_NO_DEVICE, "the NVIDIA driver did not start: %s (error %d)",
                        cudaGetErrorString(error), int(error));
    }
}

} // namespace

dnt_status check(cudaError_t error, const char *action) {
    if (error == cudaSuccess) return DNT_OK;
    DNT_TRY(check_start());
    switch (error) {
    case cudaErrorMemoryAllocation: return DNT_FAIL(DNT_NO_MEMORY, "out of GPU memory");
    case cudaErrorInvalidDevice: return DNT_FAIL(DNT_NO_DEVICE, "there is no card of that number");
    case cudaErrorDevicesUnavailable:
    case cudaErrorDeviceNotLicensed:
    case cudaErrorUnsupportedPtxVersion:
        return DNT_FAIL(DNT_NO_DEVICE, "%s", cudaGetErrorString(error));
    default:
        return DNT_FAIL(DNT_DEVICE_ERROR, "CUDA failed at %.*s: %s", int(strcspn(action, "(")),
                        action, cudaGetErrorString(error));
    }
}

dnt_status launch_raw(const void *kernel, const Grid &grid, void **arguments) {
    // Always the card's limit: a smaller one could undercut another thread's launch of this kernel.
    if (grid.shared > SHARED_WITHOUT_OPT_IN)
        DNT_CUDA(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      current_card().shared_per_block));
    return grid.queue.graph ? add_to_graph(kernel, grid, arguments)
                            : launch_on_stream(kernel, grid, arguments);
}

} // namespace dnt
