// A thread works out where a pack of the output comes from once, and then makes that pack in
// several planes.
#include "resize/job.cuh"

namespace dnt {
namespace {

constexpr int THREADS = 256, MOST_PLANES_EACH = 16;
constexpr int STAGED_PLANES = 8, STAGED_ELEMENTS = 1024;

struct Job : ResizeJob {
    Divisor packs = {}, blocks = {}; // of one plane; blocks only when enlarging
    int planes_each = 0, threads = 0;
};

// Where one output element comes from.
template <bool Bilinear>
struct Origin {
    dnt_taps row, column; // as offsets in the plane
    bool inside;

    Origin() = default;
    __device__ Origin(const Job &job, int element) {
        int channels = job.channels.value, channel = job.channels.split(element),
            x = job.width.split(element), y = element;
        inside = dnt_covers(job.inner, x, y);
        x = inside ? x - job.inner.left : 0;
        y = inside ? y - job.inner.top : 0;
        if (Bilinear) {
            column = dnt_bilinear_taps(job.across, x, job.coordinates, false);
            row = dnt_bilinear_taps(job.down, y, job.coordinates, true);
        } else {
            row = column = {};
            column.near = column.far = dnt_nearest_tap(job.across, x, job.coordinates);
            row.near = row.far = dnt_nearest_tap(job.down, y, job.coordinates);
        }
        column.near = column.near * channels + channel;
        column.far = column.far * channels + channel;
        row.near *= job.across.source * channels;
        row.far *= job.across.source * channels;
    }

