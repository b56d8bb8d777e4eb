// Chains convolutions through a warp's registers, 32 pixels by 32 channels at a time.
//
// The sums that mma.sync leaves a thread are, once narrowed, its share of the next product's input.
// They are eight consecutive channels (see filter.cuh), so the weights that meet them are one chunk
// of a packed filter.
#pragma once
#include "conv/epilogue.cuh"
#include "conv/gemm.cuh"

namespace dnt::stem {

// A thread has an upper and a lower pixel in each slab. They are numbered 2 * slab + lower.
constexpr int CHAIN_SLABS = 2, CHAIN_PIXELS = 16 * CHAIN_SLABS, OWN_PIXELS = 2 * CHAIN_SLABS;
constexpr int GROUP_PRODUCTS = 4; // of 8 channels each
constexpr int QUAD = 4;           // the lanes that share a pixel

// One of the convolutions of a chain.
struct Link {
    Epilogue epilogue;
    const half *weights;
    int rows, inputs;

    explicit Link(const Convolution &conv)
        : epilogue(conv), weights(FilterLayout(conv.filter_shape).weights<half>(conv.filter)),
          rows(FilterLayout(conv.filter_shape).rows), inputs(conv.filter_shape.padded_inputs) {}

    // Zeros where the filter has no such row or channel.
    template <class Words>
    __device__ Words load(int row, int tap, int channel) const {
        Words words = {};
        if (row < rows && unsigned(channel) < unsigned(inputs))
            words = __ldg(reinterpret_cast<const Words *>(
                weights + packed_index(rows, row, tap * inputs + channel)));
        return words;
    }
};

// In shared memory: one tap's weights from a group of channels to a group.
struct GroupWeights {
    static constexpr int CHUNKS = GROUP_PRODUCTS * WARP_SIZE;
    uint4 chunks[CHUNKS]; // [product][lane]

    __device__ static uint4 load(const Link &link, int group, int tap, int channel, int chunk) {
        return link.load<uint4>(group * CHANNEL_GROUP + chunk / QUAD, tap,
                                channel + chunk % QUAD * CHUNK_HALVES);
    }
};

// In shared memory: a group's biases, each pair twice, as a product starts from them.
struct GroupBiases {
    static constexpr int CHUNKS = GROUP_PRODUCTS * QUAD;
    float4 chunks[CHUNKS]; // [product][lane % QUAD]

    __device__ static float4 load(const float *biases, int chunk) {
        float2 pair = __ldg(reinterpret_cast<const float2 *>(biases + output_of_row(2 * chunk)));
        return {pair.x, pair.y, pair.x, pair.y};
    }
};

// A group of channels in fp16, as the two operands of 16 values of k that each slab is.
struct GroupValues {
    unsigned operands[CHAIN_SLABS][2][4];

    __device__ unsigned &pair(int pixel, int product) {
        return operands[pixel / 2][product / 2][product % 2 * 2 + pixel % 2];
    }
    __device__ Run run(int pixel) const {
        const auto &[low, high] = operands[pixel / 2];
        int lower = pixel % 2;
        return {{low[lower], low[2 + lower], high[lower], high[2 + lower]}};
    }
    // A store wants its registers in another order than a product does. If one value is both, the
    // compiler moves it anew for each product. It cannot see through the addition.
    __device__ GroupValues copy() const {
        GroupValues result = *this;
#if __CUDA_ARCH__ >= 750 // as mma()
#pragma unroll
        for (int i = 0; i < OWN_PIXELS * GROUP_PRODUCTS; i++) {
            auto &halves = reinterpret_cast<half2 &>(result.pair(i % OWN_PIXELS, i / OWN_PIXELS));
            halves = __hadd2(halves, __float2half2_rn(0));
        }
#endif
        return result;
    }
    __device__ void keep_if(int pixel, bool kept) {
#pragma unroll
        for (int product = 0; product < GROUP_PRODUCTS; product++)
            pair(pixel, product) = kept ? pair(pixel, product) : 0;
    }
};

// The activations that a kernel is compiled for. Without a branch, one group's activation runs
// between the products of the next.
enum Curves { ONLY_SLOPES, ONLY_MISH, ANY_CURVE };

struct GroupSums {
    float sums[CHAIN_SLABS * GROUP_PRODUCTS * 4];

