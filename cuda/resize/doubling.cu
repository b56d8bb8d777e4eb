// Nearest resizing of planes to twice their size, as [upsample] does. All three kinds of
// coordinates then agree, and a pack of the target is half as long a pack of the source.
#include "resize/job.cuh"

namespace dnt {
namespace {

constexpr int THREADS = 256, PACKS = 2;

template <class T, int Count>
__global__ __launch_bounds__(THREADS) void double_rows(const T *source, T *target, int packs,
                                                       Divisor packs_in_row) {
    int first = int(blockIdx.x * THREADS * PACKS + threadIdx.x);
    await_previous_kernel();
    Pack<T, Count> narrow[PACKS];
#pragma unroll
    for (int p = 0; p < PACKS; p++) {
        int row = min(first + p * THREADS, packs - 1), column = packs_in_row.split(row);
        narrow[p] =
            load_pack<Count>(source + size_t(row / 2 * packs_in_row.value + column) * Count);
    }
#pragma unroll
    for (int p = 0; p < PACKS; p++) {
        Pack<T, 2 * Count> wide;
#pragma unroll
        for (int i = 0; i < 2 * Count; i++)
            wide.at[i] = narrow[p].at[i / 2];
        int pack = first + p * THREADS;
        if (pack < packs) store_pack(target + size_t(pack) * 2 * Count, wide);
    }
}

// Whether source packs of this size tile the rows.
bool has_packs_of(const ResizeJob &job, size_t bytes) {
    size_t element = dnt_type_bytes(job.type);
    double packs = double(job.planes) * job.target_elements * double(element) / double(2 * bytes);
    return job.across.source * element % bytes == 0 && is_aligned(job.source, bytes) &&
           is_aligned(job.target, 2 * bytes) && packs <= INT32_MAX - THREADS * PACKS;
}

template <class T, int Count>
dnt_status double_as(const ResizeJob &job, cudaStream_t stream) {
    int packs = int(job.planes * job.target_elements / 2 / Count);
    return launch(double_rows<T, Count>,
                  {unsigned(dnt_divide_up(packs, THREADS * PACKS)), THREADS, stream, 0, true},
                  static_cast<const T *>(job.source), static_cast<T *>(job.target), packs,
                  Divisor(job.across.source / Count));
}

} // namespace

bool suits_doubling(const ResizeJob &job) {
    return job.sampling == DNT_NEAREST && job.channels.value == 1 && !job.bordered() &&
           job.across.target == 2 * int64_t(job.across.source) &&
           job.down.target == 2 * int64_t(job.down.source) && has_packs_of(job, 4);
}

dnt_status resize_by_doubling(const ResizeJob &job, cudaStream_t stream) {
    return with_element(job, [&](auto element) {
        using T = decltype(element);
        return has_packs_of(job, 8) ? double_as<T, 8 / sizeof(T)>(job, stream)
                                    : double_as<T, 4 / sizeof(T)>(job, stream);
    });
}

} // namespace dnt
