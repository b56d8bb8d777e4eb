// A warp's 16 pixels of a wgmma tile, from their sums to finished runs. The runs stay in registers,
// where a follower can take them as its input.
#pragma once
#include "conv/tile.cuh"

namespace dnt {

template <class T, int Width, int Ahead>
struct WarpTile : Tile<T, 1, Width, Ahead> {
    using Base = Tile<T, 1, Width, Ahead>;
    using Epilogue = EpilogueOf<T>;
    using Stored = typename Epilogue::Stored;
    using Base::channel_of, Base::pixel_of, Base::residuals, Base::RUNS;
    Stored finished[RUNS]; // outside the output they may hold anything

    // The pixels are still to be set.
    __device__ void start_from(const float *biases, int first_channel, bool with_bias) {
        this->move_to(0, first_channel, threadIdx.x % WARP_SIZE);
        this->take_biases(biases, with_bias);
    }

    // Those that have no registers to wait in at least come as far as the L2 cache.
    __device__ void fetch_residuals(const Epilogue &epilogue) {
        Base::fetch_residuals(epilogue);
#pragma unroll
        for (int i = Ahead; i < RUNS; i += 2)
            if (epilogue.residual && epilogue.covers(pixel_of(i), channel_of(i)))
                asm volatile("prefetch.global.L2 [%0];" ::"l"(
                    epilogue.residual + (pixel_of(i) * epilogue.residual_pitch + channel_of(i))));
    }

    // `Whole` is false where there can be no residual and no upsample.
    template <bool Whole>
    __device__ void finish(const Epilogue &epilogue, bool stores) {
        OverflowWatch watch;
        stores = stores && !(Whole && epilogue.upsample);
        bool adds = Whole && epilogue.residual, is_mish = epilogue.curve == DNT_MISH;
        if (epilogue.sum_slope != 1 || epilogue.converts ||
            !(epilogue.curve < DNT_RELU6 || is_mish))
            finish_any<Whole>(epilogue, stores, watch);
        else if (is_mish && adds)
            finish_straight<true, true>(epilogue, stores, watch);
        else if (is_mish)
            finish_straight<true, false>(epilogue, stores, watch);
        else if (adds)
            finish_straight<false, true>(epilogue, stores, watch);
        else
            finish_straight<false, false>(epilogue, stores, watch);
        watch.report(epilogue.overflow);
        if (Whole && epilogue.upsample) write_upsampled(epilogue);
    }

  private:
    __device__ void write_upsampled(const Epilogue &epilogue) const {
#pragma unroll
        for (int i = 0; i < RUNS; i++)
            if (epilogue.covers(pixel_of(i), channel_of(i)))
                epilogue.write_upsampled(pixel_of(i), channel_of(i), finished[i]);
    }

    // `watched` has seen the run, which counts only if it is part of the output.
    template <bool Adds>
    __device__ void keep(const Epilogue &epilogue, int i, bool stores, OverflowWatch watched,
                         OverflowWatch &watch) {
        bool covers = epilogue.covers(pixel_of(i), channel_of(i));
        if (covers) watch = watched;
        if (covers && stores) epilogue.write(pixel_of(i), channel_of(i), finished[i]);
        if (Adds && i + Ahead < RUNS)
            residuals[i % Ahead] =
                epilogue.load_residual(pixel_of(i + Ahead), channel_of(i + Ahead));
    }

    // A lone warp runs this once, so each branch would cost it a miss in the instruction cache.
    template <bool Mish, bool Adds>
    __device__ void finish_straight(const Epilogue &epilogue, bool stores, OverflowWatch &watch) {
#pragma unroll
        for (int i = 0; i < RUNS; i++) {
            const Stored *added = Adds ? &residuals[i % Ahead] : nullptr;
            OverflowWatch watched = watch;
            finished[i] =
                Mish ? epilogue.narrowed(mish_values(epilogue, this->run(i), added), watched)
                     : epilogue.plain_run(this->run(i), added, watched);
            keep<Adds>(epilogue, i, stores, watched, watch);
        }
    }

    __device__ static Channels mish_values(const Epilogue &epilogue, Channels values,
                                           const Stored *added) {
#pragma unroll
        for (int i = 0; i < DNT_CHANNEL_PACK; i += 2)
            quick_mish(values.at[i], values.at[i + 1]);
#pragma unroll
        for (int i = 0; i < DNT_CHANNEL_PACK && added; i++)
            values.at[i] += epilogue.widened(*added).at[i];
        return values;
    }

    // Two runs at a time, since choosing the activation takes registers for a copy of them.
    template <bool Adds>
    __device__ void finish_any(const Epilogue &epilogue, bool stores, OverflowWatch &watch) {
#pragma unroll
        for (int first = 0; first < RUNS; first += 2) {
            Channels pair[] = {this->run(first), this->run(first + 1)};
            epilogue.activate(reinterpret_cast<float(&)[2 * DNT_CHANNEL_PACK]>(pair));
#pragma unroll
            for (int i = first; i < first + 2; i++) {
                Channels values = pair[i - first];
                if (Adds) values = epilogue.with_residual(values, residuals[i % Ahead]);
                if (epilogue.converts && epilogue.covers(pixel_of(i), channel_of(i)))
                    epilogue.write_converted(pixel_of(i), channel_of(i), values, watch);
                OverflowWatch watched = watch;
                finished[i] = epilogue.narrowed(values, watched);
                keep<Adds>(epilogue, i, stores && !epilogue.converts, watched, watch);
            }
        }
    }
};

} // namespace dnt
