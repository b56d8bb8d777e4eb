// The stem's first layer, from global memory to the second layer's operands.
//
// A row is made as its even and its odd columns. The second layer has a stride of 2, so those are
// its middle and its right taps. The left taps are the odd columns again, one place on.
#pragma once
#include "conv/stem/filters.cuh"

namespace dnt::stem {

// The second layer's operands from one row of the first.
struct Taps {
    GroupValues left, middle, right;

    // The second slab's left neighbours are the first as it is. The first's are a quad away.
    __device__ void find_left() {
        int lane = lane_in_warp(), neighbour = (lane + WARP_SIZE - QUAD) % WARP_SIZE;
#pragma unroll
        for (int product = 0; product < GROUP_PRODUCTS; product++) {
            unsigned upper = right.pair(2, product), lower = right.pair(3, product);
            left.pair(0, product) = __shfl_sync(FULL_WARP, upper, neighbour);
            left.pair(1, product) =
                __shfl_sync(FULL_WARP, lane < WARP_SIZE - QUAD ? lower : upper, neighbour);
            left.pair(2, product) = right.pair(0, product);
            left.pair(3, product) = right.pair(1, product);
        }
    }
};

// Makes the first layer's rows within a strip, one after the other.
template <int Stride, Curves Known>
class FirstLayer {
  public:
    __device__ FirstLayer(const Job &job, int strip, int y) : job_(job) {
#pragma unroll
        for (int pixel = 0; pixel < OWN_PIXELS; pixel++) {
            Column column(job, strip, pixel);
            if (column.exists && 2 * column.x + 1 < job.first_width) has_right_ |= 1 << pixel;
#pragma unroll
            for (int quad = 0; quad < QUADS; quad++) {
                int x = (2 * column.x + quad) * Stride - 1 + lane_in_warp() % QUAD;
                bool inside = column.exists && unsigned(x) < unsigned(job.in_width);
                sources_[quad][pixel] = inside ? column.n * job.in_height * job.in_width + x : 0;
                if (inside) has_input_ |= 1 << (quad * OWN_PIXELS + pixel);
            }
        }
        has_edge_ = __any_sync(FULL_WARP, has_right_ != (1 << OWN_PIXELS) - 1);
        fetch(y);
#pragma unroll
        for (int dy = 0; dy < KEPT; dy++)
            window_[Stride + dy] = padded(load(input_row(y, dy)), input_row(y, dy));
    }

    // Starts to load what row y needs beyond the row before it.
    __device__ void fetch(int y) {
#pragma unroll
        for (int dy = KEPT; dy < WINDOW; dy++)
            fetched_[dy - KEPT] = load(input_row(y, dy));
    }

    __device__ Taps make_row(const Filters &filters, int y) {
#pragma unroll
        for (int dy = 0; dy < WINDOW; dy++)
            window_[dy] =
                dy < KEPT ? window_[Stride + dy] : padded(fetched_[dy - KEPT], input_row(y, dy));
        Taps taps;
        taps.right = sums(filters, 1).template activated<Known>(job_.first.epilogue);
        taps.middle = sums(filters, 0).template activated<Known>(job_.first.epilogue);
        bool inside = unsigned(y) < unsigned(job_.first_height);
        if (has_edge_ || !inside) {
#pragma unroll
            for (int pixel = 0; pixel < OWN_PIXELS; pixel++) {
                taps.middle.keep_if(pixel, inside);
                taps.right.keep_if(pixel, inside && has_right_ >> pixel & 1);
            }
        }
        taps.find_left();
        return taps;
    }

  private:
    static constexpr int QUADS = quads_for_both_parities(Stride);
    static constexpr int KEPT = WINDOW - Stride; // input rows that the next row needs again
    struct InputRow {
        uint2 pixels[QUADS][OWN_PIXELS];
    };

    __device__ static int input_row(int y, int dy) {
        return y * Stride - 1 + dy;
    }

    // Outside the picture it loads other pixels. Only `padded` waits for them, and drops them.
    __device__ InputRow load(int y) const {
        unsigned start = min(unsigned(y), unsigned(job_.in_height - 1)) * job_.in_width;
        InputRow row;
#pragma unroll
        for (int quad = 0; quad < QUADS; quad++)
#pragma unroll
            for (int pixel = 0; pixel < OWN_PIXELS; pixel++)
                row.pixels[quad][pixel] = job_.pixels[start + sources_[quad][pixel]];
        return row;
    }

    __device__ InputRow padded(InputRow row, int y) const {
        unsigned inside = unsigned(y) < unsigned(job_.in_height) ? has_input_ : 0;
#pragma unroll
        for (int quad = 0; quad < QUADS; quad++)
#pragma unroll
            for (int pixel = 0; pixel < OWN_PIXELS; pixel++)
                if (!(inside & 1 << (quad * OWN_PIXELS + pixel))) row.pixels[quad][pixel] = {};
        return row;
    }

    __device__ GroupSums sums(const Filters &filters, int parity) const {
        GroupSums sums(filters.first_biases);
#pragma unroll
        for (int dy = 0; dy < WINDOW; dy++)
#pragma unroll
            for (int product = 0; product < GROUP_PRODUCTS; product += 2) {
                uint4 chunk =
                    filters.first[QUADS == 1 ? parity : 0][dy][product / 2][lane_in_warp()];
#pragma unroll
                for (int slab = 0; slab < CHAIN_SLABS; slab++) {
                    const uint2 *own = window_[dy].pixels[parity % QUADS] + 2 * slab;
                    unsigned operand[] = {own[0].x, own[1].x, own[0].y, own[1].y};
                    mma(sums.of(slab, product), operand, chunk.x, chunk.y);
                    mma(sums.of(slab, product + 1), operand, chunk.z, chunk.w);
                }
            }
        return sums;
    }

    const Job &job_;
    unsigned sources_[QUADS][OWN_PIXELS];    // in the input's top row
    unsigned has_input_ = 0, has_right_ = 0; // a bit for each source, and for each pixel
    bool has_edge_;
    InputRow window_[WINDOW], fetched_[Stride];
};

} // namespace dnt::stem
