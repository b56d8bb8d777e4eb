// The two ways in which halo.cu's warpgroups multiply a halo's nine taps.
#pragma once
#include "conv/hopper/warpgroups.cuh"

namespace dnt {

struct HaloJob : WarpgroupJob {
    Halo halo;
    int halos, lag;
    unsigned halos_at;
    bool keeps_filter;

    HaloJob(const Convolution &conv, const Convolution &gathered, const WarpgroupPlan &plan)
        : WarpgroupJob(conv, gathered, plan), halo(plan.halo), halos(plan.halos), lag(plan.lag),
          halos_at(plan.stages * plan.stage_bytes), keeps_filter(plan.keeps_filter) {}

    __device__ unsigned start_of(const Ring &halo_ring) const {
        return halo_ring.base + halo_ring.stage * halo.stage_bytes;
    }
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

// Each warpgroup starts its tile some steps after the one before it, so that the others multiply
// while it finishes.
class Lag {
  public:
    // `barriers` has one for each warpgroup.
    __device__ Lag(const HaloJob &job, unsigned barriers, int warpgroup, int warpgroups)
        : own_(barriers + warpgroup * MBARRIER_BYTES), waits_(job.lag > 0 && warpgroup > 0),
          step_(job.lag > 0 && warpgroup + 1 < warpgroups ? job.lag : -1) {}

    __device__ void await_turn() const {
        if (waits_) barrier_wait(own_, parity_);
    }
    __device__ void end_step(int step) const {
        if (step == step_) arrive_as_warp(own_ + MBARRIER_BYTES);
    }
    // Only a ring that is refilled keeps a warpgroup from running a whole tile ahead, which would
    // mix up the barrier's phases.
    __device__ void end_tile(const HaloJob &job) {
        parity_ ^= 1;
        if (!job.keeps_filter) return;
        waits_ = false;
        step_ = -1;
    }

  private:
    unsigned own_;
    bool waits_;
    int step_, parity_ = 0;
};

// TMA frames each picture with zeros, so a tap is the halo from some row on, and wgmma reads it
// from shared memory. The frame's own results are dropped. This is for narrow tiles, where ldmatrix
// would hold up the products.
template <class S>
struct FramedInput {
    using ThreadTile = typename S::ThreadTile;
    const HaloJob &job;
    int parts, warp;
    Ring halos;
    Lag lag;

    __device__ int pixel_at(int row) const {
        const Gemm &framed = job.gemm;
        int x = framed.out_width.split(row), y = framed.out_height.split(row);
        return x < framed.in.w && y < framed.in.h ? (row * framed.in.h + y) * framed.in.w + x
                                                  : dnt_pixels(framed.in);
    }

    __device__ void place(ThreadTile &tile, int row) const {
        row += tile.pixel;
        tile.pixel = pixel_at(row);
        tile.to_lower = pixel_at(row + tile.to_lower) - tile.pixel;
    }

    // The swizzle goes by the address, so a matrix may start at any row.
    __device__ uint64_t input_matrix(unsigned start, int slice) const {
        constexpr int PIXEL_UNITS = S::PIXEL_BYTES / DESCRIPTOR_UNIT;
        int tap = slice / S::TAP_SLICES;
        return matrix(start + (tap / 3 * job.halo.row_step + tap % 3) * PIXEL_UNITS +
                          slice % S::TAP_SLICES * SLICE_BYTES / DESCRIPTOR_UNIT,
                      matrix_layout(S::PIXEL_BYTES));
    }

    __device__ void multiply(ThreadTile &tile, Ring &ring) {
        unsigned previous = 0, previous_halo = 0;
        bool is_full = ring.is_full();
        pin(tile.accumulators());
        lag.await_turn();
#pragma unroll 1
        for (int part = 0; part < parts; part++, halos.advance()) {
            unsigned start = matrix_start(job.start_of(halos) +
                                          warp / WARPGROUP_WARPS * WARPGROUP_ROWS * S::PIXEL_BYTES);
            halos.await_full();
#pragma unroll
            for (int step = 0; step < S::STEPS; step++, ring.advance()) {
                if (!is_full) ring.await_full();
                is_full = ring.next_is_full();
                wgmma_begin();
#pragma unroll
                for (int k = 0; k < K_STEPS && step * K_STEPS + k < S::SLICES; k++)
                    wgmma(tile.accumulators()[0], input_matrix(start, step * K_STEPS + k),
                          filter_matrix<S>(ring, k));
                wgmma_commit();
                wgmma_wait<1>();
                if (step > 0 || part > 0) arrive_as_warp(previous);
                if (step == 0 && part > 0) arrive_as_warp(previous_halo);
                if (part == 0) lag.end_step(step);
                previous = ring.vacant();
            }
            previous_halo = halos.vacant();
        }
        wgmma_wait<0>();
        pin(tile.accumulators());
        arrive_as_warp(previous);
        arrive_as_warp(previous_halo);
        lag.end_tile(job);
    }
};

// ldmatrix takes each pixel's neighbour into registers, or zeros at the picture's edge, and wgmma
// multiplies from there. No product is wasted.
template <class S>
struct MaskedInput {
    using ThreadTile = typename S::ThreadTile;
    static constexpr int PAIRS = S::SLICES / 2, HELD = 3;
    static_assert(S::TAP_SLICES == K_STEPS && PAIRS % HELD == 0, "a step is a tap, in two pairs");
    const HaloJob &job;
    int parts, warp;
    Ring halos;
    Lag lag;
    unsigned taps[Halo::TAPS]; // where in a halo this lane's row of each starts

