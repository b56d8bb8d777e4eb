// The forward pass of [yolo] and [region], into darknet's layouts.
#include "runtime/operators.cuh"

#include <float.h>

namespace dnt {
namespace {

constexpr int THREADS = 256, PACKS = 4;
// Planes of odd length start anywhere in a sector. Two warps side by side waste fewer than one.
constexpr int CELLS = 64, PARTS = 8, HELD = 11;

// Planes in, planes out and no softmax: a stream of 16-byte packs. Needs planes no shorter than
// one.
template <class T>
__global__ __launch_bounds__(THREADS) void activate_stream(dnt_head head, const T *input, T *output,
                                                           size_t count, Divisor cells,
                                                           Divisor entries) {
    constexpr int STEP = 16 / sizeof(T);
    size_t block_start = size_t(blockIdx.x) * THREADS * PACKS * STEP;
    int left = int(min(count - block_start, size_t(THREADS) * PACKS * STEP));
    int phase = int(block_start % (size_t(cells.value) * entries.value));
    input += block_start;
    output += block_start;
    await_previous_kernel();
    Pack<T, STEP> packs[PACKS];
#pragma unroll
    for (int p = 0; p < PACKS; p++) {
        int at = (p * THREADS + int(threadIdx.x)) * STEP;
        if (at + STEP <= left) packs[p] = load_pack<STEP>(input + at);
    }
#pragma unroll
    for (int p = 0; p < PACKS; p++) {
        int at = (p * THREADS + int(threadIdx.x)) * STEP, plane = phase + at;
        int cell = cells.split(plane), entry = entries.split(plane),
            next = entry + 1 == entries.value ? 0 : entry + 1;
        auto activated = [&](int i, T raw) {
            return T(dnt_activate_entry(&head, cell + i < cells.value ? entry : next, float(raw)));
        };
        if (at + STEP > left) {
#pragma unroll 1
            for (int i = 0; at + i < left; i++)
                output[at + i] = activated(i, input[at + i]);
            return;
        }
        if (cell + STEP <= cells.value) {
#pragma unroll
            for (T &value : packs[p].at)
                value = T(dnt_activate_entry(&head, entry, float(value)));
        } else {
#pragma unroll
            for (int i = 0; i < STEP; i++)
                packs[p].at[i] = activated(i, packs[p].at[i]);
        }
        store_pack(output + at, packs[p]);
    }
}

// The entries of one box, at any spacing.
template <class In, class Out>
struct Entries {
    const In *input;
    Out *output;
    int input_step, output_step;

    __device__ float read(int entry) const { return float(input[entry * input_step]); }
    __device__ void write(int entry, float value) const {
        output[entry * output_step] = Out(value);
    }

    // Every `step`-th entry of [first, end). Later passes find them in L1.
    __device__ float largest(int first, int end, int step) const {
        float best = -INFINITY;
#pragma unroll 10
        for (int entry = first; entry < end; entry += step)
            best = fmaxf(best, read(entry));
        return best;
    }
    __device__ float exponential_sum(int first, int end, int step, float best) const {
        float sum = 0;
#pragma unroll 5
        for (int entry = first; entry < end; entry += step)
            sum += __expf(read(entry) - best);
        return sum;
    }
    __device__ void write_softmax(int first, int end, int step, float best, float sum) const {
        float share = 1 / sum;
#pragma unroll 5
        for (int entry = first; entry < end; entry += step)
            write(entry, __expf(read(entry) - best) * share);
    }
};

// The largest value and the sum of exponentials below it, over all the parts of a box.
struct SoftmaxParts {
    float largest[PARTS][CELLS], sums[PARTS][CELLS];

