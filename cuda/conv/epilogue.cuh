// From sums to stored values, for every dense convolution: bias, activation, shortcut, upsample
// and, in fp16, the overflow check.
//
// mma.sync and wgmma leave sums in the same order. Of 16 pixels a thread has rows lane / 4 and
// lane / 4 + 8, and of each 32 channels the "run" of eight from lane % 4 * 8 on.
#pragma once
#include "conv/convolution.cuh"
#include "conv/filter.cuh"
#include "conv/halves.cuh"
#include "runtime/tensor.cuh"

#include <type_traits>

namespace dnt {

template <class T>
struct EpilogueOf {
    static constexpr bool HALVES = sizeof(T) == sizeof(half);
    // Eight channels. Halves are taken as words, because copying half2 would split the loads.
    using Stored = std::conditional_t<HALVES, Pack<unsigned, DNT_CHANNEL_PACK / 2>, Channels>;

    T *out;
    const T *residual;
    const float *biases;
    int *overflow;
    int pixels, channels, out_pitch, residual_pitch;
    dnt_activation curve;
    float slope;     // below zero, for the activations up to relie
    float sum_slope; // the same, of the sum with the residual
    bool upsample;
    Divisor width;

    explicit EpilogueOf(const Convolution &conv)
        : out(static_cast<T *>(conv.out.data)),
          residual(static_cast<const T *>(conv.shortcut.data)),
          biases(static_cast<const float *>(conv.filter)), overflow(conv.overflow),
          pixels(dnt_pixels(conv.then_pool ? conv.out : conv.result)),
          channels(dnt_round_up(conv.out.c, DNT_CHANNEL_PACK)), out_pitch(conv.out.pitch),
          residual_pitch(conv.shortcut.pitch), curve(conv.activation),
          slope(-dnt_activate(conv.activation, -1)),
          sum_slope(-dnt_activate(conv.sum_activation, -1)), upsample(conv.then_upsample),
          width(conv.result.w) {}