    // Beyond the edge a lane reads the halo's last line, from the banks that it would have used.
    __device__ void place(ThreadTile &tile, int row) {
        tile.pixel += row;
        int lane = lane_in_warp(), rest = row + lane % WARP_ROWS;
        int x = job.gemm.out_width.split(rest), y = job.gemm.out_height.split(rest);
        const bool rows[] = {y > 0, true, y < job.gemm.in.h - 1},
                   columns[] = {x > 0, true, x < job.gemm.in.w - 1};
        unsigned own =
            (warp * WARP_ROWS + lane % WARP_ROWS) * ROW_BYTES + lane / WARP_ROWS * CHUNK_BYTES;
#pragma unroll
        for (int tap = 0; tap < Halo::TAPS; tap++) {
            unsigned plain = own + (tap / 3 * job.halo.row_step + tap % 3) * ROW_BYTES;
            unsigned swizzled = plain ^ plain / ROW_BYTES % ROW_CHUNKS * CHUNK_BYTES;
            taps[tap] = rows[tap / 3] && columns[tap % 3]
                            ? swizzled
                            : (job.halo.stage_bytes - BANK_BYTES) | swizzled % BANK_BYTES;
        }
        pin_taps();
    }

    // Keeps the compiler from working them out later, or from holding the address of every slice.
    __device__ void pin_taps() {
#pragma unroll
        for (unsigned &tap : taps)
            asm volatile("" : "+r"(tap));
    }

    __device__ void read(unsigned (&inputs)[2][4], int pair) const {
#pragma unroll
        for (int i = 0; i < 2; i++)
            load_matrices(inputs[i], job.start_of(halos) +
                                         (taps[pair / 2] ^ (pair % 2 * 2 + i) * SLICE_BYTES));
    }

    // The slices go in pairs. While one is multiplied and the next is queued, a third is read.
    __device__ void multiply(ThreadTile &tile, Ring &ring) {
        unsigned inputs[HELD][2][4], previous = 0;
        bool is_full = ring.is_full();
        halos.await_full();
        read(inputs[0], 0);
        pin(tile.accumulators());
        lag.await_turn();
#pragma unroll 1
        for (int part = 0; part < parts; part++) {
            unsigned own_halo = halos.vacant();
            pin_taps();
#pragma unroll
            for (int pair = 0; pair < PAIRS; pair++) {
                bool starts_step = pair % 2 == 0, is_last = pair + 1 == PAIRS;
                // Asked behind the reads, the answer would come too late to keep the products
                // going.
                if (!starts_step) is_full = ring.next_is_full();
                if (is_last) halos.advance();
                if (is_last && part + 1 < parts) halos.await_full();
                if (!is_last || part + 1 < parts)
                    read(inputs[(pair + 1) % HELD], (pair + 1) % PAIRS);
                if (starts_step && !is_full) ring.await_full();
                wgmma_begin();
#pragma unroll
                for (int i = 0; i < 2; i++)
                    wgmma(tile.accumulators()[0], inputs[pair % HELD][i],
                          filter_matrix<S>(ring, pair % 2 * 2 + i));
                wgmma_commit();
                wgmma_wait<1>();
                if (starts_step) {
                    if (pair > 0 || part > 0) arrive_as_warp(previous);
                    continue;
                }
                if (part == 0) lag.end_step(pair / 2);
                previous = ring.vacant();
                ring.advance();
            }
            arrive_as_warp(own_halo);
        }
        wgmma_wait<0>();
        pin(tile.accumulators());
        arrive_as_warp(previous);
        lag.end_tile(job);
    }
};

#endif

} // namespace dnt
