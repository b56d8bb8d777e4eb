// An image's elements, and runs of them that a thread moves with few instructions.
#pragma once
#include "core/math/box.h"
#include "darknet_turbo_image.h"
#include "image/threads.cuh"

#include <string.h>

namespace dnt {

template <class To, class From>
DNT_THREAD To same_bits(From value) {
    To result;
    memcpy(&result, &value, sizeof result);
    return result;
}

// From 2^23 on a float's last bit is 1, so a sum converts at several times the rate of the
// conversion instructions.
constexpr float WHOLE = 0x1p23f;

DNT_THREAD float real(float value) {
    return value;
}
DNT_THREAD float real(uint8_t value) {
    return same_bits<float>(same_bits<uint32_t>(WHOLE) | value) - WHOLE;
}

// For a value that is known to be in range.
template <class T>
DNT_THREAD T rounded(float value) {
    if constexpr (sizeof(T) == 1) return T(same_bits<uint32_t>(value + WHOLE));
    return T(value);
}
template <class T>
DNT_THREAD T saturated(float value) {
    return rounded<T>(sizeof(T) == 1 ? fminf(fmaxf(value, 0), 255) : value);
}

template <class T>
struct Rows {
    char *start;
    size_t pitch;
    int width, height, channels;

    explicit Rows(const dnt_image &image)
        : start(static_cast<char *>(image.pixels)), pitch(image.pitch), width(image.width),
          height(image.height), channels(image.channels) {}

    DNT_THREAD T *operator[](int y) const {
        return reinterpret_cast<T *>(start + unsigned(y) * pitch);
    }
    DNT_THREAD int elements() const { return width * channels; }
};

// `left` counts the elements from a run's start to its row's end. Nothing past that is touched.
template <class T, int Count>
struct Run {
    static constexpr int BYTES = Count * sizeof(T), WORDS = BYTES / 4;
    static constexpr int STEP = BYTES % 16 == 0 ? 4 : BYTES % 8 == 0 ? 2 : 1;
    static_assert(BYTES % 4 == 0);
    struct alignas(4 * STEP) Piece {
        uint32_t words[STEP];
    };
    uint32_t words[WORDS] = {};

    DNT_THREAD T operator[](int i) const {
        if constexpr (sizeof(T) == 1)
            return T(words[i / 4] >> i % 4 * 8);
        else
            return same_bits<T>(words[i]);
    }
    // Once for each element.
    DNT_THREAD void set(int i, T value) {
        if constexpr (sizeof(T) == 1)
            words[i / 4] |= uint32_t(uint8_t(value)) << i % 4 * 8;
        else
            words[i] = same_bits<uint32_t>(value);
    }

    DNT_THREAD static Run load(const T *from, int left) {
        Run run;
        if (left >= Count && is_aligned(from, sizeof(Piece))) {
#pragma unroll
            for (int i = 0; i < WORDS; i += STEP) {
                Piece piece = reinterpret_cast<const Piece *>(from)[i / STEP];
#pragma unroll
                for (int w = 0; w < STEP; w++)
                    run.words[i + w] = piece.words[w];
            }
        } else if (sizeof(T) == 1 && left >= Count + 4) {
            unsigned skipped = uintptr_t(from) % 4;
            auto aligned = reinterpret_cast<const uint32_t *>(from - skipped);
#pragma unroll
            for (int i = 0; i < WORDS; i++)
                run.words[i] = bytes_across(aligned[i], aligned[i + 1], skipped);
        } else {
#pragma unroll
            for (int i = 0; i < Count; i++)
                if (i < left) run.set(i, from[i]);
        }
        return run;
    }

    DNT_THREAD void store(T *to, int left) const {
        if (left >= Count && is_aligned(to, sizeof(Piece))) {
#pragma unroll
            for (int i = 0; i < WORDS; i += STEP) {
                Piece piece;
#pragma unroll
                for (int w = 0; w < STEP; w++)
                    piece.words[w] = words[i + w];
                reinterpret_cast<Piece *>(to)[i / STEP] = piece;
            }
        } else {
#pragma unroll
            for (int i = 0; i < Count; i++)
                if (i < left) to[i] = (*this)[i];
        }
    }
};

// The fewest pixels whose elements fill whole 16-byte stores.
template <class T>
constexpr int pixels_in_run(int channels) {
    return 16 / int(sizeof(T)) / (channels % 4 == 0 ? 4 : channels % 2 == 0 ? 2 : 1);
}

template <class T, int Channels>
struct Pixel {
    T at[Channels];
};

} // namespace dnt
