// Fills the stages of tiled.cuh's ring: the tile's input rows, then its filter.
//
// Rows are swizzled, so that the same chunk of any eight consecutive rows covers all the banks. An
// fp16 filter is rows like the input's, one tap after another. An fp32 filter is [k][channel].
//
// Each instruction here takes a turn from the products, so there is a plain way for each of the
// common windows.
#pragma once
#include "conv/copies.cuh"
#include "conv/kernels.cuh"

namespace dnt {

template <int RowBytes>
__device__ inline unsigned swizzle(unsigned row, unsigned chunk) {
    return chunk ^ (RowBytes < BANK_BYTES ? row / 2 % 4 : row % 8);
}

// Where a chunk lies, from the first row on.
template <int RowBytes>
__device__ inline unsigned chunk_offset(unsigned row, unsigned chunk) {
    return row * RowBytes + swizzle<RowBytes>(row, chunk) * CHUNK_BYTES;
}

// In one instruction. The compiler would widen the index ahead of the loop, and take four.
template <class T>
__device__ inline const T *element(const T *array, int index) {
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(array) : "r"(index), "n"(sizeof(T)));
    return array;
}

// A row takes a thread for each chunk, so the block fills S::PASS rows at a time.
template <class S>
class InputSource {
    using T = typename S::Moved;
    static constexpr int PER_CHUNK = CHUNK_BYTES / sizeof(T);
    // A y and an x share a word, each under a guard bit that it clears by going below zero.
    static constexpr unsigned GUARDS = 0x80008000u;

  public:
    static constexpr int COPIES = (S::INPUT_ROWS + S::PASS - 1) / S::PASS;
    using Bits = std::conditional_t<3 * COPIES <= 32, unsigned, uint64_t>;

    __device__ static bool is_among(int i, int rows) {
        return (i + 1) * S::PASS <= rows || int(threadIdx.x / S::CHUNKS) + i * S::PASS < rows;
    }
    __device__ static unsigned target(int i) {
        return (threadIdx.x + i * S::THREADS) * CHUNK_BYTES;
    }

    __device__ void locate(const Gemm &gemm, int first_pixel, int band_start) {
        taps_inside_ = 0;
        // The input has the output's size, so a tap's pixels follow each other as the output's do.
        if (S::WINDOW == THREE_TAPS)
            offsets_[0] =
                (first_pixel + int(threadIdx.x / S::CHUNKS) - 1 - gemm.in.w) * gemm.in.pitch +
                band_start + own_k();
#pragma unroll
        for (int i = 0; i < COPIES; i++) {
            int pixel = first_pixel + int(threadIdx.x / S::CHUNKS) + i * S::PASS;
            if (S::WINDOW == POINTWISE) {
                offsets_[i] = min(pixel, gemm.pixels - 1) * gemm.in.pitch + band_start + own_k();
            } else if (S::WINDOW == THREE_TAPS) {
                if (is_among(i, S::HEIGHT + 2))
                    taps_inside_ |= rows_inside(gemm, pixel - 1) << 3 * i;
            } else {
                InputRow row(gemm, pixel, band_start);
                offsets_[i] = row.offset;
                corners_[i] = GUARDS + in_one_word(row.y, row.x);
            }
        }
    }

    __device__ void aim(const Gemm &gemm, unsigned step, bool wanted) {
        int k = int(step * S::DEPTH), channel = k + own_k(), offset = k;
        bool exists = wanted && channel < gemm.filter.depth;
        if (S::WINDOW == THREE_TAPS) {
            offset = offsets_[0] + int(step % 3 * gemm.in.w * gemm.in.pitch + step / 3 * S::DEPTH);
            row_inside_ = wanted ? taps_inside_ >> step % 3 : 0;
        } else if (S::WINDOW == ANY_WINDOW) {
            Tap tap(gemm, channel);
            channel = tap.channel;
            offset = (tap.dy * gemm.in.w + tap.dx) * gemm.in.pitch + channel;
            to_tap_ = in_one_word(tap.dy, tap.dx);
            to_tap_from_end_ = exists ? to_tap_ - in_one_word(gemm.in.h, gemm.in.w) : to_tap_;
        }
        start_ = element(static_cast<const T *>(gemm.in.data), offset);
        exists_ = exists;
        // In fp32 nothing flags an infinity, so padding channels are not trusted to be finite.
        bytes_ = sizeof(T) == sizeof(half)
                     ? CHUNK_BYTES
                     : min(max(gemm.in.c - channel, 0), PER_CHUNK) * int(sizeof(T));
    }

