// Tensors to frames, and boxes to arrays.
#include "binding.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <vector>

namespace {

std::vector<int64_t> for_each_axis(const Tensor &tensor, const int64_t *values) {
    return {values, values + tensor.array.ndim()};
}

// The caller has checked that the planes, given by their offsets, lie within the tensor.
void make_frame(Frame *made, const Tensor &pixels, const std::vector<int64_t> &planes, size_t pitch,
                int width, int height, dnt_format format, dnt_matrix matrix, bool full_range) {
    dnt_frame frame = dnt_frame_of({nullptr, width, height, format, pixels.is_on_card(), pitch});
    for (size_t i = 0; i < std::min(planes.size(), std::size(frame.planes)); i++)
        frame.planes[i] = static_cast<const uint8_t *>(pixels.array.data()) + planes[i];
    frame.matrix = matrix;
    frame.full_range = full_range;
    if (frame.on_device) frame.stream = pixels.stream;
    new (made) Frame{pixels, frame};
}

float to_pixels(float fraction, int length) {
    return std::clamp(fraction, 0.0f, 1.0f) * static_cast<float>(length);
}

} // namespace

nb::tuple arrays_of(const dnt_box *boxes, int count, int width, int height) {
    size_t rows = count;
    auto xyxy = new_array<float>({rows, 4}), confidence = new_array<float>({rows});
    auto class_id = new_array<int64_t>({rows});
    for (size_t i = 0; i < rows; i++) {
        const dnt_box &box = boxes[i];
        float *corners = xyxy.data() + 4 * i;
        corners[0] = to_pixels(box.x - box.width / 2, width);
        corners[1] = to_pixels(box.y - box.height / 2, height);
        corners[2] = to_pixels(box.x + box.width / 2, width);
        corners[3] = to_pixels(box.y + box.height / 2, height);
        confidence.data()[i] = box.score;
        class_id.data()[i] = box.class_id;
    }
    return nb::make_tuple(xyxy, confidence, class_id);
}

void bind_frames(nb::module_ &module) {
    nb::enum_<dnt_format>(module, "Format")
        .value("rgb", DNT_RGB)
        .value("bgr", DNT_BGR)
        .value("rgba", DNT_RGBA)
        .value("bgra", DNT_BGRA)
        .value("gray", DNT_GRAY)
        .value("nv12", DNT_NV12)
        .value("nv21", DNT_NV21)
        .value("i420", DNT_I420)
        .value("yuyv", DNT_YUYV)
        .value("uyvy", DNT_UYVY)
        .value("planar_rgb", DNT_PLANAR_RGB);
    nb::enum_<dnt_matrix>(module, "Matrix").value("bt601", DNT_BT601).value("bt709", DNT_BT709);

    nb::class_<Tensor>(module, "Tensor")
        .def(nb::init<nb::ndarray<nb::ro>>())
        .def_prop_ro("shape",
                     [](const Tensor &self) { return for_each_axis(self, self.array.shape_ptr()); })
        .def_prop_ro(
            "strides",
            [](const Tensor &self) { return for_each_axis(self, self.array.stride_ptr()); })
        .def_prop_ro("card", [](const Tensor &self) { return self.array.device_id(); })
        .def_prop_ro("is_uint8",
                     [](const Tensor &self) { return self.array.dtype() == nb::dtype<uint8_t>(); });
    module.def("exchange_tensor", exchange_tensor);
    nb::class_<Frame>(module, "Frame")
        .def("__init__", make_frame)
        .def("crop",
             [](Frame &self, int left, int top, int width, int height) {
                 self.described.crop = {left, top, width, height};
             })
        .def_prop_ro("size", [](const Frame &self) {
            return nb::make_tuple(self.described.width, self.described.height);
        });
}
