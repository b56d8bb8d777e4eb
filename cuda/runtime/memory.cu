// Memory and streams.
#include "runtime/operators.cuh"

#include <string.h>

namespace dnt {
namespace {

void release(dnt_memory memory, void *pointer) {
    if (!pointer) return;
    RelaxedCapture relaxed;
    memory == DNT_PINNED_MEMORY ? cudaFreeHost(pointer) : cudaFree(pointer);
}

dnt_status finish(dnt_stream stream) {
    RelaxedCapture relaxed;
    return check(cudaStreamSynchronize(stream), "running the kernels");
}

dnt_status clear(void *target, size_t bytes, dnt_stream stream) {
    return check(cudaMemsetAsync(target, 0, bytes, stream), "clearing memory");
}

dnt_status allocate(dnt_memory memory, size_t bytes, void **zeroed) {
    RelaxedCapture relaxed;
    void *pointer;
    bytes += bytes == 0;
    if (memory == DNT_PINNED_MEMORY) {
        DNT_CUDA(cudaHostAlloc(&pointer, bytes, cudaHostAllocMapped));
        *zeroed = memset(pointer, 0, bytes);
        return DNT_OK;
    }
    DNT_CUDA(cudaMalloc(&pointer, bytes));
    dnt_status status = clear(pointer, bytes, cudaStreamPerThread);
    if (status == DNT_OK) status = finish(cudaStreamPerThread);
    if (status)
        cudaFree(pointer);
    else
        *zeroed = pointer;
    return status;
}

dnt_status copy(void *target, const void *source, size_t bytes, dnt_stream stream) {
    return check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream), "copying");
}

// It does not wait for the legacy default stream, nor that for it.
dnt_status open_stream(dnt_stream *stream) {
    return check(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking), "creating a stream");
}

void close_stream(dnt_stream stream) {
    if (!stream) return;
    RelaxedCapture relaxed;
    cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
}

} // namespace

const dnt_memory_table MEMORY_TABLE = {allocate, release, copy, clear};
const dnt_stream_table STREAM_TABLE = {open_stream, close_stream, finish};

dnt_status Scratch::allocate(size_t bytes) {
    Card card;
    DNT_TRY(find_card(card));
    RelaxedCapture relaxed;
    return check(cudaMallocFromPoolAsync(&data_, bytes, card.scratch, stream_),
                 "allocating scratch memory");
}

Scratch::~Scratch() {
    if (!data_) return;
    RelaxedCapture relaxed;
    cudaFreeAsync(data_, stream_);
}

} // namespace dnt
