// How Hopper's kernels go through a convolution, and how they lay out their shared memory.
#pragma once
#include "conv/hopper/halo_layout.cuh"

#include <utility>

namespace dnt {

constexpr int WARP_ROWS = 16;
constexpr int MOST_STAGES = 8;         // with input and filter
constexpr int MOST_FILTER_STAGES = 20; // with the filter alone
constexpr int MOST_HALOS = 4, MOST_WARPGROUPS = 4;
constexpr int TRANSPOSING_BYTES = WARP_SIZE * CHUNK_BYTES; // of each warp, for a follower

// The mbarrier objects of a block.
struct Barriers {
    uint64_t stages[MOST_FILTER_STAGES][2], halos[MOST_HALOS][2];
    uint64_t turns[MOST_WARPGROUPS], biases, cluster;
};

// The ring of stages comes first, then the halos, and then the small things.
struct WarpgroupPlan {
    TileShape shape;
    int tiles, tiles_at_once, turns;
    bool is_one_wave; // there is a multiprocessor for each thread block
    int parts;        // of a tile's sum, which a cluster can share: blocks of k, or halos
    int steps;        // of one thread block for one tile, without the follower's
    int follower_passes, follower_steps;
    int stage_bytes, stages;
    Halo halo = {};
    int halos = 0;
    bool keeps_filter = false; // the ring holds all of it, and is filled only once
    int lag = 0;               // the steps by which each warpgroup stays behind the one before
    int bias_floats;           // of each output
    int biases;                // floats of the first convolution: one tile's, or all
    int transposing_at, biases_at, barriers_at, shared_bytes;
    bool is_exclusive; // no two of its blocks can share a multiprocessor
    bool fits;

    WarpgroupPlan(const Convolution &conv, dnt_kernel kernel, const Card &card)
        : shape(shape_of(kernel)), tiles(count_tiles(conv, shape)),
          tiles_at_once(kernel.persistent ? min(tiles, card.multiprocessors * kernel.resident)
                                          : tiles),
          turns(dnt_divide_up(tiles, tiles_at_once)),
          is_one_wave(tiles * kernel.splits <= card.multiprocessors),
          follower_passes(dnt_divide_up(conv.follower_outputs, shape.width / 2)),
          follower_steps(follower_passes *
                         dnt_divide_up(shape.width, conv.is_int8 ? 2 * BLOCK_K : BLOCK_K)),
          bias_floats(FilterLayout(conv.filter_shape).bias_floats),
          biases(bias_floats * (turns > 1 ? dnt_round_up(conv.out.c, shape.width) : shape.width)) {
        count_steps(conv, kernel);
        // Blocks that start beside the layer before land unevenly, and two on one multiprocessor
        // take nearly twice as long. So a long sum takes over half of the shared memory, and leaves
        // the rest to the short ones before and after it.
        constexpr int BEYOND_HALF = 15 << 10, LONG_SUM = 1536; // in operand rows that are read
        bool is_long =
            conv.window.size > 1 && steps * (shape.height + shape.down * shape.width) >= LONG_SUM;
        bool is_paired = is_one_wave && kernel.resident == 2;
        is_exclusive = is_one_wave && (kernel.resident == 1 || (is_paired && is_long));
        int room = shared_bytes_each(card, kernel.resident);
        lay_out(conv, kernel, room + (!is_paired ? 0 : is_long ? BEYOND_HALF : -BEYOND_HALF));
        if (!fits) lay_out(conv, kernel, room);
        if (is_exclusive || is_paired)
            shared_bytes =
                max(shared_bytes, shared_bytes_each(card, is_exclusive ? 2 : 3) + SWIZZLE_BYTES);
    }

  private:
    void count_steps(const Convolution &conv, dnt_kernel kernel) {
        FilterLayout filter(conv.filter_shape);
        bool has_halo = kernel.family == HALO_KERNEL;
        if (has_halo) halo = Halo(conv, shape);
        parts = has_halo ? filter.inputs / halo.channels : filter.blocks;
        steps = dnt_divide_up(parts, kernel.splits) * (has_halo ? halo.steps() : 1);
        if (shape.window == POOLED) steps = POOLED_PIXELS * std::exchange(parts, 1);
        stage_bytes = has_halo ? shape.width * ROW_BYTES : shape.stage_bytes();
    }

    int all_steps() const { return turns * (steps + follower_steps); }

    void lay_out(const Convolution &conv, dnt_kernel kernel, int room) {
        int transposing = follower_passes ? shape.height / WARP_ROWS * TRANSPOSING_BYTES : 0;
        int bias_bytes =
            (biases + follower_passes * shape.width / 2 * bias_floats) * int(sizeof(float));
        int small = transposing + bias_bytes + int(sizeof(Barriers));
        if (kernel.family == HALO_KERNEL)
            share_with_halos(conv, room - small);
        else
            stages = min(min((room - small) / stage_bytes, MOST_STAGES), all_steps());
        // Each block of a cluster receives its runs of the sums from all.
        int runs = shape.width / 2 / DNT_CHANNEL_PACK;
        int received = shape.sum_bytes() / runs * dnt_round_up(runs, kernel.splits);
        transposing_at =
            max(stages * stage_bytes + halos * halo.stage_bytes, kernel.splits > 1 ? received : 0);
        biases_at = transposing_at + transposing;
        barriers_at = biases_at + bias_bytes;
        shared_bytes = transposing_at + small;
        fits = shared_bytes <= room && stages >= min(all_steps(), 2) && kernel.splits <= parts;
    }

    void share_with_halos(const Convolution &conv, int room) {
        int own_parts = steps / halo.steps(), fewest = min(turns * own_parts, 2);
        stages = min(min((room - fewest * halo.stage_bytes) / stage_bytes, MOST_FILTER_STAGES),
                     all_steps());
        // A block that steps on by whole rows of tiles stays in its column.
        int columns = dnt_divide_up(conv.out.c, shape.width);
        keeps_filter = turns > 1 && stages >= steps + follower_steps && columns <= tiles_at_once;
        if (keeps_filter) {
            stages = steps + follower_steps;
            tiles_at_once -= tiles_at_once % columns;
            turns = dnt_divide_up(tiles, tiles_at_once);
        }
        halos = min(min((room - stages * stage_bytes) / halo.stage_bytes, MOST_HALOS),
                    turns * own_parts);
        if (turns == 1 || shape.down == 1) return;
        // Warpgroups that share a ring must all stay within it, and within a halo.
        constexpr int LONGEST_LAG = 3;
        if (keeps_filter)
            lag = dnt_divide_up(steps, shape.down + 1);
        else if (steps > stages)
            lag = min(min(stages - 2, halo.steps() - 1) / (shape.down - 1), LONGEST_LAG);
        lag = min(lag, halo.steps() - 1);
    }
};

} // namespace dnt
