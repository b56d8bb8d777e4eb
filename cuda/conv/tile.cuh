// A thread's sums of a tile.
//
// mma.sync and wgmma leave sums in the same order. Of 16 pixels a thread has rows lane / 4 and
// lane / 4 + 8, and of each 32 channels the run from lane % 4 * 8 on.
#pragma once
#include "conv/epilogue.cuh"

namespace dnt {

// For split sums: a run as two 16-byte pieces, `threads` apart.
__device__ inline void spill_run(const Channels &values, float4 *own, int threads) {
    own[0] = {values.at[0], values.at[1], values.at[2], values.at[3]};
    own[threads] = {values.at[4], values.at[5], values.at[6], values.at[7]};
}

// A thread's sums: `Slabs` of 16 pixels by `Width` channels. `Ahead` runs
// of the residual are kept in flight, the first of them from before the main loop.
template <class T, int Slabs, int Width, int Ahead>
struct Tile {
    static constexpr int GROUPS = Width / CHANNEL_GROUP, RUNS = Slabs * 2 * GROUPS;
    float sums[Slabs][Width / 2];
    int integers[Slabs][Width / 2]; // in int8, until take_integers()
    typename EpilogueOf<T>::Stored residuals[Ahead];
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

    // What the tensor cores add to.
    __device__ auto &accumulators() {
        if constexpr (IS_INT8<T>)
            return integers;
        else
            return sums;
    }

    // Floats start from the bias, whose load is then long over when the tile ends.
    __device__ void start(const EpilogueOf<T> &epilogue, int warp_pixel, int warp_channel,
                          bool with_bias, unsigned lane = threadIdx.x % WARP_SIZE) {
        move_to(warp_pixel, warp_channel, lane);
        take_biases(epilogue.biases, with_bias);
    }

    __device__ void take_biases(const float *biases, bool with_bias) {
#pragma unroll
        for (int group = 0; group < GROUPS; group++) {
            Channels bias = {};
            if (with_bias && !IS_INT8<T>)
                bias = load_pack<DNT_CHANNEL_PACK>(biases + channel_of(group));
#pragma unroll
            for (int row = 0; row < 2 * Slabs; row++)
#pragma unroll
                for (int i = 0; i < DNT_CHANNEL_PACK; i++)
                    accumulators()[row / 2][sum_index(group, row % 2, i)] = bias.at[i];
        }
    }

    // After the last product. From here on, int8's sums are floats like any others.
    __device__ void take_integers(const float *biases, bool with_bias) {
#pragma unroll
        for (int group = 0; group < GROUPS && IS_INT8<T>; group++) {
            auto terms = load_pack<DNT_CHANNEL_PACK>(reinterpret_cast<const float2 *>(biases) +
                                                     channel_of(group));
#pragma unroll
            for (int i = 0; i < DNT_CHANNEL_PACK && !with_bias; i++)
                terms.at[i].y = 0;
#pragma unroll
            for (int row = 0; row < 2 * Slabs; row++)
#pragma unroll
                for (int i = 0; i < DNT_CHANNEL_PACK; i++) {
                    int index = sum_index(group, row % 2, i);
                    int total = integers[row / 2][index];
                    sums[row / 2][index] = fmaf(float(total), terms.at[i].x, terms.at[i].y);
                }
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

    __device__ void fetch_residuals(const EpilogueOf<T> &epilogue) {
#pragma unroll
        for (int i = 0; i < Ahead; i++)
            residuals[i] = epilogue.load_residual(pixel_of(i), channel_of(i));
    }

    __device__ void finish(const EpilogueOf<T> &epilogue) {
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
