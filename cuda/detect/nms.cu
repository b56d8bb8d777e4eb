// Greedy NMS with stock's result. A block takes one class of one picture: it gathers the boxes that
// score there, sorts them, and walks down the order 32 at a time.
#include "runtime/operators.cuh"

namespace dnt {
namespace {

constexpr int SHARED_ENTRIES = 4096; // longer lists go to scratch memory
constexpr int CHUNK = 32;

// A loser's score becomes 0.
struct alignas(8) Entry {
    float score;
    int index;
};

// A bitonic network whose comparisons all point the same way, so that it needs no padding.
template <class List>
__device__ void sort_best_first(const List &list, Entry *entries, int count) {
    for (int size = 2; size / 2 < count; size *= 2)
        for (int gap = size / 2; gap > 0; gap /= 2) {
            for (int pair = int(threadIdx.x), i; (i = 2 * pair - (pair & (gap - 1))) < count;
                 pair += int(blockDim.x)) {
                int j = gap == size / 2 ? i ^ (size - 1) : i + gap;
                if (j >= count) continue;
                Entry a = entries[i], b = entries[j];
                if (a.score > b.score ||
                    (a.score == b.score && list.rank(a.index) < list.rank(b.index)))
                    continue;
                entries[i] = b;
                entries[j] = a;
            }
            __syncthreads();
        }
}

struct alignas(16) Edges {
    float left, right, top, bottom;

    __device__ static Edges of(dnt_rect r) {
        return {r.x - r.w / 2, r.x + r.w / 2, r.y - r.h / 2, r.y + r.h / 2};
    }
    __device__ bool meet(Edges other) const {
        return (left < other.right) & (other.left < right) & (top < other.bottom) &
               (other.top < bottom);
    }
};

// The survivors of a chunk, packed.
struct Winners {
    Edges edges[CHUNK];
    dnt_rect rects[CHUNK];

