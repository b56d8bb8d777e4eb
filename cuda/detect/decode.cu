// From raw heads to the boxes that score above a threshold. Each lane looks at one box's
// objectness; for the few that pass, the whole warp reads the classes. The rest of a head is never
// touched.
#include "runtime/operators.cuh"
#include "runtime/table.cuh"

namespace dnt {
namespace {

constexpr int THREADS = 128, HEADS_AT_ONCE = 4;

struct Job {
    dnt_head_input heads[HEADS_AT_ONCE];
    int first_origins[HEADS_AT_ONCE];
    Table<dnt_correction, 32> corrections;
    bool corrected;
    float threshold;
    int *not_finite;
    dnt_box_lists found;
};

template <class T>
struct RawBox {
    const dnt_head &head;
    const T *entries;
    int step;

    __device__ RawBox(const dnt_head_input &input, int picture, int cell, int anchor)
        : head(input.head), step(input.channel_step) {
        entries = static_cast<const T *>(input.data) + picture * input.picture_step +
                  (anchor * dnt_head_entries(&head) * step + cell * input.cell_step);
    }

    __device__ float raw(int entry) const { return float(entries[entry * step]); }
    __device__ float activated(int entry) const {
        return dnt_activate_entry(&head, entry, raw(entry));
    }
    __device__ float of_class(int c) const {
        return activated(dnt_objectness_entry(&head) + 1 + c);
    }