    __device__ const T *source(const Gemm &gemm, int i) const {
        return element(start_, S::WINDOW == THREE_TAPS ? i * S::PASS * gemm.in.pitch : offsets_[i]);
    }
    __device__ int bytes() const {
        return bytes_;
    }
    __device__ unsigned exists(int i) const {
        if (S::WINDOW == POINTWISE) return exists_;
        if (S::WINDOW == THREE_TAPS)
            return unsigned(row_inside_ >> 3 * i / 32 * 32) & 1u << 3 * i % 32;
        return ((~(corners_[i] + to_tap_) | (corners_[i] + to_tap_from_end_)) & GUARDS) == 0;
    }

  private:
    __device__ static int own_k() {
        return int(swizzle<S::ROW_BYTES>(threadIdx.x / S::CHUNKS, threadIdx.x % S::CHUNKS) *
                   PER_CHUNK);
    }
    __device__ static unsigned in_one_word(int y, int x) {
        return unsigned(y) * 0x10000u + unsigned(x);
    }

    // A bit for each row of a 3x3 window, set if it lies within the picture.
    __device__ static Bits rows_inside(const Gemm &gemm, int pixel) {
        int rest = pixel, within = gemm.picture.split(rest);
        unsigned bits = (within >= gemm.in.w ? 0b011 : 0b010) |
                        (within < gemm.picture.value - gemm.in.w ? 0b100 : 0);
        return unsigned(pixel) < unsigned(gemm.pixels) ? bits : 0;
    }

    int offsets_[COPIES];
    unsigned corners_[COPIES]; // for any window
    Bits taps_inside_;         // for three taps: rows_inside() of each copy
    // Of the step in hand.
    const T *start_;
    Bits row_inside_;
    unsigned to_tap_, to_tap_from_end_;
    int bytes_;
    bool exists_;
};

// A warp's copies are neighbours, so that their offsets fit in the instructions.
template <class S>
class FilterSource {
    using T = typename S::Moved;
    static constexpr int PER_TAP = S::WIDTH / S::PASS, MIDDLE = PER_TAP / 2;
    static constexpr int FLOAT_CHUNKS = S::WIDTH * sizeof(float) / CHUNK_BYTES; // of one k
    static constexpr bool FLOATS = sizeof(T) == sizeof(float);

  public:
    static constexpr int COPIES = S::TAPS * PER_TAP;

    __device__ static unsigned target(int i) {
        return S::INPUT_BYTES + i / PER_TAP * S::WIDTH * S::ROW_BYTES +
               chunk(i % PER_TAP) * CHUNK_BYTES;
    }

    __device__ FilterSource(const Gemm &gemm, int channel) {
        unsigned middle = chunk(MIDDLE), row = middle / S::CHUNKS, within = middle % S::CHUNKS;
        // Whole rows were swizzled when they were packed. Half rows need their own swizzle.
        if (S::ROW_BYTES < ROW_BYTES)
            within = swizzle<S::ROW_BYTES>(row, within) ^ row % ROW_CHUNKS;
        own_ = FLOATS ? middle / FLOAT_CHUNKS * gemm.filter.padded_outputs + channel +
                            middle % FLOAT_CHUNKS * 4
                      : (channel + row) * BLOCK_K + within % ROW_CHUNKS * CHUNK_HALVES;
    }

    __device__ void aim(const Gemm &gemm, unsigned step) {
#pragma unroll
        for (int tap = 0; tap < S::TAPS; tap++) {
            unsigned k = S::TAPS > 1
                             ? (step % 3 * 3 + tap) * gemm.band_inputs.value + step / 3 * S::DEPTH
                             : step * S::DEPTH;
            unsigned block = k / BLOCK_K;
            // Past the last block the input is zeros, so any weights will do.
            if (S::DEPTH > BLOCK_K)
                block = min(block + threadIdx.x % S::CHUNKS / ROW_CHUNKS, gemm.filter.blocks - 1);
            unsigned index = FLOATS ? own_ + k * gemm.filter.padded_outputs
                                    : (own_ ^ (S::DEPTH < BLOCK_K ? k % BLOCK_K : 0)) +
                                          block * gemm.filter.rows * BLOCK_K;
            middles_[tap] = element(static_cast<const T *>(gemm.weights), int(index));
        }
    }

