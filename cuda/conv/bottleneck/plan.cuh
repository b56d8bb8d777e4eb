// How a block of the bottleneck kernel goes through its tile, and lays out its shared memory.
//
// A "plane" is one pack of channels of the tile with its halo, 16 bytes a pixel and row after row.
// With stride 2 a row has its even pixels first, so that neighbouring windows are neighbours there
// too. Shared memory holds, in this order:
//  - the expanded planes, each followed by the projection's weights for its channels;
//  - the input's planes and a byte for each pixel that masks the outside, if there is an expansion.
#pragma once
#include "conv/filter.cuh"
#include "runtime/operators.cuh"

namespace dnt::bottleneck {

constexpr int MATRIX_ROWS = 8;
constexpr int SLAB = 2 * MATRIX_ROWS; // the pixels of one product
constexpr int MOST_INPUT_PLANES = 8;  // whose weights a warp keeps in registers
constexpr int MOST_COLUMN_ROWS = 2;

// For which a multiprocessor has registers. A 5x5 window needs more, as does the code for other
// cards than Hopper.
constexpr __host__ __device__ int most_warps(int size, int architecture) {
    return size == 5 || architecture < 80 ? 16 : architecture == 90 ? 32 : 24;
}

// The slabs that a warp takes at once to expand.
constexpr __host__ __device__ int expanded_slabs(int input_planes) {
    return input_planes <= 2 ? 2 : 1;
}

// What tells the candidates apart.
struct Tiling {
    int width, height; // in output pixels
    // A lane convolves a column of so many windows, which share their loads, and a warp projects as
    // many slabs at once. It divides the height.
    int rows;
    int warps;
    int packs; // of output channels that a warp projects at once

    dnt_kernel kernel() const {
        int tile =
            (((packs * FIELD + rows) * FIELD + warps) * FIELD + height - 1) * FIELD + width - 1;
        return {BOTTLENECK_KERNEL, tile, 1, 1, false};
    }
    static Tiling of(dnt_kernel kernel) {
        auto field = [&](int index) { return (kernel.tile >> FIELD_BITS * index) % FIELD; };
        return {field(0) + 1, field(1) + 1, field(3), field(2), field(4)};
    }

    static constexpr int FIELD_BITS = 6, FIELD = 1 << FIELD_BITS, LONGEST_SIDE = FIELD;
};

struct Plan : Tiling {
    int size, stride;
    int input_planes, planes, output_packs;
    int halo_width, halo_height, even_width;
    int halo_pixels; // rounded up to what is expanded at once
    int columns;
    int groups; // of `packs` of output channels
    int plane_bytes, input_plane_bytes;
    int inputs_at, masks_at, shared_bytes;

    int loaded_planes() const { return input_planes ? input_planes : planes; }
    int rows_at_once() const { return max(warps * WARP_SIZE / (halo_width * loaded_planes()), 1); }
    __host__ __device__ int weight_rows() const { return groups * packs * DNT_CHANNEL_PACK; }
    // The warps that project the same channels.
    int sharers() const { return max(warps / groups, 1); }

    Plan(const dnt_convolution_op &op, Tiling tiling) : Tiling(tiling) {
        dnt_window window = op.leads[op.lead_count - 1].window;
        size = window.size;
        stride = window.stride_x;
        input_planes = op.lead_count > 1 ? packs_of(op.leads[0].filter.inputs) : 0;
        // A product takes two planes, and only a lone one has code of its own.
        if (input_planes > 1) input_planes = dnt_round_up(input_planes, 2);
        planes = packs_of(op.filter.inputs);
        output_packs = packs_of(op.filter.outputs);
        halo_width = (width - 1) * stride + size;
        halo_height = (height - 1) * stride + size;
        even_width = dnt_divide_up(halo_width, stride);
        halo_pixels = dnt_round_up(halo_width * halo_height,
                                   input_planes ? SLAB * expanded_slabs(input_planes) : 1);
        columns = width * height / rows;
        groups = dnt_divide_up(output_packs, packs);
        // An odd length puts the packs of one pixel in different banks.
        plane_bytes = ((halo_pixels + weight_rows()) | 1) * CHUNK_BYTES;
        input_plane_bytes = (halo_pixels | 1) * CHUNK_BYTES;
        inputs_at = planes * plane_bytes;
        masks_at = inputs_at + input_planes * input_plane_bytes;
        shared_bytes = masks_at + (input_planes ? halo_pixels : 0);
    }

  private:
    static int packs_of(int channels) { return dnt_divide_up(channels, DNT_CHANNEL_PACK); }
};

} // namespace dnt::bottleneck
