// The first two steps of the bottleneck kernel, which a warp does by itself for one plane.
#pragma once
#include "conv/bottleneck/job.cuh"
#include "conv/matrices.cuh"

namespace dnt::bottleneck {

constexpr int SLAB_BYTES = SLAB * CHUNK_BYTES;

// A plane's biases, as the sums that a product starts from.
struct Biases {
    float sums[SUMS];

    // Each is loaded twice, in two ways. Copies would be made anew for every product.
    __device__ void load(const float *biases, int plane) {
        const float2 *own =
            reinterpret_cast<const float2 *>(biases) + (plane * 4u + lane_in_warp() % 4u);
        float2 upper = *own, lower = __ldcg(own);
        sums[0] = upper.x;
        sums[1] = upper.y;
        sums[2] = lower.x;
        sums[3] = lower.y;
    }

    template <int Count>
    __device__ void start(float (&all)[Count]) const {
#pragma unroll
        for (int i = 0; i < Count; i++)
            all[i] = sums[i % SUMS];
    }
};

// A warp's weights for one expanded plane.
class Expansion {
  public:
    __device__ void load(const Job &job, int plane) {
        if (!job.plan.input_planes) return;
        biases_.load(job.expansion.biases, plane);
        // The swizzle is an exclusive or, so another one moves along the row.
        const unsigned *words = reinterpret_cast<const unsigned *>(job.expansion.weights);
        unsigned first =
            packed_index(0, output_of_row(plane * DNT_CHANNEL_PACK + lane_in_warp() / 4),
                         lane_in_warp() % 4 * 2) /
            2u;
#pragma unroll
        for (int i = 0; i < MOST_INPUT_PLANES; i++) {
            if (i > 0 && i % 2 == 0 && i >= job.plan.input_planes) break;
            weights_[i] = words[first ^ i * CHUNK_HALVES / 2];
        }
    }

    __device__ void run(const Job &job, const char *shared, unsigned plane) const {
        if (job.plan.input_planes == 1)
            expand<1>(job, shared, plane);
        else if (job.plan.input_planes == 2)
            expand<2>(job, shared, plane);
        else if (job.plan.input_planes)
            expand<MOST_INPUT_PLANES>(job, shared, plane);
        __syncwarp();
    }

  private:
    template <int MostPlanes, int Count>
    __device__ void multiply(const Plan &plan, unsigned input, float (&sums)[Count]) const {
        unsigned pixels[4];
        if constexpr (MostPlanes == 1) {
            load_matrices(pixels, input);
            half_mma(sums, pixels[0], pixels[1], weights_[0]);
            half_mma(sums + SUMS, pixels[2], pixels[3], weights_[0]);
        } else {
#pragma unroll
            for (int i = 0; i < MostPlanes; i += 2) {
                if (i > 2 && i >= plan.input_planes) break;
#pragma unroll
                for (int slab = 0; slab < Count / SUMS; slab++) {
                    load_matrices(pixels, input + i * plan.input_plane_bytes + slab * SLAB_BYTES);
                    mma(sums + slab * SUMS, pixels, weights_[i], weights_[i + 1]);
                }
            }
        }
    }

    template <int MostPlanes>
    __device__ void expand(const Job &job, const char *shared, unsigned plane) const {
        constexpr int SLABS = expanded_slabs(MostPlanes);
        const Plan &plan = job.plan;
        unsigned input =
            shared_address(shared) + plan.inputs_at + lane_in_warp() % SLAB * CHUNK_BYTES +
            lane_in_warp() / SLAB * (MostPlanes == 1 ? SLAB_BYTES : plan.input_plane_bytes);
        const auto *masks =
            reinterpret_cast<const int8_t *>(shared + plan.masks_at) + lane_in_warp() / 4;
        MatrixStore target(plane + lane_in_warp() % SLAB * CHUNK_BYTES);
#pragma unroll 1
        for (int done = 0; done < plan.halo_pixels * CHUNK_BYTES; done += SLABS * SLAB_BYTES) {
            float sums[SLABS * SUMS];
            unsigned inside[2 * SLABS];
#pragma unroll
            for (int row = 0; row < 2 * SLABS; row++, masks += MATRIX_ROWS)
                inside[row] = unsigned(int{*masks});
            biases_.start(sums);
            multiply<MostPlanes>(plan, input + done, sums);
            job.expansion.activation.apply(sums);
#pragma unroll
            for (int slab = 0; slab < SLABS; slab++) {
                const float *own = sums + slab * SUMS;
                target.store(done + slab * SLAB_BYTES, as_halves(own[0], own[1]) & inside[2 * slab],
                             as_halves(own[2], own[3]) & inside[2 * slab + 1]);
            }
        }
    }

