// Answers the passes: what is worth fusing, and which kernels can run a task at what cost.
#include "conv/candidates.cuh"
#include "conv/card_facts.h"
#include "conv/cost.cuh"

namespace dnt {
namespace {

// Beyond this sum the direct kernel loses even with a pool's launch to gain.
constexpr int DEEPEST_POOLED = 144;
// Where mma.sync is estimated to be level with wgmma, whole networks lose by it. Tuning still tries
// it.
constexpr double BEHIND_WGMMA = 2;
// Raise it when a change to the kernels outdates what was measured on them.
constexpr int KERNEL_REVISION = 1;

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
    if (task->op.kind != DNT_OP_CONVOLVE) {
        candidates[0] = {{family_of(task->op.kind), 0, 1, 1, false}, 0};
        return 1;
    }
    Convolution conv(*task);
    Card card = current_card();
    int count = Candidates(conv, card, candidates).list();
    bool has_wgmma = card.hopper && suits_wgmma(conv);
    for (int i = 0; i < count && count > 1; i++) {
        dnt_kernel kernel = candidates[i].kernel;
        candidates[i].microseconds = estimate(conv, kernel, card, Fitted()) *
                                     (has_wgmma && kernel.family == MMA_KERNEL ? BEHIND_WGMMA : 1);
    }
    return count;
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

dnt_card_facts dnt_current_card_facts(void) {
    dnt::Card card = dnt::current_card();
    return {card.capability,
            card.code,
            card.hopper,
            card.multiprocessors,
            card.kilohertz,
            card.memory_kilohertz,
            card.memory_bus_bits,
            card.shared_per_block,
            card.shared_per_multiprocessor,
            card.shared_reserved};
}
