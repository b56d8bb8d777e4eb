// A pack of channels between floats and int8, with core/math/int8.h's rounding.
#pragma once
#include "core/math/int8.h"
#include "runtime/runtime.cuh"

#include <type_traits>

namespace dnt {

template <class T>
constexpr bool IS_INT8 = std::is_same_v<T, int8_t>;

using Channels = Pack<float, DNT_CHANNEL_PACK>;
using Bytes = Pack<unsigned, DNT_CHANNEL_PACK / 4>;

// Kernels that move or compare values take int8 in pairs, each of which travels as a half would.
inline dnt_tensor in_pairs(dnt_tensor tensor) {
    if (tensor.type != DNT_I8) return tensor;
    return {tensor.data,  tensor.n,         tensor.h, tensor.w,
            tensor.c / 2, tensor.pitch / 2, DNT_F16,  tensor.scale};
}

// From sm_86 on, this takes one instruction for two values.
__device__ inline Bytes nearest_bytes(const Channels &values) {
    Bytes bytes = {};
#if __CUDA_ARCH__ >= 750 // older cards run no int8
#pragma unroll
    for (int i = DNT_CHANNEL_PACK - 2; i >= 0; i -= 2)
        asm("cvt.pack.sat.s8.s32.b32 %0, %2, %1, %0;"
            : "+r"(bytes.at[i / 4])
            : "r"(__float2int_rn(values.at[i])), "r"(__float2int_rn(values.at[i + 1])));
#endif
    return bytes;
}

__device__ inline Bytes quantized(Channels values, float inverse_scale) {
#pragma unroll
    for (float &x : values.at)
        x *= inverse_scale;
    return nearest_bytes(values);
}

// Converting a byte takes the slow unit, so each is put into the fraction of 2^15 instead. That
// leaves an error of up to 1/256 of the scale.
__device__ inline Channels dequantized(const Bytes &bytes, float scale) {
    constexpr unsigned SIGNS = 0x80808080u, BITS_OF_BASE = 0x47000000u;
    constexpr float ZERO = 32768 + 128;
    Channels values;
#pragma unroll
    for (int i = 0; i < DNT_CHANNEL_PACK; i++) {
        unsigned bits = __byte_perm(bytes.at[i / 4] ^ SIGNS, BITS_OF_BASE, 0x7404 | i % 4 << 4);
        values.at[i] = fmaf(__uint_as_float(bits), scale, -ZERO * scale);
    }
    return values;
}

} // namespace dnt