    unsigned weights_[MOST_INPUT_PLANES];
    Biases biases_;
};

// A warp's weights for convolving one plane.
template <int Size, int Stride, int Rows>
class Depthwise {
  public:
    __device__ void load(const Job &job, int plane) {
        const Layer<float> &layer = job.depthwise;
        const float *own = layer.weights + (plane * DNT_CHANNEL_PACK + lane_in_warp() / 4u);
        biases_.load(layer.biases, plane);
#pragma unroll
        for (int tap = 0; tap < Size * Size; tap++, own += layer.outputs)
            weights_[tap] = *own;
    }

    // A result replaces the top left cell of its window, which no later column reads.
    __device__ void run(const Job &job, unsigned plane) const {
        const Plan &plan = job.plan;
        unsigned diagonals[Size][Size];
        unsigned on_diagonal =
            lane_in_warp() / 8 == lane_in_warp() % 4 ? 0xffffu << lane_in_warp() / 4 % 2 * 16 : 0;
        // Neighbouring pixels are alike, so what rounding takes from one tap is given to the next.
        float rest = 0;
#pragma unroll
        for (int tap = 0; tap < Size * Size; tap++) {
            float weight = weights_[tap] + rest;
            unsigned rounded = as_halves(weight, weight);
            rest = weight - __low2float(reinterpret_cast<const half2 &>(rounded));
            diagonals[tap / Size][tap % Size] = rounded & on_diagonal;
        }
        // The upper lanes load the tap to the right.
        unsigned beside = lane_in_warp() / SLAB * (Stride == 1 ? 1 : plan.even_width) * CHUNK_BYTES,
                 row_bytes = plan.halo_width * CHUNK_BYTES;
#pragma unroll 1
        for (int first = 0; first < plan.columns; first += SLAB) {
            // Lanes past the end repeat the last column.
            int band = min(first + lane_in_warp() % SLAB, plan.columns - 1),
                x = job.width.split(band);
            unsigned corner = plane + band * Rows * Stride * row_bytes + x * CHUNK_BYTES;
            float sums[Rows * SUMS];
            biases_.start(sums);
#pragma unroll
            for (int y = 0; y < (Rows - 1) * Stride + Size; y++)
                add_row(corner + beside + y * row_bytes, y, diagonals, sums);
            job.depthwise.activation.apply(sums);
            MatrixStore target(corner);
            __syncwarp();
#pragma unroll
            for (int row = 0; row < Rows; row++) {
                const float *own = sums + row * SUMS;
                target.store(row * Stride * row_bytes, as_halves(own[0], own[1]),
                             as_halves(own[2], own[3]));
            }
        }
    }

  private:
    // To all the windows that it is part of, two taps a product.
    __device__ static void add_row(unsigned address, int y, const unsigned (&diagonals)[Size][Size],
                                   float *sums) {
        constexpr int PAIRS = Size / 2, PAIR_BYTES = 2 / Stride * CHUNK_BYTES;
        unsigned pairs[PAIRS][4], last[2];
#pragma unroll
        for (int i = 0; i < PAIRS; i++)
            load_matrices(pairs[i], address + i * PAIR_BYTES);
        load_matrices(last, address + PAIRS * PAIR_BYTES);
#pragma unroll
        for (int i = 0; i <= PAIRS; i++)
#pragma unroll
            for (int row = 0; row < Rows; row++) {
                int dy = y - row * Stride;
                if (dy < 0 || dy >= Size) continue;
                if (i < PAIRS)
                    mma(sums + row * SUMS, pairs[i], diagonals[dy][2 * i],
                        diagonals[dy][2 * i + 1]);
                else
                    half_mma(sums + row * SUMS, last[0], last[1], diagonals[dy][Size - 1]);
            }
    }

    float weights_[Size * Size]; // not yet converted, which would wait for them
    Biases biases_;
};

} // namespace dnt::bottleneck
