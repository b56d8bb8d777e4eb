// How long a kernel will take for a convolution, in cycles. The terms follow the hardware, and know
// nothing of any model.
#pragma once
#include "conv/architectures.cuh"
#include "conv/fitted.cuh"
#include "conv/hopper/plan.cuh"

namespace dnt {

// Near the larger of two times, and a little more where they are alike.
inline double soft_maximum(double a, double b) {
    return sqrt(sqrt(a * a * a * a + b * b * b * b));
}

// To read the input and the shortcut, and write the outputs.
inline double memory_cycles(const Convolution &conv, const Card &card) {
    int results = int(conv.has_shortcut) + int(!conv.only_follower_reads);
    double read = double(dnt_pixels(conv.in)) * conv.filter_shape.padded_inputs *
                  double(dnt_type_bytes(conv.in.type));
    size_t each_result =
        FilterLayout(conv.filter_shape).padded_outputs * results * dnt_type_bytes(conv.out.type) +
        conv.follower_outputs * dnt_type_bytes(conv.follower_type);
    return (read + double(dnt_pixels(conv.result) * each_result)) / memory_bytes_per_cycle(card);
}

inline bool launches_early(const Card &card) {
    return card.code >= 90; // see await_previous_kernel()
}

class TiledCost {
  public:
    TiledCost(const Convolution &conv, dnt_kernel kernel, const Card &card, const Fitted &fitted)
        : conv_(conv), card_(card), rates_(architecture_of(card)), fitted_(fitted.tiled),
          plan_(conv, kernel, card), shape_(plan_.shape), splits_(kernel.splits),
          floats_(conv.in.type == DNT_F32),
          turns_each_(shape_.threads() / double(SCHEDULERS * WARP_SIZE)), step_(step()) {}

    // A multiprocessor takes its blocks in waves, the split ones last. A wave is bound either by
    // the units that its blocks share, or by one block's own time.
    double cycles() const {
        int fitting =
            card_.shared_per_multiprocessor / (plan_.shared_bytes + card_.shared_reserved);
        int resident = min(fitting, tiled_most_resident(shape_, conv_.in.type, card_.code));
        int wholes = dnt_divide_up(plan_.tiles - plan_.split_tiles, card_.multiprocessors);
        int parts = dnt_divide_up(plan_.split_tiles * splits_, card_.multiprocessors);
        int waves = wholes / resident, rest = wholes % resident;
        Time whole = block(1), part = block(splits_);
        double last = soft_maximum(
            rest * whole.busy + parts * part.busy,
            fmax(rest ? whole.alone : 0, dnt_divide_up(parts, resident - rest) * part.alone));
        double all = waves * soft_maximum(resident * whole.busy, whole.alone) + last;
        return (launches_early(card_) ? fitted_.dependent_launch : fitted_.launch) +
               soft_maximum(all, memory_cycles(conv_, card_) * fitted_.memory);
    }

  private:
    static constexpr int WARP_COPY_BYTES = WARP_SIZE * CHUNK_BYTES;

    // For which an mma.sync of 16 values of k keeps other instructions waiting, as on an H100.
    static constexpr int PRODUCT_TURNS = 6;

    struct Time {
        double busy, alone;
    };

    double input_copies() const {
        return ceil(double(shape_.input_rows() * shape_.row_bytes) /
                    (shape_.threads() * CHUNK_BYTES));
    }

    // The cycles for which one step's instructions keep a scheduler.
    double issuing(double products, double reads) const {
        bool asynchronous = copies_asynchronously(card_.code);
        double filter_copies = double(shape_.taps() * shape_.width * shape_.row_bytes) /
                               (shape_.threads() * CHUNK_BYTES);
        double input_copy = shape_.window == POINTWISE    ? fitted_.pointwise_copy
                            : shape_.window == THREE_TAPS ? fitted_.three_taps_copy
                                                          : fitted_.gathered_copy;
        double multiplying =
            floats_ ? products / WARP_SIZE
                    : products / (16 * 8 * 16) *
                          (PRODUCT_TURNS + (asynchronous ? 0 : fitted_.halved_product));
        return turns_each_ *
               (multiplying +
                reads * (floats_ ? fitted_.float_operand_read : fitted_.operand_read) +
                filter_copies * fitted_.filter_copy + input_copies() * input_copy +
                (asynchronous ? 0
                              : (filter_copies + input_copies()) * fitted_.copy_through_registers) +
                fitted_.step);
    }

    double fetching() const {
        int active = min(plan_.tiles * splits_, card_.multiprocessors);
        double bytes =
            shape_.stage_bytes() * (shape_.row_bytes < BANK_BYTES ? fitted_.half_line_fill : 1);
        return soft_maximum(bytes * fitted_.l2_fill / rates_.l2_bytes,
                            bytes * active * fitted_.l2_fill_of_all /
                                (rates_.l2_over_memory * memory_bytes_per_cycle(card_)));
    }

