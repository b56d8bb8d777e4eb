// Lists the ways in which a convolution can run, and takes the cheapest by the cost model.
#include "conv/cost.cuh"
#include "runtime/operators.cuh"

#include <iterator>
#include <stdio.h>

namespace dnt {
namespace {

// Beyond these the direct kernel's repeated reads lose, even with a pool's launch to gain.
constexpr int DEEPEST_DIRECT = 32;
constexpr int DEEPEST_POOLED = 144;

class Choices {
  public:
    Choices(const dnt_op &op, dnt_tiling *tilings)
        : op_(op), card_(current_card()), filter_(op.filter_shape), tilings_(tilings) {}

    int list() {
        if (dnt_is_depthwise(op_.filter_shape)) return only(DNT_DEPTHWISE_KERNEL);
        if (op_.type == DNT_F32) return only(DNT_FP32_KERNEL);
        if (op_.then_pool || op_.filter_shape.padded_inputs == 4) return only(DNT_DIRECT_KERNEL);
        if (filter_.depth <= DEEPEST_DIRECT) offer({DNT_DIRECT_KERNEL, 0, 1, 1, false});
        for (int shape = 0; shape < int(std::size(MMA_SHAPES)); shape++)
            offer_shape(DNT_MMA_KERNEL, shape);
        for (int shape = 0;
             shape < int(std::size(WGMMA_SHAPES)) && card_.hopper && suits_wgmma(op_); shape++)
            offer_shape(DNT_WGMMA_KERNEL, shape);
        return count_;
    }

  private:
    int only(int kernel) {
        tilings_[0] = {kernel, 0, 1, 1, false};
        return 1;
    }

    void offer(dnt_tiling tiling) {
        double cost = Cost(op_, tiling, card_).microseconds();
        tilings_[count_++] = tiling;
        if (cost >= best_) return;
        best_ = cost;
        tilings_[count_ - 1] = tilings_[0];
        tilings_[0] = tiling;
    }

    void offer_shape(int kernel, int index) {
        bool wgmma = kernel == DNT_WGMMA_KERNEL;
        TileShape shape = shape_of({kernel, index, 1, 1, false});
        if (shape.width >= 2 * filter_.rows && shape.width > (wgmma ? 32 : 64)) return;
        int tiles = dnt_divide_up(dnt_pixels(dnt_convolved(&op_)), shape.height) *
                    dnt_divide_up(filter_.rows, shape.width);
        int most_resident = wgmma ? wgmma_most_resident(shape.height, shape.width) : 2;
        size_t spilled = size_t(shape.height) * shape.width * sizeof(float);
        for (int resident = 1; resident <= most_resident; resident++) {
            int stages = stages_that_fit(card_, shape, resident);
            if (stages < 2 ||
                (!wgmma && resident == 1 && stages_that_fit(card_, shape, 2) >= MOST_MMA_STAGES))
                continue;
            offer({kernel, index, 1, resident, false});
            if (wgmma && tiles > card_.multiprocessors * resident)
                offer({kernel, index, 1, resident, true});
            for (int splits = 2; splits <= min(MOST_SPLITS, filter_.blocks) &&
                                 tiles <= 2 * card_.multiprocessors / splits;
                 splits++) {
                bool fits = wgmma
                                ? spilled <= size_t(min(stages, MOST_STAGES)) * shape.stage_bytes()
                                : COUNTER_BYTES + spilled * tiles * splits <= WORKSPACE_BYTES;
                if (fits) offer({kernel, index, splits, resident, false});
            }
        }
    }

    const dnt_op &op_;
    Card card_;
    FilterLayout filter_;
    dnt_tiling *tilings_;
    int count_ = 0;
    double best_ = INFINITY;
};

} // namespace

bool fuses_pool(const dnt_op *convolution) {
    dnt_filter_shape shape = convolution->filter_shape;
    return convolution->type == DNT_F16 && !dnt_is_depthwise(shape) &&
           FilterLayout(shape).depth <= DEEPEST_POOLED;
}

dnt_status convolve(const dnt_op &given, const dnt_launch &how) {
    dnt_op op = given;
    if (op.tiling.kernel == DNT_UNCHOSEN) {
        dnt_tiling tilings[DNT_MOST_TILINGS];
        dnt_list_tilings(&op, tilings);
        op.tiling = tilings[0];
    }
    switch (op.tiling.kernel) {
    case DNT_DIRECT_KERNEL: return convolve_directly(op, how);
    case DNT_MMA_KERNEL: return convolve_with_mma(op, how);
    case DNT_WGMMA_KERNEL: return convolve_with_wgmma(op, how);
    case DNT_DEPTHWISE_KERNEL: return convolve_depthwise(op, how);
    default: return convolve_floats(op, how);
    }
}

} // namespace dnt

int dnt_list_tilings(const dnt_op *op, dnt_tiling tilings[DNT_MOST_TILINGS]) {
    return dnt::Choices(*op, tilings).list();
}

void dnt_describe_tiling(dnt_tiling tiling, char *text, size_t room) {
    static const char *const names[] = {"", "direct", "mma", "wgmma", "depthwise", "fp32"};
    if (tiling.kernel != DNT_MMA_KERNEL && tiling.kernel != DNT_WGMMA_KERNEL) {
        snprintf(text, room, "%s", names[tiling.kernel]);
        return;
    }
    dnt::TileShape shape = dnt::shape_of(tiling);
    snprintf(text, room, "%s %dx%d split %d resident %d%s", names[tiling.kernel], shape.height,
             shape.width, tiling.splits, tiling.resident, tiling.persistent ? " persistent" : "");
}
