// What the bottleneck kernel is given. It is kept small, since every launch has to fetch it anew.
#pragma once
#include "conv/bottleneck/plan.cuh"
#include "conv/halves.cuh"

namespace dnt::bottleneck {

constexpr int SUMS = 4; // that a product leaves a lane: two channels of two pixels, 8 apart

// Out of line, since the formulas would be most of the kernel, and lie between its hot parts.
__device__ inline __noinline__ Pack<float, SUMS> activate_curve(dnt_activation curve,
                                                                Pack<float, SUMS> sums) {
#pragma unroll
    for (float &x : sums.at)
        x = fmaf(x, 0, x); // makes infinity NaN, or a bounded curve would hide it
    quick_curve(curve, sums.at);
    return sums;
}

struct Activation {
    dnt_activation curve;
    float a, b; // two slopes that meet at zero are a x + b |x|

    explicit Activation(dnt_activation activation)
        : curve(activation), a((1 - dnt_activate(activation, -1)) / 2), b(1 - a) {}

    template <int Count>
    __device__ void apply_slopes(float (&sums)[Count]) const {
#pragma unroll
        for (float &x : sums)
            x = fmaf(b, fabsf(x), a * x);
    }

    template <int Count>
    __device__ void apply(float (&sums)[Count]) const {
        if (curve < DNT_RELU6) return apply_slopes(sums);
#pragma unroll
        for (int first = 0; first < Count; first += SUMS) {
            float *own = sums + first;
            auto curved = activate_curve(curve, {own[0], own[1], own[2], own[3]});
#pragma unroll
            for (int i = 0; i < SUMS; i++)
                own[i] = curved.at[i];
        }
    }
};

// One of the three convolutions.
template <class Weight>
struct Layer {
    const float *biases;
    const Weight *weights;
    int outputs; // as padded in the filter
    Activation activation;

    Layer(dnt_filter_shape shape, dnt_activation curve, const void *filter)
        : biases(static_cast<const float *>(filter)),
          weights(FilterLayout(shape).weights<Weight>(filter)),
          outputs(dnt_is_depthwise(shape) ? FilterLayout(shape).padded_outputs
                                          : FilterLayout(shape).rows),
          activation(curve) {}
    Layer(const dnt_task &task, int lead)
        : Layer(task.op.convolution.leads[lead].filter, task.op.convolution.leads[lead].activation,
                task.constants[DNT_LEAD_CONSTANTS + lead]) {}
};

struct Job {
    Plan plan;
    Layer<half> expansion;
    Layer<float> depthwise;
    half *out;
    const half *shortcut;
    int out_pitch, shortcut_pitch;
    Layer<half> projection;
    Activation sum_activation;
    int *overflow;
    dnt_tensor in;
    int out_width, out_height;
    Divisor across, down;      // a picture's tiles
    Divisor width, last_width; // of a tile, and of what the picture has of a row's last one
    Divisor planes, loaded_planes, row_chunks, sharers;
    int rows_at_once; // that the block loads
    bool reversed;

    Job(const dnt_task &task, const Plan &planned)
        : plan(planned), expansion(task, 0), depthwise(task, task.op.convolution.lead_count - 1),
          out(static_cast<half *>(task.output.data)),
          shortcut(task.input_count > 1 ? static_cast<half *>(task.inputs[1].data) : nullptr),
          out_pitch(task.output.pitch), shortcut_pitch(task.inputs[1].pitch),
          projection(task.op.convolution.filter, task.op.convolution.activation,
                     task.constants[DNT_MAIN_CONSTANT]),
          sum_activation(task.op.convolution.sum_activation), overflow(task.overflow),
          in(task.inputs[0]), out_width(task.output.w), out_height(task.output.h),
          across(dnt_divide_up(out_width, plan.width)),
          down(dnt_divide_up(out_height, plan.height)), width(plan.width),
          last_width((out_width - 1) % plan.width + 1), planes(plan.planes),
          loaded_planes(plan.loaded_planes()), row_chunks(plan.halo_width * plan.loaded_planes()),
          sharers(plan.sharers()), rows_at_once(plan.rows_at_once()), reversed(task.reversed) {}
};

} // namespace dnt::bottleneck
