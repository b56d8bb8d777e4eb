// Arithmetic for results that are stored in fp16: activations that are just exact enough for it,
// narrowing, and the overflow check.
#pragma once
#include "runtime/int8.cuh"

#include <string.h>

namespace dnt {

// Unlike __expf and __fdividef, these spend nothing on subnormal numbers, which fp16 would lose.
__device__ inline float quick_exp(float x) {
    constexpr float LOG2_E = 1.442695041f;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * LOG2_E));
    return x;
}
__device__ inline float quick_reciprocal(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

// Mish is x - x / d with d = 1 + e^x + e^2x / 2, which is x in fp32 from 20 on. The special
// function unit bounds it, so two values share one reciprocal.
__device__ inline void quick_mish(float &x, float &y) {
    float ex = quick_exp(fminf(x, 20)), ey = quick_exp(fminf(y, 20));
    float dx = fmaf(ex, fmaf(ex, 0.5f, 1), 1), dy = fmaf(ey, fmaf(ey, 0.5f, 1), 1);
    float both = quick_reciprocal(dx * dy);
    x = fmaf(-x, both * dy, x);
    y = fmaf(-y, both * dx, y);
}

// For the activations from relu6 on, which are not two slopes.
template <int Count>
__device__ inline void quick_curve(dnt_activation curve, float (&values)[Count]) {
    if (curve == DNT_RELU6) {
#pragma unroll
        for (float &x : values)
            x = dnt_activate(DNT_RELU6, x);
    } else if (curve == DNT_MISH) {
        static_assert(Count % 2 == 0, "neighbours are two channels of one pixel");
#pragma unroll
        for (int i = 0; i < Count; i += 2)
            quick_mish(values[i], values[i + 1]);
    } else {
#pragma unroll
        for (float &x : values)
            x = (curve == DNT_SWISH ? x : 1) * quick_reciprocal(1 + quick_exp(-x));
    }
}

__device__ inline unsigned as_halves(float low, float high) {
    half2 pair = __floats2half2_rn(low, high);
    return reinterpret_cast<const unsigned &>(pair);
}

// Turns NaN once it has seen a half that is not finite, at one instruction for two values.
class OverflowWatch {
  public:
    __device__ void see(unsigned halves) {
#if __CUDA_ARCH__ >= 750 // as mma()
        seen_ = __hfma2(reinterpret_cast<const half2 &>(halves), __float2half2_rn(0), seen_);
#endif
    }
    __device__ void report(int *overflow) const {
        if (__low2float(seen_) + __high2float(seen_) != 0) *overflow = 1;
    }

  private:
    half2 seen_ = __float2half2_rn(0);
};

using Run = Pack<unsigned, DNT_CHANNEL_PACK / 2>;

__device__ inline Channels from_halves(const Run &run) {
    Channels values;
#pragma unroll
    for (int i = 0; i < DNT_CHANNEL_PACK / 2; i++) {
        __half2_raw bits;
        memcpy(&bits, &run.at[i], sizeof bits);
        float2 pair = __half22float2(bits);
        values.at[2 * i] = pair.x;
        values.at[2 * i + 1] = pair.y;
    }
    return values;
}

__device__ inline Run to_halves(const Channels &values, OverflowWatch &watch) {
    Run run;
#pragma unroll
    for (int i = 0; i < DNT_CHANNEL_PACK / 2; i++) {
        run.at[i] = as_halves(values.at[2 * i], values.at[2 * i + 1]);
        watch.see(run.at[i]);
    }
    return run;
}

} // namespace dnt
