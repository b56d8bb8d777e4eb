// Which tasks the bottleneck kernel takes, and its tilings for them.
#include "conv/bottleneck/bottleneck.cuh"
#include "conv/bottleneck/cost.cuh"

#include <stdio.h>

namespace dnt {
namespace {

using namespace bottleneck;

constexpr int LEAST_SHARED_BYTES = 64 << 10; // Turing's
// Beyond these, what the 1x1 convolutions lose against a kernel with wide tiles outweighs the gain.
struct Limits {
    int wide_channels, dense_weights;
};
constexpr Limits WITH_EXPANSION = {256, 224 * (48 + 48)}, WITHOUT_EXPANSION = {48, 32 * 64};
constexpr int MOST_OUTPUTS = 64;
// With a smaller tile nearly all the work would be on the halo.
constexpr Tiling LEAST_USEFUL = {4, 2, 1, 1, 1};
constexpr int MOST_LISTED = 32;

bool is_dense_pointwise(dnt_filter_shape filter, dnt_window window) {
    return filter.groups == 1 && dnt_is_pointwise(window);
}

bool is_centred_depthwise(const dnt_companion &lead) {
    dnt_window window = lead.window;
    return dnt_is_depthwise(lead.filter) && (window.size == 3 || window.size == 5) &&
           window.pad == window.size / 2 && window.stride_x == window.stride_y &&
           window.stride_x <= 2;
}

bool is_bottleneck(const dnt_convolution_op &op) {
    if (op.lead_count < 1 || op.lead_count > 2 || op.has_follower || op.ending != DNT_THEN_STORE)
        return false;
    const dnt_companion &first = op.leads[0];
    bool can_expand = is_dense_pointwise(first.filter, first.window) &&
                      first.filter.inputs <= MOST_INPUT_PLANES * DNT_CHANNEL_PACK;
    return (op.lead_count == 1 || can_expand) &&
           first.filter.padded_inputs % DNT_CHANNEL_PACK == 0 &&
           is_centred_depthwise(op.leads[op.lead_count - 1]) &&
           is_dense_pointwise(op.filter, op.window);
}

// Whether no shorter side, in steps of `step`, cuts `length` into as few tiles.
bool is_tight(int side, int length, int step) {
    return side == dnt_round_up(dnt_divide_up(length, dnt_divide_up(length, side)), step);
}

// Keeps the cheapest of the tilings, in order.
class Shortlist {
  public:
    Shortlist(const dnt_task &task, const Card &card, dnt_candidate *candidates)
        : task_(task), card_(card), candidates_(candidates) {}

    int list() {
        int width = task_.output.w, height = task_.output.h;
        for (int rows = 1; rows <= MOST_COLUMN_ROWS; rows++)
            for (int across = 1; across <= min(width, Tiling::LONGEST_SIDE); across++) {
                // Whole matrices in a row avoid bank conflicts.
                if (!is_tight(across, width, 1) && !is_tight(across, width, MATRIX_ROWS)) continue;
                for (int down = rows; down <= Tiling::LONGEST_SIDE; down += rows)
                    if (is_tight(down, height, rows) && !offer_tile(across, down, rows)) break;
            }
        return count_;
    }

  private:
    // Returns whether it fits.
    bool offer_tile(int width, int height, int rows) {
        constexpr int MORE_ROUNDS = 2, FEW_PLANES = 7;
        bool fits = false;
        for (int packs = 1; packs <= (task_.output.c > DNT_CHANNEL_PACK ? 2 : 1); packs++) {
            Plan plan(task_.op.convolution, {width, height, rows, 1, packs});
            if (plan.shared_bytes > card_.shared_per_block) break;
            fits = true;
            // Spare warps help to load and to project.
            if (plan.planes <= FEW_PLANES) offer(plan, 2 * plan.planes);
            int fewest = dnt_divide_up(plan.planes, most_warps(plan.size, card_.code));
            for (int rounds = fewest; rounds <= fewest + MORE_ROUNDS; rounds++)
                if (is_tight(rounds, plan.planes, 1))
                    offer(plan, dnt_divide_up(plan.planes, rounds));
        }
        return fits;
    }

    void offer(Plan plan, int warps) {
        plan.warps = warps;
        double microseconds =
            Cost(task_, plan, card_, Constants()).cycles() * 1e3 / card_.kilohertz;
        if (count_ == MOST_LISTED && microseconds >= candidates_[count_ - 1].microseconds) return;
        int place = count_ < MOST_LISTED ? count_++ : count_ - 1;
        for (; place > 0 && candidates_[place - 1].microseconds > microseconds; place--)
            candidates_[place] = candidates_[place - 1];
        candidates_[place] = {plan.kernel(), microseconds};
    }

    const dnt_task &task_;
    const Card &card_;
    dnt_candidate *candidates_;
    int count_ = 0;
};

} // namespace

bool suits_bottleneck(const dnt_task &task) {
    const dnt_convolution_op &op = task.op.convolution;
    if (task.inputs[0].type != DNT_F16 || !is_bottleneck(op)) return false;
    bool expands = op.lead_count > 1;
    Limits limits = expands ? WITH_EXPANSION : WITHOUT_EXPANSION;
    int wide = op.filter.inputs, inputs = expands ? op.leads[0].filter.inputs : 0;
    return wide <= limits.wide_channels && op.filter.outputs <= MOST_OUTPUTS &&
           wide * (inputs + op.filter.outputs) <= limits.dense_weights &&
           Plan(op, LEAST_USEFUL).shared_bytes <= LEAST_SHARED_BYTES;
}

int list_bottleneck_kernels(const dnt_task &task, const Card &card, dnt_candidate *candidates) {
    return Shortlist(task, card, candidates).list();
}

void name_bottleneck_kernel(dnt_kernel kernel, char *text, size_t room) {
    Tiling tiling = Tiling::of(kernel);
    snprintf(text, room, "bottleneck %dx%d rows %d warps %d packs %d", tiling.width, tiling.height,
             tiling.rows, tiling.warps, tiling.packs);
}

} // namespace dnt
