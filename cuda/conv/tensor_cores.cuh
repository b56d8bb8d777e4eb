// tiled.cuh in fp16 or int8 with mma.sync, for compute capability 7.5 and later.
#pragma once
#include "conv/matrices.cuh"
#include "conv/tiled.cuh"

#include <iterator>

namespace dnt {

constexpr int PRODUCT_BYTES = 16 * sizeof(half); // of a row, in one mma.sync

// For the input, ldmatrix's four matrices are the quarters of 16 pixels by 16 values of k; for the
// filter, two 16x8 operands.
template <class T, size_t Index>
class TensorCores {
  public:
    using S = Tiling<T, MMA_SHAPES, Index, PRODUCT_BYTES>;
    enum { SLABS = S::WARP_HEIGHT / 16, PAIRS = S::WARP_WIDTH / 16 };
    struct Operands {
        unsigned inputs[SLABS][4], filters[PAIRS][4];
    };

    __device__ static int lane() { return lane_in_warp(); }

    __device__ TensorCores(const Gemm &gemm, WarpPlace place, int pixel) {
        int row = place.row + lane() % 16, chunk = 2 * place.layer;
        filter_ =
            S::INPUT_BYTES + chunk_offset<S::ROW_BYTES>(place.column + lane() / 16 * 8 + lane() % 8,
                                                        chunk + lane() / 8 % 2);
        centre_ = chunk_offset<S::ROW_BYTES>(row + S::TAPS / 2, chunk + lane() / 16);
#pragma unroll
        for (int slab = 0; slab < SLABS && S::TAPS > 1; slab++, row += 16) {
            int rest = pixel + row, x = gemm.out_width.split(rest);
            sides_[0][slab] =
                or_zeros(chunk_offset<S::ROW_BYTES>(row, chunk + lane() / 16), x == 0);
            sides_[1][slab] = or_zeros(chunk_offset<S::ROW_BYTES>(row + 2, chunk + lane() / 16),
                                       x == gemm.out_width.value - 1);
        }
    }

    __device__ Operands read(const char *ring, int stage, int slice) const {
        constexpr int SLAB_BYTES = 16 * S::ROW_BYTES;
        int tap = slice / S::TAP_SLICES;
        // The swizzle is an exclusive or too, so this one moves along a row.
        unsigned start = shared_address(ring) + stage,
                 along = slice % S::TAP_SLICES * S::DEEP * PRODUCT_BYTES;
        Operands operands;
#pragma unroll
        for (int slab = 0; slab < SLABS; slab++)
            load_matrices(operands.inputs[slab], tap == S::TAPS / 2
                                                     ? start + (centre_ ^ along) + slab * SLAB_BYTES
                                                     : start + (sides_[tap / 2][slab] ^ along));
#pragma unroll
        for (int pair = 0; pair < PAIRS; pair++)
            load_matrices(operands.filters[pair], start + (filter_ ^ along) + pair * SLAB_BYTES +
                                                      tap * S::WIDTH * S::ROW_BYTES);
        return operands;
    }

    template <class WarpTile>
    __device__ static void multiply(WarpTile &tile, const Operands &operands) {
#pragma unroll
        for (int column = 0; column < 2 * PAIRS; column++)
#pragma unroll
            for (int i = 0; i < SLABS; i++) {
                // Back and forth, so that each product shares an operand with the one before.
                int slab = column % 2 ? SLABS - 1 - i : i;
                const unsigned *filter = operands.filters[column / 2] + column % 2 * 2;
                mma(&tile.accumulators()[slab][4 * column], operands.inputs[slab], filter[0],
                    filter[1]);
            }
    }

  private:
    // Beyond the picture's edge a lane reads zeros, from the banks that it would have used.
    __device__ static unsigned or_zeros(unsigned offset, bool outside) {
        return outside ? (S::HEIGHT + 2) * S::ROW_BYTES + offset % BANK_BYTES : offset;
    }

    // Within a stage: this lane's row of the filter, and of the input for each tap.
    unsigned filter_, centre_, sides_[2][SLABS];
};

template <class T>
struct WithTensorCores {
    template <size_t Index>
    using Products = TensorCores<T, Index>;

    static dnt_status convolve(const Convolution &conv, Queue queue) {
        return convolve_in_tiles<T, Products>(conv, queue,
                                              std::make_index_sequence<std::size(MMA_SHAPES)>());
    }
};

} // namespace dnt
