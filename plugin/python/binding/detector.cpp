// The detector and the queue.
#include "binding.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/vector.h>

#include <map>
#include <vector>

namespace {

template <auto close>
struct CloseWithoutGil {
    template <typename Handle>
    void operator()(Handle *handle) const {
        nb::gil_scoped_release released;
        close(handle);
    }
};

// For one thread at a time.
class Detector {
  public:
    Detector(const nb::bytes &cfg, const nb::bytes &weights, dnt_mode mode, int device, int width,
             int height, dnt_fit fit, dnt_resizing resize, float threshold, float overlap,
             bool ignore_extra_weights, bool agnostic_nms, bool tiles, int tile_width,
             int tile_height, float tile_overlap, const nb::bytes &calibration) {
        options.mode = mode;
        options.device = device;
        options.width = width;
        options.height = height;
        options.fit = fit;
        options.resize = resize;
        options.threshold = threshold;
        options.overlap = overlap;
        options.ignore_extra_weights = ignore_extra_weights;
        options.agnostic_nms = agnostic_nms;
        options.tiles = tiles;
        options.tile_width = tile_width;
        options.tile_height = tile_height;
        options.tile_overlap = tile_overlap;
        options.on_message = keep_message;
        // A frame's bits then do not depend on which of the shared detectors takes it.
        options.keep_fp16 = 1;
        options.keep_current_device = 1;
        const char *files[] = {path_of(cfg), path_of(weights)};
        dnt_options opening = options;
        if (calibration.size() > 0) opening.calibration = path_of(calibration);
        dnt_detector *opened;
        dnt_status status =
            without_gil([&] { return dnt_open(files[0], files[1], &opening, &opened); });
        handle.reset(opened);
        conclude(status, dnt_error,
                 {files[0], files[1], opening.calibration ? opening.calibration : files[1]});
    }

    Detector(const Detector &source, int batch, int width, int height)
        : options(source.options), class_thresholds(source.class_thresholds) {
        options.batch = batch;
        options.width = width;
        options.height = height;
        share(source);
    }

    // Every class has a threshold in `of_classes`.
    Detector(const Detector &source, const std::map<int, float> &of_classes)
        : options(source.options) {
        options.threshold = 1;
        for (auto [class_id, own] : of_classes)
            class_thresholds.push_back({class_id, own});
        share(source);
    }

    dnt_detector *get() const { return handle.get(); }
    int batch() const { return options.batch; }

    // For each frame, its arrays or its exception.
    nb::list detect(const std::vector<const Frame *> &frames) const {
        std::vector<dnt_frame> described;
        described.reserve(frames.size());
        for (const Frame *frame : frames)
            described.push_back(frame->described);
        int total = static_cast<int>(frames.size());
        without_gil([&] { return dnt_detect_frames(get(), described.data(), total); });
        nb::list results;
        for (int i = 0, count; i < total; i++) {
            dnt_status status = dnt_picture_status(get(), i);
            const dnt_box *boxes = dnt_boxes(get(), i, &count);
            results.append(status
                               ? exception_for(status, dnt_error())
                               : arrays_of(boxes, count, described[i].width, described[i].height));
        }
        log_messages();
        return results;
    }

    using Input = nb::ndarray<const float, nb::ndim<4>, nb::c_contig, nb::device::cpu>;

    void forward(const Input &input) {
        const dnt_property axes[] = {DNT_INPUT_CHANNELS, DNT_INPUT_HEIGHT, DNT_INPUT_WIDTH};
        for (size_t i = 0; i < std::size(axes); i++)
            if (input.shape(i + 1) != static_cast<size_t>(dnt_get(get(), axes[i])))
                throw nb::value_error("the input's shape is not the network's");
        pictures = static_cast<int>(input.shape(0));
        conclude(without_gil([&] { return dnt_forward(get(), input.data(), pictures); }));
    }

    // [picture][row][column], of the latest forward.
    Array<float> head_rows(int index, float threshold) const {
        const dnt_layer_output *head = dnt_head_output(get(), 0, index);
        if (!head) throw nb::index_error("the latest forward gave no such head");
        size_t rows = static_cast<size_t>(head->width) * head->height * head->anchors,
               columns = DNT_ROW_SCORES + dnt_get(get(), DNT_CLASSES);
        int count = pictures; // another thread may change it while the GIL is released
        auto table = new_array<float>({static_cast<size_t>(count), rows, columns});
        for (int i = 0; i < count; i++)
            conclude(without_gil([&] {
                return dnt_head_rows(get(), i, index, threshold, table.data() + i * rows * columns);
            }));
        return table;
    }

  private:
    void share(const Detector &source) {
        options.class_thresholds = class_thresholds.data();
        options.class_threshold_count = static_cast<int>(class_thresholds.size());
        dnt_detector *opened;
        dnt_status status = without_gil([&] { return dnt_share(source.get(), &options, &opened); });
        handle.reset(opened);
        conclude(status);
    }

