// Host floats to and from the device.
//
// A kernel reads or writes pinned memory in place, converting as it goes. Ordinary memory has to
// pass through a ring of pinned slots anyway, and the CPU converts during that copy for free.
#include "core/thread_pool.h"
#include "runtime/operators.cuh"
#include "runtime/transfer.h"

#include <stdlib.h>
#include <string.h>

namespace {
constexpr size_t SLOTS = 4, SLOT_FLOATS = 1 << 18, FLOATS_IN_PART = 1 << 14;
constexpr size_t FEWEST_FOR_GPU = 30000; // below it, a launch costs more than the CPU takes
// Once several cores share the work, its result would not be in the caller's cache anyway.
constexpr size_t FEWEST_PAST_CACHE = 4 * FLOATS_IN_PART;
} // namespace

struct dnt_transfer {
    float *slots;
    cudaEvent_t done[SLOTS]; // the card has finished with the slot
    size_t next;
    bool cpu_converts;
    dnt_converter converter;
};

namespace dnt {
namespace {

struct Route {
    float *mapped; // the host memory as the card sees it, if the card is to touch it
    bool halves_in_slots;
};

dnt_status find_route(const dnt_transfer *transfer, const float *host, const void *device,
                      dnt_type type, size_t count, Route &route) {
    if (!transfer || !host || !device)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "a transfer was given a null pointer");
    if (type != DNT_F16 && type != DNT_F32)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "transfers are to and from DNT_F16 or DNT_F32");
    cudaPointerAttributes attributes;
    DNT_CUDA(cudaPointerGetAttributes(&attributes, host));
    bool pinned = attributes.type == cudaMemoryTypeHost && attributes.devicePointer;
    bool on_cpu = transfer->converter == DNT_CONVERT_WHERE_FASTER
                      ? !pinned || count < FEWEST_FOR_GPU
                      : transfer->converter == DNT_CONVERT_ON_CPU;
    route.halves_in_slots = type == DNT_F16 && transfer->cpu_converts && on_cpu;
    route.mapped =
        pinned && !route.halves_in_slots ? static_cast<float *>(attributes.devicePointer) : nullptr;
    return DNT_OK;
}

dnt_status move(void *target, dnt_type to, const void *source, dnt_type from, size_t count,
                cudaStream_t stream) {
    dnt_cast_sample sample = {source, target, count};
    if (from != to) return dnt_cast(&sample, 1, from, to, 1, 0, stream);
    return check(
        cudaMemcpyAsync(target, source, count * dnt_type_bytes(to), cudaMemcpyDefault, stream),
        "copying");
}

struct Piece {
    size_t start, count;
    float *slot;
    cudaEvent_t done;

    Piece(const dnt_transfer &transfer, size_t index, size_t total)
        : start(index * SLOT_FLOATS), count(min(total - start, SLOT_FLOATS)),
          slot(transfer.slots + (transfer.next + index) % SLOTS * SLOT_FLOATS),
          done(transfer.done[(transfer.next + index) % SLOTS]) {}
};

template <class Work>
void on_several_cores(const Piece &piece, Work work) {
    dnt_split_work([](void *context, size_t first,
                      size_t end) { (*static_cast<Work *>(context))(first, end - first); },
                   &work, piece.count, FLOATS_IN_PART);
}

size_t count_pieces(size_t floats) {
    return (floats + SLOT_FLOATS - 1) / SLOT_FLOATS;
}

} // namespace
} // namespace dnt

dnt_status dnt_transfer_open(dnt_transfer **transfer) {
    if (!transfer) return DNT_FAIL(DNT_BAD_ARGUMENT, "dnt_transfer_open was given a null pointer");
    *transfer = nullptr;
    auto *made = static_cast<dnt_transfer *>(calloc(1, sizeof(dnt_transfer)));
    if (!made) return DNT_OUT_OF_MEMORY;
    made->cpu_converts = dnt_host_converts_halves();
    dnt::RelaxedCapture relaxed;
    cudaError_t error =
        cudaHostAlloc(&made->slots, SLOTS * SLOT_FLOATS * sizeof(float), cudaHostAllocMapped);
    for (size_t i = 0; i < SLOTS && error == cudaSuccess; i++)
        error = cudaEventCreateWithFlags(&made->done[i], cudaEventDisableTiming);
    if (error)
        dnt_transfer_close(made);
    else
        *transfer = made;
    return dnt::check(error, "opening a transfer");
}

