// The straightforward kernels that the operators replace, for tensor_operators.py. All are fp32.
#include "core/math/head.h"
#include "runtime/transfer.h"

#include <cuda_runtime.h>
#include <stdlib.h>

namespace {

constexpr int THREADS = 256;

unsigned blocks_for(size_t threads) {
    return unsigned((threads + THREADS - 1) / THREADS);
}

// Works out the coordinates again for every element.
__global__ void resize_each(dnt_resize_options o, dnt_axis across, dnt_axis down,
                            const float *source, float *target, unsigned count) {
    unsigned i = blockIdx.x * THREADS + threadIdx.x;
    if (i >= count) return;
    int x = int(i % o.width), y = int(i / o.width % o.height);
    const float *plane = source + size_t(i / o.width / o.height) * o.source_width * o.source_height;
    if (o.sampling == DNT_NEAREST) {
        target[i] =
            plane[y * o.source_height / o.height * o.source_width + x * o.source_width / o.width];
        return;
    }
    dnt_taps column = dnt_bilinear_taps(across, x, o.coordinates, false),
             row = dnt_bilinear_taps(down, y, o.coordinates, true);
    const float *upper = plane + row.near * o.source_width,
                *lower = plane + row.far * o.source_width;
    target[i] = dnt_blend(row, dnt_blend(column, upper[column.near], upper[column.far]),
                          dnt_blend(column, lower[column.near], lower[column.far]));
}

// One thread a box.
__global__ void activate_each(dnt_head head, const float *input, float *output, int boxes) {
    int box = int(blockIdx.x * THREADS + threadIdx.x), cells = head.width * head.height,
        entries = dnt_head_entries(&head);
    if (box >= boxes) return;
    size_t start = size_t(box / cells) * entries * cells + box % cells;
    float best = -INFINITY, sum = 0;
    for (int e = 5; e < entries && head.softmax; e++)
        best = fmaxf(best, input[start + e * cells]);
    for (int e = 5; e < entries && head.softmax; e++)
        sum += __expf(input[start + e * cells] - best);
    for (int e = 0; e < entries; e++) {
        float raw = input[start + e * cells];
        output[start + e * cells] =
            head.softmax && e >= 5 ? __expf(raw - best) / sum : dnt_activate_entry(&head, e, raw);
    }
}

constexpr int BLOCK_ELEMENTS = 4096;

// The same loads and stores as dnt_cast, but each block reads its piece from a table.
__global__ void cast_by_table(const dnt_cast_sample *table) {
    dnt_cast_sample piece = table[blockIdx.x];
#pragma unroll
    for (unsigned i = threadIdx.x; i < BLOCK_ELEMENTS / 4; i += THREADS) {
        if (i >= piece.count / 4) break;
        uchar4 bytes = static_cast<const uchar4 *>(piece.source)[i];
        static_cast<float4 *>(piece.target)[i] = {float(bytes.x), float(bytes.y), float(bytes.z),
                                                  float(bytes.w)};
    }
}

// One block a class, with a barrier for each surviving box. `order` is [class][box], best first.
__global__ void suppress_each(const dnt_rect *boxes, float *scores, const int64_t *order, int count,
                              dnt_nms_rule rule) {
    order += size_t(blockIdx.x) * count;
    scores += blockIdx.x;
    for (int i = 0; i < count; i++) {
        if (scores[order[i] * gridDim.x] == 0) continue;
        for (int j = i + 1 + int(threadIdx.x); j < count; j += THREADS)
            if (dnt_suppresses(rule, boxes[order[i]], boxes[order[j]]))
                scores[order[j] * gridDim.x] = 0;
        __syncthreads();
    }
}

} // namespace

extern "C" {

DNT_API int plain_resize(const dnt_resize_options *o, const float *source, float *target,
                         cudaStream_t stream) {
    unsigned count = o->images * o->channels * o->width * o->height;
    resize_each<<<blocks_for(count), THREADS, 0, stream>>>(
        *o, dnt_make_axis(o->source_width, o->width, o->coordinates),
        dnt_make_axis(o->source_height, o->height, o->coordinates), source, target, count);
    return cudaGetLastError();
}

DNT_API int plain_activate_head(const dnt_head *head, const float *input, float *output, dnt_type,
                                int batch, cudaStream_t stream) {
    int boxes = batch * dnt_head_boxes(head);
    activate_each<<<blocks_for(boxes), THREADS, 0, stream>>>(*head, input, output, boxes);
    return cudaGetLastError();
}

// Bytes to floats. `host` is pinned, and both it and `table` have room for an entry a block.
DNT_API int plain_cast(const dnt_cast_sample *samples, int count, dnt_cast_sample *host,
                       dnt_cast_sample *table, cudaStream_t stream) {
    unsigned blocks = 0;
    for (const dnt_cast_sample *sample = samples; sample < samples + count; sample++)
        for (size_t start = 0; start < sample->count; start += BLOCK_ELEMENTS)
            host[blocks++] = {static_cast<const uint8_t *>(sample->source) + start,
                              static_cast<float *>(sample->target) + start, sample->count - start};
    cudaMemcpyAsync(table, host, blocks * sizeof *host, cudaMemcpyHostToDevice, stream);
    cast_by_table<<<blocks, THREADS, 0, stream>>>(table);
    return cudaGetLastError();
}

DNT_API int plain_nms(const dnt_rect *boxes, float *scores, const int64_t *order, int count,
                      int classes, float overlap, cudaStream_t stream) {
    suppress_each<<<classes, THREADS, 0, stream>>>(boxes, scores, order, count, {overlap, 0});
    return cudaGetLastError();
}

DNT_API int choose_converter(dnt_transfer *transfer, dnt_converter converter) {
    dnt_transfer_choose(transfer, converter);
    return 0;
}
}
