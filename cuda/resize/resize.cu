// dnt_resize: its checks, and the choice of kernel.
#include "resize/job.cuh"

dnt_status dnt_resize(const dnt_resize_options *options, const void *source, void *target,
                      dnt_stream stream) {
    using namespace dnt;
    if (!options || options->size != sizeof *options)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "the options are null, or their size is not set");
    const dnt_resize_options &o = *options;
    if (unsigned(o.sampling) > DNT_BILINEAR || unsigned(o.coordinates) > DNT_HALF_PIXEL ||
        (o.type != DNT_U8 && o.type != DNT_F16 && o.type != DNT_F32))
        return DNT_FAIL(
            DNT_BAD_ARGUMENT,
            "unknown sampling or coordinates, or a type other than DNT_U8, DNT_F16 and DNT_F32");
    if (o.images < 0 || o.channels < 0 || o.width < 0 || o.height < 0)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "a size is negative");
    if (o.images == 0 || o.channels == 0 || o.width == 0 || o.height == 0) return DNT_OK;
    if (o.source_width < 1 || o.source_height < 1 || !source || !target)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "the source is empty, or a pointer is null");
    int channels = o.interleaved ? o.channels : 1;
    if (fmax(double(o.width) * o.height, double(o.source_width) * o.source_height) * channels >
        INT32_MAX)
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "a plane or an interleaved image is limited to 2^31 elements");

    dnt_placement inner =
        dnt_place(o.source_width, o.source_height, o.width, o.height, o.letterbox);
    ResizeJob job = {o.type,
                     o.sampling,
                     o.coordinates,
                     dnt_make_axis(o.source_width, inner.width, o.coordinates),
                     dnt_make_axis(o.source_height, inner.height, o.coordinates),
                     inner,
                     Divisor(channels),
                     Divisor(o.width),
                     o.source_width * o.source_height * channels,
                     o.width * o.height * channels,
                     int64_t(o.images) * (o.channels / channels),
                     o.fill,
                     source,
                     target};
    Card card;
    DNT_TRY(find_card(card));
    if (suits_doubling(job)) return resize_by_doubling(job, stream);
    if (suits_walking(job, card)) return resize_by_walking(job, stream);
    return resize_by_gathering(job, card, stream);
}