    // Most pairs do not touch, which takes a fraction of the work to find out.
    __device__ bool suppress(int count, dnt_rect rect, dnt_nms_rule rule) const {
        Edges own = Edges::of(rect);
        unsigned rivals = 0;
#pragma unroll 4
        for (int i = 0; i < count; i++)
            rivals |= unsigned(own.meet(edges[i])) << i;
        while (rivals && !dnt_suppresses(rule, rects[__ffs(int(rivals)) - 1], rect))
            rivals &= rivals - 1;
        return rivals;
    }
};

// A few entries a thread at once, so that their loads overlap.
template <class List>
__device__ void thin_out(const List &list, Entry *entries, int first, int count,
                         const Winners &winners, int winner_count, dnt_nms_rule rule) {
    constexpr int AT_ONCE = 4;
    for (int start = first + int(threadIdx.x), step = int(blockDim.x); start < count;
         start += AT_ONCE * step) {
        Entry own[AT_ONCE];
        dnt_rect rects[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            own[i] = start + i * step < count ? entries[start + i * step] : Entry{};
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            rects[i] = own[i].score > 0 ? list.rect(own[i].index) : dnt_rect{};
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            if (own[i].score > 0 && winners.suppress(winner_count, rects[i], rule))
                entries[start + i * step].score = 0;
    }
}

template <class List>
__device__ void suppress_greedily(const List &list, Entry *entries, int count, dnt_nms_rule rule) {
    __shared__ __align__(16) dnt_rect chunk[CHUNK];
    __shared__ unsigned victims[CHUNK];
    __shared__ Winners winners;
    int lane = lane_in_warp(), warp = int(threadIdx.x / WARP_SIZE),
        warps = int(blockDim.x / WARP_SIZE);
    sort_best_first(list, entries, count);
    for (int first = 0; first < count; first += CHUNK) {
        bool standing = first + lane < count && entries[first + lane].score > 0;
        unsigned survivors = __ballot_sync(FULL_WARP, standing);
        if (!survivors) continue;
        dnt_rect own = standing ? list.rect(entries[first + lane].index) : dnt_rect{};
        if (warp == 0) chunk[lane] = own;
        __syncthreads();
        for (int i = warp; i < CHUNK; i += warps) {
            unsigned beaten =
                __ballot_sync(FULL_WARP, lane > i && dnt_suppresses(rule, chunk[i], own));
            if (lane == 0) victims[i] = beaten;
        }
        __syncthreads();
#pragma unroll
        for (int i = 0; i < CHUNK; i++)
            survivors &= survivors >> i & 1 ? ~victims[i] : ~0u;
        if (warp == 0 && survivors >> lane & 1) {
            int slot = __popc(survivors & ((1u << lane) - 1));
            winners.edges[slot] = Edges::of(own);
            winners.rects[slot] = own;
        } else if (warp == 0 && standing) {
            entries[first + lane].score = 0;
        }
        __syncthreads();
        thin_out(list, entries, first + CHUNK, count, winners, __popc(survivors), rule);
        __syncthreads();
    }
}

// A List has `length`, and score(i), rect(i), and rank(i) for its items; settle() takes the
// outcome. `overflow` has room for all that score.
template <class List>
__device__ void suppress_list(const List &list, Entry *overflow, dnt_nms_rule rule) {
    __shared__ Entry nearby[SHARED_ENTRIES];
    __shared__ int gathered;
    if (threadIdx.x == 0) gathered = 0;
    __syncthreads();
    for (int i = int(threadIdx.x); i < list.length; i += int(blockDim.x)) {
        float score = list.score(i);
        if (!(score > 0)) continue;
        int slot = atomicAdd(&gathered, 1);
        (slot < SHARED_ENTRIES ? nearby : overflow)[slot] = {score, i};
    }
    __syncthreads();
    int count = gathered;
    Entry *entries = count <= SHARED_ENTRIES ? nearby : overflow;
    for (int i = int(threadIdx.x); i < SHARED_ENTRIES && entries != nearby; i += int(blockDim.x))
        overflow[i] = nearby[i];
    __syncthreads();
    if (count > 1) suppress_greedily(list, entries, count, rule);
    list.settle(entries, count);
}

// One column of a matrix of scores.
struct Column {
    const float *boxes;
    float *scores;
    int length, step;
    float *rows; // cleared for losers, if given
    int row_length;

    __device__ float score(int i) const { return scores[size_t(i) * step]; }
    __device__ dnt_rect rect(int i) const {
        const dnt_rect *own = reinterpret_cast<const dnt_rect *>(boxes) + i;
        return is_aligned(boxes, 16) ? load_pack<1>(own).at[0] : *own;
    }
    __device__ int rank(int i) const { return i; }
    __device__ void settle(const Entry *entries, int count) const {
        for (int i = int(threadIdx.x); i < count; i += int(blockDim.x))
            if (entries[i].score == 0) scores[size_t(entries[i].index) * step] = 0;
        for (int i = int(threadIdx.x / 8); i < count && rows; i += int(blockDim.x / 8)) {
            Entry entry = entries[i];
            for (int c = int(threadIdx.x % 8); c < row_length && entry.score == 0; c += 8)
                rows[size_t(entry.index) * row_length + c] = 0;
        }
    }
};

__global__ __launch_bounds__(1024) void suppress_columns(Column first, Entry *scratch,
                                                         dnt_nms_rule rule) {
    for (int c = int(blockIdx.x); c < first.step; c += int(gridDim.x)) {
        Column column = first;
        column.scores += c;
        suppress_list(column, scratch + size_t(blockIdx.x) * first.length, rule);
    }
}

// One class among a picture's decoded boxes, or all of them as one.
struct Class {
    static constexpr int ALL = -1;
    const dnt_box *boxes;
    int length, id;
    const float *thresholds;
    dnt_box *kept;
    int *kept_count;

    __device__ float score(int i) const {
        int own = boxes[i].class_id;
        if (own != id && id != ALL) return 0;
        return !thresholds || boxes[i].score > thresholds[own] ? boxes[i].score : 0;
    }
    __device__ dnt_rect rect(int i) const {
        return {boxes[i].x, boxes[i].y, boxes[i].width, boxes[i].height};
    }
    __device__ int64_t rank(int i) const { return dnt_rank_of(boxes + i); }
    // Whole 16-byte stores, since `kept` may be across the bus.
    __device__ void settle(const Entry *entries, int count) const {
        for (int i = int(threadIdx.x); i < count; i += int(blockDim.x))
            if (entries[i].score > 0)
                store_pack(kept + atomicAdd(kept_count, 1), load_pack<1>(boxes + entries[i].index));
    }
};

__global__ __launch_bounds__(1024) void suppress_classes(dnt_box_lists found, dnt_box_lists kept,
                                                         Entry *scratch, dnt_suppression how) {
    size_t picture = blockIdx.y;
    Class list = {found.boxes + picture * found.capacity,
                  found.counts[picture],
                  how.across_classes ? Class::ALL : int(blockIdx.x),
                  how.thresholds,
                  kept.boxes + picture * kept.capacity,
                  kept.counts + picture};
    if (list.length > found.capacity) return;
    // The picture's scratch memory holds its classes one after another.
    size_t start = picture * found.capacity;
    for (int first = 0; first < list.length && list.length > SHARED_ENTRIES;
         first += int(blockDim.x)) {
        int i = first + int(threadIdx.x);
        start += __syncthreads_count(i < list.length && list.boxes[i].class_id < list.id);
    }
    suppress_list(list, scratch + start, how.rule);
}

unsigned threads_for(int length) {
    return length <= 2048 ? 256 : 1024;
}

dnt_status suppress_matrix(Column first, dnt_nms_rule rule, cudaStream_t stream) {
    if (first.length < 0 || first.length > 1 << 28 || first.step < 0 || first.row_length < 0 ||
        !(rule.overlap >= 0))
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "NMS takes up to 2^28 boxes, and no negative count or overlap");
    if (first.length == 0 || first.step == 0) return DNT_OK;
    unsigned blocks = min(first.step, 256);
    Scratch scratch(stream);
    if (first.length > SHARED_ENTRIES)
        DNT_TRY(scratch.allocate(size_t(blocks) * first.length * sizeof(Entry)));
    return launch(suppress_columns, {blocks, threads_for(first.length), stream}, first,
                  static_cast<Entry *>(scratch.data()), rule);
}

} // namespace

dnt_status suppress(dnt_box_lists found, dnt_box_lists kept, int batch, dnt_suppression how,
                    dnt_stream stream) {
    Scratch scratch(stream);
    if (found.capacity > SHARED_ENTRIES)
        DNT_TRY(scratch.allocate(size_t(batch) * found.capacity * sizeof(Entry)));
    dim3 blocks(how.across_classes ? 1 : how.classes, batch);
    return launch(suppress_classes, {blocks, threads_for(found.capacity), stream}, found, kept,
                  static_cast<Entry *>(scratch.data()), how);
}

} // namespace dnt

dnt_status dnt_nms_sort(const float *boxes, float *scores, int count, int classes, float overlap,
                        float beta, dnt_stream stream) {
    return dnt::suppress_matrix({boxes, scores, count, classes, nullptr, 0}, {overlap, beta},
                                stream);
}

dnt_status dnt_nms_obj(const float *boxes, float *objectness, float *scores, int count, int classes,
                       float overlap, dnt_stream stream) {
    return dnt::suppress_matrix({boxes, objectness, count, 1, scores, classes}, {overlap, 0},
                                stream);
}
