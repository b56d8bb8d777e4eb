// The installed C and C++ interfaces of hank-ai's libdarknet.so: CFG NAMES WEIGHTS PICTURE
// Each line has the number of the entry point, the class, the score in percent and the box in
// pixels.
#define DARKNET_INCLUDE_ORIGINAL_API
#include <darknet.h>
#include <darknet.hpp>
#include <darknet_image.hpp>

static void print(int entry, const Darknet::Predictions &found) {
    for (const Darknet::Prediction &each : found)
        printf("box %d %d %f %d %d %d %d\n", entry, each.best_class,
               100 * each.prob.at(each.best_class), each.rect.x, each.rect.y, each.rect.width,
               each.rect.height);
}

static void print_boxes(int entry, DarknetNetworkPtr net, const cv::Mat &mat, bool letterbox) {
    int count;
    detection *dets =
        get_network_boxes(net, mat.cols, mat.rows, 0.25f, 0.5f, nullptr, 0, &count, letterbox);
    do_nms_sort(dets, count, dets->classes, 0.45f);
    for (const detection *d = dets; d < dets + count; d++)
        for (int c = 0; c < d->classes; c++)
            if (d->prob[c] > 0)
                printf("box %d %d %f %f %f %f %f\n", entry, c, 100 * d->prob[c], d->bbox.x,
                       d->bbox.y, d->bbox.w, d->bbox.h);
    free_detections(dets, count);
}

int main(int count, char **words) {
    if (count != 5) return 2;
    DarknetNetworkPtr net = darknet_load_neural_network(words[1], words[2], words[3]);
    cv::Mat mat = cv::imread(words[4]), small;
    print(0, Darknet::predict(net, std::filesystem::path(words[4])));
    print_boxes(1, net, mat, false);
    print(2, Darknet::predict_and_annotate(net, mat.clone()));

    int width, height, channels;
    darknet_network_dimensions(net, &width, &height, &channels);
    cv::resize(mat, small, {width, height}, 0, 0, cv::INTER_AREA);
    image floats = Darknet::bgr_mat_to_rgb_image(small);
    print(3, Darknet::predict(net, floats, mat.size()));

    floats = load_image_v2(words[4], 0, 0, 3);
    network_predict_image(net, floats);
    print_boxes(4, net, mat, false);
    network_predict_image_letterbox(net, floats);
    print_boxes(5, net, mat, true);
    free_image(floats);
    darknet_free_neural_network(&net);
}
