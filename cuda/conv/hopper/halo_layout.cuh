// The pixels that a tile of a 3x3 convolution reads, as they lie in shared memory. They are one
// stretch of the tensor, from the row above to the row below, or three if rows are longer than the
// tile.
#pragma once
#include "conv/kernels.cuh"

namespace dnt {

constexpr int SWIZZLE_BYTES = 1024; // after which the swizzle repeats

struct Halo {
    static constexpr int TAPS = 9;
    int channels;        // at a time
    int boxes, box_rows; // TMA's loads
    int box_step;        // in the tensor, from one box to the next
    int row_step;        // in shared memory, from a pixel to the one below it
    int box_bytes, stage_bytes;

    Halo() = default;
    Halo(const Convolution &conv, TileShape shape)
        : channels(shape.row_bytes / int(sizeof(half))), boxes(3),
          box_rows(dnt_round_up(shape.height + 2, SWIZZLE_ROWS)),
          box_step(tiled_pixels(conv, shape).w), row_step(box_rows) {
        bool is_framed = shape.window == FRAMED;
        if (box_step <= box_rows) {
            int rows = shape.height + 2 * box_step + 2;
            row_step = box_step;
            boxes = dnt_divide_up(rows, is_framed ? LARGEST_IM2COL_BOX : LARGEST_BOX);
            box_step = box_rows =
                boxes == 1 ? rows : dnt_round_up(dnt_divide_up(rows, boxes), SWIZZLE_ROWS);
        }
        box_bytes = box_rows * shape.row_bytes;
        // Without a frame, it ends with a line of zeros for the picture's edges.
        stage_bytes = dnt_round_up(boxes * box_bytes + (is_framed ? 0 : BANK_BYTES), SWIZZLE_BYTES);
    }

    // The filter's blocks for those channels.
    int steps() const { return dnt_divide_up(TAPS * channels, BLOCK_K); }

  private:
    static constexpr int LARGEST_BOX = 256, LARGEST_IM2COL_BOX = 1024, SWIZZLE_ROWS = 8;
};

inline bool suits_halo(const Convolution &conv, TileShape shape) {
    int channels = FilterLayout(conv.filter_shape).inputs;
    return is_plain_3x3(conv.window) &&
           (shape.row_bytes == ROW_BYTES ? channels % BLOCK_K == 0
                                         : channels * int(sizeof(half)) == shape.row_bytes);
}

} // namespace dnt
