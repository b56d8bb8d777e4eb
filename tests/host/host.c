#include "host/host.h"

const char PLAIN_CFG[] = "[net]\nbatch=1\nsubdivisions=1\nwidth=32\nheight=32\nchannels=3\n"
                         "learning_rate=0.001\nmax_batches=100\n"
                         "[convolutional]\nfilters=8\nsize=3\nstride=2\npad=1\nactivation=leaky\n"
                         "[upsample]\nstride=2\n"
                         "[convolutional]\nfilters=6\nsize=1\nactivation=linear\n"
                         "[yolo]\nclasses=1\nnum=1\nmask=0\nanchors=9,9\n";

/* What stock's free_network leaves behind. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
DNT_API const char *__lsan_default_suppressions(void) {
    return "leak:dnt_stock_parse_network_cfg\nleak:^resize_network\nleak:parse_yolo_mask\n"
           "leak:^make_network\nleak:parse_net_options\n";
}

const char *mode_name(dnt_mode mode) {
    return mode == DNT_CPU ? "cpu" : mode == DNT_FP32 ? "fp32" : "fp16";
}

void use_mode(dnt_mode mode) {
    if (mode != DNT_CPU) need_gpu();
    switch_mode(mode_name(mode));
}

static void unload_network(void *net) {
    unload(net);
}

network *load_model(model_files model, int batch) {
    return at_end(unload_network, load_for_detection(model.cfg, model.weights, batch));
}

network *load_stock_model(model_files model, int batch) {
    network *net = load_model(model, batch);
    make_oracle(net);
    return net;
}

image kept_image(image made) {
    at_end(free, made.data);
    return made;
}

image letterboxed(const network *net, dnt_picture picture) {
    image whole = to_image(picture), boxed = letterbox_image(whole, net->w, net->h);
    free_image(whole);
    return kept_image(boxed);
}

floats host_heads(const network *net, int picture) {
    floats all = {0};
    for (const layer *l = net->layers; l < net->layers + net->n; l++)
        all.count += l->classes ? l->outputs : 0;
    float *next = all.values = scratch(all.count * sizeof(float));
    for (const layer *l = net->layers; l < net->layers + net->n; l++)
        if (l->classes)
            next =
                mempcpy(next, l->output + (size_t)picture * l->outputs, l->outputs * sizeof(float));
    return all;
}

box_list host_boxes(network *net, dnt_picture picture, float threshold, float overlap) {
    int count;
    detection *dets = get_boxes(net, picture.width, picture.height, threshold, &count);
    if (overlap < 1) suppress(net, dets, count, overlap);
    box_list list = list_detections(net, dets, count);
    free_detections(dets, count);
    at_end(free, list.boxes);
    return list;
}

bool makes_boxes(const network *net) {
#ifdef DNT_HANK
    return !net->layers[net->n - 1].has_no_boxes;
#else
    return true;
#endif
}

model_files for_this_host(model_files model) {
    char *text = with_line(with_line(read_file_whole(model.cfg, NULL), "batch=", "batch=1"),
                           "subdivisions", "subdivisions=1");
    if (!IS_NEWER_FORK) text = with_line(with_line(text, "scale_x_y", ""), "nms_kind", "");
    /* It takes 4e-5 for no number. */
    if (IS_HANK) text = with_line(text, "decay", "");
    return (model_files){write_text(strrchr(model.cfg, '/') + 1, text), model.weights};
}

void predict_hooked(network *net, float *input) {
    const layer *last = &net->layers[net->n - 1];
    CHECK(dnt_predict(net, input));
    for (const layer *l = net->layers; l <= last; l++)
        if (l->classes) memset(l->output, 0xff, sizeof(float) * l->outputs * l->batch);
    CHECK(predict(net, input) == last->output);
}

void check_heads(floats ours, floats stock, double tolerance) {
    CHECK(ours.count == stock.count);
    NEAR(relative_l2(ours.values, stock.values, stock.count), 0, tolerance + STOCK_NOISE);
}
