/* Darknet::predict on a cv::Mat, and the calls that may read the heads after it. */
#include "hosts/common/hooks.h"

using Darknet::create_yolo_heatmaps;
DNT_STOCK(create_yolo_heatmaps);
DNT_STOCK(make_network_boxes);
extern "C" __attribute__((visibility("hidden"))) Darknet::Predictions
dnt_stock_predict(Darknet::NetworkPtr net, const cv::Mat &mat);

static bool predict_picture(const network *net, const cv::Mat &mat) {
    if (!net || mat.empty() || mat.dims != 2 || (mat.type() != CV_8UC3 && mat.type() != CV_8UC4))
        return false;
    dnt_picture picture = {.pixels = mat.data,
                           .width = mat.cols,
                           .height = mat.rows,
                           .format = mat.channels() == 4 ? DNT_BGRA : DNT_BGR,
                           .pitch = mat.step};
    dnt_host_network described = dnt_for_engine(net);
    return dnt_hook_predict_picture(&dnt_this_host, &described, picture,
                                    net->details->detection_threshold);
}

/* The overload for floats does the rest: NMS, skipped classes, clipping and rounding. Given no
 * pixels, its network_predict has nothing left to do, and its get_network_boxes finds the boxes
 * that came down. */
Darknet::Predictions Darknet::predict(Darknet::NetworkPtr ptr, const cv::Mat &mat) {
    const auto *net = static_cast<const network *>(ptr);
    if (!predict_picture(net, mat)) return dnt_stock_predict(ptr, mat);
    image without_pixels = make_empty_image(net->w, net->h, net->c);
    return predict(ptr, without_pixels, mat.size());
}

static void fetch_heads(const void *net) {
    if (!net) return;
    dnt_host_network described = dnt_for_engine(static_cast<const network *>(net));
    dnt_hook_fetch_heads(&described);
}

Darknet::MMats Darknet::create_yolo_heatmaps(Darknet::NetworkPtr net, float threshold) {
    fetch_heads(net);
    return dnt_stock_create_yolo_heatmaps(net, threshold);
}

detection *make_network_boxes(DarknetNetworkPtr net, float threshold, int *count) {
    fetch_heads(net);
    return dnt_stock_make_network_boxes(net, threshold, count);
}
