// What the operators ask of their images. Each check fills in a pitch of 0.
#pragma once
#include "core/status.h"
#include "darknet_turbo_image.h"

namespace dnt {

// How a target may differ from its source, and what else an operator allows.
enum Allowed {
    OTHER_SIZE = 1,
    OTHER_CHANNELS = 2,
    IN_PLACE = 4,
    SIGNED_BYTES = 8,
    CHROMA_BELOW_SOURCE = 16, // YUV 4:2:0
    CHROMA_BELOW_TARGET = 32
};

dnt_status check_images(dnt_image &source, dnt_image &target, int allowed = 0);

template <class T, int Channels>
struct Kind {
    using Element = T;
    static constexpr int CHANNELS = Channels;
};

// Calls `work` with a value of the image's element type.
template <class Work>
dnt_status by_type(const dnt_image &image, Work work) {
    return image.type == DNT_F32 ? work(float()) : work((unsigned char)0);
}

// Calls `work` with the image's Kind.
template <class Work>
dnt_status by_kind(const dnt_image &image, Work work) {
    if (image.channels == 2)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "this operator takes 1, 3 or 4 channels");
    return by_type(image, [&](auto zero) {
        using T = decltype(zero);
        return image.channels == 1   ? work(Kind<T, 1>())
               : image.channels == 3 ? work(Kind<T, 3>())
                                     : work(Kind<T, 4>());
    });
}

} // namespace dnt