    __device__ const T *source(const Gemm &gemm, int i) const {
        int apart = FLOATS ? WARP_SIZE / FLOAT_CHUNKS * gemm.filter.padded_outputs
                           : WARP_SIZE / S::CHUNKS * BLOCK_K;
        return middles_[i / PER_TAP] + (i % PER_TAP - MIDDLE) * apart;
    }

  private:
    __device__ static unsigned chunk(int i) {
        return (threadIdx.x / WARP_SIZE * PER_TAP + i) * WARP_SIZE + threadIdx.x % WARP_SIZE;
    }

    unsigned own_;
    const T *middles_[S::TAPS];
};

template <class S>
class Loader {
    static constexpr int FILTERS = FilterSource<S>::COPIES,
                         COUNT = FILTERS + InputSource<S>::COPIES;
    static_assert(S::PASS % 8 == 0 && S::WIDTH % S::PASS == 0, "a thread keeps its swizzle");

  public:
    static constexpr bool ASYNCHRONOUS = Copies<COUNT>::ASYNCHRONOUS;

    // The first step's filter goes first: it comes from furthest, and from no earlier kernel.
    __device__ Loader(const Gemm &gemm, int pixel, int channel, int step, char *stage)
        : filter_(gemm, channel), stage_(stage) {
        // Always so, but the branch keeps the compiler from locating the input first.
        if (gemm.pixels > 0) {
            filter_.aim(gemm, step);
            start<0, FILTERS>(gemm);
        }
        input_.locate(gemm, pixel, gemm.band_start(channel));
        input_.aim(gemm, step, true);
        await_previous_kernel();
        start<FILTERS, COUNT>(gemm);
    }

    // A step past the last is not `wanted`. Its copies read nothing, but a branch around them would
    // keep the compiler from spreading the others among the products.
    __device__ void aim(const Gemm &gemm, int step, char *stage, bool wanted) {
        filter_.aim(gemm, step);
        input_.aim(gemm, step, wanted);
        stage_ = stage;
        wanted_ = wanted;
    }

    // Copies that are started together hold up the reads of shared memory behind them.
    __device__ void start_part(const Gemm &gemm, int part) {
        constexpr int PARTS = ASYNCHRONOUS ? (S::SLICES + 1) / 2 : 1;
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            if (i * PARTS / COUNT == part) start_one(gemm, i);
    }

    template <int First = 0, int End = COUNT>
    __device__ void start(const Gemm &gemm) {
#pragma unroll
        for (int i = First; i < End; i++)
            start_one(gemm, i);
    }

    __device__ void commit() {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            if (i >= FILTERS) copies_.keep_only(i, input_.bytes());
            if (has_copy(i)) copies_.end(i, target(i));
        }
        copies_.commit();
    }

    __device__ void await_oldest(int stages) {
        copies_.template await<S::MOST_STAGES - 2>(stages - 2);
    }
    __device__ void await_all() {
        copies_.commit();
        copies_.template await<0>(0);
    }

  private:
    __device__ static bool has_copy(int i) {
        return i < FILTERS || InputSource<S>::is_among(i - FILTERS, S::INPUT_ROWS);
    }
    __device__ char *target(int i) const {
        return stage_ + (i < FILTERS ? filter_.target(i) : input_.target(i - FILTERS));
    }

    __device__ void start_one(const Gemm &gemm, int i) {
        if (i < FILTERS)
            copies_.start(i, target(i), filter_.source(gemm, i), wanted_, CHUNK_BYTES);
        else if (has_copy(i))
            copies_.start(i, target(i), input_.source(gemm, i - FILTERS),
                          input_.exists(i - FILTERS), input_.bytes());
    }

    InputSource<S> input_;
    FilterSource<S> filter_;
    Copies<COUNT> copies_;
    char *stage_;
    bool wanted_ = true;
};

} // namespace dnt