    // The class's probability times those of its ancestors, or any value up to 0.5 once it is no
    // more.
    __device__ float path_probability(int c) const {
        float probability = 1;
        for (; c >= 0 && probability > 0.5f; c = head.parents[c]) {
            int first = dnt_first_sibling(&head, c), end = dnt_end_of_siblings(&head, c);
            float own = of_class(c), sum = 0;
            for (int sibling = first; sibling < end && sum < 2; sibling++)
                sum += __expf(of_class(sibling) - own);
            probability /= sum;
        }
        return probability;
    }
};

template <class Combine>
__device__ inline float across_warp(float value, Combine combine) {
    for (int distance = WARP_SIZE / 2; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(FULL_WARP, value, distance));
    return value;
}

__device__ inline void raise_if(bool condition, int *alarms, int picture) {
    if (condition && alarms) alarms[picture] = 1;
}

// For the whole warp, with one atomic for all its lanes.
__device__ inline void append(const Job &job, int picture, dnt_box box) {
    bool passes = !(box.score <= job.threshold);
    unsigned passing = __ballot_sync(FULL_WARP, passes), lane = threadIdx.x % WARP_SIZE;
    if (!passing) return;
    int slot = lane == 0 ? atomicAdd(job.found.counts + picture, __popc(passing)) : 0;
    slot = __shfl_sync(FULL_WARP, slot, 0) + __popc(passing & ((1u << lane) - 1));
    raise_if(passes && !isfinite(box.x + box.y + box.width + box.height + box.score),
             job.not_finite, picture);
    if (passes && slot < job.found.capacity)
        job.found.boxes[size_t(picture) * job.found.capacity + slot] = box;
}

// See score_classes() in the reference.
template <class T>
__device__ inline void score_classes(const Job &job, int picture, const RawBox<T> &raw,
                                     dnt_box box) {
    const dnt_head &head = raw.head;
    int lane = lane_in_warp();
    auto larger = [](float a, float b) { return fmaxf(a, b); };
    if (head.parents) {
        for (int c = lane; c < head.classes; c += WARP_SIZE)
            if (raw.path_probability(c) > 0.5f) box.class_id = c;
        bool chosen =
            int(across_warp(float(box.class_id), larger)) == box.class_id && box.class_id >= 0;
        box.score = chosen ? raw.path_probability(box.class_id) : -INFINITY;
        return append(job, picture, box);
    }
    float factor = box.objectness, best = -INFINITY, sum = 0;
    if (head.kind == DNT_GAUSSIAN_YOLO)
        factor *=
            1 - (raw.activated(1) + raw.activated(3) + raw.activated(5) + raw.activated(7)) / 4;
    if (head.softmax) {
        for (int c = lane; c < head.classes; c += WARP_SIZE)
            best = fmaxf(best, raw.of_class(c));
        best = across_warp(best, larger);
        for (int c = lane; c < head.classes; c += WARP_SIZE)
            sum += __expf(raw.of_class(c) - best);
        factor /= across_warp(sum, [](float a, float b) { return a + b; });
    }
    for (int first = 0; first < head.classes; first += WARP_SIZE) {
        box.class_id = first + lane;
        float value = raw.of_class(min(box.class_id, head.classes - 1));
        box.score = box.class_id < head.classes
                        ? factor * (head.softmax ? __expf(value - best) : value)
                        : -INFINITY;
        append(job, picture, box);
    }
}

template <class T>
__global__ __launch_bounds__(THREADS) void decode_heads(DNT_IN_PLACE Job job) {
    const dnt_head_input &input = job.heads[blockIdx.y];
    const dnt_head &head = input.head;
    int picture = int(blockIdx.z), cells = head.width * head.height,
        index = int(blockIdx.x * THREADS + threadIdx.x);
    int own_anchor = index / cells, own_cell = index % cells, at = dnt_objectness_entry(&head);
    float own_objectness = -INFINITY;
    if (own_anchor < head.anchors) {
        float raw = RawBox<T>(input, picture, own_cell, own_anchor).raw(at);
        raise_if(!isfinite(raw), job.not_finite, picture);
        own_objectness = dnt_activate_entry(&head, at, raw);
    }
    bool is_hit = own_anchor < head.anchors && dnt_may_score(&head, own_objectness, job.threshold);
    for (unsigned hits = __ballot_sync(FULL_WARP, is_hit); hits; hits &= hits - 1) {
        int owner = __ffs(int(hits)) - 1, step = dnt_coordinate_step(&head);
        int cell = __shfl_sync(FULL_WARP, own_cell, owner),
            anchor = __shfl_sync(FULL_WARP, own_anchor, owner);
        float objectness = __shfl_sync(FULL_WARP, own_objectness, owner);
        RawBox<T> raw(input, picture, cell, anchor);
        dnt_rect rect = dnt_decode_rect(&head, cell, anchor,
                                        {raw.activated(0), raw.activated(step),
                                         raw.activated(2 * step), raw.activated(3 * step)});
        if (job.corrected) rect = dnt_correct(rect, job.corrections[picture]);
        int origin = job.first_origins[blockIdx.y] + cell * head.anchors + anchor;
        dnt_box box = {rect.x, rect.y, rect.w, rect.h, 0, objectness, -1, origin};
        score_classes(job, picture, raw, box);
    }
}

} // namespace

dnt_status decode(const dnt_decoding *decoding, dnt_stream stream) {
    Job job = {};
    job.corrected = decoding->corrections;
    job.threshold = decoding->threshold;
    job.not_finite = decoding->not_finite;
    job.found = decoding->found;
    Scratch scratch(stream);
    if (job.corrected)
        DNT_TRY(job.corrections.fill(
            decoding->batch, [&](int i) { return decoding->corrections[i]; }, scratch, stream));
    for (int done = 0, origin = 0; done < decoding->head_count; done += HEADS_AT_ONCE) {
        int count = min(decoding->head_count - done, HEADS_AT_ONCE), most_boxes = 0;
        for (int i = 0; i < count; i++) {
            job.heads[i] = decoding->heads[done + i];
            job.first_origins[i] = origin;
            origin += dnt_head_boxes(&job.heads[i].head);
            most_boxes = max(most_boxes, dnt_head_boxes(&job.heads[i].head));
        }
        if (most_boxes == 0 || decoding->batch == 0) continue;
        DNT_TRY(launch(
            job.heads[0].type == DNT_F16 ? decode_heads<half> : decode_heads<float>,
            {dim3(dnt_divide_up(most_boxes, THREADS), count, decoding->batch), THREADS, stream},
            job));
    }
    return DNT_OK;
}

} // namespace dnt

dnt_status dnt_decode_head(const dnt_head *head, const void *input, dnt_type type, int batch,
                           float threshold, dnt_box *boxes, int capacity, int *counts,
                           dnt_stream stream) {
    DNT_TRY(dnt::check_head(head, type, batch));
    if (!(threshold >= 0) || capacity < 0)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "threshold and capacity must not be negative");
    dnt_head_input planes = dnt_planar_head(head, input, type);
    dnt_decoding decoding = {
        &planes, 1, batch, threshold, nullptr, nullptr, {boxes, counts, capacity}};
    return dnt::decode(&decoding, stream);
}
