// Answers the passes: what is worth fusing, and which kernels can run a task at what cost.
#include "conv/bottleneck/bottleneck.cuh"
#include "conv/candidates.cuh"
#include "conv/card_facts.h"
#include "conv/cost.cuh"
#include "conv/stem/stem.cuh"

namespace dnt {
namespace {

// Beyond this sum the direct kernel loses even with a pool's launch to gain.
constexpr int DEEPEST_POOLED = 144;
// Where mma.sync is estimated to be level with wgmma, whole networks lose by it. Tuning still tries
// it.
constexpr double BEHIND_WGMMA = 2;
// Raise it when a change to the kernels outdates what was measured on them.
constexpr int KERNEL_REVISION = 2;

// Hopper's kernels take a follower of the whole output, where one tile can hold that.
bool may_be_followed(const dnt_task &task) {
    const dnt_convolution_op &op = task.op.convolution;
    return task.output.type != DNT_F32 && task.output.type == task.inputs[0].type &&
           op.filter.groups == 1 && op.follower_channel == 0 &&
           op.follower.filter.inputs == op.filter.outputs && op.filter.outputs > CHANNEL_GROUP &&
           op.filter.outputs <= (task.output.type == DNT_I8 ? WIDEST_INT8_TILE : WIDEST_TILE) &&
           suits_wgmma(Convolution(task));
}

bool has_one_type(const dnt_task &task) {
    return task.inputs[0].type == task.output.type &&
           task.inputs[task.input_count - 1].type == task.output.type;
}

bool fuses(const dnt_task *fused) {
    if (fused->op.kind == DNT_OP_MAX_POOL) return fuses_pools(*fused);
    const dnt_convolution_op &op = fused->op.convolution;
    if (op.lead_count)
        return suits_stem(*fused) || (has_one_type(*fused) && suits_bottleneck(*fused));
    if (op.has_follower) return may_be_followed(*fused);
    if (op.ending != DNT_THEN_POOL) return has_one_type(*fused);
    return fused->inputs[0].type != DNT_F32 && !dnt_is_depthwise(op.filter) &&
           FilterLayout(op.filter).depth <= DEEPEST_POOLED;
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
    if (task->op.convolution.lead_count)
        return (suits_stem(*task) ? list_stem_kernels : list_bottleneck_kernels)(*task, card,
                                                                                 candidates);
    int count = Candidates(conv, card, candidates).list();
    bool has_wgmma = card.hopper && suits_wgmma(conv);
    for (int i = 0; i < count && !dnt_is_depthwise(conv.filter_shape); i++) {
        dnt_kernel kernel = candidates[i].kernel;
        candidates[i].microseconds = estimate(conv, kernel, card, Fitted()) *
                                     (has_wgmma && kernel.family == MMA_KERNEL ? BEHIND_WGMMA : 1);
    }
    return count;
}

void name(dnt_kernel kernel, char *text, size_t room) {
    (kernel.family == BOTTLENECK_KERNEL ? name_bottleneck_kernel : name_kernel)(kernel, text, room);
}

void identify(char *text, size_t room) {
    Card card = current_card();
    snprintf(text, room, "%s, %d multiprocessors with %d KB of shared memory, sm_%d kernels %d",
             card.name, card.multiprocessors, card.shared_per_multiprocessor >> 10, card.code,
             KERNEL_REVISION);
}

} // namespace

const dnt_kernel_table KERNEL_TABLE = {fuses, list_kernels, name, WORKSPACE_BYTES, identify};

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