void dnt_transfer_close(dnt_transfer *transfer) {
    if (!transfer) return;
    dnt::RelaxedCapture relaxed;
    for (cudaEvent_t done : transfer->done) {
        if (done) cudaEventSynchronize(done);
        if (done) cudaEventDestroy(done);
    }
    if (transfer->slots) cudaFreeHost(transfer->slots);
    free(transfer);
}

void dnt_transfer_choose(dnt_transfer *transfer, dnt_converter converter) {
    transfer->converter = converter;
}

dnt_status dnt_upload(dnt_transfer *transfer, void *device, dnt_type type, const float *host,
                      size_t count, dnt_stream stream) {
    using namespace dnt;
    if (count == 0) return DNT_OK;
    RelaxedCapture relaxed;
    Route route;
    DNT_TRY(find_route(transfer, host, device, type, count, route));
    if (route.mapped) return move(device, type, route.mapped, DNT_F32, count, stream);
    for (size_t i = 0; i < count_pieces(count); i++) {
        Piece piece(*transfer, i, count);
        DNT_CUDA(cudaEventSynchronize(piece.done));
        on_several_cores(piece, [&](size_t at, size_t length) {
            const float *from = host + piece.start + at;
            if (route.halves_in_slots)
                dnt_host_to_halves(reinterpret_cast<uint16_t *>(piece.slot) + at, from, length,
                                   count >= FEWEST_PAST_CACHE);
            else
                memcpy(piece.slot + at, from, length * sizeof(float));
        });
        DNT_TRY(move(static_cast<char *>(device) + piece.start * dnt_type_bytes(type), type,
                     piece.slot, route.halves_in_slots ? DNT_F16 : DNT_F32, piece.count, stream));
        DNT_CUDA(cudaEventRecord(piece.done, stream));
    }
    transfer->next += count_pieces(count);
    return DNT_OK;
}

dnt_status dnt_download(dnt_transfer *transfer, float *host, const void *device, dnt_type type,
                        size_t count, dnt_stream stream) {
    using namespace dnt;
    if (count == 0) return DNT_OK;
    RelaxedCapture relaxed;
    Route route;
    DNT_TRY(find_route(transfer, host, device, type, count, route));
    if (route.mapped) {
        DNT_TRY(move(route.mapped, DNT_F32, device, type, count, stream));
        return check(cudaStreamSynchronize(stream), "downloading");
    }
    for (size_t i = 0, asked = 0; i < count_pieces(count); i++) {
        for (; asked < min(i + SLOTS, count_pieces(count)); asked++) {
            Piece ahead(*transfer, asked, count);
            if (asked < SLOTS) DNT_CUDA(cudaStreamWaitEvent(stream, ahead.done));
            DNT_TRY(move(ahead.slot, route.halves_in_slots ? DNT_F16 : DNT_F32,
                         static_cast<const char *>(device) + ahead.start * dnt_type_bytes(type),
                         type, ahead.count, stream));
            DNT_CUDA(cudaEventRecord(ahead.done, stream));
        }
        Piece piece(*transfer, i, count);
        DNT_CUDA(cudaEventSynchronize(piece.done));
        on_several_cores(piece, [&](size_t at, size_t length) {
            float *to = host + piece.start + at;
            if (route.halves_in_slots)
                dnt_host_from_halves(to, reinterpret_cast<uint16_t *>(piece.slot) + at, length,
                                     count >= FEWEST_PAST_CACHE);
            else
                memcpy(to, piece.slot + at, length * sizeof(float));
        });
    }
    return DNT_OK;
}
