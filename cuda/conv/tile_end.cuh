// The end of one of tiled.cuh's tiles: adds up the sums that warps and blocks have shared among
// them, always in the same order, and hands them to the epilogue.
#pragma once
#include "conv/kernels.cuh"
#include "conv/tile.cuh"

namespace dnt {

// The warps that share a sum deal its runs out among them.
template <class S, class WarpTile>
class TileEnd {
    using Epilogue = EpilogueOf<typename S::Element>;
    static constexpr int RUNS = WarpTile::RUNS, OWN = (RUNS + S::DEEP - 1) / S::DEEP;
    static constexpr int AHEAD = OWN < 8 ? OWN : 8; // residuals that fit beside all the sums
    static constexpr int LAYER_THREADS = S::THREADS / S::DEEP;

  public:
    // Whether the residuals are few enough to wait in registers through the main loop.
    static constexpr bool FETCHES_EARLY = OWN * (Epilogue::FLOATS ? 2 : 1) <= 4;

    __device__ explicit TileEnd(const WarpTile &tile) : tile_(tile) {}

    __device__ void fetch_residuals(const Epilogue &epilogue, int first = 0, int end = AHEAD) {
#pragma unroll
        for (int i = first; i < end; i++)
            residuals_[i] = epilogue.load_residual(pixel_of(i), channel_of(i));
    }

    // `pieces` is shared memory, which the ring no longer needs.
    __device__ void add_warps(float2 *pairs) {
        if constexpr (S::DEEP == 1) {
#pragma unroll
            for (int i = 0; i < OWN; i++)
                sums_[i] = tile_.run(i);
        } else {
            // In pairs, since larger pieces of a run do not lie in neighbouring registers.
            constexpr int PAIRS = DNT_CHANNEL_PACK / 2, LAYER_PAIRS = PAIRS * RUNS * LAYER_THREADS;
            pairs += threadIdx.x % LAYER_THREADS;
            __syncthreads();
#pragma unroll
            for (int i = 0; i < PAIRS * RUNS; i++) {
                Channels run = tile_.run(i / PAIRS);
                pairs[layer() * LAYER_PAIRS + i * LAYER_THREADS] = {run.at[i % PAIRS * 2],
                                                                    run.at[i % PAIRS * 2 + 1]};
            }
            __syncthreads();
#pragma unroll
            for (int i = 0; i < PAIRS * OWN; i++) {
                const float2 *own =
                    pairs + (min(run_of(i / PAIRS), RUNS - 1) * PAIRS + i % PAIRS) * LAYER_THREADS;
                float2 sum = *own;
#pragma unroll
                for (int from = 1; from < S::DEEP; from++)
                    sum = {sum.x + own[from * LAYER_PAIRS].x, sum.y + own[from * LAYER_PAIRS].y};
                sums_[i / PAIRS].at[i % PAIRS * 2] = sum.x;
                sums_[i / PAIRS].at[i % PAIRS * 2 + 1] = sum.y;
            }
        }
    }

    // True in the last of a tile's blocks to arrive, which then has the sums of all.
    __device__ bool add_blocks(int tile, int split, int splits, char *workspace) {
        constexpr int BLOCK_PIECES = 2 * OWN * S::THREADS;
        int *arrived = reinterpret_cast<int *>(workspace) + tile;
        float4 *pieces = reinterpret_cast<float4 *>(workspace + COUNTER_BYTES) +
                         tile * splits * BLOCK_PIECES + threadIdx.x;
#pragma unroll
        for (int i = 0; i < OWN; i++) {
            spill_run(sums_[i], pieces + split * BLOCK_PIECES + 2 * i * S::THREADS, S::THREADS);
            sums_[i] = {};
        }
        __syncthreads();
        if (!__syncthreads_or(threadIdx.x == 0 && arrive(arrived) == splits - 1)) return false;
        if (threadIdx.x == 0) *arrived = 0;
        constexpr int TOGETHER = OWN <= 4 ? 2 : 1;
#pragma unroll TOGETHER
        for (int from = 0; from < splits; from++, pieces += BLOCK_PIECES)
#pragma unroll
            for (int i = 0; i < OWN; i++)
                add_spilled(sums_[i], __ldcg(pieces + 2 * i * S::THREADS),
                            __ldcg(pieces + (2 * i + 1) * S::THREADS));
        return true;
    }

    __device__ void finish(const Epilogue &epilogue) {
        OverflowWatch watch;
        if (Epilogue::FLOATS || !epilogue.is_plain())
            finish_any(epilogue, watch);
        else if (epilogue.residual)
            finish_plain<true>(epilogue, watch);
        else
            finish_plain<false>(epilogue, watch);
        watch.report(epilogue.overflow);
    }

  private:
    template <bool Adds>
    __device__ void finish_plain(const Epilogue &epilogue, OverflowWatch &watch) {
        if (Adds && !FETCHES_EARLY) fetch_residuals(epilogue);
#pragma unroll
        for (int i = 0; i < OWN; i++) {
            epilogue.store_plain(pixel_of(i), channel_of(i), sums_[i],
                                 Adds ? &residuals_[i] : nullptr, watch);
            if (Adds && i == 1) fetch_residuals(epilogue, AHEAD, OWN);
        }
    }

    // A few runs at a time, since choosing the activation takes registers for a copy of them.
    __device__ void finish_any(const Epilogue &epilogue, OverflowWatch &watch) {
        constexpr int TOGETHER = OWN % 4 == 0 ? 4 : OWN % 3 == 0 ? 3 : OWN % 2 == 0 ? 2 : 1;
        if (!FETCHES_EARLY) fetch_residuals(epilogue);
#pragma unroll
        for (int first = 0; first < OWN; first += TOGETHER) {
            epilogue.activate(
                reinterpret_cast<float(&)[TOGETHER * DNT_CHANNEL_PACK]>(sums_[first]));
#pragma unroll
            for (int i = first; i < first + TOGETHER; i++)
                epilogue.store(pixel_of(i), channel_of(i), sums_[i], residuals_[i], watch);
            if (first == 0) fetch_residuals(epilogue, AHEAD, OWN);
        }
    }

    __device__ static int layer() {
        return S::DEEP == 1 ? 0 : int(threadIdx.x / LAYER_THREADS);
    }
    __device__ static int run_of(int i) {
        return i * S::DEEP + layer();
    }
    __device__ int channel_of(int i) const {
        return tile_.channel_of(run_of(i));
    }
    __device__ int pixel_of(int i) const {
        return (i + 1) * S::DEEP <= RUNS || run_of(i) < RUNS ? tile_.pixel_of(run_of(i)) : INT_MAX;
    }

    // Between two barriers, one thread's fences order the whole block's accesses.
    __device__ static int arrive(int *arrived) {
        int earlier;
#if __CUDA_ARCH__ >= 700
        asm volatile("atom.acq_rel.gpu.add.s32 %0, [%1], 1;"
                     : "=r"(earlier)
                     : "l"(arrived)
                     : "memory");
#else
        __threadfence();
        earlier = atomicAdd(arrived, 1);
        __threadfence();
#endif
        return earlier;
    }

    const WarpTile &tile_;
    Channels sums_[OWN];
    typename Epilogue::Stored residuals_[OWN];
};

} // namespace dnt
