// Lists the kernels that can run a convolution on a card, and names them.
#pragma once
#include "conv/hopper/plan.cuh"

#include <iterator>
#include <stdio.h>

namespace dnt {

class Candidates {
  public:
    Candidates(const Convolution &conv, const Card &card, dnt_candidate *candidates)
        : conv_(conv), card_(card), filter_(conv.filter_shape), candidates_(candidates) {}

    int list() {
        if (conv_.follower_outputs) return offer_hoppers();
        if (dnt_is_depthwise(conv_.filter_shape)) return only(DEPTHWISE_KERNEL);
        if (conv_.in.type == DNT_F32) {
            for (int shape = 0; shape < int(std::size(FP32_SHAPES)); shape++)
                offer_tiled(FP32_KERNEL, shape);
            return count_;
        }
        if (conv_.then_pool || conv_.filter_shape.padded_inputs == 4) {
            offer({DIRECT_KERNEL, 0, 1, 1, false});
            return conv_.then_pool && suits_pooled_wgmma(conv_) ? offer_hoppers() : count_;
        }
        if (filter_.depth <= DEEPEST_DIRECT) offer({DIRECT_KERNEL, 0, 1, 1, false});
        for (int shape = 0; shape < int(std::size(MMA_SHAPES)); shape++)
            offer_tiled(MMA_KERNEL, shape);
        return offer_hoppers();
    }

  private:
    int only(Family family) {
        candidates_[0] = {{family, 0, 1, 1, false}, 0};
        return 1;
    }

    void offer(dnt_kernel kernel) {
        if (count_ < DNT_MOST_CANDIDATES) candidates_[count_++] = {kernel, 0};
    }

    // The type has the tile, more than half of it has channels, and they are all of one band.
    bool fills(TileShape shape) const {
        if (!shape.serves(conv_.is_int8)) return false;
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

    int offer_hoppers() {
        if (!card_.hopper || !suits_wgmma(conv_)) return count_;
        for (int index = 0; index < int(std::size(WGMMA_SHAPES)); index++) {
            TileShape shape = WGMMA_SHAPES[index];
            if ((shape.window == POOLED) == conv_.then_pool)
                offer_warpgroups(WGMMA_KERNEL, index,
                                 wgmma_most_resident(shape.height, shape.width));
        }
        for (int index = 0; index < int(std::size(HALO_SHAPES)); index++) {
            TileShape shape = HALO_SHAPES[index];
            if (suits_halo(conv_, shape))
                offer_warpgroups(HALO_KERNEL, index, halo_most_resident(shape.height, shape.width));
        }
        return count_;
    }

    // A follower needs all of a pixel's channels from one block.
    bool leads_to_follower(TileShape shape) const {
        return dnt_round_up(filter_.rows, BLOCK_K) == shape.width;
    }

    void offer_warpgroups(Family family, int index, int most_resident) {
        TileShape shape = shape_of({family, index, 1, 1, false});
        if (!fills(shape) || (conv_.follower_outputs && !leads_to_follower(shape))) return;
        int tiles = count_tiles(conv_, shape);
        int most_splits =
            conv_.follower_outputs ? 1 : min(MOST_SPLITS, 2 * card_.multiprocessors / tiles);
        auto offer_if_fitting = [&](dnt_kernel kernel) {
            if (WarpgroupPlan(conv_, kernel, card_).fits) offer(kernel);
        };
        for (int resident = 1; resident <= most_resident; resident++) {
            offer_if_fitting({family, index, 1, resident, false});
            if (tiles > card_.multiprocessors * resident)
                offer_if_fitting({family, index, 1, resident, true});
            for (int splits = 2; splits <= most_splits; splits++)
                offer_if_fitting({family, index, splits, resident, false});
        }
    }

    const Convolution &conv_;
    const Card &card_;
    FilterLayout filter_;
    dnt_candidate *candidates_;
    int count_ = 0;
};

inline void name_kernel(dnt_kernel kernel, char *text, size_t room) {
    static const char *const names[] = {"direct",    "mma",     "wgmma",    "halo",
                                        "depthwise", "fp32",    "stem",     "bottleneck",
                                        "pool",      "combine", "rearrange"};
    TileShape shape = shape_of(kernel);
    if (kernel.family == WGMMA_KERNEL || kernel.family == HALO_KERNEL)
        snprintf(text, room, "%s %dx%d%s split %d resident %d%s", names[kernel.family],
                 shape.height, shape.width, shape.window == FRAMED ? " framed" : "", kernel.splits,
                 kernel.resident, kernel.persistent ? " persistent" : "");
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
