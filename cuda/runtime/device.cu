// The cards, and which of them is current on a thread.
#include "runtime/operators.cuh"
#include "runtime/tensor_cores.h"

#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

namespace dnt {
namespace {

constexpr int MOST_CARDS = 64;
Card cards[MOST_CARDS];
pthread_mutex_t cards_lock = PTHREAD_MUTEX_INITIALIZER;

// Its attributes tell which of the build's codes the driver chose. The architecture's number does
// not, as the PTX for 90 has the same one as sm_90a, but empty wgmma kernels.
constexpr int MARK_OF_WGMMA = 2 * WARP_SIZE;
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
__global__ __launch_bounds__(MARK_OF_WGMMA) void probe() {}
#else
__global__ __launch_bounds__(MARK_OF_WGMMA / 2) void probe() {}
#endif

dnt_status open_pool(int device, cudaMemPool_t &pool) {
    int has_pools;
    DNT_CUDA(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, device));
    if (!has_pools) return DNT_OK;
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, device};
    DNT_CUDA(cudaMemPoolCreate(&pool, &properties));
    uint64_t kept_bytes = 64 << 20;
    DNT_CUDA(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
    return DNT_OK;
}

dnt_status describe(int device, Card &card) {
    RelaxedCapture relaxed;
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
    card.capability = 10 * properties.major + properties.minor;
    card.multiprocessors = properties.multiProcessorCount;
    DNT_CUDA(cudaDeviceGetAttribute(&card.kilohertz, cudaDevAttrClockRate, device));
    DNT_CUDA(cudaDeviceGetAttribute(&card.memory_kilohertz, cudaDevAttrMemoryClockRate, device));
    card.memory_bus_bits = properties.memoryBusWidth;
    card.shared_reserved = int(properties.reservedSharedMemPerBlock);
    card.shared_per_block = int(properties.sharedMemPerBlockOptin);
    card.shared_per_multiprocessor = int(properties.sharedMemPerMultiprocessor);
    card.tensor_cores = dnt_card_has_tensor_cores(card.name, card.capability);
    card.code = compiled.ptxVersion;
#ifdef DNT_WITH_HOPPER
    card.hopper = properties.major == 9 && compiled.maxThreadsPerBlock == MARK_OF_WGMMA;
#endif
    DNT_TRY(open_pool(device, card.scratch));
    card.known = true;
    return DNT_OK;
}

dnt_status select_device(int device) {
    DNT_CUDA(cudaSetDevice(device));
    Card card;
    return find_card(card);
}

// The runtime has no way to tell a thread on card 0 from one on no card, or from one with a context
// of its own. Selecting card 0 for the second would also take that card's memory for a context.
// So the driver's context is what is saved. Without a driver there is nothing to save.
struct {
    decltype(cuCtxGetCurrent) *get;
    decltype(cuCtxSetCurrent) *set;
} driver_context;

void find_context_calls() {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!driver) return;
    driver_context = {
        reinterpret_cast<decltype(cuCtxGetCurrent) *>(dlsym(driver, "cuCtxGetCurrent")),
        reinterpret_cast<decltype(cuCtxSetCurrent) *>(dlsym(driver, "cuCtxSetCurrent"))};
}

void *save_device() {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_context_calls);
    CUcontext context = nullptr;
    if (driver_context.get) driver_context.get(&context);
    return context;
}

void restore_device(void *saved) {
    if (save_device() != saved) driver_context.set(static_cast<CUcontext>(saved));
}

dnt_status current_device(int *device) {
    return check(cudaGetDevice(device), "finding the current card");
}

const char *device_name() {
    static thread_local Card card;
    card = current_card();
    return card.name;
}

dnt_device_traits traits() {
    Card card = current_card();
    return {card.capability, card.tensor_cores, card.code >= 75};
}

bool has_tensor_cores() {
    dnt_device_traits card = traits();
    return card.tensor_cores && card.runs_fp16;
}

void versions(char *text, size_t room) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    char offered[40] = "there is no driver";
    if (driver)
        snprintf(offered, sizeof offered, "the driver is for CUDA %d.%d", driver / 1000,
                 driver % 1000 / 10);
    snprintf(text, room, "built with CUDA %d.%d; %s", CUDART_VERSION / 1000,
             CUDART_VERSION % 1000 / 10, offered);
}

} // namespace

const dnt_device_table DEVICE_TABLE = {select_device,  save_device, restore_device,
                                       current_device, device_name, has_tensor_cores,
                                       traits,         versions};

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

} // namespace dnt
