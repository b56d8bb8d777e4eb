// How long the bottleneck kernel will take with one plan, in cycles.
#pragma once
#include "conv/bottleneck/plan.cuh"
#include "conv/cost.cuh"

namespace dnt::bottleneck {

// Fitted to chains of one kernel on an H200. A name that ends in `wait` is a lone warp's time for
// that piece of work, and the others are the cycles for which the piece keeps a scheduler.
struct Constants {
    double dependent_launch = 2380;
    double start = 142;
    double start_wait = 1850;
    double weight_copy = 59;
    double load_start = 36;
    double load_row = 19.3;
    double load_row_wait = 48.4;
    double load_wait = 194;
    double expand_slab = 10.8;
    double expand_slab_wait = 37.5;
    double expand_product_wait = 80.7;
    double convolve_plane = 71.8;
    double convolve_plane_wait = 703;
    double convolve_slab = 22;
    double convolve_slab_wait = 280;
    double convolve_product_wait = 15.5;
    double project_start = 79.3;
    double project_share = 66.2;
    double project_share_wait = 247;
    double project_sums = 31.9;
    double project_step_wait = 82.9;
    // The parts of an early start that still count.
    double start_beside = 1.27;
    double start_apart = 0.688;
    // Factors on what the hardware's rates give.
    double products = 1.3;
    double shared = 1.14;
    double l2 = 2.04;
    double l2_of_all = 2.92;
    double memory = 0.8;
};

class Cost {
  public:
    Cost(const dnt_task &task, const Plan &plan, const Card &card, const Constants &constants)
        : task_(task), plan_(plan), card_(card), rates_(architecture_of(card)),
          constants_(constants), tiles_(dnt_divide_up(task.output.w, plan.width) *
                                        dnt_divide_up(task.output.h, plan.height) * task.output.n),
          rounds_(dnt_divide_up(plan.planes, plan.warps)) {}

    // The blocks of a wave are in the same phase at about the same time.
    double cycles() const {
        int resident = count_resident(), each = dnt_divide_up(tiles_, card_.multiprocessors);
        int waves = each / resident, rest = each % resident;
        double all = 0;
        for (Phase phase : {unhidden_start(resident), load(), expand(), convolve(), project()})
            all += waves * soft_maximum(resident * phase.busy, phase.alone) +
                   (rest ? soft_maximum(rest * phase.busy, phase.alone) : 0);
        return (launches_early(card_) ? constants_.dependent_launch : Fitted().tiled.launch) +
               soft_maximum(all, memory_cycles());
    }

  private:
    static constexpr int PRODUCT_SIZE = 16 * 8 * 16;

    // For which a block keeps the multiprocessor, and its own time.
    struct Phase {
        double busy, alone;
    };

    int count_resident() const {
        int most_blocks = card_.capability % 10 == 0 ? 32 : 16;
        int fitting =
            card_.shared_per_multiprocessor / (plan_.shared_bytes + card_.shared_reserved);
        return max(min(min(fitting, most_warps(plan_.size, card_.code) / plan_.warps), most_blocks),
                   1);
    }

    double memory_cycles() const {
        double packs = double(dnt_pixels(task_.inputs[0])) * plan_.loaded_planes() +
                       double(dnt_pixels(task_.output)) * plan_.output_packs;
        return packs * CHUNK_BYTES / memory_bytes_per_cycle(card_) * constants_.memory;
    }

    double fetching(double chunks) const {
        double of_all = rates_.l2_over_memory * memory_bytes_per_cycle(card_) /
                        min(tiles_, card_.multiprocessors);
        return chunks * CHUNK_BYTES *
               (constants_.l2 / rates_.l2_bytes + constants_.l2_of_all / of_all);
    }

    // With `matrices` of 8x8 halves read from or written to shared memory.
    double working(double issuing, double products, double matrices) const {
        return soft_maximum(issuing / SCHEDULERS + products * PRODUCT_SIZE /
                                                       rates_.tensor_products * constants_.products,
                            matrices * MATRIX_ROWS * CHUNK_BYTES / rates_.shared_bytes *
                                constants_.shared);
    }

