// One pixel from a colour space to another, with OpenCV's ranges.
#pragma once
#include "image/rows.cuh"

#include <float.h>

namespace dnt {

template <class T>
constexpr bool IS_BYTE = sizeof(T) == 1;
template <class T>
constexpr float WHITE = IS_BYTE<T> ? 255 : 1;
template <class T>
constexpr float NO_CHROMA = IS_BYTE<T> ? 128 : 0.5f;

constexpr int OPAQUE = -1;

// Each target channel names its source.
template <int... From>
struct Pick {
    template <class T>
    DNT_THREAD Pixel<T, sizeof...(From)> operator()(const T *pixel) const {
        return {{(From == OPAQUE ? T(WHITE<T>) : pixel[From == OPAQUE ? 0 : From])...}};
    }
};

template <class T>
DNT_THREAD Pixel<T, 3> saturated_pixel(float first, float second, float third) {
    return {{saturated<T>(first), saturated<T>(second), saturated<T>(third)}};
}

template <class T>
DNT_THREAD float luma(const T *bgr) {
    return 0.114f * real(bgr[0]) + 0.587f * real(bgr[1]) + 0.299f * real(bgr[2]);
}

struct ToGray {
    template <class T>
    DNT_THREAD Pixel<T, 1> operator()(const T *bgr) const {
        return {rounded<T>(luma(bgr))};
    }
};

struct ToYCrCb {
    template <class T>
    DNT_THREAD Pixel<T, 3> operator()(const T *bgr) const {
        float y = luma(bgr);
        return saturated_pixel<T>(y, 0.713f * (real(bgr[2]) - y) + NO_CHROMA<T>,
                                  0.564f * (real(bgr[0]) - y) + NO_CHROMA<T>);
    }
};

struct FromYCrCb {
    template <class T>
    DNT_THREAD Pixel<T, 3> operator()(const T *pixel) const {
        float y = real(pixel[0]), cr = real(pixel[1]) - NO_CHROMA<T>,
              cb = real(pixel[2]) - NO_CHROMA<T>;
        return saturated_pixel<T>(y + 1.773f * cb, y - 0.714f * cr - 0.344f * cb, y + 1.403f * cr);
    }
};

// The hues from one primary or secondary colour to the next.
template <class T>
constexpr float SECTOR = IS_BYTE<T> ? 30 : 60;

struct ToHsv {
    template <class T>
    DNT_THREAD Pixel<T, 3> operator()(const T *bgr) const {
        float b = real(bgr[0]), g = real(bgr[1]), r = real(bgr[2]);
        float value = fmaxf(fmaxf(b, g), r), spread = value - fminf(fminf(b, g), r);
        float hue = SECTOR<T> * (quick_ratio(value == r   ? g - b
                                             : value == g ? b - r
                                                          : r - g,
                                             spread + FLT_EPSILON) +
                                 (value == r   ? 0.0f
                                  : value == g ? 2.0f
                                               : 4.0f));
        // A byte that rounds to 0 must not become 180.
        if (hue < (IS_BYTE<T> ? -0.5f : 0)) hue += 6 * SECTOR<T>;
        return {{rounded<T>(fmaxf(hue, 0)),
                 rounded<T>(WHITE<T> * quick_ratio(spread, fabsf(value) + FLT_EPSILON)),
                 rounded<T>(value)}};
    }
};

struct FromHsv {
    template <class T>
    DNT_THREAD Pixel<T, 3> operator()(const T *hsv) const {
        float turns = real(hsv[0]) * (1 / (6 * SECTOR<T>)), value = real(hsv[2]);
        float hue = 6 * (turns - floorf(turns)), spread = value * real(hsv[1]) * (1 / WHITE<T>);
        auto lowered = [&](float share) {
            return rounded<T>(
                fmaxf(value - spread * fminf(fmaxf(share, 0), 1), IS_BYTE<T> ? 0 : -INFINITY));
        };
        return {{lowered(fabsf(hue - 4) - 1), lowered(fabsf(hue - 2) - 1),
                 lowered(2 - fabsf(hue - 3))}};
    }
};

// CIE L*a*b* of sRGB under D65. Bytes hold L * 2.55, a + 128 and b + 128.
constexpr float WHITE_X = 0.950456f, WHITE_Z = 1.088754f;
template <class T>
constexpr float LIGHTNESS_UNIT = IS_BYTE<T> ? 2.55f : 1;
template <class T>
constexpr float LAB_ZERO = IS_BYTE<T> ? 128 : 0;

struct ToLab {
    // For bytes OpenCV keeps light in steps of 1/2040, which moves dark colours by up to 3.
    template <class T>
    DNT_THREAD static float stepped(float light) {
        return IS_BYTE<T> ? (light * 2040 + WHOLE - WHOLE) * (1.0f / 2040) : light;
    }
    template <class T>
    DNT_THREAD static float linear(T stored) {
        float x = fminf(fmaxf(real(stored) * (1 / WHITE<T>), 0), 1);
        return stepped<T>(x <= 0.04045f ? x * (1 / 12.92f)
                                        : quick_power((x + 0.055f) * (1 / 1.055f), 2.4f));
    }
    DNT_THREAD static float perceived(float x) {
        return x > 0.008856f ? quick_power(x, 1.0f / 3) : 7.787f * x + 16.0f / 116;
    }

    template <class T>
    DNT_THREAD Pixel<T, 3> operator()(const T *bgr) const {
        float b = linear(bgr[0]), g = linear(bgr[1]), r = linear(bgr[2]);
        float x = perceived((0.412453f * r + 0.357580f * g + 0.180423f * b) * (1 / WHITE_X)),
              y = perceived(0.212671f * r + 0.715160f * g + 0.072169f * b),
              z = perceived((0.019334f * r + 0.119193f * g + 0.950227f * b) * (1 / WHITE_Z));
        return saturated_pixel<T>((116 * y - 16) * LIGHTNESS_UNIT<T>, 500 * (x - y) + LAB_ZERO<T>,
                                  200 * (y - z) + LAB_ZERO<T>);
    }
};

struct FromLab {
    DNT_THREAD static float physical(float x) {
        return x > 6.0f / 29 ? x * x * x : (x - 16.0f / 116) * (1 / 7.787f);
    }
    template <class T>
    DNT_THREAD static T encoded(float linear) {
        float x = fminf(fmaxf(linear, 0), 1);
        return rounded<T>(
            WHITE<T> * (x <= 0.0031308f ? 12.92f * x : 1.055f * quick_power(x, 1 / 2.4f) - 0.055f));
    }

    template <class T>
    DNT_THREAD Pixel<T, 3> operator()(const T *lab) const {
        // OpenCV's fixed point for bytes leans this way. Without it, a few colours would be 3 off.
        constexpr float A_ZERO = IS_BYTE<T> ? 128.01f : 0, B_ZERO = IS_BYTE<T> ? 127.985f : 0;
        float middle = (real(lab[0]) * (1 / LIGHTNESS_UNIT<T>)+16) * (1.0f / 116);
        float x = WHITE_X * physical(middle + (real(lab[1]) - A_ZERO) * (1.0f / 500)),
              y = physical(middle),
              z = WHITE_Z * physical(middle - (real(lab[2]) - B_ZERO) * (1.0f / 200));
        return {{encoded<T>(0.055648f * x - 0.204043f * y + 1.057311f * z),
                 encoded<T>(-0.969256f * x + 1.875991f * y + 0.041556f * z),
                 encoded<T>(3.240479f * x - 1.537150f * y - 0.498535f * z)}};
    }
};

} // namespace dnt
