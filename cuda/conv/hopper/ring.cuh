// The rings of shared memory that TMA fills for Hopper's kernels, and the filter's way through one.
#pragma once
#include "conv/filter.cuh"
#include "conv/hopper/instructions.cuh"

namespace dnt {

constexpr int WGMMA_K = 16, K_STEPS = BLOCK_K / WGMMA_K;
constexpr int SLICE_BYTES = WGMMA_K * sizeof(half); // of a row, in one wgmma
constexpr int MBARRIER_BYTES = sizeof(uint64_t);

// A position in a ring. Each stage has a barrier that says it is full and one that says it is free
// again.
struct Ring {
    unsigned base, barriers;
    int stages;
    bool refills = true;
    int stage = 0, parity = 0;

    __device__ unsigned full() const { return barriers + 2 * MBARRIER_BYTES * stage; }
    __device__ unsigned vacant() const { return full() + MBARRIER_BYTES; }
    __device__ void advance() {
        if (++stage < stages) return;
        stage = 0;
        parity ^= refills;
    }
    __device__ void await_full() const { barrier_wait(full(), parity); }
    __device__ void await_vacant() const { barrier_wait(vacant(), parity ^ 1); }
    __device__ bool is_full() const { return barrier_test(full(), parity); }
    __device__ bool next_is_full() const {
        Ring next = *this;
        next.advance();
        return next.is_full();
    }

    // By the block's first threads, a stage each.
    __device__ void set_up(int reading_warps) const {
        if (threadIdx.x >= stages) return;
        Ring own = *this;
        own.stage = int(threadIdx.x);
        barrier_init(own.full(), 1);
        barrier_init(own.vacant(), reading_warps);
        publish_barriers();
    }
};

__device__ inline void arrive_as_warp(unsigned barrier) {
    if (threadIdx.x % WARP_SIZE == 0) barrier_arrive(barrier);
}

// A packed filter, as TMA copies it.
struct FilterRows {
    const char *weights;
    int rows;

    // Up to `count` rows of one block. The stage is full with `other_bytes` more.
    template <class S>
    __device__ void copy(const Ring &ring, int block, int first_row, int count,
                         int other_bytes) const {
        int bytes = min(count, rows - first_row) * ROW_BYTES;
        barrier_expect(ring.full(), other_bytes + bytes);
        tma_load_bytes(ring.base + ring.stage * S::STAGE_BYTES + S::INPUT_BYTES,
                       weights + size_t(block * rows + first_row) * ROW_BYTES, bytes, ring.full());
    }
};

// One slice of k, of the filter rows in the ring's present stage.
template <class S>
__device__ inline uint64_t filter_matrix(const Ring &ring, int slice) {
    return matrix(matrix_start(ring.base + S::INPUT_BYTES) +
                      ring.stage * (S::STAGE_BYTES / DESCRIPTOR_UNIT) +
                      slice * SLICE_BYTES / DESCRIPTOR_UNIT,
                  matrix_layout(ROW_BYTES));
}

} // namespace dnt
