#include "image/per_pixel.cuh"

namespace dnt {
namespace {

struct Abs {
    DNT_THREAD Pixel<int8_t, 1> operator()(const int8_t *a) const {
        return {int8_t(dnt_min(dnt_max(*a, -*a), 127))};
    }
    DNT_THREAD Pixel<float, 1> operator()(const float *a) const { return {fabsf(*a)}; }
};

struct Add {
    DNT_THREAD uint8_t of(uint8_t a, uint8_t b) const { return uint8_t(dnt_min(a + b, 255)); }
    DNT_THREAD float of(float a, float b) const { return a + b; }
};

struct Subtract {
    DNT_THREAD uint8_t of(uint8_t a, uint8_t b) const { return uint8_t(dnt_max(a - b, 0)); }
    DNT_THREAD float of(float a, float b) const { return a - b; }
};

struct AddWeighted {
    float alpha, beta, gamma;

    template <class T>
    DNT_THREAD T of(T a, T b) const {
        return saturated<T>(real(a) * alpha + (real(b) * beta + gamma));
    }
};

struct Multiply {
    float scale;

    template <class T>
    DNT_THREAD T of(T a, T b) const {
        return saturated<T>(scale * real(a) * real(b));
    }
};

struct Divide {
    float scale;

    DNT_THREAD uint8_t of(uint8_t a, uint8_t b) const {
        return b ? saturated<uint8_t>(quick_ratio(scale * real(a), real(b))) : 0;
    }
    DNT_THREAD float of(float a, float b) const { return scale * a / b; }
};

template <class Operation>
struct OnPairs {
    Operation operation;

    template <class T>
    DNT_THREAD Pixel<T, 1> operator()(const T *pair) const {
        return {operation.of(pair[0], pair[1])};
    }
};

template <class Operation>
dnt_status map_pairs(dnt_image a, dnt_image b, dnt_image target, Operation operation,
                     dnt_stream stream) {
    DNT_TRY(check_images(a, target, IN_PLACE));
    DNT_TRY(check_images(b, target, IN_PLACE));
    return by_type(target, [&](auto zero) {
        return map_pixels<decltype(zero), 1, 1>(OnPairs<Operation>{operation}, stream, target, a,
                                                b);
    });
}

} // namespace
} // namespace dnt

using namespace dnt;

dnt_status dnt_image_abs(dnt_image source, dnt_image target, dnt_stream stream) {
    DNT_TRY(check_images(source, target, IN_PLACE | SIGNED_BYTES));
    return target.type == DNT_F32 ? map_pixels<float, 1, 1>(Abs(), stream, target, source)
                                  : map_pixels<int8_t, 1, 1>(Abs(), stream, target, source);
}

dnt_status dnt_image_add(dnt_image a, dnt_image b, dnt_image target, dnt_stream stream) {
    return map_pairs(a, b, target, Add(), stream);
}

dnt_status dnt_image_subtract(dnt_image a, dnt_image b, dnt_image target, dnt_stream stream) {
    return map_pairs(a, b, target, Subtract(), stream);
}

dnt_status dnt_image_add_weighted(dnt_image a, dnt_image b, dnt_image target, float alpha,
                                  float beta, float gamma, dnt_stream stream) {
    return map_pairs(a, b, target, AddWeighted{alpha, beta, gamma}, stream);
}

dnt_status dnt_image_multiply(dnt_image a, dnt_image b, dnt_image target, float scale,
                              dnt_stream stream) {
    return map_pairs(a, b, target, Multiply{scale}, stream);
}

dnt_status dnt_image_divide(dnt_image a, dnt_image b, dnt_image target, float scale,
                            dnt_stream stream) {
    return map_pairs(a, b, target, Divide{scale}, stream);
}
