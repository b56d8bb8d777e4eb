/* Makes the real card answer as a vGPU does, which has no memory pools. */
#include "cards/wrapping.h"

UNWRAP(cudaDeviceGetAttribute, real_attribute);
WRAP(cudaDeviceGetAttribute, attribute_without_pools);
WRAP(cudaMemPoolCreate, create_no_pool);
WRAP(cudaDeviceGetDefaultMemPool, find_no_pool);
WRAP(cudaMallocAsync, allocate_from_no_pool);

cudaError_t attribute_without_pools(int *value, enum cudaDeviceAttr attribute, int device) {
    cudaError_t error = real_attribute(value, attribute, device);
    if (attribute == cudaDevAttrMemoryPoolsSupported) *value = 0;
    return error;
}

cudaError_t create_no_pool(cudaMemPool_t *pool, const struct cudaMemPoolProps *properties) {
    return cudaErrorNotSupported;
}

cudaError_t find_no_pool(cudaMemPool_t *pool, int device) {
    return cudaErrorNotSupported;
}

cudaError_t allocate_from_no_pool(void **pointer, size_t bytes, cudaStream_t stream) {
    return cudaErrorNotSupported;
}
