#include "engine/frame.h"

dnt_frame dnt_frame_of(dnt_picture picture) {
    return (dnt_frame){.size = sizeof(dnt_frame),
                       .planes = {picture.pixels},
                       .pitches = {picture.pitch},
                       .width = picture.width,
                       .height = picture.height,
                       .format = picture.format,
                       .on_device = picture.on_device};
}

static size_t packed_pitch(const dnt_frame *frame, int plane) {
    dnt_element element = dnt_element_of(frame->format, plane);
    return (size_t)element.bytes * dnt_elements_for(frame->width, element.shift_x);
}

typedef struct {
    size_t pitch, offset; /* the offset is from `base`, which is the caller's latest pointer */
    const uint8_t *base;
} plane_place;

/* Fills in what the caller left zero. */
static plane_place place_of(const dnt_frame *frame, int wanted) {
    plane_place place = {frame->pitches[0], 0, frame->planes[0]};
    if (!place.pitch)
        place.pitch =
            frame->planes[1] ? packed_pitch(frame, 0) : dnt_row_bytes(frame->format, frame->width);
    for (int plane = 1; plane <= wanted; plane++) {
        int rows =
            dnt_elements_for(frame->height, dnt_element_of(frame->format, plane - 1).shift_y);
        place.offset = frame->planes[plane] ? 0 : place.offset + rows * place.pitch;
        if (frame->planes[plane]) place.base = frame->planes[plane];
        if (frame->pitches[plane])
            place.pitch = frame->pitches[plane];
        else if (!frame->pitches[0])
            place.pitch = packed_pitch(frame, plane);
        else if (plane == 1 && frame->format == DNT_I420)
            place.pitch = (place.pitch + 1) / 2;
    }
    return place;
}

bool dnt_has_crop(const dnt_frame *frame) {
    return frame->crop.left || frame->crop.top || frame->crop.width || frame->crop.height;
}

dnt_crop dnt_crop_of(const dnt_frame *frame) {
    return dnt_has_crop(frame) ? frame->crop : (dnt_crop){0, 0, frame->width, frame->height};
}

static dnt_status check_layout(const dnt_frame *frame) {
    int width = frame->width, height = frame->height;
    if (!frame->planes[0]) return DNT_FAIL(DNT_BAD_ARGUMENT, "its pixels are null");
    if ((unsigned)frame->format > DNT_PLANAR_RGB)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "format %d is unknown", frame->format);
    if (width < 1 || height < 1 || width > DNT_MAX_PICTURE_SIDE || height > DNT_MAX_PICTURE_SIDE ||
        (int64_t)width * height > DNT_MAX_PICTURE_PIXELS)
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "%dx%d is outside the limits of 1 to %d a side and %d megapixels", width,
                        height, DNT_MAX_PICTURE_SIDE, DNT_MAX_PICTURE_PIXELS / 1000000);
    for (int plane = 0; plane < dnt_plane_count(frame->format); plane++) {
        size_t pitch = place_of(frame, plane).pitch, row = packed_pitch(frame, plane);
        if (pitch < row || pitch > INT32_MAX)
            return DNT_FAIL(DNT_BAD_ARGUMENT, "a pitch of %zu does not suit rows of %zu bytes",
                            pitch, row);
    }
    return DNT_OK;
}

dnt_status dnt_check_picture(const dnt_picture *picture) {
    if (!picture) return DNT_FAIL(DNT_BAD_ARGUMENT, "the picture is null");
    dnt_frame frame = dnt_frame_of(*picture);
    return check_layout(&frame);
}

dnt_status dnt_check_frame_size(size_t size) {
    if (size == sizeof(dnt_frame)) return DNT_OK;
    return DNT_FAIL(DNT_BAD_ARGUMENT,
                    "the frame's size is not sizeof(dnt_frame), or is that of a later version");
}

dnt_status dnt_check_frame(const dnt_frame *frame, bool on_gpu) {
    DNT_TRY(dnt_check_frame_size(frame->size));
    if (frame->on_device && !on_gpu)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "it is on the device, but the detector runs on the CPU");
    if ((frame->stream || frame->event) && !on_gpu)
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "it has a stream or an event, but the detector runs on the CPU");
    DNT_TRY(check_layout(frame));
    if ((unsigned)frame->matrix > DNT_BT709)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "matrix %d is unknown", frame->matrix);
    dnt_crop crop = frame->crop;
    if (dnt_has_crop(frame) &&
        (crop.left < 0 || crop.top < 0 || crop.width < 1 || crop.height < 1 ||
         crop.width > frame->width - crop.left || crop.height > frame->height - crop.top))
        return DNT_FAIL(DNT_BAD_ARGUMENT, "a crop of %dx%d at %d, %d is empty or not within %dx%d",
                        crop.width, crop.height, crop.left, crop.top, frame->width, frame->height);
    return DNT_OK;
}

static dnt_pace pace_of(dnt_resizing resize, int source, int target) {
    if (resize == DNT_RESIZE_OPENCV) return (dnt_pace){.opencv = dnt_opencv_step(source, target)};
    return (dnt_pace){.darknet = dnt_make_axis(source, target, DNT_DARKNET_COORDINATES).step};
}

static dnt_source source_of(const dnt_frame *frame, dnt_crop crop, dnt_fitting fitting) {
    dnt_placement inner =
        dnt_place(crop.width, crop.height, fitting.width, fitting.height, fitting.letterbox);
    int planes = dnt_plane_count(frame->format);
    dnt_element coarsest = dnt_element_of(frame->format, planes - 1);
    dnt_source source = {.format = frame->format,
                         .matrix = frame->matrix,
                         .full_range = frame->full_range,
                         .left = crop.left % (1 << coarsest.shift_x),
                         .top = crop.top % (1 << coarsest.shift_y),
                         .width = crop.width,
                         .height = crop.height,
                         .inner = inner,
                         .resize = fitting.resize,
                         .across = pace_of(fitting.resize, crop.width, inner.width),
                         .down = pace_of(fitting.resize, crop.height, inner.height)};
    for (int plane = 0; plane < planes; plane++) {
        dnt_element element = dnt_element_of(frame->format, plane);
        plane_place place = place_of(frame, plane);
        size_t row = (crop.top - source.top) >> element.shift_y,
               column = (crop.left - source.left) >> element.shift_x;
        source.planes[plane] = (dnt_plane){.start = place.base + place.offset + row * place.pitch +
                                                    column * element.bytes,
                                           .pitch = (int)place.pitch};
    }
    return source;
}

dnt_input dnt_input_of(const dnt_frame *frame, dnt_fitting fitting) {
    dnt_crop crop = dnt_crop_of(frame);
    float width = (float)frame->width, height = (float)frame->height;
    return (dnt_input){source_of(frame, crop, fitting),
                       crop.width < frame->width || crop.height < frame->height,
                       {(float)crop.left / width, (float)crop.top / height,
                        (float)crop.width / width, (float)crop.height / height}};
}

dnt_extent dnt_extent_of(const dnt_source *source, int plane) {
    dnt_element element = dnt_element_of(source->format, plane);
    return (dnt_extent){element.bytes *
                            dnt_elements_for(source->left + source->width, element.shift_x),
                        dnt_elements_for(source->top + source->height, element.shift_y)};
}
