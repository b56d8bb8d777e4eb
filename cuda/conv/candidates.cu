// Answers the passes: what is worth fusing, and which kernels can run a task at what cost.
#include "conv/cost.cuh"

#include <iterator>
#include <stdio.h>

namespace dnt {
namespace {

// Beyond these the direct kernel's repeated reads lose, even with a pool's launch to gain.
constexpr int DEEPEST_DIRECT = 32;
constexpr int DEEPEST_POOLED = 144;
// Raise it when a change to the kernels outdates what was measured on them.
constexpr int KERNEL_REVISION = 1;

class Candidates {
  public:
    Candidates(const Convolution &conv, dnt_candidate *candidates)
        : conv_(conv), card_(current_card()), filter_(conv.filter_shape), candidates_(candidates) {}

    int list() {
        if (dnt_is_depthwise(conv_.filter_shape)) return only(DEPTHWISE_KERNEL);
        if (conv_.in.type == DNT_F32) return only(FP32_KERNEL);
        if (conv_.then_pool || conv_.filter_shape.padded_inputs == 4) return only(DIRECT_KERNEL);
        if (filter_.depth <= DEEPEST_DIRECT) offer({DIRECT_KERNEL, 0, 1, 1, false});
        for (int shape = 0; shape < int(std::size(MMA_SHAPES)); shape++)
            offer_shape(MMA_KERNEL, shape);
        for (int shape = 0;
             shape < int(std::size(WGMMA_SHAPES)) && card_.hopper && suits_wgmma(conv_); shape++)
            offer_shape(WGMMA_KERNEL, shape);
        return count_;
    }

  private:
    int only(Family family) {
        candidates_[0] = {{family, 0, 1, 1, false}, 0};
        return 1;
    }

    void offer(dnt_kernel kernel) {
        candidates_[count_++] = {kernel, Cost(conv_, kernel, card_).microseconds()};
    }

    void offer_shape(Family family, int index) {
        bool wgmma = family == WGMMA_KERNEL;
        TileShape shape = shape_of({family, index, 1, 1, false});
        if (shape.width >= 2 * filter_.rows && shape.width > (wgmma ? 32 : 64)) return;
        int tiles = dnt_divide_up(dnt_pixels(conv_.result), shape.height) *
                    dnt_divide_up(filter_.rows, shape.width);
        int most_resident = wgmma ? wgmma_most_resident(shape.height, shape.width) : 2;
        size_t spilled = size_t(shape.height) * shape.width * sizeof(float);
        for (int resident = 1; resident <= most_resident; resident++) {
            int stages = stages_that_fit(card_, shape, resident);
            if (stages < 2 ||
                (!wgmma && resident == 1 && stages_that_fit(card_, shape, 2) >= MOST_MMA_STAGES))
                continue;
            offer({family, index, 1, resident, false});
            if (wgmma && tiles > card_.multiprocessors * resident)
                offer({family, index, 1, resident, true});
            for (int splits = 2; splits <= min(MOST_SPLITS, filter_.blocks) &&
                                 tiles <= 2 * card_.multiprocessors / splits;
                 splits++) {
                bool fits = wgmma
                                ? spilled <= size_t(min(stages, MOST_STAGES)) * shape.stage_bytes()
                                : COUNTER_BYTES + spilled * tiles * splits <= WORKSPACE_BYTES;
                if (fits) offer({family, index, splits, resident, false});
            }
        }
    }

    const Convolution &conv_;
    Card card_;
    FilterLayout filter_;
    dnt_candidate *candidates_;
    int count_ = 0;
};

bool fuses(const dnt_task *fused) {
    Convolution conv(*fused);
    return !conv.then_pool || (conv.in.type == DNT_F16 && !dnt_is_depthwise(conv.filter_shape) &&
                               FilterLayout(conv.filter_shape).depth <= DEEPEST_POOLED);
}

Family family_of(dnt_op_kind kind) {
    switch (kind) {
    case DNT_OP_MAX_POOL:
    case DNT_OP_AVERAGE_POOL: return POOL_KERNEL;
    case DNT_OP_ADD:
    case DNT_OP_MULTIPLY: return COMBINE_KERNEL;
    default: return REARRANGE_KERNEL;
    }
}

int list_kernels(const dnt_task *task, dnt_candidate *candidates) {
    if (task->op.kind == DNT_OP_CONVOLVE) return Candidates(Convolution(*task), candidates).list();
    candidates[0] = {{family_of(task->op.kind), 0, 1, 1, false}, 0};
    return 1;
}

void name_kernel(dnt_kernel kernel, char *text, size_t room) {
    static const char *const names[] = {"direct", "mma",  "wgmma",   "depthwise",
                                        "fp32",   "pool", "combine", "rearrange"};
    if (kernel.family != MMA_KERNEL && kernel.family != WGMMA_KERNEL) {
        snprintf(text, room, "%s", names[kernel.family]);
        return;
    }
    TileShape shape = shape_of(kernel);
    snprintf(text, room, "%s %dx%d split %d resident %d%s", names[kernel.family], shape.height,
             shape.width, kernel.splits, kernel.resident, kernel.persistent ? " persistent" : "");
}

void identify(char *text, size_t room) {
    Card card = current_card();
    snprintf(text, room, "%s, %d multiprocessors with %d KB of shared memory, sm_%d kernels %d",
             card.name, card.multiprocessors, card.shared_per_multiprocessor >> 10, card.code,
             KERNEL_REVISION);
}

} // namespace

const dnt_kernel_table KERNEL_TABLE = {fuses, list_kernels, name_kernel, WORKSPACE_BYTES, identify};

} // namespace dnt
