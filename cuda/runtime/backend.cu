// The CUDA side of dnt_backend: memory, streams and graphs, and the table of operators.
#include "runtime/operators.cuh"

#include <string.h>

namespace dnt {
namespace {

dnt_status select_device(int device) {
    DNT_CUDA(cudaSetDevice(device));
    Card card;
    return find_card(card);
}

const char *device_name() {
    static thread_local Card card;
    card = current_card();
    return card.name;
}

bool has_tensor_cores() {
    return current_card().code >= 75;
}

void release(dnt_memory memory, void *pointer) {
    if (pointer) memory == DNT_PINNED_MEMORY ? cudaFreeHost(pointer) : cudaFree(pointer);
}

dnt_status finish(dnt_stream stream) {
    return check(cudaStreamSynchronize(stream), "running the kernels");
}

dnt_status clear(void *target, size_t bytes, dnt_stream stream) {
    return check(cudaMemsetAsync(target, 0, bytes, stream), "clearing memory");
}

dnt_status allocate(dnt_memory memory, size_t bytes, void **zeroed) {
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

dnt_status open_stream(dnt_stream *stream) {
    return check(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking), "creating a stream");
}

void close_stream(dnt_stream stream) {
    if (!stream) return;
    cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
}

dnt_status follow(dnt_stream stream, dnt_stream leader) {
    cudaEvent_t event;
    DNT_CUDA(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    cudaError_t error = cudaEventRecord(event, leader);
    if (error == cudaSuccess) error = cudaStreamWaitEvent(stream, event);
    cudaEventDestroy(event);
    return check(error, "joining streams");
}

// Relaxed, so that other threads and the host program may go on allocating meanwhile.
dnt_status begin_recording(dnt_stream stream) {
    return check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "recording a graph");
}

dnt_status end_recording(dnt_stream stream, dnt_recording **recording) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    cudaError_t error = cudaStreamEndCapture(stream, &graph);
    if (error == cudaSuccess && recording)
        error = cudaGraphInstantiateWithFlags(&executable, graph, 0);
    if (graph) cudaGraphDestroy(graph);
    if (!recording) return DNT_OK;
    *recording = reinterpret_cast<dnt_recording *>(executable);
    return check(error, "recording a graph");
}

dnt_status replay(dnt_recording *recording, dnt_stream stream) {
    return check(cudaGraphLaunch(reinterpret_cast<cudaGraphExec_t>(recording), stream),
                 "launching a graph");
}

void discard(dnt_recording *recording) {
    cudaGraphExecDestroy(reinterpret_cast<cudaGraphExec_t>(recording));
}

size_t workspace_bytes() {
    return WORKSPACE_BYTES;
}

dnt_status run(const dnt_op *op, const dnt_launch *how) {
    switch (op->kind) {
    case DNT_OP_CONVOLVE: return convolve(*op, *how);
    case DNT_OP_MAX_POOL:
    case DNT_OP_AVERAGE_POOL: return pool(*op, *how);
    case DNT_OP_ADD:
    case DNT_OP_MULTIPLY: return combine(*op, *how);
    default: return rearrange(*op, *how);
    }
}

constexpr dnt_backend make_backend() {
    dnt_backend backend = {};
    backend.is_gpu = true;
    backend.select = select_device;
    backend.device_name = device_name;
    backend.has_tensor_cores = has_tensor_cores;
    backend.allocate = allocate;
    backend.release = release;
    backend.copy = copy;
    backend.clear = clear;
    backend.open_stream = open_stream;
    backend.close_stream = close_stream;
    backend.finish = finish;
    backend.follow = follow;
    backend.begin_recording = begin_recording;
    backend.end_recording = end_recording;
    backend.replay = replay;
    backend.discard = discard;
    backend.filter_bytes = filter_bytes;
    backend.pack_filter = pack_filter;
    backend.workspace_bytes = workspace_bytes;
    backend.fuses_pool = fuses_pool;
    backend.run = run;
    backend.preprocess = preprocess;
    backend.import_planes = import_planes;
    backend.activate_head = activate_head;
    backend.decode = decode;
    backend.suppress = suppress;
    backend.transfer_open = dnt_transfer_open;
    backend.transfer_close = dnt_transfer_close;
    backend.upload = dnt_upload;
    backend.download = dnt_download;
    backend.cast = dnt_cast;
    backend.resize = dnt_resize;
    backend.nms_sort = dnt_nms_sort;
    return backend;
}

} // namespace
} // namespace dnt

const dnt_backend *dnt_cuda_backend(void) {
    static constexpr dnt_backend backend = dnt::make_backend();
    return &backend;
}
