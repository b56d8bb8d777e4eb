// For kernels in which a thread makes one pack of channels of one pixel.
#pragma once
#include "runtime/int8.cuh"

namespace dnt {

template <class T>
__device__ inline const T *address(const dnt_tensor &tensor, int n, int y, int x, int channel) {
    return static_cast<const T *>(tensor.data) +
           (((n * tensor.h + y) * tensor.w + x) * tensor.pitch + channel);
}

template <class T, int Count = DNT_CHANNEL_PACK>
__device__ inline Pack<float, Count> load_channels(const dnt_tensor &tensor, int n, int y, int x,
                                                   int channel) {
    auto stored = load_pack<Count>(address<T>(tensor, n, y, x, channel));
    Pack<float, Count> channels;
#pragma unroll
    for (int i = 0; i < Count; i++)
        channels.at[i] = float(stored.at[i]);
    return channels;
}

template <class T>
__device__ inline T narrow(float value, int *overflow) {
    if (sizeof(T) == 2 && !(fabsf(value) < HALF_OVERFLOW)) *overflow = 1;
    return T(value);
}

template <class T, int Count>
__device__ inline void store_channels(const dnt_tensor &tensor, int n, int y, int x, int channel,
                                      const Pack<float, Count> &channels, int *overflow) {
    Pack<T, Count> stored;
#pragma unroll
    for (int i = 0; i < Count; i++)
        stored.at[i] = narrow<T>(channels.at[i], overflow);
    store_pack(const_cast<T *>(address<T>(tensor, n, y, x, channel)), stored);
}

// Out of line, since all the formulas for each channel would be most of a kernel.
__device__ inline __noinline__ float activate_slowly(dnt_activation activation, float x) {
    return dnt_activate(activation, x);
}

template <int Count>
__device__ inline void activate_channels(dnt_activation activation, Pack<float, Count> &channels) {
    if (activation > DNT_RELU) {
#pragma unroll
        for (float &x : channels.at)
            x = activate_slowly(activation, x);
        return;
    }
    float slope = activation == DNT_LINEAR ? 1 : activation == DNT_LEAKY ? 0.1f : 0;
#pragma unroll
    for (float &x : channels.at)
        x = fmaxf(x, slope * x);
}

struct Place {
    int n, y, x, channel;
};

// Numbers the places of a tensor, `step` channels apart, in memory order.
struct Places {
    Divisor packs, width, height;
    int count, step;

    Places(const dnt_tensor &tensor, int channels_each = DNT_CHANNEL_PACK)
        : packs(dnt_divide_up(tensor.c, channels_each)), width(tensor.w), height(tensor.h),
          count(dnt_pixels(tensor) * packs.value), step(channels_each) {}

    __device__ Place at(int index) const {
        Place place;
        place.channel = packs.split(index) * step;
        place.x = width.split(index);
        place.y = height.split(index);
        place.n = index;
        return place;
    }

    // False for the threads past the end.
    __device__ bool find_mine(Place &place) const {
        unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
        place = at(int(index));
        await_previous_kernel();
        return index < unsigned(count);
    }
};

} // namespace dnt
