// Dilate and erode. Channels need no care: a step to the next pixel is a step of so many elements.
#include "image/checks.cuh"
#include "image/rows.cuh"

#include <float.h>

namespace dnt {
namespace {

constexpr int LONGEST_MASK = 127, ROWS_EACH = 8, ROWS_IN_FLIGHT = 4;

// A bit for each place, column by column, with zeros below the last row.
struct Mask {
    int width, height;
    uint32_t columns[LONGEST_MASK][(LONGEST_MASK + ROWS_EACH) / 32 + 1];
};

// The running extremes of one word of an image.
template <class T, bool Largest>
struct Extremes;

template <bool Largest>
struct Extremes<float, Largest> {
    static constexpr float NEUTRAL = Largest ? -FLT_MAX : FLT_MAX;
    float value = NEUTRAL;

    DNT_THREAD static Extremes of(uint32_t word) { return {same_bits<float>(word)}; }
    DNT_THREAD void take(Extremes other) {
        value = Largest ? fmaxf(value, other.value) : fminf(value, other.value);
    }
    DNT_THREAD uint32_t word() const { return same_bits<uint32_t>(value); }
};

// Cards compare halves of a word in one instruction, but not its bytes. A half's upper byte
// decides, whatever the lower one holds.
template <bool Largest>
struct Extremes<uint8_t, Largest> {
    static constexpr uint8_t NEUTRAL = Largest ? 0 : 255;
    uint32_t even = Largest ? 0 : ~0u, odd = even;

    DNT_THREAD static Extremes of(uint32_t word) { return {word << 8, word}; }
    DNT_THREAD void take(Extremes other) {
        even = Largest ? larger_halves(even, other.even) : lesser_halves(even, other.even);
        odd = Largest ? larger_halves(odd, other.odd) : lesser_halves(odd, other.odd);
    }
    DNT_THREAD uint32_t word() const { return (even >> 8 & 0x00ff00ff) | (odd & 0xff00ff00); }
};

// A thread makes one word in each of several rows, which share most of what they read.
template <class T, bool Largest>
struct Morph {
    static constexpr int COUNT = 4 / sizeof(T);
    using Word = Run<T, COUNT>;
    using Best = Extremes<T, Largest>;
    Rows<T> source, target;
    Mask mask;

    template <bool NearEdge>
    DNT_THREAD Best read(int y, int first) const {
        if (unsigned(y) >= unsigned(source.height)) return {};
        const T *row = source[y];
        if constexpr (!NearEdge && COUNT > 1) {
            unsigned skipped = uintptr_t(row + first) % 4;
            auto aligned = reinterpret_cast<const uint32_t *>(row + first - skipped);
            return Best::of(bytes_across(aligned[0], aligned[1], skipped));
        } else {
            Word word;
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                word.set(i, !NearEdge || unsigned(first + i) < unsigned(source.elements())
                                ? row[first + i]
                                : Best::NEUTRAL);
            return Best::of(word.words[0]);
        }
    }

    // Bit k of `wanted` says whether the thread's row k takes the source row in hand.
    template <bool NearEdge>
    DNT_THREAD void take_column(const uint32_t *bits, int first, int top, Best *best) const {
        unsigned wanted = 0;
#pragma unroll 1
        for (int done = 0; done < mask.height + ROWS_EACH - 1; done += ROWS_IN_FLIGHT) {
            Best rows[ROWS_IN_FLIGHT];
#pragma unroll
            for (int i = 0; i < ROWS_IN_FLIGHT; i++)
                rows[i] = read<NearEdge>(top + done + i, first);
            unsigned next = bits[done / 32] >> done % 32;
#pragma unroll
            for (int i = 0; i < ROWS_IN_FLIGHT; i++) {
                wanted = wanted << 1 | (next >> i & 1);
#pragma unroll
                for (int k = 0; k < ROWS_EACH; k++)
                    if (wanted >> k & 1) best[k].take(rows[i]);
            }
        }
    }

    DNT_THREAD void operator()(int column, int band) const {
        int own = column * COUNT, y = band * ROWS_EACH;
        Best best[ROWS_EACH];
#pragma unroll 1
        for (int dx = 0; dx < mask.width; dx++) {
            int first = own + (dx - mask.width / 2) * source.channels, top = y - mask.height / 2;
            if (first >= 0 && first + 2 * COUNT <= source.elements())
                take_column<false>(mask.columns[dx], first, top, best);
            else
                take_column<true>(mask.columns[dx], first, top, best);
        }
#pragma unroll
        for (int k = 0; k < ROWS_EACH; k++)
            if (y + k < target.height)
                Word{{best[k].word()}}.store(target[y + k] + own, target.elements() - own);
    }
};

template <bool Largest>
dnt_status morph(dnt_image source, dnt_image target, const uint8_t *places, int width, int height,
                 dnt_stream stream) {
    DNT_TRY(check_images(source, target));
    if (width < 1 || height < 1 || width > LONGEST_MASK || height > LONGEST_MASK)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "a mask's size of %dx%d is outside 1 to %d a side", width,
                        height, LONGEST_MASK);
    Mask mask = {width, height, {}};
    bool is_empty = true;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            if (places && !places[y * width + x]) continue;
            mask.columns[x][y / 32] |= 1u << y % 32;
            is_empty = false;
        }
    if (is_empty) return DNT_FAIL(DNT_BAD_ARGUMENT, "the mask is all zeros");
    return by_type(source, [&](auto zero) {
        using T = decltype(zero);
        Morph<T, Largest> work = {Rows<T>(source), Rows<T>(target), mask};
        return for_each(dnt_divide_up(target.width * target.channels, work.COUNT),
                        dnt_divide_up(target.height, ROWS_EACH), work, stream);
    });
}

} // namespace
} // namespace dnt

dnt_status dnt_image_dilate(dnt_image source, dnt_image target, const unsigned char *mask,
                            int width, int height, dnt_stream stream) {
    return dnt::morph<true>(source, target, mask, width, height, stream);
}

dnt_status dnt_image_erode(dnt_image source, dnt_image target, const unsigned char *mask, int width,
                           int height, dnt_stream stream) {
    return dnt::morph<false>(source, target, mask, width, height, stream);
}