    __device__ void join(float &best, float &sum) {
        int cell = int(threadIdx.x % CELLS), part = int(threadIdx.x / CELLS);
        largest[part][cell] = best;
        sums[part][cell] = sum;
        __syncthreads();
        for (auto &each : largest)
            best = fmaxf(best, each[cell]);
        sum = 0;
        for (int i = 0; i < PARTS; i++)
            sum += sums[i][cell] * __expf(largest[i][cell] - best);
    }
};

// For a box short enough that a thread holds its share in registers, and so reads it once.
template <class Box>
__device__ inline void activate_held(const dnt_head &head, const Box &box, int end,
                                     SoftmaxParts &parts) {
    int part = int(threadIdx.x / CELLS);
    float values[HELD];
#pragma unroll
    for (int i = 0; i < HELD; i++)
        values[i] = part + i * PARTS < end ? box.read(part + i * PARTS) : -INFINITY;
    float first = values[0], own_best = -FLT_MAX, sum = 0;
    bool starts_with_class = part > dnt_objectness_entry(&head);
    if (!starts_with_class) values[0] = -INFINITY;
#pragma unroll
    for (float value : values)
        own_best = fmaxf(own_best, value);
#pragma unroll
    for (float &value : values)
        sum += value = __expf(value - own_best);
    float best = own_best;
    parts.join(best, sum);
    float share = __fdividef(__expf(own_best - best), sum);
#pragma unroll
    for (float &value : values)
        value *= share;
    if (!starts_with_class) values[0] = dnt_activate_entry(&head, part, first);
#pragma unroll
    for (int i = 0; i < HELD; i++)
        if (part + i * PARTS < end) box.write(part + i * PARTS, values[i]);
}

template <class Box>
__device__ inline void activate_in_passes(const dnt_head &head, const Box &box, int end,
                                          SoftmaxParts &parts) {
    int part = int(threadIdx.x / CELLS), classes = dnt_objectness_entry(&head) + 1;
#pragma unroll 4
    for (int entry = part; entry < (dnt_has_softmax(&head) ? min(classes, end) : end);
         entry += PARTS)
        box.write(entry, dnt_activate_entry(&head, entry, box.read(entry)));
    if (head.softmax && !head.parents) {
        float best = box.largest(classes + part, end, PARTS),
              sum = box.exponential_sum(classes + part, end, PARTS, best);
        parts.join(best, sum);
        box.write_softmax(classes + part, end, PARTS, best, sum);
    }
    // In the loop's condition, this test hangs the compiler of CUDA 12.4.
    if (!head.parents) return;
    for (int c = part; classes + c < end; c += PARTS) {
        if (c > 0 && head.parents[c - 1] == head.parents[c]) continue;
        int first = classes + c, last = classes + dnt_end_of_siblings(&head, c);
        float best = box.largest(first, last, 1);
        box.write_softmax(first, last, 1, best, box.exponential_sum(first, last, 1, best));
    }
}

// On Hopper, held floats are quicker with registers to spare, and held halves with more blocks at
// once. Most other cards have no room for that many threads.
template <class In, bool Held>
#if __CUDA_ARCH__ == 900
constexpr int FEWEST_BLOCKS = Held ? (sizeof(In) == 4 ? 1 : 4) : 3;
#else
constexpr int FEWEST_BLOCKS = 1;
#endif

// Any layout. A block takes neighbouring cells, and the parts of each share out its entries.
template <class In, class Out, bool Held>
__global__ __launch_bounds__(CELLS *PARTS, (FEWEST_BLOCKS<In, Held>)) void activate_boxes(
    dnt_head_input from, Out *output, int boxes, Divisor cells, Divisor anchors) {
    __shared__ SoftmaxParts parts;
    const dnt_head &head = from.head;
    int picture = int(blockIdx.x * CELLS + threadIdx.x % CELLS);
    int count = dnt_head_entries(&head), end = picture < boxes ? count : 0;
    int cell = cells.split(picture), anchor = anchors.split(picture);
    bool interleaved = head.kind == DNT_REGION_INTERLEAVED;
    Entries<In, Out> box = {static_cast<const In *>(from.data) + picture * from.picture_step +
                                (anchor * count * from.channel_step + cell * from.cell_step),
                            output + size_t(picture) * anchors.value * count * cells.value +
                                (interleaved ? (cell * anchors.value + anchor) * count
                                             : anchor * count * cells.value + cell),
                            from.channel_step, interleaved ? 1 : cells.value};

    await_previous_kernel();
    if constexpr (Held)
        activate_held(head, box, end, parts);
    else
        activate_in_passes(head, box, end, parts);
}

template <class In, class Out>
dnt_status activate_as(const dnt_head_input &input, int batch, void *output, cudaStream_t stream) {
    const dnt_head &head = input.head;
    int cells = head.width * head.height, boxes = batch * dnt_head_boxes(&head);
    if constexpr (sizeof(In) == sizeof(Out)) {
        size_t count = size_t(boxes) * dnt_head_entries(&head),
               block = THREADS * PACKS * 16 / sizeof(In);
        if (input.channel_step == cells && input.cell_step == 1 && cells >= 8 &&
            head.kind != DNT_REGION_INTERLEAVED && !dnt_has_softmax(&head) &&
            is_aligned(input.data, 16) && is_aligned(output, 16))
            return launch(activate_stream<In>,
                          {unsigned((count - 1) / block + 1), THREADS, stream, 0, true}, head,
                          static_cast<const In *>(input.data), static_cast<In *>(output), count,
                          Divisor(cells), Divisor(dnt_head_entries(&head)));
    }
    bool held = head.softmax && !head.parents && head.kind >= DNT_REGION &&
                dnt_head_entries(&head) <= HELD * PARTS;
    return launch(held ? activate_boxes<In, Out, true> : activate_boxes<In, Out, false>,
                  {unsigned(dnt_divide_up(boxes, CELLS)), CELLS * PARTS, stream, 0, true}, input,
                  static_cast<Out *>(output), boxes, Divisor(cells), Divisor(head.anchors));
}

} // namespace

dnt_status check_head(const dnt_head *head, dnt_type type, int batch) {
    if (!head || head->size != sizeof *head)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "the head is null, or its size is not set");
    if (type != DNT_F16 && type != DNT_F32)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "a head is of DNT_F16 or DNT_F32");
    if (unsigned(head->kind) > DNT_REGION_INTERLEAVED || head->width < 0 || head->height < 0 ||
        head->classes < 0 || batch < 0 || head->anchors < 0 || head->anchors > DNT_MAX_ANCHORS)
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "the head has an unknown kind, a negative size or over %d anchors",
                        DNT_MAX_ANCHORS);
    double boxes = double(head->width) * head->height * head->anchors;
    if (boxes * (head->classes + 9.0) > 1 << 30 || boxes * batch > 1 << 30 || batch > UINT16_MAX)
        return DNT_FAIL(
            DNT_BAD_ARGUMENT,
            "heads are limited to 2^30 values a picture, 2^30 boxes and 65535 pictures");
    return DNT_OK;
}

dnt_status activate_head(const dnt_head_input *input, int batch, void *output, dnt_type output_type,
                         dnt_stream stream) {
    if (batch == 0 || dnt_head_boxes(&input->head) == 0) return DNT_OK;
    if (input->type == DNT_F32) return activate_as<float, float>(*input, batch, output, stream);
    return output_type == DNT_F32 ? activate_as<half, float>(*input, batch, output, stream)
                                  : activate_as<half, half>(*input, batch, output, stream);
}

} // namespace dnt

dnt_status dnt_activate_head(const dnt_head *head, const void *input, void *output, dnt_type type,
                             int batch, dnt_stream stream) {
    DNT_TRY(dnt::check_head(head, type, batch));
    dnt_head_input planes = dnt_planar_head(head, input, type);
    return dnt::activate_head(&planes, batch, output, type, stream);
}
