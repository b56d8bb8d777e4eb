// tiled.cuh in fp32, for cards without tensor cores and for fp32 mode. A thread has the same runs
// of its warp's tile as tensor cores would give it, and sums each by itself.
#include "conv/tiled.cuh"

#include <iterator>

namespace dnt {
namespace {

template <size_t Index>
class FloatUnits {
  public:
    using S = Tiling<float, FP32_SHAPES, Index, CHUNK_BYTES>;
    static constexpr int ROWS = S::WARP_HEIGHT / 8, GROUPS = S::WARP_WIDTH / CHANNEL_GROUP;
    static constexpr int SLICE = CHUNK_BYTES / sizeof(float), K_BYTES = S::WIDTH * sizeof(float);
    struct Operands {
        Pack<float, SLICE> inputs[ROWS];
        Channels filters[SLICE][GROUPS];
    };

    // A 16-byte read of shared memory takes half the time if each lane shares its address with the
    // lane 1 away, or each with the lane 2 away. In this order filters do the one, inputs the
    // other.
    __device__ static int lane() {
        return int((threadIdx.x & 0b11000) | (threadIdx.x & 0b110) >> 1 | (threadIdx.x & 1) << 2);
    }

    __device__ FloatUnits(const Gemm &, WarpPlace place, int)
        : input_(chunk_offset<S::ROW_BYTES>(place.row + lane() / 4, place.layer)),
          filter_(S::INPUT_BYTES + place.layer * SLICE * K_BYTES +
                  (place.column + lane() % 4 * DNT_CHANNEL_PACK) * sizeof(float)) {}

    __device__ Operands read(const char *ring, int stage, int slice) const {
        const char *inputs = ring + ((stage + input_) ^ (slice * S::DEEP * CHUNK_BYTES)),
                   *filters = ring + (stage + filter_) + slice * S::DEEP * SLICE * K_BYTES;
        Operands operands;
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            operands.inputs[row] =
                load_pack<SLICE>(reinterpret_cast<const float *>(inputs + 8 * row * S::ROW_BYTES));
#pragma unroll
        for (int k = 0; k < SLICE; k++)
#pragma unroll
            for (int group = 0; group < GROUPS; group++)
                operands.filters[k][group] = load_pack<DNT_CHANNEL_PACK>(
                    reinterpret_cast<const float *>(filters + k * K_BYTES) + group * CHANNEL_GROUP);
        return operands;
    }

    template <class WarpTile>
    __device__ static void multiply(WarpTile &tile, const Operands &operands) {
#pragma unroll
        for (int k = 0; k < SLICE; k++)
#pragma unroll
            for (int row = 0; row < ROWS; row++)
#pragma unroll
                for (int i = 0; i < GROUPS * DNT_CHANNEL_PACK; i++) {
                    int group = i / DNT_CHANNEL_PACK, channel = i % DNT_CHANNEL_PACK;
                    tile.sums[row / 2][tile.sum_index(group, row % 2, channel)] +=
                        operands.inputs[row].at[k] * operands.filters[k][group].at[channel];
                }
    }

  private:
    unsigned input_, filter_; // where this thread's operands start within a stage
};

} // namespace

dnt_status convolve_floats(const Convolution &conv, Queue queue) {
    return convolve_in_tiles<float, FloatUnits>(conv, queue,
                                                std::make_index_sequence<std::size(FP32_SHAPES)>());
}

} // namespace dnt