    Time step() const {
        // Of one warp.
        double rows = double(shape_.height) / shape_.down,
               columns = double(shape_.width) / shape_.across;
        double depth = double(shape_.taps() * shape_.row_bytes) /
                       double(dnt_type_bytes(conv_.in.type)) / shape_.deep;
        double products = rows * columns * depth;
        double reads =
            floats_ ? (rows / 8 + columns / 4) * depth / 4 : (rows + columns) * depth / (16 * 16);
        double warps = turns_each_ * SCHEDULERS;

        double multiplying =
            warps * products / (floats_ ? rates_.float_products : rates_.tensor_products);
        // In fp32 the lanes share what they read, which halves it.
        double sharing =
            (warps * reads * WARP_COPY_BYTES / (floats_ ? 2 : 1) + shape_.stage_bytes()) /
            rates_.shared_bytes;
        double working = fmax(fmax(multiplying, issuing(products, reads)), sharing);
        double waiting = copies_asynchronously(card_.code) ? fitted_.load_wait / (plan_.stages - 1)
                                                           : fitted_.load_wait_in_registers;
        return {
            soft_maximum(working, fetching()),
            soft_maximum(working * (turns_each_ > 1 ? 1 : fitted_.lone_warp) + fitted_.barrier_wait,
                         waiting + fetching())};
    }

    Time block(int splits) const {
        double steps = dnt_divide_up(plan_.steps, splits);
        double runs = double(shape_.height * shape_.width) / (shape_.threads() * DNT_CHANNEL_PACK);
        double each_run = fitted_.finish_run + (conv_.has_shortcut ? fitted_.shortcut_run : 0) +
                          (shape_.deep > 1 ? shape_.deep * fitted_.shared_run : 0) +
                          (splits > 1 ? splits * fitted_.split_run : 0);
        double ends = turns_each_ *
                      (fitted_.start + input_copies() * fitted_.start_of_copy + runs * each_run);
        double waits = fitted_.start_wait + (conv_.has_shortcut ? fitted_.shortcut_wait : 0) +
                       (shape_.deep > 1 ? fitted_.shared_sum_wait : 0) +
                       (splits > 1 ? fitted_.split_wait + splits * fitted_.split_wait_each : 0);
        return {steps * step_.busy + ends, steps * step_.alone + ends + waits};
    }

    const Convolution &conv_;
    const Card &card_;
    Architecture rates_;
    const decltype(Fitted::tiled) &fitted_;
    TiledPlan plan_;
    TileShape shape_;
    int splits_;
    bool floats_;
    double turns_each_; // the warps of one block that each scheduler has
    Time step_;
};

// Hopper's kernels. Each multiprocessor takes `turns` tiles, some of them together. It is bound
// either by one tile's latencies or by the units that all of them keep busy.
class WarpgroupCost {
  public:
    WarpgroupCost(const Convolution &conv, dnt_kernel kernel, const Card &card,
                  const Fitted &fitted)
        : conv_(conv), kernel_(kernel), card_(card), fitted_(fitted.wgmma), halo_(fitted.halo),
          follower_(fitted.follower), plan_(conv, kernel, card), shape_(plan_.shape),
          has_halo_(kernel.family == HALO_KERNEL) {}

    double cycles() const {
        double turns = count_turns(), together = fmin(turns, kernel_.resident);
        Step step = has_halo_ ? halo_step() : gathered_step();
        double steps = plan_.steps + plan_.follower_steps * follower_.step, ends = ending();
        double start = (kernel_.persistent ? 0 : fitted_.start);
        // Warpgroups that keep apart finish their tiles under each other's products.
        if (plan_.lag > 0) ends *= halo_.unhidden_by_lag;
        double by_latency =
            turns / together *
            (steps * step.alone * crowding() * (kernel_.splits > 1 ? fitted_.split : 1) + ends +
             start);
        double sharing = together == 1 ? 1 : has_halo_ ? halo_.sharing : fitted_.sharing;
        double by_throughput =
            turns * (steps * step.busy * sharing + ends * fitted_.unhidden_finish);
        return launching() + plan_.halo.stage_bytes / 1024.0 * halo_.first_kilobyte +
               soft_maximum(fmax(by_latency, by_throughput),
                            memory_cycles(conv_, card_) * fitted_.memory);
    }

  private:
    struct Step {
        double busy, alone;
    };

    double share_of_card() const {
        return double(plan_.tiles) * kernel_.splits / card_.multiprocessors;
    }

