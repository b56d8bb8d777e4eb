// A batch of samples is one launch. Each has a run of blocks, and a block finds its sample by
// binary search among the runs' starts, so the host's work does not grow with the data.
#include "runtime/convert.cuh"
#include "runtime/operators.cuh"
#include "runtime/table.cuh"

namespace dnt {
namespace {

constexpr int THREADS = 256, PACKS = 4;

struct Sample {
    const void *source;
    void *target;
    size_t count;
    unsigned first_block;
};

struct Job {
    Table<Sample, 64> samples;
    int count;
    bool scaled;
    double scale, shift;
};

template <class T>
constexpr bool NEEDS_DOUBLE = sizeof(T) >= 4 && !std::is_same_v<T, float>;
template <class From, class To>
constexpr int STEP = 16 / (sizeof(From) > sizeof(To) ? sizeof(From) : sizeof(To));

// An empty sample starts where the next does, so the last match is the right one.
__device__ inline Sample find_sample(const Job &job) {
    int low = 0;
    for (int span = job.count; span > 1; span -= span / 2)
        if (job.samples[low + span / 2].first_block <= blockIdx.x) low += span / 2;
    return job.samples[low];
}

template <class From, class To>
__global__ __launch_bounds__(THREADS) void cast_samples(DNT_IN_PLACE Job job) {
    using Real = std::conditional_t<NEEDS_DOUBLE<From> || NEEDS_DOUBLE<To>, double, float>;
    constexpr int WIDTH = STEP<From, To>, BLOCK = THREADS * PACKS * WIDTH;
    Sample sample = find_sample(job);
    size_t start = size_t(blockIdx.x - sample.first_block) * BLOCK;
    const From *source = static_cast<const From *>(sample.source) + start;
    To *target = static_cast<To *>(sample.target) + start;
    Real scale = Real(job.scale), shift = Real(job.shift);
    auto cast = [&](From value) {
        return job.scaled ? convert<To>(fma(Real(arithmetic(value)), scale, shift))
                          : convert<To>(value);
    };

    if (sample.count - start < BLOCK || !is_aligned(source, WIDTH * sizeof(From)) ||
        !is_aligned(target, WIDTH * sizeof(To))) {
        int count = int(min(sample.count - start, size_t(BLOCK)));
#pragma unroll 1
        for (int first = int(threadIdx.x); first < count; first += PACKS * THREADS) {
            From values[PACKS];
#pragma unroll
            for (int p = 0; p < PACKS; p++)
                values[p] = source[min(first + p * THREADS, count - 1)];
#pragma unroll
            for (int p = 0; p < PACKS; p++)
                if (first + p * THREADS < count) target[first + p * THREADS] = cast(values[p]);
        }
        return;
    }
    Pack<From, WIDTH> packs[PACKS];
#pragma unroll
    for (int p = 0; p < PACKS; p++)
        packs[p] = load_pack<WIDTH>(source + (p * THREADS + threadIdx.x) * WIDTH);
#pragma unroll
    for (int p = 0; p < PACKS; p++) {
        Pack<To, WIDTH> result;
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            result.at[i] = cast(packs[p].at[i]);
        store_pack(target + (p * THREADS + threadIdx.x) * WIDTH, result);
    }
}

using Kernel = void (*)(Job);

// In the order of dnt_type.
template <class... Types>
struct Kernels {
    template <class From>
    static Kernel from(dnt_type to) {
        const Kernel kernels[] = {cast_samples<From, Types>...};
        return kernels[to];
    }
    static Kernel between(dnt_type source, dnt_type target) {
        const Kernel kernels[] = {from<Types>(target)...};
        return kernels[source];
    }
};
using AllKernels = Kernels<Bool, uint8_t, int8_t, uint16_t, int16_t, uint32_t, int32_t, uint64_t,
                           int64_t, half, nv_bfloat16, float, double>;

} // namespace
} // namespace dnt

dnt_status dnt_cast(const dnt_cast_sample *samples, int count, dnt_type from, dnt_type to,
                    double scale, double shift, dnt_stream stream) {
    using namespace dnt;
    if (unsigned(from) > DNT_F64 || unsigned(to) > DNT_F64)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "unknown type");
    if (count < 0 || (count > 0 && !samples))
        return DNT_FAIL(DNT_BAD_ARGUMENT, "the samples are null, or their count is negative");
    size_t block = THREADS * PACKS * 16 / max(dnt_type_bytes(from), dnt_type_bytes(to)), blocks = 0;
    for (int i = 0; i < count; i++)
        if (samples[i].count > 0 &&
            (!samples[i].source || !samples[i].target || samples[i].count > size_t(1) << 40))
            return DNT_FAIL(DNT_BAD_ARGUMENT, "sample %d has a null pointer or over 2^40 elements",
                            i);
    auto sample = [&](int i) {
        Sample placed = {samples[i].source, samples[i].target, samples[i].count, unsigned(blocks)};
        blocks += (placed.count + block - 1) / block;
        return placed;
    };
    Job job;
    job.count = count;
    job.scaled = scale != 1 || shift != 0;
    job.scale = scale;
    job.shift = shift;
    Scratch scratch(stream);
    DNT_TRY(job.samples.fill(count, sample, scratch, stream));
    if (blocks > INT32_MAX)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "the samples are too large for one call");
    return blocks == 0
               ? DNT_OK
               : launch(AllKernels::between(from, to), {unsigned(blocks), THREADS, stream}, job);
}
