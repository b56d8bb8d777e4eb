// A 1x1 convolution of the tile that Hopper's kernels have just finished, straight from the
// registers. It goes in passes, each half as wide as the tile, and its filter comes through the
// ring.
#pragma once
#include "conv/hopper/ring.cuh"
#include "conv/hopper/warp_tile.cuh"
#include "conv/matrices.cuh"

namespace dnt {

template <class T>
struct Follower {
    EpilogueOf<T> epilogue;
    FilterRows filter;
    int passes;
    bool is_only_reader;
};

template <class S>
__device__ inline void copy_follower(const Follower<typename S::Element> &follower, Ring &ring) {
#pragma unroll 1
    for (int pass = 0; S::FOLLOWS && pass < follower.passes; pass++)
#pragma unroll 1
        for (int block = 0; block < S::FOLLOWER_BLOCKS; block++, ring.advance()) {
            ring.await_vacant();
            follower.filter.template copy<S>(ring, block, pass * S::WIDTH / 2, S::WIDTH / 2, 0);
        }
}

// A thread finishes eight neighbouring channels, but an operand has two of each eight. So each run
// passes through the warp's 512 bytes of shared memory, which transposes it among four threads.
template <class S>
__device__ inline void take_as_operands(const typename S::ThreadTile &tile,
                                        const Epilogue &epilogue, unsigned own,
                                        unsigned (&operands)[S::FOLLOWER_SLICES][4]) {
    // Pixel r puts its jth run at 4 r + (j ^ r / 2), so that neither side has a bank conflict.
    unsigned lane = threadIdx.x % WARP_SIZE, target = own + (lane ^ lane / 8) * CHUNK_BYTES,
             source = own + (lane % 8 * 4 + (lane / 8 ^ lane % 8 / 2)) * CHUNK_BYTES;
#pragma unroll
    for (int index = 0; index < S::RUNS; index++) {
        int group = index % tile.GROUPS, lower = index / tile.GROUPS;
        // Only the last block can reach beyond the channels.
        bool exists = group < tile.GROUPS - 2 || tile.channel_of(index) < epilogue.channels;
        store_shared(target, (exists ? tile.finished[index] : Run{}).at);
        __syncwarp();
        unsigned words[4];
        load_matrices(words, source);
        __syncwarp();
#pragma unroll
        for (int i = 0; i < 4; i++)
            operands[2 * group + i / 2][i % 2 * 2 + lower] = words[i];
    }
}

// In int8 an operand has four of each 16 channels, and both rows of a group go at once. Channels
// that do not exist meet weights of zero.
template <class S>
__device__ inline void take_as_operands(const typename S::ThreadTile &tile,
                                        const EpilogueOf<int8_t> &, unsigned own,
                                        unsigned (&operands)[S::FOLLOWER_SLICES][4]) {
    // Every second four rows have their two chunks swapped, against bank conflicts.
    unsigned lane = threadIdx.x % WARP_SIZE, target = own + (lane ^ lane / 16 * 2) * sizeof(Bytes),
             source = own + (lane % 16 * 2 + (lane / 16 ^ lane / 4 % 2)) * CHUNK_BYTES;
#pragma unroll
    for (int group = 0; group < tile.GROUPS; group++) {
        store_shared(target, tile.finished[group].at);
        store_shared(target + WARP_SIZE * sizeof(Bytes), tile.finished[tile.GROUPS + group].at);
        __syncwarp();
        load_matrices(operands[group], source);
        __syncwarp();
    }
}

template <class S>
__device__ inline void
follow(const typename S::ThreadTile &tile, const Follower<typename S::Element> &follower,
       const unsigned (&operands)[S::FOLLOWER_SLICES][4], const float *biases, Ring &ring) {
#pragma unroll 1
    for (int pass = 0; pass < follower.passes; pass++) {
        WarpTile<typename S::Element, S::WIDTH / 2, 1> part;
        part.start_from(biases, pass * S::WIDTH / 2, true);
        part.pixel = tile.pixel;
        part.to_lower = tile.to_lower;
        pin(part.accumulators());
        unsigned previous = 0;
#pragma unroll
        for (int block = 0; block < S::FOLLOWER_BLOCKS; block++, ring.advance()) {
            ring.await_full();
            wgmma_begin();
#pragma unroll
            for (int k = 0; k < K_STEPS && k < S::FOLLOWER_SLICES; k++)
                wgmma(part.accumulators()[0], operands[block * K_STEPS + k],
                      filter_matrix<S>(ring, k));
            wgmma_commit();
            wgmma_wait<1>();
            if (block > 0) arrive_as_warp(previous);
            previous = ring.vacant();
        }
        wgmma_wait<0>();
        pin(part.accumulators());
        arrive_as_warp(previous);
        part.take_integers(biases, true);
        part.template finish<false>(follower.epilogue, true);
    }
}

} // namespace dnt
