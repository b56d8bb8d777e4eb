// The stem's end: from the second layer's sums through the 1x1 layers to memory.
#pragma once
#include "conv/stem/filters.cuh"

namespace dnt::stem {

template <Curves Known, class Out>
class LastLayers {
  public:
    __device__ LastLayers(const Job &job, int strip) : job_(job) {
#pragma unroll
        for (int pixel = 0; pixel < OWN_PIXELS; pixel++) {
            Column column(job, strip, pixel);
            targets_[pixel] =
                column.is_stored ? column.n * job.height.value * width() + column.x : NOT_STORED;
        }
    }

    __device__ void finish_row(const Filters &filters, const GroupSums (&sums)[SPAN_GROUPS],
                               int y) {
        Span values;
#pragma unroll
        for (int group = 0; group < SPAN_GROUPS; group++)
            values[group] = sums[group].activated<Known>(job_.second.epilogue);
        if (job_.pointwise_spans > 0) {
            Span inputs = {values[0].copy(), values[1].copy()};
            auto make_group = [&](int span, int group) {
                return pointwise(inputs, filters.pointwise[span][group],
                                 filters.pointwise_biases[span][group], job_.main);
            };
            if (job_.pointwise_spans > 1) {
                int span = 1 - job_.last_span;
#pragma unroll 1
                for (int group = 0; group < SPAN_GROUPS; group++)
                    store(job_.main.epilogue, {make_group(span, group)}, span * SPAN_GROUPS + group,
                          y);
            }
#pragma unroll
            for (int group = 0; group < SPAN_GROUPS; group++)
                values[group] = make_group(job_.last_span, group);
        }
        store(job_.main.epilogue, values, job_.last_span * SPAN_GROUPS, y);
        if (!job_.has_follower) return;
        GroupValues followed[] = {follow(values, filters)};
        store(job_.follower.epilogue, followed, 0, y);
    }

    __device__ void report_overflow() const {
#pragma unroll
        for (int pixel = 0; pixel < OWN_PIXELS; pixel++)
            if (targets_[pixel] != NOT_STORED) watches_[pixel].report(job_.main.epilogue.overflow);
    }

  private:
    using Span = GroupValues[SPAN_GROUPS];
    static constexpr int NOT_STORED = -1;

    __device__ int width() const {
        return job_.padded_width.value - 1;
    }

    __device__ static GroupValues pointwise(const Span &span,
                                            const GroupWeights (&weights)[SPAN_GROUPS],
                                            const GroupBiases &biases, const Link &link) {
        GroupSums sums(biases);
#pragma unroll
        for (int group = 0; group < SPAN_GROUPS; group++)
            sums.add(span[group], weights[group]);
        return sums.activated<Known>(link.epilogue);
    }

    __device__ static auto stored(const Epilogue &epilogue, const Run &run) {
        if constexpr (IS_INT8<Out>)
            return quantized(from_halves(run), epilogue.inverse_scale);
        else
            return run;
    }

    __device__ GroupValues follow(const Span &span, const Filters &filters) const {
        if constexpr (IS_INT8<Out>) {
            Bytes inputs[SPAN_GROUPS][OWN_PIXELS];
#pragma unroll
            for (int i = 0; i < SPAN_GROUPS * OWN_PIXELS; i++)
                inputs[i / OWN_PIXELS][i % OWN_PIXELS] =
                    stored(job_.main.epilogue, span[i / OWN_PIXELS].run(i % OWN_PIXELS));
            GroupSums sums(inputs, filters.follower[0], filters.follower_biases);
            return sums.activated<Known>(job_.follower.epilogue);
        } else {
            Span inputs = {span[0].copy(), span[1].copy()};
            return pointwise(inputs, filters.follower, filters.follower_biases, job_.follower);
        }
    }

    template <int Groups>
    __device__ void store(const Epilogue &epilogue, const GroupValues (&values)[Groups],
                          int first_group, int y) {
        int channel = first_group * CHANNEL_GROUP + lane_in_warp() % QUAD * DNT_CHANNEL_PACK;
#pragma unroll
        for (int pixel = 0; pixel < OWN_PIXELS; pixel++) {
            Out *target = reinterpret_cast<Out *>(epilogue.out) +
                          (unsigned(targets_[pixel] + y * width()) * epilogue.out_pitch + channel);
#pragma unroll
            for (int group = 0; group < Groups; group++) {
                Run run = values[group].run(pixel);
#pragma unroll
                for (unsigned pair : run.at)
                    watches_[pixel].see(pair);
                auto result = stored(epilogue, run);
                if (targets_[pixel] != NOT_STORED &&
                    channel + group * CHANNEL_GROUP < epilogue.channels)
                    *reinterpret_cast<decltype(result) *>(target + group * CHANNEL_GROUP) = result;
            }
        }
    }

    const Job &job_;
    int targets_[OWN_PIXELS]; // in the output's top row
    OverflowWatch watches_[OWN_PIXELS];
};

} // namespace dnt::stem