    dnt_options options = DNT_DEFAULT_OPTIONS;
    std::vector<dnt_class_threshold> class_thresholds;
    std::unique_ptr<dnt_detector, CloseWithoutGil<dnt_close>> handle;
    int pictures = 0;
};

class Queue {
  public:
    Queue(const Detector &detector, int batch, int capacity) {
        dnt_queue_options options = {};
        options.size = sizeof options;
        options.batch = batch;
        options.capacity = capacity;
        options.same_bits = 1;
        dnt_queue *opened;
        dnt_status status =
            without_gil([&] { return dnt_queue_open(detector.get(), &options, &opened); });
        handle.reset(opened);
        conclude(status);
    }

    void submit(const Frame &frame, long long tag) const {
        conclude(without_gil(
            [&] { return dnt_queue_submit(handle.get(), &frame.described, tag, DNT_FOREVER); }));
    }

    // The arrays or the exception of a frame of this size, or None if it is not ready in time.
    nb::object receive(long long tag, int width, int height, int milliseconds) const {
        dnt_result *taken;
        dnt_status status =
            without_gil([&] { return dnt_queue_receive(handle.get(), tag, milliseconds, &taken); });
        if (status == DNT_BUSY) return nb::none();
        std::unique_ptr<dnt_result, decltype(&dnt_result_free)> result(taken, dnt_result_free);
        conclude(status);
        return result->status ? exception_for(result->status, result->error)
                              : arrays_of(result->boxes, result->count, width, height);
    }

    void close() { handle.reset(); }

  private:
    std::unique_ptr<dnt_queue, CloseWithoutGil<dnt_queue_close>> handle;
};

template <dnt_property property>
int property_of(const Detector &detector) {
    return dnt_get(detector.get(), property);
}

} // namespace

void bind_detector(nb::module_ &module) {
    nb::enum_<dnt_mode>(module, "Mode")
        .value("auto", DNT_AUTO)
        .value("fp16", DNT_FP16)
        .value("fp32", DNT_FP32)
        .value("cpu", DNT_CPU)
        .value("int8", DNT_INT8);
    nb::enum_<dnt_fit>(module, "Fit")
        .value("as_cfg", DNT_FIT_AS_CFG)
        .value("stretch", DNT_STRETCH)
        .value("letterbox", DNT_LETTERBOX);
    nb::enum_<dnt_resizing>(module, "Resize")
        .value("darknet", DNT_RESIZE_DARKNET)
        .value("opencv", DNT_RESIZE_OPENCV);

    using namespace nb::literals;
    const dnt_options usual = DNT_DEFAULT_OPTIONS;
    nb::class_<Detector>(module, "Detector")
        .def(nb::init<const nb::bytes &, const nb::bytes &, dnt_mode, int, int, int, dnt_fit,
                      dnt_resizing, float, float, bool, bool, bool, int, int, float,
                      const nb::bytes &>(),
             "cfg"_a, "weights"_a, nb::kw_only(), "mode"_a = usual.mode, "device"_a = usual.device,
             "width"_a = usual.width, "height"_a = usual.height, "fit"_a = usual.fit,
             "resize"_a = usual.resize, "threshold"_a = usual.threshold,
             "overlap"_a = usual.overlap, "ignore_extra_weights"_a, "agnostic_nms"_a = false,
             "tiles"_a = false, "tile_width"_a = 0, "tile_height"_a = 0,
             "tile_overlap"_a = usual.tile_overlap, "calibration"_a = nb::bytes(""))
        .def("with_thresholds",
             [](const Detector &self, const std::map<int, float> &of_classes) {
                 return Detector(self, of_classes);
             })
        .def("share", [](const Detector &self, int batch, int width,
                         int height) { return Detector(self, batch, width, height); })
        .def("detect", &Detector::detect)
        .def("forward", &Detector::forward)
        .def("head_rows", &Detector::head_rows)
        .def_prop_ro("batch", &Detector::batch)
        .def_prop_ro("classes", property_of<DNT_CLASSES>)
        .def_prop_ro("width", property_of<DNT_INPUT_WIDTH>)
        .def_prop_ro("height", property_of<DNT_INPUT_HEIGHT>)
        .def_prop_ro("channels", property_of<DNT_INPUT_CHANNELS>)
        .def_prop_ro("mode", [](const Detector &self) {
            return static_cast<dnt_mode>(property_of<DNT_MODE>(self));
        });
    nb::class_<Queue>(module, "Queue")
        .def(nb::init<const Detector &, int, int>())
        .def("submit", &Queue::submit)
        .def("receive", &Queue::receive)
        .def("close", &Queue::close);
}
