// A call of dnt_resize, and the kernels that may take it. An interleaved image counts as one plane.
#pragma once
#include "runtime/convert.cuh"
#include "runtime/operators.cuh"

namespace dnt {

struct ResizeJob {
    dnt_type type;
    dnt_sampling sampling;
    dnt_coordinates coordinates;
    dnt_axis across, down;
    dnt_placement inner;
    Divisor channels, width;              // of one plane
    int source_elements, target_elements; // likewise
    int64_t planes;
    float fill;
    const void *source;
    void *target;

    bool bordered() const { return inner.width * inner.height * channels.value != target_elements; }
    // Whether whole 16-byte packs of channels come from the same place.
    bool has_channel_packs() const {
        return channels.value * dnt_type_bytes(type) % 16 == 0 && is_aligned(source, 16) &&
               is_aligned(target, 16);
    }
};

// Calls `work` with a value of the job's type.
template <class Work>
dnt_status with_element(const ResizeJob &job, Work work) {
    if (job.type == DNT_U8) return work(uint8_t());
    return job.type == DNT_F16 ? work(half()) : work(0.0f);
}

// Bytes go through the last place of 2^23, since conversion instructions run at a fraction of the
// rate of additions.
constexpr float TWO_TO_23 = 8388608;

template <class T>
__device__ inline float to_sample(T stored) {
    if constexpr (sizeof(T) == 1)
        return __uint_as_float(0x4b000000u | stored) - TWO_TO_23;
    else
        return float(stored);
}

template <class T>
__device__ inline T from_sample(float blended) {
    if constexpr (sizeof(T) == 1)
        return T(__float_as_uint(fmaxf(blended, 0) + TWO_TO_23));
    else
        return T(blended);
}

bool suits_doubling(const ResizeJob &job);
dnt_status resize_by_doubling(const ResizeJob &job, cudaStream_t stream);

bool suits_walking(const ResizeJob &job, const Card &card);
dnt_status resize_by_walking(const ResizeJob &job, cudaStream_t stream);

// Takes any job.
dnt_status resize_by_gathering(const ResizeJob &job, const Card &card, cudaStream_t stream);

} // namespace dnt
