// The layers of a stem's task, and how its pixels are shared among the warps.
//
// The pictures of a batch stand side by side, each behind a column of padding. That wide picture is
// cut into strips, and a warp walks down a part of one.
#pragma once
#include "conv/stem/chain.cuh"

#include <initializer_list>

namespace dnt::stem {

// A strip's first column only serves as the second's left neighbour.
constexpr int STRIP_STEP = CHAIN_PIXELS - 1;

constexpr int WINDOW = 3, INPUT_CHANNELS = 4;
// The second layer makes one span of channels, and the follower reads within one. With two spans
// from the 1x1 layer, the filters just fill Turing's 64 KB of shared memory.
constexpr int SPAN_GROUPS = 2, SPAN_CHANNELS = SPAN_GROUPS * CHANNEL_GROUP;
constexpr int POINTWISE_SPANS = 2;

// A multiprocessor has one block, with as many warps for each scheduler as the registers hold.
constexpr int WARPS_EACH = 2;
constexpr int THREADS = SCHEDULERS * WARPS_EACH * WARP_SIZE;

struct Plan {
    Convolution first, second, main, follower;
    int pointwise_spans = 0; // that `main` makes, if it is a 1x1 and not `second` again
    int last_span = 0;       // that is made, so that a follower finds it in the registers
    int strip_rows;          // of all strips together

    explicit Plan(const dnt_task &task)
        : first(part_of(task, 0)), second(task), main(task),
          follower(task.op.convolution.has_follower ? follower_of(task) : main),
          strip_rows(dnt_divide_up(main.out.n * (main.out.w + 1) - 1, STRIP_STEP) * main.out.h) {
        const dnt_convolution_op &op = task.op.convolution;
        if (op.has_follower) last_span = op.follower_channel / SPAN_CHANNELS;
        if (op.lead_count == 1) return;
        second = part_of(task, 1);
        pointwise_spans = dnt_divide_up(op.filter.outputs, SPAN_CHANNELS);
    }

    int blocks(const Card &card) const {
        return min(dnt_divide_up(strip_rows, SCHEDULERS), card.multiprocessors);
    }

    Curves curves() const {
        bool slopes = true, mish = true;
        for (const Convolution *conv : {&first, &second, &main, &follower}) {
            slopes &= conv->activation < DNT_RELU6;
            mish &= conv->activation == DNT_MISH;
        }
        return slopes ? ONLY_SLOPES : mish ? ONLY_MISH : ANY_CURVE;
    }
};

// The plan as the kernel takes it.
struct Job {
    static constexpr int SHARE_BITS = 20;

    Link first, second, main, follower;
    const uint2 *pixels;
    int batch, in_height, in_width, first_height, first_width;
    Divisor height, padded_width; // of the output
    bool has_follower;
    int pointwise_spans, last_span, follower_channel;
    int strip_rows;
    unsigned long long share; // a warp's rows, with SHARE_BITS of fraction

    Job(const dnt_task &task, const Plan &plan, int warps)
        : first(plan.first), second(plan.second), main(plan.main), follower(plan.follower),
          pixels(static_cast<const uint2 *>(task.inputs[0].data)), batch(task.output.n),
          in_height(task.inputs[0].h), in_width(task.inputs[0].w), first_height(plan.first.out.h),
          first_width(plan.first.out.w), height(task.output.h), padded_width(task.output.w + 1),
          has_follower(task.op.convolution.has_follower), pointwise_spans(plan.pointwise_spans),
          last_span(plan.last_span), follower_channel(task.op.convolution.follower_channel),
          strip_rows(plan.strip_rows),
          share(((1ull << SHARE_BITS) * strip_rows + warps - 1) / warps) {
        const dnt_convolution_op &op = task.op.convolution;
        // Without channels it is still watched, but not stored.
        if (op.has_follower && op.only_follower_reads) main.epilogue.channels = 0;
    }

    __device__ int first_row_of(int warp) const {
        return min(int(warp * share >> SHARE_BITS), strip_rows);
    }
};

// Where one of a thread's pixels lies in the output. In the padding, x is -1. The slabs take the
// strip's columns in turn.
struct Column {
    int n, x;
    bool exists, is_stored;

    __device__ Column(const Job &job, int strip, int pixel) {
        int place = lane_in_warp() / QUAD * CHAIN_SLABS + pixel / 2 + pixel % 2 * CHAIN_PIXELS / 2;
        n = strip * STRIP_STEP + place;
        x = job.padded_width.split(n) - 1;
        exists = n < job.batch && x >= 0;
        is_stored = exists && place > 0;
    }
};

} // namespace dnt::stem
