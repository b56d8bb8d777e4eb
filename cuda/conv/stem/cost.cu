// Which tasks the stem's kernel takes, and how long it takes for them.
#include "conv/cost.cuh"
#include "conv/stem/plan.cuh"
#include "conv/stem/stem.cuh"

namespace dnt::stem {
namespace {

// A scheduler's cycles, fitted on an H200.
constexpr double START_CYCLES = 4000;
constexpr double ROW_CYCLES = 750;             // for a strip's row, besides products and values
constexpr double VALUE_CYCLES[] = {6, 16, 22}; // for each of a thread's results, by Curves
constexpr double HALO_ROWS = 0.6; // what the first layer's row above each warp's share adds

bool makes_up_to(const Convolution &conv, int outputs) {
    return conv.filter_shape.groups == 1 && conv.filter_shape.outputs <= outputs &&
           conv.activation < DNT_FIRST_UNFUSED;
}

// The kernel multiplies all these outputs, however few there are. With half of them idle, a card
// with slow tensor cores is better off with separate kernels.
bool fills(const Convolution &conv, int outputs) {
    return makes_up_to(conv, outputs) && 2 * conv.filter_shape.outputs > outputs;
}

bool has_window(const Convolution &conv, int stride) {
    dnt_window window = conv.window;
    return window.size == WINDOW && window.pad == 1 && window.dilation == 1 &&
           window.stride_x == stride && window.stride_y == stride;
}

bool suits_follower(const dnt_convolution_op &op, const Plan &plan) {
    return makes_up_to(plan.follower, CHANNEL_GROUP) &&
           plan.follower.out.type == plan.main.out.type &&
           op.follower_channel % DNT_CHANNEL_PACK == 0 &&
           op.follower_channel % SPAN_CHANNELS + op.follower.filter.inputs <= SPAN_CHANNELS;
}

double row_cycles(const Plan &plan, bool has_follower, const Card &card) {
    // For each row of the output, the first layer makes two rows of both parities.
    constexpr int FIRST_GROUPS = 4, PRODUCT_DEPTH = 16;
    int pointwise_groups = plan.pointwise_spans * SPAN_GROUPS + has_follower;
    int depth = FIRST_GROUPS * WINDOW * PRODUCT_DEPTH +
                SPAN_GROUPS * WINDOW * WINDOW * CHANNEL_GROUP + pointwise_groups * SPAN_CHANNELS;
    double group_values = CHAIN_PIXELS * CHANNEL_GROUP;
    return ROW_CYCLES + depth * group_values * SCHEDULERS / architecture_of(card).tensor_products +
           (FIRST_GROUPS + SPAN_GROUPS + pointwise_groups) * group_values / WARP_SIZE *
               VALUE_CYCLES[plan.curves()];
}

double memory_cycles(const dnt_task &task, const Card &card) {
    const dnt_convolution_op &op = task.op.convolution;
    int stored = (op.has_follower && op.only_follower_reads ? 0 : op.filter.outputs) +
                 (op.has_follower ? op.follower.filter.outputs : 0);
    double bytes =
        double(dnt_pixels(task.inputs[0])) * INPUT_CHANNELS * sizeof(half) +
        double(dnt_pixels(task.output)) * stored * double(dnt_type_bytes(task.output.type));
    return bytes / memory_bytes_per_cycle(card) * Fitted().tiled.memory;
}

double cycles(const dnt_task &task, const Card &card) {
    Plan plan(task);
    double rows = dnt_divide_up(plan.strip_rows, plan.blocks(card) * SCHEDULERS) + HALO_ROWS;
    return START_CYCLES +
           soft_maximum(rows * row_cycles(plan, task.op.convolution.has_follower, card),
                        memory_cycles(task, card));
}

} // namespace
} // namespace dnt::stem

namespace dnt {

bool suits_stem(const dnt_task &task) {
    using namespace stem;
    const dnt_convolution_op &op = task.op.convolution;
    if (task.inputs[0].type != DNT_F16 || task.inputs[0].pitch != INPUT_CHANNELS ||
        task.input_count > 1 || op.ending != DNT_THEN_STORE || op.lead_count < 1 ||
        op.lead_count > 2)
        return false;
    Plan plan(task);
    return fills(plan.first, CHANNEL_GROUP) &&
           (has_window(plan.first, 1) || has_window(plan.first, 2)) &&
           fills(plan.second, SPAN_CHANNELS) && has_window(plan.second, 2) &&
           (!plan.pointwise_spans || (dnt_is_pointwise(op.window) &&
                                      makes_up_to(plan.main, POINTWISE_SPANS * SPAN_CHANNELS))) &&
           (!op.has_follower || suits_follower(op, plan));
}

int list_stem_kernels(const dnt_task &task, const Card &card, dnt_candidate *candidates) {
    candidates[0] = {{STEM_KERNEL, 0, 1, 1, true}, stem::cycles(task, card) * 1e3 / card.kilohertz};
    return 1;
}

} // namespace dnt