    // A matrix whose pixels lie in two rows of windows, `step` rows apart, may take two turns.
    double bank_turns(int step) const {
        int width = plan_.width, aligned = min(width & -width, MATRIX_ROWS);
        bool is_seamless = plan_.height * plan_.stride == step ||
                           (step * plan_.halo_width - width) % MATRIX_ROWS == 0;
        return is_seamless ? 1 : 1 + fmin(double(MATRIX_ROWS - aligned) / width, 1);
    }

    Phase start() const {
        double copied = plan_.planes * plan_.weight_rows(),
               held = plan_.planes *
                      (plan_.input_planes * DNT_CHANNEL_PACK + 2 * plan_.size * plan_.size);
        double issuing =
            plan_.warps * constants_.start + copied / WARP_SIZE * constants_.weight_copy;
        return {soft_maximum(issuing / SCHEDULERS, fetching(copied + held)), constants_.start_wait};
    }

    // Where there is room, a block starts during the kernel before: on an idle multiprocessor, or
    // else taking turns with it.
    Phase unhidden_start(int resident) const {
        Phase whole = start();
        if (!launches_early(card_) || tiles_ > resident * card_.multiprocessors / 2) return whole;
        return {whole.busy * (tiles_ > card_.multiprocessors / 2 ? constants_.start_beside
                                                                 : constants_.start_apart),
                0};
    }

    Phase load() const {
        int row_chunks = plan_.halo_width * plan_.loaded_planes();
        int passes = dnt_divide_up(row_chunks, plan_.warps * WARP_SIZE),
            rows = dnt_divide_up(plan_.halo_height, plan_.rows_at_once());
        double issuing =
            plan_.warps * passes * (constants_.load_start + rows * constants_.load_row);
        return {soft_maximum(issuing / SCHEDULERS, fetching(row_chunks * plan_.halo_height)),
                constants_.load_wait + passes * rows * constants_.load_row_wait};
    }

    Phase expand() const {
        constexpr int MASKS_AND_RESULTS = 4;
        if (!plan_.input_planes) return {};
        double slabs = double(plan_.halo_pixels) / SLAB, products = plan_.input_planes / 2.0;
        return {plan_.planes * slabs *
                    working(constants_.expand_slab, products,
                            2 * plan_.input_planes + MASKS_AND_RESULTS),
                rounds_ * slabs *
                    (constants_.expand_slab_wait + products * constants_.expand_product_wait)};
    }

    Phase convolve() const {
        double slabs = dnt_divide_up(plan_.columns, SLAB),
               products = plan_.rows * plan_.size * plan_.size / 2.0;
        int cells = ((plan_.rows - 1) * plan_.stride + plan_.size) * plan_.size;
        double matrices = 2 * (cells + plan_.rows) * bank_turns(plan_.rows * plan_.stride);
        return {plan_.planes * working(constants_.convolve_plane + slabs * constants_.convolve_slab,
                                       slabs * products, slabs * matrices),
                rounds_ * (constants_.convolve_plane_wait +
                           slabs * (constants_.convolve_slab_wait +
                                    products * constants_.convolve_product_wait))};
    }

    Phase project() const {
        int products = plan_.rows * plan_.packs, shares = dnt_divide_up(plan_.columns, SLAB);
        int own = dnt_divide_up(plan_.groups, plan_.warps) * dnt_divide_up(shares, plan_.sharers());
        double all = plan_.groups * shares, steps = plan_.planes / 2.0;
        double busy =
            working(plan_.warps * constants_.project_start +
                        all * (constants_.project_share + products * constants_.project_sums),
                    all * steps * products,
                    all * plan_.planes * (plan_.packs + 2 * plan_.rows * bank_turns(plan_.stride)));
        double alone = own * (constants_.project_share_wait + products * constants_.project_sums +
                              steps * constants_.project_step_wait);
        return {busy, alone};
    }

    const dnt_task &task_;
    const Plan &plan_;
    const Card &card_;
    Architecture rates_;
    const Constants &constants_;
    int tiles_;
    int rounds_; // the planes of a warp
};

} // namespace dnt::bottleneck
