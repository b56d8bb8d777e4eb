// The cost model's constants, in cycles unless they say otherwise. tests/bench/fit_costs.cu writes
// the numbers, from times measured on Hopper; docs/kernels.md says how.
#pragma once

namespace dnt {

struct Fitted {
    // The mma.sync and fp32 kernels.
    struct {
        // A warp scheduler's cycles for one of a warp's instructions, with those that serve it.
        double halved_product = 1.387; // more, where mma.sync takes 8 values of k, as before sm_80
        double operand_read = 1.952;
        double float_operand_read = 4.282;
        double filter_copy = 24.98;
        double pointwise_copy = 4;
        double three_taps_copy = 2.057;
        double gathered_copy = 11.52;
        double copy_through_registers = 21.14; // more, without cp.async
        double step = 38.34;
        // The same, once for each tile.
        double start = 166.3;
        double start_of_copy = 87.94;
        double finish_run = 85.81;
        double shortcut_run = 15;
        double shared_run = 63.81; // among warps
        double split_run = 114.8;  // among blocks, for each of them

        // Factors on bytes.
        double l2_fill = 1.031;
        double l2_fill_of_all = 0.5707;
        double half_line_fill = 1.554; // where a row of a stage is half a cache line
        double memory = 1.331;
        double lone_warp = 0.9806; // on the time of a warp that has its scheduler to itself

        // Waiting, which other blocks on the multiprocessor can fill.
        double barrier_wait = 23.79;
        double load_wait = 199.2; // shared among the stages in flight
        double load_wait_in_registers = 185.2;
        double start_wait = 587.5;
        double shortcut_wait = 116.3;
        double shared_sum_wait = 40.88;
        double split_wait = 2342;
        double split_wait_each = 102.7;
        double launch = 2891;
        double dependent_launch = 2369;
    } tiled;

    struct {
        // For one step, on the three units that can bound it.
        double read_operand_row = 1.84;
        double fill_kilobyte = 19.42;
        double gather_row = 1.875;
        double load_wait = 1087; // shared among the stages in flight
        // For one tile. A kilosum is 1024 of its sums.
        double start = 408; // which a persistent block pays only once
        double finish = 581.8;
        double finish_kilosum = 248.4;
        double cluster_sum = 2007;
        double cluster_sum_kilosum = 546.9;
        // A block that fills its multiprocessor keeps the next layer from starting early.
        double launch_alone = 2240;
        double launch_beside_others = 994.1;
        double launch_crowded = 116.8; // more, if some must wait for the layer before to leave
        // Factors.
        double crowding = 0.6102; // on a wave whose blocks may share multiprocessors
        double split = 0.9477;
        double shortcut = 1.383;
        double sharing = 1.147;
        double unhidden_finish = 0.802;
        double memory = 0.93;
    } wgmma;

    // Where the halo kernel differs from that.
    struct {
        double read_operand_row = 0.1;
        double multiply_row = 1.95;
        double fill_kilobyte = 20.49;
        // A warpgroup's step when it has the multiprocessor to itself.
        double lone_step = 236.3;
        double lone_framed_step = 158.8;
        double lone_row = 0.2921;
        double first_kilobyte = 2.411; // of the halo that the products first wait for
        // Factors.
        double framed = 3; // on reading operands
        double load_wait = 0.8913;
        double sharing = 1.047;
        double unhidden_by_lag = 0.7193;
    } halo;

    struct {
        double pass = 53.96;
        // Factors.
        double step = 0.2376;
        double finish = 1.846;
        double curve = 1.133; // on any finish, with mish or a sigmoid
    } follower;

    struct {
        double launch = 5071;
        double dependent_launch = 2824;
        double tile = 176.3;
    } direct;
};

} // namespace dnt
