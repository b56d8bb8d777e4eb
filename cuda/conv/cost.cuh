// What a tiling will take, in microseconds. The terms follow the hardware, and know nothing of any
// model; their constants were fitted on Hopper to the times that `bench-network ... tilings`
// prints.
#pragma once
#include "conv/kernels.cuh"

namespace dnt {

inline TileShape shape_of(dnt_tiling tiling) {
    if (tiling.kernel == DNT_DIRECT_KERNEL) return {32, CHANNEL_GROUP, 1, 1};
    return tiling.kernel == DNT_WGMMA_KERNEL ? WGMMA_SHAPES[tiling.shape]
                                             : MMA_SHAPES[tiling.shape];
}

class Cost {
  public:
    Cost(const dnt_op &op, dnt_tiling tiling, const Card &card)
        : op_(op), tiling_(tiling), card_(card), shape_(shape_of(tiling)), filter_(op.filter_shape),
          pixels_(dnt_pixels(dnt_convolved(&op))),
          blocks_(dnt_divide_up(filter_.blocks, tiling.splits)),
          tiles_(ceil(pixels_ / shape_.height) * dnt_divide_up(filter_.rows, shape_.width)),
          kilosums_(shape_.height * shape_.width / 1024.0),
          kilobytes_(shape_.stage_bytes() / 1024.0) {}

    double microseconds() const {
        return tiling_.kernel == DNT_WGMMA_KERNEL ? with_wgmma()
               : tiling_.kernel == DNT_MMA_KERNEL ? with_mma()
                                                  : direct();
    }

  private:
    // Each multiprocessor takes `turns` tiles, some of them together. It is bound either by one
    // tile's latencies or by the units that all of them keep busy.
    double with_wgmma() const {
        int splits = tiling_.splits,
            copies = op_.window.size == 1 ? 0 : BLOCK_K / lanes_of_copy(op_);
        int stages = min(stages_that_fit(card_, shape_, tiling_.resident), MOST_STAGES);
        // A cluster lies within one group of about 16 multiprocessors.
        int clusters = 16 / splits * card_.multiprocessors / 17;
        double turns =
            ceil(tiles_ * splits / (splits > 2 ? clusters * splits : card_.multiprocessors));
        double together = fmin(turns, tiling_.resident);

        double operand_reads = shape_.down * (64 + shape_.width) * 0.00079,
               filling = kilobytes_ * 0.0085, gathering = shape_.height * copies * 0.0017;
        double busy = fmax(operand_reads, fmax(filling, gathering));
        double waited = fmax(busy, 0.49 / (stages - 1)) * (splits > 1 ? 1.16 : 1);
        double ending = 0.16 + kilosums_ * 0.087 / sqrt(shape_.down) * (op_.other.data ? 1.32 : 1);
        if (splits > 1) ending += 0.64 + kilosums_ * 0.133 * (splits - 1) / splits;

        double by_latency =
            turns / together * (blocks_ * waited + ending + (tiling_.persistent ? 0 : 0.2));
        double by_throughput = turns * (blocks_ * busy * (together > 1 ? 1.19 : 1) + ending * 0.81);
        // A block that fills its multiprocessor keeps the next layer from starting early.
        double starting = tiling_.resident == 1 ? 1.03 : 0.8;
        return starting + pow(pow(fmax(by_latency, by_throughput), 4) + pow(memory(), 4), 0.25);
    }

    double with_mma() const {
        int splits = tiling_.splits;
        int stages = min(min(stages_that_fit(card_, shape_, tiling_.resident), MOST_MMA_STAGES),
                         blocks_ + 1);
        int fitting = card_.shared_per_multiprocessor / (stages * shape_.stage_bytes() + 1024);
        double turns = ceil(tiles_ * splits / card_.multiprocessors),
               together = fmin(turns, max(fitting, 1));
        double busy = kilosums_ * 0.007 + kilobytes_ * 0.0157;
        double ending = kilosums_ * 0.138 + (splits > 1 ? 1.81 + kilosums_ * 0.063 * splits : 0);
        double by_latency = turns / together * (blocks_ * (busy + 0.094) + ending),
               by_throughput = turns * (blocks_ * busy + ending * 0.64);
        return (tiling_.resident == 1 ? 1.57 : 1.15) + fmax(by_latency, by_throughput) + memory();
    }

    double direct() const { return 1.2 + tiles_ / card_.multiprocessors * 0.1; }

    double memory() const {
        double halves = double(dnt_pixels(op_.in)) * op_.filter_shape.input_lanes +
                        pixels_ * filter_.lanes * (op_.other.data ? 2 : 1);
        return 2 * halves / 3.6e6;
    }

    const dnt_op &op_;
    dnt_tiling tiling_;
    const Card &card_;
    TileShape shape_;
    FilterLayout filter_;
    double pixels_;
    int blocks_; // of k, for each block of the grid
    double tiles_, kilosums_, kilobytes_;
};

} // namespace dnt