    template <int Count>
    __device__ void activate(float (&values)[Count]) const {
        if (curve < DNT_RELU6) {
#pragma unroll
            for (float &x : values)
                x = fmaxf(x, slope * x);
        } else if (!HALVES) {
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

    __device__ static Channels widened(const Stored &run) {
        Channels values;
        if constexpr (HALVES) {
#pragma unroll
            for (int i = 0; i < DNT_CHANNEL_PACK / 2; i++) {
                float2 pair = __half22float2(reinterpret_cast<const half2 &>(run.at[i]));
                values.at[2 * i] = pair.x;
                values.at[2 * i + 1] = pair.y;
            }
        } else {
            values = run;
        }
        return values;
    }

    __device__ static Stored narrowed(const Channels &values, OverflowWatch &watch) {
        Stored run;
        if constexpr (HALVES) {
#pragma unroll
            for (int i = 0; i < DNT_CHANNEL_PACK / 2; i++) {
                run.at[i] = as_halves(values.at[2 * i], values.at[2 * i + 1]);
                watch.see(run.at[i]);
            }
        } else {
            run = values;
        }
        return run;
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
        Stored run = narrowed(with_residual(values, added), watch);
        if (upsample)
            write_upsampled(pixel, channel, run);
        else
            write(pixel, channel, run);
    }

    // Pixel (x, y) becomes the four from (2x, 2y) on, in rows twice as long.
    __device__ void write_upsampled(int pixel, int channel, const Stored &run) const {
        int corner = 2 * (pixel + width.divide(pixel) * width.value);
#pragma unroll 1
        for (int i = 0; i < 4; i++)
            write(corner + i % 2 + i / 2 * 2 * width.value, channel, run);
    }

    __device__ bool is_plain() const {
        return curve < DNT_RELU6 && sum_slope == 1 && !upsample;
    }

    // The values of a plain epilogue, without a branch. Two slopes that meet at zero are
    // a x + b |x|, which takes the shortcut in for free.
    __device__ Channels plain_values(const Channels &sums, const Stored *added) const {
        float a = (1 + slope) / 2, b = (1 - slope) / 2;
        Channels values = {};
        if (added) values = widened(*added);
#pragma unroll
        for (int i = 0; i < DNT_CHANNEL_PACK; i++)
            values.at[i] = fmaf(b, fabsf(sums.at[i]), fmaf(a, sums.at[i], values.at[i]));
        return values;
    }

    __device__ void store_plain(int pixel, int channel, const Channels &sums, const Stored *added,
                                OverflowWatch &watch) const {
        OverflowWatch watched = watch;
        Stored run = narrowed(plain_values(sums, added), watched);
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
using Run = Epilogue::Stored;

// For split sums: a run as two 16-byte pieces, `threads` apart.
__device__ inline void spill_run(const Channels &values, float4 *own, int threads) {
    own[0] = {values.at[0], values.at[1], values.at[2], values.at[3]};
    own[threads] = {values.at[4], values.at[5], values.at[6], values.at[7]};
}

// A thread's sums: `Slabs` of 16 pixels by `Width` channels. `Ahead` runs
// of the residual are kept in flight, the first of them from before the main loop.
template <int Slabs, int Width, int Ahead>
struct Tile {
    static constexpr int GROUPS = Width / CHANNEL_GROUP, RUNS = Slabs * 2 * GROUPS;
    float sums[Slabs][Width / 2];
    Run residuals[Ahead];
    int pixel, channel; // of run 0
    int to_lower = 8;   // the pixels from a thread's upper row to its lower

    // A 16x8 product leaves a thread four sums: two channels of its upper row, then of its lower.
    __device__ static int sum_index(int group, int lower, int i) {
        return 16 * group + i / 2 * 4 + 2 * lower + i % 2;
    }
    // Runs are numbered [slab][upper or lower row][group of channels].
    __device__ int pixel_of(int run) const {
        return pixel + run / GROUPS / 2 * 16 + run / GROUPS % 2 * to_lower;
    }
    __device__ int channel_of(int run) const { return channel + run % GROUPS * CHANNEL_GROUP; }

    __device__ void move_to(int warp_pixel, int warp_channel, unsigned lane) {
        pixel = warp_pixel + int(lane / 4);
        channel = warp_channel + int(lane % 4 * DNT_CHANNEL_PACK);
    }

    // Sums start from the bias, whose load is then long over when the tile ends.
    template <class T>
    __device__ void start(const EpilogueOf<T> &epilogue, int warp_pixel, int warp_channel,
                          bool with_bias, unsigned lane = threadIdx.x % WARP_SIZE) {
        move_to(warp_pixel, warp_channel, lane);
        take_biases(epilogue.biases, with_bias);
    }

    __device__ void take_biases(const float *biases, bool with_bias) {
#pragma unroll
        for (int group = 0; group < GROUPS; group++) {
            Channels bias = {};
            if (with_bias) bias = load_pack<DNT_CHANNEL_PACK>(biases + channel_of(group));
#pragma unroll
            for (int row = 0; row < 2 * Slabs; row++)
#pragma unroll
                for (int i = 0; i < DNT_CHANNEL_PACK; i++)
                    sums[row / 2][sum_index(group, row % 2, i)] = bias.at[i];
        }
    }

    __device__ Channels run(int index) const {
        Channels values;
#pragma unroll
        for (int i = 0; i < DNT_CHANNEL_PACK; i++)
            values.at[i] =
                sums[index / GROUPS / 2][sum_index(index % GROUPS, index / GROUPS % 2, i)];
        return values;
    }

    __device__ void fetch_residuals(const Epilogue &epilogue) {
#pragma unroll
        for (int i = 0; i < Ahead; i++)
            residuals[i] = epilogue.load_residual(pixel_of(i), channel_of(i));
    }

    __device__ void finish(const Epilogue &epilogue) {
        OverflowWatch watch;
#pragma unroll
        for (auto &slab : sums)
            epilogue.activate(slab);
#pragma unroll
        for (int i = 0; i < RUNS; i++) {
            epilogue.store(pixel_of(i), channel_of(i), run(i), residuals[i % Ahead], watch);
            if (i + Ahead < RUNS)
                residuals[i % Ahead] =
                    epilogue.load_residual(pixel_of(i + Ahead), channel_of(i + Ahead));
        }
        watch.report(epilogue.overflow);
    }
};

__device__ inline void add_spilled(Channels &sum, float4 low, float4 high) {
    const float values[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (int i = 0; i < DNT_CHANNEL_PACK; i++)
        sum.at[i] += values[i];
}

} // namespace dnt
