// Makes a large card stand in for a small one, in a build with STAND_IN=1. DNT_TEST_CARD=16,64 then
// confines the kernels to a green context of 16 multiprocessors with 64 KB of shared memory each.
// The clock, the tensor cores, the L2 cache and the memory stay those of the large card.
#include "runtime/runtime.cuh"

#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define QUOTED(name) #name
#define WRAPS(function, symbol, Type)                                                              \
    Type real_##function asm("__real_" QUOTED(symbol));                                            \
    Type stand_in_##function asm("__wrap_" QUOTED(symbol))
#define DRIVER(function, ...)                                                                      \
    must(reinterpret_cast<decltype(function) *>(dlsym(driver, #function))(__VA_ARGS__), #function)

using SetAttribute = cudaError_t(const void *, cudaFuncAttribute, int);
WRAPS(cudaGetDeviceProperties, cudaGetDeviceProperties, decltype(cudaGetDeviceProperties));
WRAPS(cudaSetDevice, cudaSetDevice, decltype(cudaSetDevice));
WRAPS(cudaFuncSetAttribute, cudaFuncSetAttribute, SetAttribute);
WRAPS(cudaMemsetAsync, cudaMemsetAsync, decltype(cudaMemsetAsync));
WRAPS(cudaStreamSynchronize, cudaStreamSynchronize, decltype(cudaStreamSynchronize));
WRAPS(cudaEventRecord, cudaEventRecord, decltype(cudaEventRecord));
WRAPS(launch_raw, _ZN3dnt10launch_rawEPKvRKNS_4GridEPPv, decltype(dnt::launch_raw));

namespace {

constexpr int TURING_SHARED = 64 << 10; // from Ampere on, CUDA reserves some for each block

int multiprocessors, shared_bytes;
cudaDeviceProp large;
void *driver;
CUcontext whole_card, confined;
CUstream spare_stream;

void must(int error, const char *action) {
    if (error == 0) return;
    fprintf(stderr, "stand-in: %s failed with error %d\n", action, error);
    exit(1);
}

void confine() {
    const char *card = getenv("DNT_TEST_CARD");
    if (!card || real_cudaGetDeviceProperties(&large, 0)) return;
    char *rest;
    multiprocessors = int(strtol(card, &rest, 10));
    shared_bytes = *rest == ',' ? int(strtol(rest + 1, nullptr, 10)) << 10 : 0;
    must(multiprocessors <= 0 || shared_bytes <= 0, "reading DNT_TEST_CARD=MULTIPROCESSORS,KB");
    driver = dlopen("libcuda.so.1", RTLD_LAZY);
    DRIVER(cuDevicePrimaryCtxRetain, &whole_card, 0);
    CUdevResource whole, part;
    CUdevResourceDesc description;
    CUgreenCtx green;
    unsigned groups = 1;
    DRIVER(cuDeviceGetDevResource, 0, &whole, CU_DEV_RESOURCE_TYPE_SM);
    DRIVER(cuDevSmResourceSplitByCount, &part, &groups, &whole, nullptr, 0, multiprocessors);
    must(int(part.sm.smCount) != multiprocessors, "taking exactly that many multiprocessors");
    DRIVER(cuDevResourceGenerateDesc, &description, &part, 1);
    DRIVER(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    DRIVER(cuCtxFromGreenCtx, &confined, green);
    DRIVER(cuGreenCtxStreamCreate, &spare_stream, green, CU_STREAM_NON_BLOCKING, 0);
}

bool stands_in(int device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, confine);
    return confined && device == 0;
}

int reserved_bytes() {
    return shared_bytes > TURING_SHARED ? int(large.reservedSharedMemPerBlock) : 0;
}

// A green context has no per-thread stream.
cudaStream_t usable(cudaStream_t stream) {
    return stream == cudaStreamPerThread && stands_in(0) ? spare_stream : stream;
}

} // namespace

cudaError_t stand_in_cudaMemsetAsync(void *target, int value, size_t bytes, cudaStream_t stream) {
    return real_cudaMemsetAsync(target, value, bytes, usable(stream));
}

cudaError_t stand_in_cudaStreamSynchronize(cudaStream_t stream) {
    return real_cudaStreamSynchronize(usable(stream));
}

// Other libraries mean the whole card's default stream, and a green context has one of its own.
cudaError_t stand_in_cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    if (stream == cudaStreamLegacy && stands_in(0)) {
        CUcontext current;
        DRIVER(cuCtxGetCurrent, &current);
        DRIVER(cuCtxSetCurrent, whole_card);
        DRIVER(cuStreamSynchronize, CU_STREAM_LEGACY);
        DRIVER(cuCtxSetCurrent, current);
    }
    return real_cudaEventRecord(event, stream);
}

cudaError_t stand_in_cudaSetDevice(int device) {
    cudaError_t error = real_cudaSetDevice(device);
    if (error == cudaSuccess && stands_in(device)) DRIVER(cuCtxSetCurrent, confined);
    return error;
}

cudaError_t stand_in_cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    cudaError_t error = real_cudaGetDeviceProperties(properties, device);
    if (error || !stands_in(device)) return error;
    properties->multiProcessorCount = multiprocessors;
    properties->sharedMemPerMultiprocessor = shared_bytes;
    properties->reservedSharedMemPerBlock = reserved_bytes();
    properties->sharedMemPerBlockOptin = shared_bytes - reserved_bytes();
    return cudaSuccess;
}

// The launch below has already set the large card's limit.
cudaError_t stand_in_cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute name, int value) {
    bool is_set = stands_in(0) && name == cudaFuncAttributeMaxDynamicSharedMemorySize;
    return is_set ? cudaSuccess : real_cudaFuncSetAttribute(kernel, name, value);
}

// A block is given so much shared memory that no more fit together than would on the small card.
dnt_status stand_in_launch_raw(const void *kernel, const dnt::Grid &asked, void **arguments) {
    if (!stands_in(0) || asked.shared == 0) return real_launch_raw(kernel, asked, arguments);
    cudaFuncAttributes compiled;
    DNT_CUDA(cudaFuncGetAttributes(&compiled, kernel));
    int fixed = int(compiled.sharedSizeBytes);
    int fitting = shared_bytes / (asked.shared + fixed + reserved_bytes());
    if (fitting == 0)
        return DNT_FAIL(DNT_DEVICE_ERROR, "a launch wants %d bytes of shared memory", asked.shared);
    dnt::Grid grid = asked;
    grid.shared = max(asked.shared, int(large.sharedMemPerMultiprocessor) / (fitting + 1));
    DNT_CUDA(real_cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                       int(large.sharedMemPerBlockOptin) - fixed));
    return real_launch_raw(kernel, grid, arguments);
}