    // Count consecutive channels.
    template <int Count, class T>
    __device__ void sample(const T *plane, T fill, T *out) const {
        auto corner = load_pack<Count>(plane + (row.near + column.near));
        if (Bilinear) {
            auto right = load_pack<Count>(plane + (row.near + column.far));
            auto below = load_pack<Count>(plane + (row.far + column.near)),
                 across = load_pack<Count>(plane + (row.far + column.far));
#pragma unroll
            for (int i = 0; i < Count; i++)
                corner.at[i] = from_sample<T>(dnt_blend(
                    row, dnt_blend(column, to_sample(corner.at[i]), to_sample(right.at[i])),
                    dnt_blend(column, to_sample(below.at[i]), to_sample(across.at[i]))));
        }
#pragma unroll
        for (int i = 0; i < Count; i++)
            out[i] = inside ? corner.at[i] : fill;
    }
};

// A pack is `Origins` groups of `Channels` elements.
template <class T, bool Bilinear, int Origins, int Channels>
__global__ __launch_bounds__(THREADS) void resize_planes(Job job, const T *__restrict__ source,
                                                         T *__restrict__ target) {
    int group = int(blockIdx.x * THREADS + threadIdx.x);
    if (group >= job.threads) return;
    int element = job.packs.split(group) * Origins * Channels;
    Origin<Bilinear> origins[Origins];
#pragma unroll
    for (int i = 0; i < Origins; i++)
        origins[i] = Origin<Bilinear>(job, element + i * Channels);

    int64_t first = int64_t(group) * job.planes_each;
    int count = int(min(job.planes - first, int64_t(job.planes_each)));
    source += first * job.source_elements;
    target += first * job.target_elements + element;
    T fill = convert<T>(job.fill);
#pragma unroll Bilinear ? 2 : 4
    for (int plane = 0; plane < count;
         plane++, source += job.source_elements, target += job.target_elements) {
        Pack<T, Origins * Channels> pack;
#pragma unroll
        for (int i = 0; i < Origins; i++)
            origins[i].template sample<Channels>(source, fill, pack.at + i * Channels);
        store_pack(target, pack);
    }
}

// For enlarging, where neighbours read the same few rows: a block brings those into shared memory
// for several planes at once, since gathering from there is twice as quick as through L1.
template <class T>
__global__ __launch_bounds__(THREADS, 4) void enlarge_planes(Job job, int window, const T *source,
                                                             T *target) {
    constexpr int ORIGINS = 4;
    __shared__ T staged[STAGED_PLANES][STAGED_ELEMENTS];
    int group = int(blockIdx.x), first_pack = job.blocks.split(group) * int(blockDim.x),
        pack = first_pack + int(threadIdx.x);
    int start = Origin<true>(job, first_pack * ORIGINS).row.near,
        length = min(window, job.source_elements - start);
    Origin<true> origins[ORIGINS];
#pragma unroll
    for (int i = 0; i < ORIGINS; i++) {
        origins[i] = Origin<true>(job, min(pack, job.packs.value - 1) * ORIGINS + i);
        origins[i].row.near -= start;
        origins[i].row.far -= start;
        origins[i].inside = true;
    }
    int64_t first = int64_t(group) * job.planes_each;
    source += first * job.source_elements + start;
    target += first * job.target_elements + pack * ORIGINS;
    await_previous_kernel();
    for (int left = int(min(job.planes - first, int64_t(job.planes_each))); left > 0;
         left -= STAGED_PLANES) {
#pragma unroll 1
        for (int i = int(threadIdx.x); i < length; i += int(blockDim.x)) {
            T values[STAGED_PLANES];
#pragma unroll
            for (int plane = 0; plane < STAGED_PLANES; plane++)
                values[plane] = source[size_t(min(plane, left - 1)) * job.source_elements + i];
#pragma unroll
            for (int plane = 0; plane < STAGED_PLANES; plane++)
                staged[plane][i] = values[plane];
        }
        __syncthreads();
#pragma unroll
        for (int plane = 0; plane < STAGED_PLANES;
             plane++, source += job.source_elements, target += job.target_elements) {
            Pack<T, ORIGINS> made;
#pragma unroll
            for (int i = 0; i < ORIGINS; i++)
                origins[i].template sample<1>(staged[plane], T(), made.at + i);
            if (plane < left && pack < job.packs.value) store_pack(target, made);
        }
        __syncthreads();
    }
}

// The source elements that a block of enlarge_planes may need.
int64_t staged_window(const Job &job, int threads) {
    int rows = min((4 * threads - 1) / (job.width.value * job.channels.value) + 1, job.down.target);
    return min(int64_t(float(rows) * job.down.step + 3), int64_t(job.down.source)) *
           job.across.source * job.channels.value;
}

template <class T>
dnt_status enlarge(Job job, int threads, cudaStream_t stream) {
    job.blocks = Divisor(dnt_divide_up(job.packs.value, threads));
    job.planes_each = job.planes_each < MOST_PLANES_EACH ? STAGED_PLANES : 4 * STAGED_PLANES;
    int64_t blocks = (job.planes + job.planes_each - 1) / job.planes_each * job.blocks.value;
    Grid grid = {unsigned(blocks), unsigned(threads), stream, 0, true};
    return launch(enlarge_planes<T>, grid, job, int(staged_window(job, threads)),
                  static_cast<const T *>(job.source), static_cast<T *>(job.target));
}

template <class T, bool Bilinear>
dnt_status gather(Job job, const Card &card, cudaStream_t stream) {
    constexpr int WIDE = 16 / sizeof(T), GATHERED = Bilinear || WIDE == 4 ? 4 : 8;
    bool by_channels = job.has_channel_packs();
    bool gathered =
        job.target_elements % GATHERED == 0 && is_aligned(job.target, GATHERED * sizeof(T));
    auto kernel = by_channels ? resize_planes<T, Bilinear, 1, WIDE>
                  : gathered  ? resize_planes<T, Bilinear, GATHERED, 1>
                              : resize_planes<T, Bilinear, 1, 1>;
    job.packs = Divisor(job.target_elements / (by_channels ? WIDE : gathered ? GATHERED : 1));

    // As many planes a thread as still leaves the card full.
    int64_t spare = job.planes * job.packs.value / (1024 * card.multiprocessors);
    job.planes_each = int(max(min(min(spare, job.planes), int64_t(MOST_PLANES_EACH)), int64_t(1)));
    int64_t threads = (job.planes + job.planes_each - 1) / job.planes_each * job.packs.value;
    if (threads > INT32_MAX - THREADS)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "the images are too large for one call");
    int block = min(dnt_round_up(job.packs.value, 32), THREADS);
    if (Bilinear && gathered && !by_channels && !job.bordered() && job.planes >= STAGED_PLANES &&
        staged_window(job, block) <= STAGED_ELEMENTS)
        return enlarge<T>(job, block, stream);
    job.threads = int(threads);
    return launch(kernel, {unsigned(dnt_divide_up(job.threads, THREADS)), THREADS, stream}, job,
                  static_cast<const T *>(job.source), static_cast<T *>(job.target));
}

} // namespace

dnt_status resize_by_gathering(const ResizeJob &job, const Card &card, cudaStream_t stream) {
    return with_element(job, [&](auto element) {
        using T = decltype(element);
        return job.sampling == DNT_BILINEAR ? gather<T, true>({job}, card, stream)
                                            : gather<T, false>({job}, card, stream);
    });
}

} // namespace dnt