    __device__ float *of(int slab, int product) {
        return &sums[4 * (slab * GROUP_PRODUCTS + product)];
    }

    GroupSums() = default;
    __device__ explicit GroupSums(const GroupBiases &biases) {
#pragma unroll
        for (int product = 0; product < GROUP_PRODUCTS; product++) {
            float4 bias = biases.chunks[product * QUAD + lane_in_warp() % QUAD];
#pragma unroll
            for (int slab = 0; slab < CHAIN_SLABS; slab++) {
                float *own = of(slab, product);
                own[0] = bias.x, own[1] = bias.y, own[2] = bias.z, own[3] = bias.w;
            }
        }
    }

    __device__ void add(const GroupValues &values, const GroupWeights &weights) {
#pragma unroll
        for (int product = 0; product < GROUP_PRODUCTS; product++) {
            uint4 chunk = weights.chunks[product * WARP_SIZE + lane_in_warp()];
#pragma unroll
            for (int slab = 0; slab < CHAIN_SLABS; slab++)
                mma(of(slab, product), values.operands[slab][0], chunk.x, chunk.y);
#pragma unroll
            for (int slab = 0; slab < CHAIN_SLABS; slab++)
                mma(of(slab, product), values.operands[slab][1], chunk.z, chunk.w);
        }
    }

    // From a span of int8 values, in the place of the biases and of add(). A lane's chunk of the
    // weights has its eight for each of the two groups, and that of the biases two factors too.
    __device__ GroupSums(const Bytes (&values)[2][OWN_PIXELS], const GroupWeights &weights,
                         const GroupBiases &biases) {
#pragma unroll
        for (int product = 0; product < GROUP_PRODUCTS; product++) {
            uint4 chunk = weights.chunks[product * WARP_SIZE + lane_in_warp()];
            float4 terms = biases.chunks[product * QUAD + lane_in_warp() % QUAD];
#pragma unroll
            for (int slab = 0; slab < CHAIN_SLABS; slab++) {
                int integers[4] = {};
#pragma unroll
                for (int group = 0; group < 2; group++) {
                    Bytes upper = values[group][2 * slab], lower = values[group][2 * slab + 1];
                    mma(integers, {upper.at[0], lower.at[0], upper.at[1], lower.at[1]},
                        group ? chunk.z : chunk.x, group ? chunk.w : chunk.y);
                }
#pragma unroll
                for (int i = 0; i < 4; i++)
                    of(slab, product)[i] = fmaf(float(integers[i]), i % 2 ? terms.z : terms.x,
                                                i % 2 ? terms.w : terms.y);
            }
        }
    }

    // A sum that is not finite gives a value that is not. So an overflow anywhere in a chain
    // reaches its end, and only that has to be watched.
    template <Curves Known>
    __device__ GroupValues activated(Epilogue epilogue) const {
        if (Known != ANY_CURVE) epilogue.curve = Known == ONLY_MISH ? DNT_MISH : DNT_LEAKY;
        GroupSums result = *this;
        epilogue.activate(result.sums);
        if (epilogue.curve == DNT_RELU6 || epilogue.curve == DNT_LOGISTIC) {
#pragma unroll
            for (int i = 0; i < int(sizeof sums / sizeof *sums); i++)
                result.sums[i] = fmaf(0, sums[i], result.sums[i]);
        }
        return result.narrowed();
    }

    __device__ GroupValues narrowed() {
        GroupValues values;
#pragma unroll
        for (int pixel = 0; pixel < OWN_PIXELS; pixel++)
#pragma unroll
            for (int product = 0; product < GROUP_PRODUCTS; product++) {
                const float *own = of(pixel / 2, product) + pixel % 2 * 2;
                values.pair(pixel, product) = as_halves(own[0], own[1]);
            }
        return values;
    }
};

} // namespace dnt::stem
