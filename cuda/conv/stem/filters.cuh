// The stem's filters in shared memory, in the order in which the lanes read them.
#pragma once
#include "conv/stem/plan.cuh"

namespace dnt::stem {

constexpr int PARITIES = 2; // of a column of the first layer

// A product of the first layer takes four pixels of a row, one from each lane of a quad. With a
// stride of 1 the same four serve an even column and the odd one after it, with other weights.
constexpr __host__ __device__ int quads_for_both_parities(int stride) {
    return stride == 1 ? 1 : PARITIES;
}

struct Filters {
    uint4 first[PARITIES][WINDOW][GROUP_PRODUCTS / 2][WARP_SIZE];
    GroupWeights second[WINDOW * WINDOW][SPAN_GROUPS];
    GroupWeights pointwise[POINTWISE_SPANS][SPAN_GROUPS][SPAN_GROUPS];
    GroupWeights follower[SPAN_GROUPS];
    GroupBiases first_biases, second_biases[SPAN_GROUPS],
        pointwise_biases[POINTWISE_SPANS][SPAN_GROUPS], follower_biases;
};
static_assert(sizeof(Filters) <= 64 << 10, "Turing has no more");

// An array on its way to shared memory. All arrays are loaded before any is stored, so that the
// block waits for memory once.
template <class Array, class Chunk>
class Staged {
  public:
    template <class Load>
    __device__ Staged(bool needed, Load load) : needed_(needed) {
#pragma unroll
        for (int turn = 0; turn < TURNS; turn++)
            if (has(turn)) chunks_[turn] = load(index(turn));
    }

    __device__ void store(Array &target) const {
#pragma unroll
        for (int turn = 0; turn < TURNS; turn++)
            if (has(turn)) reinterpret_cast<Chunk *>(&target)[index(turn)] = chunks_[turn];
    }

  private:
    static_assert(sizeof(Chunk) == CHUNK_BYTES);
    static constexpr int CHUNKS = sizeof(Array) / CHUNK_BYTES,
                         TURNS = (CHUNKS + THREADS - 1) / THREADS;

    __device__ static int index(int turn) {
        return int(turn * THREADS + threadIdx.x % THREADS);
    }
    __device__ bool has(int turn) const {
        return needed_ && index(turn) < CHUNKS;
    }

    bool needed_;
    Chunk chunks_[TURNS];
};

template <class Array>
__device__ Staged<Array, float4> stage_biases(const Link &link) {
    return {true, [&](int chunk) { return GroupBiases::load(link.epilogue.biases, chunk); }};
}

// As GroupSums takes them.
__device__ inline uint4 load_int8_follower(const Job &job, int chunk) {
    int channel =
        job.last_span * SPAN_CHANNELS - job.follower_channel + chunk % QUAD * DNT_CHANNEL_PACK;
    uint2 low = job.follower.load<uint2>(chunk / QUAD, 0, channel / 2),
          high = job.follower.load<uint2>(chunk / QUAD, 0, (channel + CHANNEL_GROUP) / 2);
    return {low.x, low.y, high.x, high.y};
}

// `Out` is the type of the stored results, and so of the follower's input.
template <int Stride, class Out>
__device__ void load_filters(const Job &job, Filters &filters) {
    constexpr int CHUNKS = GroupWeights::CHUNKS;
    Staged<decltype(filters.first), uint4> first(true, [&](int chunk) {
        constexpr int ROW_OF_WINDOW = GROUP_PRODUCTS / 2 * WARP_SIZE, PRODUCT_ROWS = 8;
        int parity = chunk / ROW_OF_WINDOW / WINDOW, dy = chunk / ROW_OF_WINDOW % WINDOW;
        int dx = chunk % QUAD - (quads_for_both_parities(Stride) == 1 ? parity : 0);
        int row = chunk % ROW_OF_WINDOW / WARP_SIZE * 2 * PRODUCT_ROWS + chunk % WARP_SIZE / QUAD;
        // The pixel outside the window gets the zeros of a channel that does not exist.
        int tap = dy * WINDOW + dx, channel = unsigned(dx) < WINDOW ? 0 : INPUT_CHANNELS;
        uint2 low = job.first.load<uint2>(row, tap, channel),
              high = job.first.load<uint2>(row + PRODUCT_ROWS, tap, channel);
        return uint4{low.x, low.y, high.x, high.y};
    });
    Staged<decltype(filters.second), uint4> second(true, [&](int chunk) {
        int part = chunk / CHUNKS;
        return GroupWeights::load(job.second, part % SPAN_GROUPS, part / SPAN_GROUPS, 0,
                                  chunk % CHUNKS);
    });
    Staged<decltype(filters.pointwise), uint4> pointwise(job.pointwise_spans > 0, [&](int chunk) {
        int part = chunk / CHUNKS;
        return GroupWeights::load(job.main, part / SPAN_GROUPS, 0,
                                  part % SPAN_GROUPS * CHANNEL_GROUP, chunk % CHUNKS);
    });
    Staged<decltype(filters.follower), uint4> follower(job.has_follower, [&](int chunk) {
        if (IS_INT8<Out>) return load_int8_follower(job, chunk % CHUNKS);
        int channel = job.last_span * SPAN_CHANNELS + chunk / CHUNKS * CHANNEL_GROUP;
        return GroupWeights::load(job.follower, 0, 0, channel - job.follower_channel,
                                  chunk % CHUNKS);
    });
    auto first_biases = stage_biases<GroupBiases>(job.first);
    auto second_biases = stage_biases<decltype(filters.second_biases)>(job.second);
    auto pointwise_biases = stage_biases<decltype(filters.pointwise_biases)>(job.main);
    Staged<GroupBiases, float4> follower_biases(job.has_follower, [&](int chunk) {
        const float *biases = job.follower.epilogue.biases;
        if (!IS_INT8<Out>) return GroupBiases::load(biases, chunk);
        return __ldg(reinterpret_cast<const float4 *>(biases) + output_of_row(2 * chunk) / 2);
    });

    first.store(filters.first);
    second.store(filters.second);
    pointwise.store(filters.pointwise);
    follower.store(filters.follower);
    first_biases.store(filters.first_biases);
    second_biases.store(filters.second_biases);
    pointwise_biases.store(filters.pointwise_biases);
    follower_biases.store(filters.follower_biases);
}

} // namespace dnt::stem
