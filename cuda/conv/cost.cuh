// How long a kernel will take for a convolution. The terms follow the hardware, and know nothing of
// any model. Their constants were fitted on Hopper to what `bench-network ... tilings` prints.
#pragma once
#include "conv/kernels.cuh"

namespace dnt {

inline TileShape shape_of(dnt_kernel kernel) {
    if (kernel.family == DIRECT_KERNEL) return {DIRECT_HEIGHT, CHANNEL_GROUP, 1, 1};
    return kernel.family == WGMMA_KERNEL ? WGMMA_SHAPES[kernel.tile] : MMA_SHAPES[kernel.tile];
}

// Times are in microseconds. A kilosum is 1024 of a tile's sums, and a block is BLOCK_K values of
// k.
namespace fitted {

constexpr double MEMORY_BYTES_PER_MICROSECOND = 3.6e6; // above the card's DRAM, since L2 helps

namespace wgmma {
// For one block, on the three units that can bound it.
constexpr double READ_OPERAND_ROW = 0.00079, FILL_KILOBYTE = 0.0085, GATHER_ROW = 0.0017;
constexpr double LOAD_LATENCY = 0.49; // shared among the stages in flight
constexpr double EPILOGUE = 0.16, EPILOGUE_KILOSUM = 0.087;
constexpr double CLUSTER_SUM = 0.64, CLUSTER_SUM_KILOSUM = 0.133;
constexpr double BLOCK_START = 0.2; // which a persistent block pays only once
// A block that fills its multiprocessor keeps the next layer from starting early.
constexpr double LAUNCH_ALONE = 1.03, LAUNCH_BESIDE_OTHERS = 0.8;
constexpr double SPLIT_FACTOR = 1.16, SHORTCUT_FACTOR = 1.32, SHARING_FACTOR = 1.19;
constexpr double UNHIDDEN_EPILOGUE = 0.81;
// A cluster lies within one graphics processing cluster (GPC), of about 16 multiprocessors.
constexpr int GPC_USABLE = 16, GPC_WITH_LEFTOVERS = 17;
} // namespace wgmma

namespace mma {
constexpr double MULTIPLY_KILOSUM = 0.007, FILL_KILOBYTE = 0.0157, BLOCK_LATENCY = 0.094;
constexpr double EPILOGUE_KILOSUM = 0.138, SPLIT_SUM = 1.81, SPLIT_SUM_KILOSUM = 0.063;
constexpr double LAUNCH_ALONE = 1.57, LAUNCH_BESIDE_OTHERS = 1.15;
constexpr double UNHIDDEN_EPILOGUE = 0.64;
constexpr int RESERVED_SHARED_BYTES = 1024; // by CUDA, for each thread block
} // namespace mma

namespace direct {
constexpr double LAUNCH = 1.2, TILE = 0.1;
} // namespace direct

} // namespace fitted

// Near the larger of two times, and a little more where they are alike.
inline double soft_maximum(double a, double b) {
    return pow(pow(a, 4) + pow(b, 4), 0.25);
}

class Cost {
  public:
    Cost(const Convolution &conv, dnt_kernel kernel, const Card &card)
        : conv_(conv), kernel_(kernel), card_(card), shape_(shape_of(kernel)),
          filter_(conv.filter_shape), pixels_(dnt_pixels(conv.result)),
          blocks_(dnt_divide_up(filter_.blocks, kernel.splits)),
          tiles_(ceil(pixels_ / shape_.height) * dnt_divide_up(filter_.rows, shape_.width)),
          kilosums_(shape_.height * shape_.width / 1024.0),
          kilobytes_(shape_.stage_bytes() / 1024.0) {}

    double microseconds() const {
        return kernel_.family == WGMMA_KERNEL ? with_wgmma()
               : kernel_.family == MMA_KERNEL ? with_mma()
                                              : direct();
    }

