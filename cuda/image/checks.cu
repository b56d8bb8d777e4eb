#include "image/checks.cuh"

#include "core/op.h"

namespace dnt {
namespace {

constexpr int LONGEST_SIDE = 1 << 16;

size_t row_bytes(const dnt_image &image) {
    return size_t(image.width) * image.channels * dnt_type_bytes(image.type);
}

dnt_status check_image(const char *role, dnt_image &image, int allowed) {
    if (!image.pixels) return DNT_FAIL(DNT_BAD_ARGUMENT, "the %s's pixels are null", role);
    if (image.width < 1 || image.height < 1 || image.width > LONGEST_SIDE ||
        image.height > LONGEST_SIDE || image.channels < 1 || image.channels > 4)
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "the %s's size of %dx%dx%d is outside 1 to %d a side and 1 to 4 channels",
                        role, image.width, image.height, image.channels, LONGEST_SIDE);
    if (image.type != DNT_F32 && image.type != (allowed & SIGNED_BYTES ? DNT_I8 : DNT_U8))
        return DNT_FAIL(DNT_BAD_ARGUMENT, "the %s's type must be %s or DNT_F32", role,
                        allowed & SIGNED_BYTES ? "DNT_I8" : "DNT_U8");
    if (image.pitch == 0) image.pitch = row_bytes(image);
    if (image.pitch < row_bytes(image) || image.pitch > INT32_MAX)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "the %s's pitch of %zu does not suit rows of %zu bytes",
                        role, image.pitch, row_bytes(image));
    if ((uintptr_t(image.pixels) | image.pitch) % dnt_type_bytes(image.type))
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "the %s's pixels and pitch must be multiples of a float's size", role);
    return DNT_OK;
}

// Two regions side by side in one image share a range of addresses, but no byte.
bool overlap(const dnt_image &a, const dnt_image &b) {
    if (a.pixels > b.pixels) return overlap(b, a);
    size_t distance = uintptr_t(b.pixels) - uintptr_t(a.pixels), column = distance % a.pitch;
    if (distance >= (a.height - 1) * a.pitch + row_bytes(a)) return false;
    return a.pitch != b.pitch || column < row_bytes(a) || column + row_bytes(b) > a.pitch;
}

// I420's half rows do not keep to the columns of the luma.
dnt_image extent(dnt_image image, bool has_chroma) {
    if (!has_chroma) return image;
    image.height += image.height / 2;
    image.width = int(image.pitch);
    return image;
}

} // namespace

dnt_status check_images(dnt_image &source, dnt_image &target, int allowed) {
    DNT_TRY(check_image("source", source, allowed));
    DNT_TRY(check_image("target", target, allowed));
    if (source.type != target.type ||
        (source.channels != target.channels && !(allowed & OTHER_CHANNELS)))
        return DNT_FAIL(DNT_BAD_ARGUMENT, "source and target differ in type or channels");
    if ((source.width != target.width || source.height != target.height) && !(allowed & OTHER_SIZE))
        return DNT_FAIL(DNT_BAD_ARGUMENT, "the source's size is %dx%d, but the target's %dx%d",
                        source.width, source.height, target.width, target.height);
    bool in_place =
        allowed & IN_PLACE && source.pixels == target.pixels && source.pitch == target.pitch;
    if (!in_place && overlap(extent(source, allowed & CHROMA_BELOW_SOURCE),
                             extent(target, allowed & CHROMA_BELOW_TARGET)))
        return DNT_FAIL(DNT_BAD_ARGUMENT, "source and target overlap");
    return DNT_OK;
}

} // namespace dnt
