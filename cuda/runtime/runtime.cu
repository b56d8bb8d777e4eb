#include "runtime/runtime.cuh"

#include <pthread.h>
#include <string.h>

namespace dnt {
namespace {

constexpr int MOST_CARDS = 64;
constexpr int SHARED_WITHOUT_OPT_IN = 48 << 10;
Card cards[MOST_CARDS];
pthread_mutex_t cards_lock = PTHREAD_MUTEX_INITIALIZER;

__global__ void probe() {}

dnt_status describe(int device, Card &card) {
    cudaDeviceProp properties;
    DNT_CUDA(cudaGetDeviceProperties(&properties, device));
    cudaFuncAttributes compiled;
    cudaError_t error = cudaFuncGetAttributes(&compiled, probe);
    if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
        error == cudaErrorJitCompilationDisabled || error == cudaErrorJitCompilerNotFound)
        return DNT_FAIL(DNT_NO_DEVICE, "no kernel was built for %s; rebuild with ARCHS=%d%d",
                        properties.name, properties.major, properties.minor);
    DNT_TRY(check(error, "loading the kernels"));
    memcpy(card.name, properties.name, sizeof card.name);
    card.multiprocessors = properties.multiProcessorCount;
    card.shared_per_block = int(properties.sharedMemPerBlockOptin);
    card.shared_per_multiprocessor = int(properties.sharedMemPerMultiprocessor);
    card.code = compiled.ptxVersion;
#ifdef DNT_WITH_HOPPER
    card.hopper = properties.major == 9 && card.code == 90;
#endif
    cudaMemPoolProps pool = {};
    pool.allocType = cudaMemAllocationTypePinned;
    pool.location = {cudaMemLocationTypeDevice, device};
    uint64_t kept_bytes = 64 << 20;
    DNT_CUDA(cudaMemPoolCreate(&card.scratch, &pool));
    DNT_CUDA(cudaMemPoolSetAttribute(card.scratch, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
    card.known = true;
    return DNT_OK;
}

} // namespace

dnt_status check(cudaError_t error, const char *action) {
    switch (error) {
    case cudaSuccess: return DNT_OK;
    case cudaErrorMemoryAllocation: return DNT_FAIL(DNT_NO_MEMORY, "out of GPU memory");
    case cudaErrorInsufficientDriver:
        return DNT_FAIL(DNT_NO_DEVICE, "no NVIDIA driver, or one too old for CUDA %d",
                        CUDART_VERSION / 1000);
    case cudaErrorInvalidDevice: return DNT_FAIL(DNT_NO_DEVICE, "there is no card of that number");
    case cudaErrorNoDevice:
    case cudaErrorStubLibrary:
    case cudaErrorDevicesUnavailable:
    case cudaErrorSystemDriverMismatch:
    case cudaErrorUnsupportedPtxVersion:
        return DNT_FAIL(DNT_NO_DEVICE, "%s", cudaGetErrorString(error));
    default:
        return DNT_FAIL(DNT_DEVICE_ERROR, "CUDA failed at %.*s: %s", int(strcspn(action, "(")),
                        action, cudaGetErrorString(error));
    }
}

dnt_status find_card(Card &card) {
    int device;
    DNT_CUDA(cudaGetDevice(&device));
    if (device >= MOST_CARDS)
        return DNT_FAIL(DNT_NO_DEVICE, "only the first %d cards can be used", MOST_CARDS);
    pthread_mutex_lock(&cards_lock);
    dnt_status status = cards[device].known ? DNT_OK : describe(device, cards[device]);
    card = cards[device];
    pthread_mutex_unlock(&cards_lock);
    return status;
}

Card current_card() {
    Card card = {};
    find_card(card);
    return card;
}

dnt_status Scratch::allocate(size_t bytes) {
    Card card;
    DNT_TRY(find_card(card));
    return check(cudaMallocFromPoolAsync(&data_, bytes, card.scratch, stream_),
                 "allocating scratch memory");
}

Scratch::~Scratch() {
    if (data_) cudaFreeAsync(data_, stream_);
}

dnt_status launch_raw(const void *kernel, const Grid &grid, void **arguments) {
    cudaLaunchAttribute attributes[2] = {};
    cudaLaunchConfig_t config = {grid.blocks, grid.threads, size_t(grid.shared),
                                 grid.stream, attributes,   0};
    if (grid.pdl && current_card().code >= 90) {
        attributes[config.numAttrs].id = cudaLaunchAttributeProgrammaticStreamSerialization;
        attributes[config.numAttrs++].val.programmaticStreamSerializationAllowed = 1;
    }
    if (grid.cluster > 1) {
        attributes[config.numAttrs].id = cudaLaunchAttributeClusterDimension;
        attributes[config.numAttrs++].val.clusterDim = {unsigned(grid.cluster), 1, 1};
    }
    // Always the card's limit: a smaller one could undercut another thread's launch of this kernel.
    if (grid.shared > SHARED_WITHOUT_OPT_IN)
        DNT_CUDA(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      current_card().shared_per_block));
    return check(cudaLaunchKernelExC(&config, kernel, arguments), "a launch");
}

} // namespace dnt
