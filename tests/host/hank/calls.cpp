#include "hosts/common/hooks.h"

#include "host/hank/calls.h"

extern "C" float *dnt_stock_network_predict(network &net, float *input);

static network &real(const network_view *view) {
    return *static_cast<network *>(view->real);
}

static void refresh(network_view *view) {
    const network &net = real(view);
    *view = {view->real, net.w,      net.h,        net.n,
             net.batch,  net.inputs, view->layers, net.cuda_graph_ready};
    for (int i = 0; i < net.n; i++) {
        const layer &l = net.layers[i];
        view->layers[i] = {l.type != YOLO, l.batch,        l.classes,  l.outputs,
                           l.truths,       l.nweights,     l.output,   l.output_gpu,
                           l.weights,      l.softmax_tree, l.nms_kind, l.beta_nms};
    }
}

static network_view *view_of(DarknetNetworkPtr loaded) {
    auto *view = new network_view{loaded};
    view->layers = new layer_view[real(view).n];
    refresh(view);
    return view;
}

network_view *load_for_detection(char *cfg, char *weights, int batch) {
    return view_of(load_network_custom(cfg, weights, 0, batch));
}

network_view *load_for_training(char *cfg, char *weights) {
    return view_of(load_network(cfg, weights, 0));
}

void unload(network_view *net) {
    free_network_ptr(net->real);
    free(net->real);
    delete[] net->layers;
    delete net;
}

void load_weights(network_view *net, char *weights) {
    load_weights(&real(net), weights);
}

void set_batch_network(network_view *net, int batch) {
    set_batch_network(&real(net), batch);
    refresh(net);
}

void resize_network(network_view *net, int width, int height) {
    resize_network(&real(net), width, height);
    refresh(net);
}

/* As for AlexeyAB's darknet. The CPU's AVX maxpool of stride 1 is also wrong near the left edge,
 * and only a pass of training avoids it. */
void make_oracle(network_view *net) {
    for (layer *l = real(net).layers; l < real(net).layers + net->n; l++) {
        if (l->antialiasing) l->input_layer->stream = -1;
        if (l->type == MAXPOOL && l->stride == 1 && l->size > 2)
            l->forward = [](layer &pool, Darknet::NetworkState state) {
                state.train = 1;
                forward_maxpool_layer(pool, state);
            };
    }
}

float *predict(network_view *net, float *input) {
    return network_predict_ptr(net->real, input);
}

void predict_on_stock(network_view *net, float *input) {
    dnt_stock_network_predict(real(net), input);
}

void train_once(network_view *net, float *input, float *truth) {
    train_network(real(net), {.X = {1, net->inputs, &input},
                              .y = {1, net->layers[net->n - 1].truths, &truth}});
}

void pull_output(const layer_view *l) {
#ifdef GPU
    cuda_pull_array(l->output_gpu, l->output, l->outputs);
#endif
}

image resize_image(image from, int width, int height) {
    return Darknet::resize_image(from, width, height);
}

image letterbox_image(image from, int width, int height) {
    return Darknet::letterbox_image(from, width, height);
}

void letterbox_image_into(image from, int width, int height, image to) {
    Darknet::letterbox_image_into(from, width, height, to);
}

dnt_host_network dnt_for_engine(const network_view *net) {
    return dnt_for_engine(&real(net));
}

bool dnt_predict(const network_view *net, const float *input) {
    return dnt_predict(&real(net), input);
}

void dnt_forget_network(const network_view *net) {
    dnt_forget_network(&real(net));
}

detection *dnt_find_boxes(const network_view *net, int width, int height, float threshold,
                          bool relative, bool letterbox, int *count) {
    return dnt_find_boxes(&real(net), width, height, threshold, relative, letterbox, count);
}

box_list predict_on_mat(network_view *net, dnt_picture picture) {
    cv::Mat mat(picture.height, picture.width, picture.format == DNT_BGRA ? CV_8UC4 : CV_8UC3,
                const_cast<void *>(picture.pixels), picture.pitch);
    Darknet::Predictions found = Darknet::predict(net->real, mat);
    size_t entries = 1;
    for (const Darknet::Prediction &each : found)
        entries += each.prob.size();
    box_list list = {static_cast<dnt_box *>(calloc(entries, sizeof(dnt_box))), 0};
    for (const Darknet::Prediction &each : found)
        for (auto [class_id, score] : each.prob)
            list.boxes[list.count++] = {each.normalized_point.x,
                                        each.normalized_point.y,
                                        each.normalized_size.width,
                                        each.normalized_size.height,
                                        score,
                                        0,
                                        class_id,
                                        int(&each - found.data())};
    return list;
}

void make_heat_map(network_view *net, float *values) {
    Darknet::create_yolo_heatmaps(net->real).at(-1).copyTo(cv::Mat(net->h, net->w, CV_32F, values));
}
