/* DARKNET_TURBO=int8 in the hooks. */
#include "support/int8.h"

#include "host/host.h"

#include <unistd.h>

static floats predicted(model_files files) {
    network *net = load_model(files, 1);
    predict_hooked(net, letterboxed(net, load_picture("models/shapes.jpg")).data);
    return host_heads(net, 0);
}

TEST(host_int8_gives_the_librarys_heads_or_else_fp16s) {
    use_mode(DNT_FP16);
    model_files files = calibrated_shapes();
    floats in_fp16 = predicted(files);
    dnt_options options = options_for(DNT_INT8);
    dnt_detector *detector = open_detector(files, options);
    detect_one(detector, load_picture("models/shapes.jpg"));
    floats in_int8 = detector_heads(detector, 0, (dnt_head_kind)HOST_REGION);
    double apart = relative_l2(in_int8.values, in_fp16.values, in_fp16.count);

    switch_mode("int8");
    floats hooked = predicted(files);
    check_heads(hooked, in_int8, apart);
    CHECK(relative_l2(hooked.values, in_fp16.values, hooked.count) > apart / 3 && apart > 1e-3);
    CHECK(unlink(format("%s" DNT_CALIBRATION_SUFFIX, files.weights)) == 0);
    check_heads(predicted(files), in_fp16, 0);
}
