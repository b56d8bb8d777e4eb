// Memory, streams and events.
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
        DNT_CUDA(cudaHostAlloc(&pointer, bytes, cudaHostAllocMapped | cudaHostAllocPortable));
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

dnt_status copy_rows(void *target, size_t target_pitch, const void *source, size_t source_pitch,
                     size_t bytes, size_t rows, dnt_stream stream) {
    if (target_pitch == bytes && source_pitch == bytes)
        return copy(target, source, bytes * rows, stream);
    return check(cudaMemcpy2DAsync(target, target_pitch, source, source_pitch, bytes, rows,
                                   cudaMemcpyDefault, stream),
                 "copying rows");
}

dnt_whereabouts locate(const void *pointer) {
    cudaPointerAttributes found;
    if (cudaPointerGetAttributes(&found, pointer)) return {false, -1};
    return {found.type == cudaMemoryTypeHost && found.devicePointer == pointer,
            found.type == cudaMemoryTypeDevice ? found.device : -1};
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

dnt_status open_event(dnt_event *event) {
    return check(cudaEventCreateWithFlags(event, cudaEventDisableTiming), "creating an event");
}

void close_event(dnt_event event) {
    if (event) cudaEventDestroy(event);
}

dnt_status record(dnt_event event, dnt_stream stream) {
    return check(cudaEventRecord(event, stream), "recording an event");
}

dnt_status follow(dnt_stream stream, dnt_event event) {
    return check(cudaStreamWaitEvent(stream, event), "waiting for an event");
}

dnt_status await(dnt_event event) {
    RelaxedCapture relaxed;
    return check(cudaEventSynchronize(event), "waiting for an event");
}

} // namespace

const dnt_memory_table MEMORY_TABLE = {allocate, release, copy, copy_rows, clear, locate};
const dnt_stream_table STREAM_TABLE = {open_stream, close_stream, finish, open_event,
                                       close_event, record,       follow, await};

dnt_status Scratch::allocate(size_t bytes) {
    Card card;
    DNT_TRY(find_card(card));
    RelaxedCapture relaxed;
    is_pooled_ = card.scratch != nullptr;
    if (is_pooled_)
        return check(cudaMallocFromPoolAsync(&data_, bytes, card.scratch, stream_),
                     "allocating scratch memory");
    cudaStreamCaptureStatus capture;
    DNT_CUDA(cudaStreamIsCapturing(stream_, &capture));
    if (capture != cudaStreamCaptureStatusNone)
        return DNT_FAIL(DNT_UNSUPPORTED,
                        "a job this large cannot be captured on %s, which has no memory pools",
                        card.name);
    return check(cudaMalloc(&data_, bytes), "allocating scratch memory");
}

Scratch::~Scratch() {
    if (!data_) return;
    RelaxedCapture relaxed;
    if (is_pooled_) {
        cudaFreeAsync(data_, stream_);
        return;
    }
    cudaStreamSynchronize(stream_);
    cudaFree(data_);
}

} // namespace dnt
