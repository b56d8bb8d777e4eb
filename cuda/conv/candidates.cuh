// Lists the kernels that can run a convolution on a card, and names them.
#pragma once
#include "conv/kernels.cuh"

#include <iterator>
#include <stdio.h>

namespace dnt {

// Beyond this sum the direct kernel's repeated reads lose.
constexpr int DEEPEST_DIRECT = 32;

class Candidates {
  public:
    Candidates(const Convolution &conv, const Card &card, dnt_candidate *candidates)
        : conv_(conv), card_(card), filter_(conv.filter_shape), candidates_(candidates) {}

    int list() {
        if (dnt_is_depthwise(conv_.filter_shape)) return only(DEPTHWISE_KERNEL);
        if (conv_.in.type == DNT_F32) {
            for (int shape = 0; shape < int(std::size(FP32_SHAPES)); shape++)
                offer_tiled(FP32_KERNEL, shape);
            return count_;
        }
        if (conv_.then_pool || conv_.filter_shape.padded_inputs == 4) return only(DIRECT_KERNEL);
        if (filter_.depth <= DEEPEST_DIRECT) offer({DIRECT_KERNEL, 0, 1, 1, false});
        for (int shape = 0; shape < int(std::size(MMA_SHAPES)); shape++)
            offer_tiled(MMA_KERNEL, shape);
        for (int shape = 0;
             shape < int(std::size(WGMMA_SHAPES)) && card_.hopper && suits_wgmma(conv_); shape++)
            offer_wgmma(shape);
        return count_;
    }

  private:
    int only(Family family) {
        candidates_[0] = {{family, 0, 1, 1, false}, 0};
        return 1;
    }

    void offer(dnt_kernel kernel) {
        if (count_ < DNT_MOST_CANDIDATES) candidates_[count_++] = {kernel, 0};
    }

    // More than half of the tile has channels, and they are all of one band.
    bool fills(TileShape shape) const {
        return filter_.bands > 1 ? filter_.rows / filter_.bands % shape.width == 0
                                 : shape.width < 2 * filter_.rows;
    }

    void offer_tiled(Family family, int index) {
        TileShape shape = shape_of({family, index, 1, 1, false});
        if (!fills(shape) || !suits(conv_, shape)) return;
        int most = tiled_most_resident(shape, conv_.in.type, card_.code);
        for (int splits = 1; splits <= MOST_SPLITS; splits++) {
            // Fewer blocks on a multiprocessor are worth trying only if each gets more stages.
            for (int resident = most, stages = 0; resident > 0; resident--) {
                dnt_kernel kernel = {family, index, splits, resident, false};
                TiledPlan plan(conv_, kernel, card_);
                if (splits > 1 && !can_split(plan, splits)) return;
                if (plan.shared_bytes > shared_bytes_each(card_, resident) || plan.stages == stages)
                    continue;
                stages = plan.stages;
                offer(kernel);
            }
        }
    }

    bool can_split(const TiledPlan &plan, int splits) const {
        constexpr int MOST_TURNS = 12; // behind which the last hardly counts
        // In a batch all tiles are split or none, so that a picture has the same bits in any place.
        if (conv_.in.n > 1 && plan.split_tiles < plan.tiles) return false;
        TileShape shape = plan.shape;
        // Warps that share a sum may spill up to a run each more than there are.
        size_t spilled = shape.sum_bytes() +
                         (shape.deep > 1 ? shape.threads() * DNT_CHANNEL_PACK * sizeof(float) : 0);
        int blocks = plan.split_tiles * splits;
        return splits <= plan.steps && blocks > 0 && blocks <= 2 * card_.multiprocessors &&
               plan.tiles < MOST_TURNS * card_.multiprocessors &&
               plan.split_tiles * sizeof(int) <= COUNTER_BYTES &&
               COUNTER_BYTES + spilled * blocks <= WORKSPACE_BYTES;
    }

    void offer_wgmma(int index) {
        TileShape shape = WGMMA_SHAPES[index];
        if (!fills(shape)) return;
        int tiles = count_tiles(conv_, shape);
        for (int resident = 1; resident <= wgmma_most_resident(shape.height, shape.width);
             resident++) {
            int stages = min(stages_that_fit(card_, shape, resident), MOST_STAGES);
            if (stages < 2) continue;
            offer({WGMMA_KERNEL, index, 1, resident, false});
            if (tiles > card_.multiprocessors * resident)
                offer({WGMMA_KERNEL, index, 1, resident, true});
            for (int splits = 2; splits <= min(MOST_SPLITS, filter_.blocks) &&
                                 tiles <= 2 * card_.multiprocessors / splits &&
                                 shape.sum_bytes() <= stages * shape.stage_bytes();
                 splits++)
                offer({WGMMA_KERNEL, index, splits, resident, false});
        }
    }

    const Convolution &conv_;
    const Card &card_;
    FilterLayout filter_;
    dnt_candidate *candidates_;
    int count_ = 0;
};

inline void name_kernel(dnt_kernel kernel, char *text, size_t room) {
    static const char *const names[] = {"direct", "mma",  "wgmma",   "depthwise",
                                        "fp32",   "pool", "combine", "rearrange"};
    TileShape shape = shape_of(kernel);
    if (kernel.family == WGMMA_KERNEL)
        snprintf(text, room, "wgmma %dx%d split %d resident %d%s", shape.height, shape.width,
                 kernel.splits, kernel.resident, kernel.persistent ? " persistent" : "");
    else if (kernel.family == MMA_KERNEL || kernel.family == FP32_KERNEL)
        snprintf(text, room, "%s %dx%dx%d%s warps %dx%dx%d split %d resident %d",
                 names[kernel.family], shape.height, shape.width,
                 shape.row_bytes / (kernel.family == MMA_KERNEL ? 2 : 4),
                 shape.window == THREE_TAPS ? "x3" : "", shape.down, shape.across, shape.deep,
                 kernel.splits, kernel.resident);
    else
        snprintf(text, room, "%s", names[kernel.family]);
}

} // namespace dnt
