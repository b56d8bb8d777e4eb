// From sums to stored values, for every dense convolution: bias, activation, shortcut, upsample
// and the overflow check of fp16 or the rounding of int8.
// It takes a "run" of eight channels at a time.
#pragma once
#include "conv/convolution.cuh"
#include "conv/filter.cuh"
#include "conv/halves.cuh"
#include "runtime/tensor.cuh"

namespace dnt {

// T is the type of the input and of any residual. Of fp16 and int8, the output may be the other.
template <class T>
struct EpilogueOf {
    static constexpr bool FLOATS = sizeof(T) == sizeof(float);
    // Eight channels. Halves are taken as words, because copying half2 would split the loads.
    using Stored = std::conditional_t<FLOATS, Channels, std::conditional_t<IS_INT8<T>, Bytes, Run>>;

    T *out;
    const T *residual;
    const float *biases;
    int *overflow;
    int pixels, channels, out_pitch, residual_pitch;
    dnt_activation curve;
    float slope;     // below zero, for the activations up to relie
    float sum_slope; // the same, of the sum with the residual
    bool upsample;
    bool converts; // to the other type, without a residual or an upsample
    Divisor width;
    float inverse_scale, residual_scale; // of int8

    explicit EpilogueOf(const Convolution &conv)
        : out(static_cast<T *>(conv.out.data)),
          residual(static_cast<const T *>(conv.shortcut.data)),
          biases(static_cast<const float *>(conv.filter)), overflow(conv.overflow),
          pixels(dnt_pixels(conv.then_pool ? conv.out : conv.result)),
          channels(dnt_round_up(conv.out.c, DNT_CHANNEL_PACK)), out_pitch(conv.out.pitch),
          residual_pitch(conv.shortcut.pitch), curve(conv.activation),
          slope(-dnt_activate(conv.activation, -1)),
          sum_slope(-dnt_activate(conv.sum_activation, -1)), upsample(conv.then_upsample),
          converts(conv.is_int8 != (conv.out.type == DNT_I8)), width(conv.result.w),
          inverse_scale(conv.out.scale > 0 ? 1 / conv.out.scale : 1),
          residual_scale(conv.shortcut.scale) {}

    template <int Count>
    __device__ void activate(float (&values)[Count]) const {
        if (curve < DNT_RELU6) {
#pragma unroll
            for (float &x : values)
                x = fmaxf(x, slope * x);
        } else if (FLOATS) {
#pragma unroll
            for (float &x : values)
                x = activate_slowly(curve, x);
        } else {
            quick_curve(curve, values);
        }
    }

    __device__ bool covers(int pixel, int channel) const {
        return pixel < pixels && channel < channels;
    }

    __device__ Stored load_residual(int pixel, int channel) const {
        Stored run = {};
        if (residual && covers(pixel, channel))
            run = *reinterpret_cast<const Stored *>(residual + (pixel * residual_pitch + channel));
        return run;
    }

    // For int8, times `factor`.
    __device__ Channels widened(const Stored &run, float factor = 1) const {
        if constexpr (FLOATS)
            return run;
        else if constexpr (IS_INT8<T>)
            return dequantized(run, residual_scale * factor);
        else
            return from_halves(run);
    }

    __device__ Stored narrowed(const Channels &values, OverflowWatch &watch) const {
        if constexpr (FLOATS)
            return values;
        else if constexpr (IS_INT8<T>)
            return quantized(values, inverse_scale);
        else
            return to_halves(values, watch);
    }

    __device__ Channels with_residual(Channels values, const Stored &added) const {
        if (!residual) return values;
        Channels other = widened(added);
#pragma unroll
        for (int i = 0; i < DNT_CHANNEL_PACK; i++)
            values.at[i] += other.at[i];
        if (sum_slope == 1) return values;
#pragma unroll
        for (float &x : values.at)
            x = fmaxf(x, sum_slope * x);
        return values;
    }

    __device__ void store(int pixel, int channel, const Channels &values, const Stored &added,
                          OverflowWatch &watch) const {
        if (!covers(pixel, channel)) return;
        if (!FLOATS && converts) return write_converted(pixel, channel, values, watch);
        Stored run = narrowed(with_residual(values, added), watch);
        if (upsample)
            write_upsampled(pixel, channel, run);
        else
            write(pixel, channel, run);
    }

    // What would overflow fp16 is reported either way, since NaN would round to a plain 0.
    __device__ void write_converted(int pixel, int channel, const Channels &values,
                                    OverflowWatch &watch) const {
        int index = pixel * out_pitch + channel;
        Run halves = to_halves(values, watch);
        if constexpr (IS_INT8<T>)
            *reinterpret_cast<Run *>(reinterpret_cast<half *>(out) + index) = halves;
        else
            *reinterpret_cast<Bytes *>(reinterpret_cast<int8_t *>(out) + index) =
                quantized(values, inverse_scale);
    }

    // Pixel (x, y) becomes the four from (2x, 2y) on, in rows twice as long.
    __device__ void write_upsampled(int pixel, int channel, const Stored &run) const {
        int corner = 2 * (pixel + width.divide(pixel) * width.value);
#pragma unroll 1
        for (int i = 0; i < 4; i++)
            write(corner + i % 2 + i / 2 * 2 * width.value, channel, run);
    }

    __device__ bool is_plain() const {
        return curve < DNT_RELU6 && sum_slope == 1 && !upsample && !converts;
    }

    // A plain epilogue, without a branch. Two slopes that meet at zero are a x + b |x|, which
    // takes in the shortcut and int8's scale for free.
    __device__ Stored plain_run(const Channels &sums, const Stored *added,
                                OverflowWatch &watch) const {
        float factor = IS_INT8<T> ? inverse_scale : 1;
        float a = (1 + slope) / 2 * factor, b = (1 - slope) / 2 * factor;
        Channels values = {};
        if (added) values = widened(*added, factor);
#pragma unroll
        for (int i = 0; i < DNT_CHANNEL_PACK; i++)
            values.at[i] = fmaf(b, fabsf(sums.at[i]), fmaf(a, sums.at[i], values.at[i]));
        if constexpr (IS_INT8<T>)
            return nearest_bytes(values);
        else
            return narrowed(values, watch);
    }

    __device__ void store_plain(int pixel, int channel, const Channels &sums, const Stored *added,
                                OverflowWatch &watch) const {
        OverflowWatch watched = watch;
        Stored run = plain_run(sums, added, watched);
        if (!covers(pixel, channel)) return;
        write(pixel, channel, run);
        watch = watched;
    }

    __device__ void write(int pixel, int channel, const Stored &run) const {
        *reinterpret_cast<Stored *>(out + (pixel * out_pitch + channel)) = run;
    }

    // For a run that was summed outside a thread's own tile.
    __device__ void finish_run(int pixel, int channel, Channels values, const Stored &added) const {
        OverflowWatch watch;
        activate(values.at);
        store(pixel, channel, values, added, watch);
        watch.report(overflow);
    }
};

using Epilogue = EpilogueOf<half>;

} // namespace dnt