  private:
    // Each multiprocessor takes `turns` tiles, some of them together. It is bound either by one
    // tile's latencies or by the units that all of them keep busy.
    double with_wgmma() const {
        using namespace fitted::wgmma;
        int splits = kernel_.splits,
            copies = conv_.window.size == 1 ? 0 : BLOCK_K / tma_box_channels(conv_);
        int stages = min(stages_that_fit(card_, shape_, kernel_.resident), MOST_STAGES);
        int clusters = GPC_USABLE / splits * card_.multiprocessors / GPC_WITH_LEFTOVERS;
        double turns =
            ceil(tiles_ * splits / (splits > 2 ? clusters * splits : card_.multiprocessors));
        double together = fmin(turns, kernel_.resident);

        // Each warpgroup reads its own input rows and all the filter rows.
        double operand_reads = (shape_.height + shape_.down * shape_.width) * READ_OPERAND_ROW,
               filling = kilobytes_ * FILL_KILOBYTE,
               gathering = shape_.height * copies * GATHER_ROW;
        double busy = fmax(operand_reads, fmax(filling, gathering));
        double waited = fmax(busy, LOAD_LATENCY / (stages - 1)) * (splits > 1 ? SPLIT_FACTOR : 1);
        double ending = EPILOGUE + kilosums_ * EPILOGUE_KILOSUM / sqrt(shape_.down) *
                                       (conv_.has_shortcut ? SHORTCUT_FACTOR : 1);
        if (splits > 1)
            ending += CLUSTER_SUM + kilosums_ * CLUSTER_SUM_KILOSUM * (splits - 1) / splits;

        double by_latency =
            turns / together * (blocks_ * waited + ending + (kernel_.persistent ? 0 : BLOCK_START));
        double by_throughput = turns * (blocks_ * busy * (together > 1 ? SHARING_FACTOR : 1) +
                                        ending * UNHIDDEN_EPILOGUE);
        double starting = kernel_.resident == 1 ? LAUNCH_ALONE : LAUNCH_BESIDE_OTHERS;
        return starting + soft_maximum(fmax(by_latency, by_throughput), memory());
    }

    double with_mma() const {
        using namespace fitted::mma;
        int splits = kernel_.splits;
        int stages = min(min(stages_that_fit(card_, shape_, kernel_.resident), MOST_MMA_STAGES),
                         blocks_ + 1);
        int fitting = card_.shared_per_multiprocessor /
                      (stages * shape_.stage_bytes() + RESERVED_SHARED_BYTES);
        double turns = ceil(tiles_ * splits / card_.multiprocessors),
               together = fmin(turns, max(fitting, 1));
        double busy = kilosums_ * MULTIPLY_KILOSUM + kilobytes_ * FILL_KILOBYTE;
        double ending = kilosums_ * EPILOGUE_KILOSUM +
                        (splits > 1 ? SPLIT_SUM + kilosums_ * SPLIT_SUM_KILOSUM * splits : 0);
        double by_latency = turns / together * (blocks_ * (busy + BLOCK_LATENCY) + ending),
               by_throughput = turns * (blocks_ * busy + ending * UNHIDDEN_EPILOGUE);
        return (kernel_.resident == 1 ? LAUNCH_ALONE : LAUNCH_BESIDE_OTHERS) +
               fmax(by_latency, by_throughput) + memory();
    }

    double direct() const {
        return fitted::direct::LAUNCH + tiles_ / card_.multiprocessors * fitted::direct::TILE;
    }

    double memory() const {
        double halves = double(dnt_pixels(conv_.in)) * conv_.filter_shape.padded_inputs +
                        pixels_ * filter_.padded_outputs * (conv_.has_shortcut ? 2 : 1);
        return halves * sizeof(half) / fitted::MEMORY_BYTES_PER_MICROSECOND;
    }

    const Convolution &conv_;
    dnt_kernel kernel_;
    const Card &card_;
    TileShape shape_;
    FilterLayout filter_;
    double pixels_;
    int blocks_; // of k, for each block of the grid
    double tiles_, kilosums_, kilobytes_;
};

} // namespace dnt
