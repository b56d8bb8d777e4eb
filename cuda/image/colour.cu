// Which functor and driver each conversion takes.
#include "image/colour_spaces.cuh"
#include "image/per_pixel.cuh"
#include "image/yuv.cuh"

namespace dnt {
namespace {

class Conversion {
  public:
    Conversion(dnt_image source, dnt_image target, dnt_stream stream)
        : source_(source), target_(target), stream_(stream) {}

    template <int In, int Out, class Functor>
    dnt_status map(Functor functor) {
        DNT_TRY(check(In, Out, 0));
        return by_type(source_, [&](auto zero) {
            return map_pixels<decltype(zero), In, Out>(functor, stream_, target_, source_);
        });
    }

    // In and Out are the bytes of two pixels.
    template <int In, int Out, class Functor>
    dnt_status map_yuv_pairs(Functor functor) {
        DNT_TRY(check_yuv(In / 2, Out / 2, In == 2 ? CHROMA_BELOW_SOURCE : 0));
        return map_pixels<uint8_t, In, Out>(functor, stream_, target_, source_);
    }

    template <dnt_format Format, int Out>
    dnt_status from_420() {
        DNT_TRY(check_yuv(1, Out, CHROMA_BELOW_SOURCE));
        return run<FromYuv420<Format, Out>>();
    }

    template <int In>
    dnt_status to_420() {
        DNT_TRY(check_yuv(In, 1, CHROMA_BELOW_TARGET));
        return run<ToI420<In>>();
    }

  private:
    dnt_status check(int in, int out, int allowed) {
        DNT_TRY(check_images(source_, target_, allowed | OTHER_CHANNELS));
        if (source_.channels == in && target_.channels == out) return DNT_OK;
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "this conversion is from %d to %d channels, not from %d to %d", in, out,
                        source_.channels, target_.channels);
    }

    dnt_status check_yuv(int in, int out, int chroma_below) {
        DNT_TRY(check(in, out, chroma_below));
        if (source_.type != DNT_U8)
            return DNT_FAIL(DNT_BAD_ARGUMENT, "YUV conversions take DNT_U8");
        if (source_.width % 2 == 0 && (source_.height % 2 == 0 || !chroma_below)) return DNT_OK;
        return DNT_FAIL(DNT_BAD_ARGUMENT, "this kind of YUV needs an even size, not %dx%d",
                        source_.width, source_.height);
    }

    template <class Work>
    dnt_status run() const {
        return for_each(dnt_divide_up(source_.width, Work::PIXELS), source_.height,
                        Work{Rows<uint8_t>(source_), Rows<uint8_t>(target_)}, stream_);
    }

    dnt_image source_, target_;
    dnt_stream stream_;
};

} // namespace
} // namespace dnt

dnt_status dnt_image_convert(dnt_image source, dnt_image target, dnt_conversion conversion,
                             dnt_stream stream) {
    using namespace dnt;
    Conversion c(source, target, stream);
    switch (conversion) {
    case DNT_BGR_TO_BGRA: return c.map<3, 4>(Pick<0, 1, 2, OPAQUE>());
    case DNT_BGRA_TO_BGR: return c.map<4, 3>(Pick<0, 1, 2>());
    case DNT_BGR_TO_RGB: return c.map<3, 3>(Pick<2, 1, 0>());
    case DNT_BGRA_TO_RGBA: return c.map<4, 4>(Pick<2, 1, 0, 3>());
    case DNT_BGR_TO_GRAY: return c.map<3, 1>(ToGray());
    case DNT_GRAY_TO_BGR: return c.map<1, 3>(Pick<0, 0, 0>());
    case DNT_BGRA_TO_GRAY: return c.map<4, 1>(ToGray());
    case DNT_GRAY_TO_BGRA: return c.map<1, 4>(Pick<0, 0, 0, OPAQUE>());
    case DNT_BGR_TO_YCRCB: return c.map<3, 3>(ToYCrCb());
    case DNT_YCRCB_TO_BGR: return c.map<3, 3>(FromYCrCb());
    case DNT_BGR_TO_HSV: return c.map<3, 3>(ToHsv());
    case DNT_HSV_TO_BGR: return c.map<3, 3>(FromHsv());
    case DNT_BGR_TO_LAB: return c.map<3, 3>(ToLab());
    case DNT_LAB_TO_BGR: return c.map<3, 3>(FromLab());
    case DNT_NV12_TO_BGR: return c.from_420<DNT_NV12, 3>();
    case DNT_NV12_TO_BGRA: return c.from_420<DNT_NV12, 4>();
    case DNT_NV21_TO_BGR: return c.from_420<DNT_NV21, 3>();
    case DNT_NV21_TO_BGRA: return c.from_420<DNT_NV21, 4>();
    case DNT_I420_TO_BGR: return c.from_420<DNT_I420, 3>();
    case DNT_I420_TO_BGRA: return c.from_420<DNT_I420, 4>();
    case DNT_BGR_TO_I420: return c.to_420<3>();
    case DNT_BGRA_TO_I420: return c.to_420<4>();
    case DNT_YUV420_TO_GRAY: return c.map_yuv_pairs<2, 2>(Pick<0, 1>());
    case DNT_UYVY_TO_BGR: return c.map_yuv_pairs<4, 6>(FromYuvPair<1>());
    case DNT_UYVY_TO_GRAY: return c.map_yuv_pairs<4, 2>(Pick<1, 3>());
    case DNT_YUYV_TO_BGR: return c.map_yuv_pairs<4, 6>(FromYuvPair<0>());
    case DNT_YUYV_TO_GRAY: return c.map_yuv_pairs<4, 2>(Pick<0, 2>());
    }
    return DNT_FAIL(DNT_BAD_ARGUMENT, "conversion %d is unknown", conversion);
}
