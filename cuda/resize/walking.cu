// Bilinear resizing of wide planes. A thread works out a few columns' taps once and walks down a
// band of rows, keeping the two source rows that it last blended across.
#include "resize/job.cuh"

namespace dnt {
namespace {

constexpr int THREADS = 128, GATHERED = 4, BAND = 16;

struct Walk {
    Divisor packs_in_row, bands;
    int threads;
};

__device__ inline void prefetch(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// A pack is `Columns` groups of `Channels` elements.
template <class T, int Columns, int Channels>
__global__ __launch_bounds__(THREADS) void walk_columns(ResizeJob job, Walk walk, const T *source,
                                                        T *target) {
    constexpr int PACK = Columns * Channels;
    int plane = int(blockIdx.x * THREADS + threadIdx.x);
    if (plane >= walk.threads) return;
    int first = walk.packs_in_row.split(plane) * PACK, top = walk.bands.split(plane) * BAND;
    int channels = job.channels.value, source_row = job.across.source * channels,
        target_row = job.across.target * channels;
    dnt_taps columns[Columns];
#pragma unroll
    for (int i = 0; i < Columns; i++) {
        int x = first + i * Channels, channel = job.channels.split(x);
        columns[i] = dnt_bilinear_taps(job.across, x, job.coordinates, false);
        columns[i].near = columns[i].near * channels + channel;
        columns[i].far = columns[i].far * channels + channel;
    }
    source += size_t(plane) * job.source_elements;
    target += size_t(plane) * job.target_elements + (top * target_row + first);

    auto blend_across = [&](int y) {
        const T *row = source + y * source_row;
        // With narrow types, a thread's own loads are too few to keep memory busy.
        if (sizeof(T) < 4 && y + 1 < job.down.source)
            prefetch(row + (source_row + columns[0].near));
        Pack<float, PACK> blended;
#pragma unroll
        for (int i = 0; i < Columns; i++) {
            auto left = load_pack<Channels>(row + columns[i].near),
                 right = load_pack<Channels>(row + columns[i].far);
#pragma unroll
            for (int c = 0; c < Channels; c++)
                blended.at[i * Channels + c] =
                    dnt_blend(columns[i], to_sample(left.at[c]), to_sample(right.at[c]));
        }
        return blended;
    };
    Pack<float, PACK> near = {}, far = {};
    dnt_taps held = {-1, -1, 0, 0};
    int bottom = top + min(BAND, job.down.target - top);
    await_previous_kernel();
    for (int y = top; y < bottom; y++, target += target_row) {
        dnt_taps taps = dnt_bilinear_taps(job.down, y, job.coordinates, true);
        if (taps.near != held.near && taps.near != held.far) {
            // Together, so that the loads of both are in flight at once.
            near = blend_across(taps.near);
            far = blend_across(taps.far);
        } else if (taps.near != held.near) {
            near = far;
            far = blend_across(taps.far);
        }
        held = taps;
        Pack<T, PACK> made;
#pragma unroll
        for (int i = 0; i < PACK; i++)
            made.at[i] = from_sample<T>(dnt_blend(taps, near.at[i], far.at[i]));
        store_pack(target, made);
    }
}

int pack_elements(const ResizeJob &job) {
    return job.has_channel_packs() ? int(16 / dnt_type_bytes(job.type)) : GATHERED;
}

int packs_in_row(const ResizeJob &job) {
    return job.across.target * job.channels.value / pack_elements(job);
}

int count_bands(const ResizeJob &job) {
    return (job.down.target - 1) / BAND + 1;
}

double count_threads(const ResizeJob &job) {
    return double(job.planes) * count_bands(job) * packs_in_row(job);
}

} // namespace

// Rows must be as wide as a warp, and the bands enough to fill the card.
bool suits_walking(const ResizeJob &job, const Card &card) {
    return job.sampling == DNT_BILINEAR && !job.bordered() &&
           job.across.target * job.channels.value % GATHERED == 0 && packs_in_row(job) >= 32 &&
           is_aligned(job.target, GATHERED * dnt_type_bytes(job.type)) &&
           count_threads(job) >= 512.0 * card.multiprocessors &&
           count_threads(job) <= INT32_MAX - THREADS;
}

dnt_status resize_by_walking(const ResizeJob &job, cudaStream_t stream) {
    Walk walk = {Divisor(packs_in_row(job)), Divisor(count_bands(job)), int(count_threads(job))};
    return with_element(job, [&](auto element) {
        using T = decltype(element);
        return launch(job.has_channel_packs() ? walk_columns<T, 1, 16 / sizeof(T)>
                                              : walk_columns<T, GATHERED, 1>,
                      {unsigned(dnt_divide_up(walk.threads, THREADS)), THREADS, stream, 0, true},
                      job, walk, static_cast<const T *>(job.source), static_cast<T *>(job.target));
    });
}

} // namespace dnt
