// The last step of the bottleneck kernel, from the convolved planes to the stored output.
#pragma once
#include "conv/bottleneck/job.cuh"
#include "conv/matrices.cuh"

namespace dnt::bottleneck {

// A warp's part of the projection: `Packs` of output channels, for `Slabs` of pixels at a time. The
// weights are so ordered that a lane has 2 * Packs consecutive channels.
template <int Stride, int Slabs, int Packs>
class Projection {
  public:
    __device__ Projection(const Job &job, Corner tile, int first_pack)
        : job_(job), plan_(job.plan),
          width_(tile.x + plan_.width > job.out_width ? job.last_width : job.width),
          pixels_(width_.value * min(plan_.height, job.out_height - tile.y)),
          corner_((tile.n * job.out_height + tile.y) * job.out_width + tile.x),
          weights_((plan_.halo_pixels +
                    (first_pack + lane_in_warp() / SLAB % Packs) * DNT_CHANNEL_PACK +
                    lane_in_warp() % MATRIX_ROWS) *
                   CHUNK_BYTES) {
        channel_ = first_pack * DNT_CHANNEL_PACK + lane_in_warp() % 4 * 2 * Packs;
        stores_ = Packs == 1 || channel_ < plan_.output_packs * DNT_CHANNEL_PACK;
        biases_ = load_pack<2 * Packs>(job.projection.biases + channel_);
    }

    // Of the tile's shares of pixels, takes every `step`th from `first` on.
    __device__ void run(unsigned planes, int first, int step, OverflowWatch &watch) const {
#pragma unroll 1
        for (int start = first * SHARE; start < pixels_; start += step * SHARE) {
            // Lanes past the end repeat the last pixel, down to storing it.
            int y = min(start + lane_in_warp() % SHARE, pixels_ - 1), x = width_.split(y);
            unsigned cell = planes + (y * Stride * plan_.halo_width + x) * CHUNK_BYTES;
            int pixel = corner_ + y * job_.out_width + x;
            unsigned cells[Slabs];
            int pixels[ROWS];
#pragma unroll
            for (int slab = 0; slab < Slabs; slab++)
                cells[slab] =
                    Slabs == 1 ? cell
                               : __shfl_sync(FULL_WARP, cell, slab * SLAB + lane_in_warp() % SLAB);
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                pixels[row] = __shfl_sync(FULL_WARP, pixel, row * MATRIX_ROWS + lane_in_warp() / 4);
            Words added[ROWS];
            if (job_.shortcut && stores_) {
#pragma unroll
                for (int row = 0; row < ROWS; row++)
                    added[row] = *reinterpret_cast<const Words *>(
                        job_.shortcut + (pixels[row] * job_.shortcut_pitch + channel_));
            }
            float sums[COUNT] = {};
            multiply(planes + weights_, cells, sums);
            if (stores_) finish(pixels, added, sums, watch);
        }
    }

  private:
    static constexpr int SHARE = Slabs * SLAB, ROWS = 2 * Slabs, COUNT = Slabs * Packs * SUMS;
    using Words = Pack<unsigned, Packs>;

    // Two planes a product. Each half of a warp gives the addresses of one plane's pixels, and each
    // quarter those of its weights.
    __device__ void multiply(unsigned weights, const unsigned (&cells)[Slabs], float *sums) const {
        unsigned filter[2 * Packs], plane_bytes = plan_.plane_bytes, plane = 0;
        unsigned paired_weights = weights + lane_in_warp() / MATRIX_ROWS % 2 * plane_bytes,
                 paired_cells[Slabs];
#pragma unroll
        for (int slab = 0; slab < Slabs; slab++)
            paired_cells[slab] = cells[slab] + lane_in_warp() / SLAB * plane_bytes;
        auto add_pair = [&] {
            load_matrices(filter, paired_weights + plane);
#pragma unroll
            for (int slab = 0; slab < Slabs; slab++) {
                unsigned pixels[4];
                load_matrices(pixels, paired_cells[slab]);
                paired_cells[slab] += 2 * plane_bytes;
#pragma unroll
                for (int pack = 0; pack < Packs; pack++)
                    mma(sums + (slab * Packs + pack) * SUMS, pixels, filter[2 * pack],
                        filter[2 * pack + 1]);
            }
            plane += 2 * plane_bytes;
        };
#pragma unroll 1
        for (int left = plan_.planes; left >= 4; left -= 4) {
            add_pair();
            add_pair();
        }
        if (plan_.planes & 2) add_pair();
        if (!(plan_.planes & 1)) return;
        load_matrices(filter, weights + plane);
#pragma unroll
        for (int slab = 0; slab < Slabs; slab++) {
            unsigned pixels[2];
            load_matrices(pixels, cells[slab] + plane);
#pragma unroll
            for (int pack = 0; pack < Packs; pack++)
                half_mma(sums + (slab * Packs + pack) * SUMS, pixels[0], pixels[1],
                         filter[2 * pack]);
        }
    }

    __device__ void finish(const int (&pixels)[ROWS], const Words (&added)[ROWS],
                           float (&sums)[COUNT], OverflowWatch &watch) const {
        auto pair_of = [&](int row, int pack) {
            return sums + (row / 2 * Packs + pack) * SUMS + row % 2 * 2;
        };
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            sums[i] += biases_.at[i / SUMS % Packs * 2 + i % 2];
        if (job_.projection.activation.curve != DNT_LINEAR) job_.projection.activation.apply(sums);
        if (job_.shortcut) {
#pragma unroll
            for (int i = 0; i < ROWS * Packs; i++) {
                float2 other =
                    __half22float2(reinterpret_cast<const half2 &>(added[i / Packs].at[i % Packs]));
                pair_of(i / Packs, i % Packs)[0] += other.x;
                pair_of(i / Packs, i % Packs)[1] += other.y;
            }
            if (job_.sum_activation.curve != DNT_LINEAR) job_.sum_activation.apply_slopes(sums);
        }
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            Words words;
#pragma unroll
            for (int pack = 0; pack < Packs; pack++) {
                words.at[pack] = as_halves(pair_of(row, pack)[0], pair_of(row, pack)[1]);
                watch.see(words.at[pack]);
            }
            *reinterpret_cast<Words *>(job_.out + (pixels[row] * job_.out_pitch + channel_)) =
                words;
        }
    }

    const Job &job_;
    const Plan &plan_;
    Divisor width_;
    int pixels_, corner_, channel_;
    unsigned weights_;
    bool stores_;
    Pack<float, 2 * Packs> biases_;
};

// The warps of a team have the same channels, and share the pixels.
template <int Stride, int Slabs, int Packs>
__device__ inline void project(const Job &job, unsigned planes, Corner tile, int warp) {
    int team = warp, place = job.sharers.split(team), teams = job.sharers.divide(job.plan.warps);
    if (team >= teams) return;
    OverflowWatch watch;
#pragma unroll 1
    for (int group = team; group < job.plan.groups; group += teams)
        Projection<Stride, Slabs, Packs>(job, tile, group * Packs)
            .run(planes, place, job.sharers.value, watch);
    watch.report(job.overflow);
}

} // namespace dnt::bottleneck
