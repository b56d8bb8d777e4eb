// One value from any type to any other, by the rules of dnt_cast.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdint.h>

#include <limits>
#include <type_traits>

namespace dnt {

// A byte of which any value but 0 is true.
enum class Bool : uint8_t {};

template <class T>
constexpr T LOWEST = std::numeric_limits<T>::lowest();
template <class T>
constexpr T HIGHEST = std::numeric_limits<T>::max();

// To a type that C++ can compute with, exactly.
template <class T>
__device__ inline auto arithmetic(T value) {
    if constexpr (std::is_same_v<T, Bool>)
        return int(value != Bool());
    else if constexpr (std::is_integral_v<T> && sizeof(T) < 4)
        return int(value);
    else if constexpr (std::is_arithmetic_v<T>)
        return value;
    else
        return float(value);
}

// These conversions saturate.
template <class To, class Real>
__device__ inline auto nearest_integer(Real value) {
    constexpr bool SINGLE = sizeof(Real) == 4;
    if constexpr (std::is_same_v<To, uint64_t>)
        return SINGLE ? __float2ull_rn(value) : __double2ull_rn(value);
    else if constexpr (std::is_same_v<To, int64_t>)
        return SINGLE ? __float2ll_rn(value) : __double2ll_rn(value);
    else if constexpr (std::is_same_v<To, uint32_t>)
        return SINGLE ? __float2uint_rn(value) : __double2uint_rn(value);
    else
        return SINGLE ? __float2int_rn(value) : __double2int_rn(value);
}

template <class To, class Integer>
__device__ inline To saturate(Integer value) {
    if constexpr (std::is_signed_v<Integer>)
        if (value < int64_t(LOWEST<To>)) return LOWEST<To>;
    if constexpr (uint64_t(HIGHEST<Integer>) > uint64_t(HIGHEST<To>))
        if (value > Integer(HIGHEST<To>)) return HIGHEST<To>;
    return To(value);
}

// The nearest float towards zero, made odd if that lost anything. Rounding it again to fewer bits
// gives what rounding the integer once would. Older toolkits convert integers to bf16 only
// for sm_80 and later.
template <class Integer>
__device__ inline float round_to_odd(Integer value) {
    float cut = std::is_signed_v<Integer> ? __ll2float_rz(value) : __ull2float_rz(value);
    return __uint_as_float(__float_as_uint(cut) | unsigned(Integer(cut) != value));
}

template <class To, class From>
__device__ inline To convert(From stored) {
    auto value = arithmetic(stored);
    using Value = decltype(value);
    constexpr bool REAL = std::is_floating_point_v<Value>;
    if constexpr (std::is_same_v<To, Bool>)
        return Bool(value == value && value != 0);
    else if constexpr (std::is_integral_v<To> && REAL)
        return value == value ? saturate<To>(nearest_integer<To>(value)) : To(0);
    else if constexpr (std::is_integral_v<To>)
        return saturate<To>(value);
    else if constexpr (std::is_arithmetic_v<To> || REAL)
        return To(value);
    // Integers too large for a float to hold are infinite in fp16 anyway, but not in bf16.
    else if constexpr (std::is_same_v<To, half> || sizeof(From) < 4)
        return To(float(value));
    else
        return To(round_to_odd(value));
}

} // namespace dnt