    // The layer before holds on to some of the multiprocessors.
    double launching() const {
        constexpr double MOST_FREE = 0.75;
        if (kernel_.resident == 1) return fitted_.launch_alone;
        return fitted_.launch_beside_others +
               (plan_.is_exclusive && share_of_card() > MOST_FREE ? fitted_.launch_crowded : 0);
    }

    // How much longer the products take where two blocks land on one multiprocessor.
    double crowding() const {
        return plan_.is_one_wave && !plan_.is_exclusive ? 1 + share_of_card() * fitted_.crowding
                                                        : 1;
    }

    double count_turns() const {
        // A cluster lies within one graphics processing cluster (GPC), of about 16 multiprocessors.
        constexpr int GPC_USABLE = 16, GPC_WITH_LEFTOVERS = 17;
        int splits = kernel_.splits;
        int clusters = max(GPC_USABLE / splits * card_.multiprocessors / GPC_WITH_LEFTOVERS, 1);
        return ceil(double(plan_.tiles) * splits /
                    (splits > 2 ? clusters * splits : card_.multiprocessors));
    }

    // Each warpgroup reads its own input rows and all the filter rows.
    int operand_rows() const { return shape_.height + shape_.down * shape_.width; }

    double load_wait() const {
        return plan_.stages < plan_.turns * plan_.steps && !plan_.keeps_filter
                   ? fitted_.load_wait / (plan_.stages - 1)
                   : 0;
    }

    Step gathered_step() const {
        int copies = conv_.window.size == 1 ? 0 : BLOCK_K / tma_box_channels(conv_);
        double busy = fmax(operand_rows() * fitted_.read_operand_row,
                           fmax(plan_.stage_bytes / 1024.0 * fitted_.fill_kilobyte,
                                shape_.height * copies * fitted_.gather_row));
        return {busy, fmax(busy, load_wait())};
    }

    Step halo_step() const {
        double bytes = (plan_.keeps_filter ? 0 : plan_.stage_bytes) +
                       double(plan_.halo.stage_bytes) / plan_.halo.steps();
        double framed = shape_.window == FRAMED ? halo_.framed : 1;
        double busy = soft_maximum(operand_rows() * halo_.read_operand_row * framed +
                                       shape_.down * shape_.width * halo_.multiply_row,
                                   bytes / 1024 * halo_.fill_kilobyte);
        double lone = (shape_.window == FRAMED ? halo_.lone_framed_step : halo_.lone_step) +
                      shape_.width * halo_.lone_row;
        return {busy, fmax(soft_maximum(busy, lone), load_wait() * halo_.load_wait)};
    }

    double finishing(int channels, dnt_activation activation) const {
        return shape_.height * channels / 1024.0 * fitted_.finish_kilosum / sqrt(shape_.down) *
               (activation > DNT_RELU6 ? follower_.curve : 1);
    }

    double ending() const {
        int splits = kernel_.splits;
        double cycles = fitted_.finish + finishing(shape_.width, conv_.activation) *
                                             (conv_.has_shortcut ? fitted_.shortcut : 1);
        if (splits > 1)
            cycles += fitted_.cluster_sum + shape_.height * shape_.width / 1024.0 *
                                                fitted_.cluster_sum_kilosum * (splits - 1) / splits;
        return cycles +
               plan_.follower_passes *
                   (follower_.pass +
                    finishing(shape_.width / 2, conv_.follower_activation) * follower_.finish);
    }

    const Convolution &conv_;
    dnt_kernel kernel_;
    const Card &card_;
    const decltype(Fitted::wgmma) &fitted_;
    const decltype(Fitted::halo) &halo_;
    const decltype(Fitted::follower) &follower_;
    WarpgroupPlan plan_;
    TileShape shape_;
    bool has_halo_;
};

inline double direct_cycles(const Convolution &conv, dnt_kernel kernel, const Card &card,
                            const Fitted &all) {
    return (launches_early(card) ? all.direct.dependent_launch : all.direct.launch) +
           double(count_tiles(conv, shape_of(kernel))) / card.multiprocessors * all.direct.tile *
               dnt_divide_up(FilterLayout(conv.filter_shape).depth, DEEPEST_DIRECT);
}

// In microseconds.
inline double estimate(const Convolution &conv, dnt_kernel kernel, const Card &card,
                       const Fitted &fitted) {
    double cycles = kernel.family == WGMMA_KERNEL || kernel.family == HALO_KERNEL
                        ? WarpgroupCost(conv, kernel, card, fitted).cycles()
                    : kernel.family == DIRECT_KERNEL
                        ? direct_cycles(conv, kernel, card, fitted)
                        : TiledCost(conv, kernel, card, fitted).cycles();
    return cycles * 1e3 / card.kilohertz;
}

} // namespace dnt
