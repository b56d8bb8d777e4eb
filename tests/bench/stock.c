/* Our layers and NMS beside those of pjreddie's darknet with GPU=1:  stock [CFG WEIGHTS PICTURE]
 * The three name a trained model, for NMS on real candidates. */
#include "host/darknet_calls.h"
#include "support/timing.h"

layer make_yolo_layer(int batch, int w, int h, int n, int total, int *mask, int classes);
layer make_region_layer(int batch, int w, int h, int n, int classes, int coords);
layer make_upsample_layer(int batch, int w, int h, int c, int stride);

enum { ROUNDS = 21 };

/* Both sides end a head by downloading it, which would hide their kernels. The linker sends that
 * here. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
void __wrap_cuda_pull_array(float *device, float *host, size_t count) {}

static void must(bool right, const char *what) {
    if (right) return;
    fprintf(stderr, "%s: ours differs from stock, or failed: %s\n", what, dnt_error());
    exit(1);
}

static void print_row(const char *name, const double us[2]) {
    printf("%-58s %9.1f %9.1f %7.1fx\n", name, us[1], us[0], us[0] / us[1]);
}

static void time_layers(const char *name, layer *layers, int count) {
    size_t inputs = (size_t)layers[0].batch * layers[0].inputs,
           outputs = (size_t)layers[0].batch * layers[0].outputs;
    float *values = calloc(inputs + 2 * outputs, sizeof(float));
    for (size_t i = 0; i < inputs; i++)
        values[i] = (float)drand48() * 8 - 4;
    network net = {.input_gpu = cuda_make_array(values, inputs)};
    double us[2], samples[ROUNDS];
    for (size_t side = 0; side < 2; side++) {
        switch_mode(side ? "layers" : "off");
        cudaMemset(layers[0].output_gpu, 0xff, outputs * sizeof(float));
        for (int round = 0; round < ROUNDS; round++) {
            double start = milliseconds_now();
            for (int i = 0; i < 10 * count; i++)
                layers[i % count].forward_gpu(layers[i % count], net);
            cudaDeviceSynchronize();
            samples[round] = (milliseconds_now() - start) * 100;
        }
        us[side] = median(samples, ROUNDS);
        cudaMemcpy(values + inputs + side * outputs, layers[0].output_gpu, outputs * sizeof(float),
                   cudaMemcpyDeviceToHost);
    }
    for (size_t i = inputs; i < inputs + outputs; i++)
        must(fabsf(values[i] - values[i + outputs]) < 1e-5f, name);
    print_row(name, us);
    cuda_free(net.input_gpu);
    free(values);
}

/* Each side works on its own copy, whose scores stay in the original order. */
static void time_nms(const char *name, const detection *given, size_t count, size_t classes,
                     bool by_objectness) {
    detection *dets = calloc(count, sizeof *dets);
    float *scores = calloc(2 * count * classes, sizeof(float));
    double us[2], samples[ROUNDS];
    for (size_t side = 0; side < 2; side++) {
        switch_mode(side ? "fp16" : "off");
        int rounds = side || count < 1000 ? ROUNDS : 3;
        for (int round = 0; round < rounds; round++) {
            for (size_t i = 0; i < count; i++) {
                dets[i] = given[i];
                dets[i].prob = memcpy(scores + (side * count + i) * classes, given[i].prob,
                                      classes * sizeof(float));
            }
            double start = milliseconds_now();
            (by_objectness ? do_nms_obj : do_nms_sort)(dets, (int)count, (int)classes, 0.45f);
            samples[round] = (milliseconds_now() - start) * 1e3;
        }
        us[side] = median(samples, rounds);
    }
    must(memcmp(scores, scores + count * classes, count * classes * sizeof(float)) == 0, name);
    char row[100];
    snprintf(row, sizeof row, "%s, %zu %s", by_objectness ? "do_nms_obj" : "do_nms_sort", count,
             name);
    print_row(row, us);
    free(scores);
    free(dets);
}

static void time_random_nms(int count) {
    enum { CLASSES = 80 };
    detection *dets = calloc(count, sizeof *dets);
    for (detection *d = dets; d < dets + count; d++) {
        *d = (detection){.bbox = {(float)drand48(), (float)drand48(), (float)drand48() * 0.4f,
                                  (float)drand48() * 0.4f},
                         .objectness = (float)drand48(),
                         .prob = calloc(CLASSES, sizeof(float))};
        for (int c = 0; c < CLASSES; c++)
            d->prob[c] = (float)drand48();
    }
    for (int by_objectness = 0; by_objectness < 2; by_objectness++)
        time_nms("with dense scores", dets, count, CLASSES, by_objectness);
    free_detections(dets, count);
}

static void time_on_device(const detection *dets, size_t count, size_t classes) {
    size_t floats = count * (5 + classes);
    float *host = calloc(floats, sizeof(float)), *device = cuda_make_array(host, floats);
    for (size_t i = 0; i < count; i++) {
        memcpy(host + 4 * i, &dets[i].bbox, sizeof(box));
        host[4 * count + i] = dets[i].objectness;
        memcpy(host + 5 * count + i * classes, dets[i].prob, classes * sizeof(float));
    }
    for (int by_objectness = 0; by_objectness < 2; by_objectness++) {
        double samples[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) {
            cuda_push_array(device, host, floats);
            cudaDeviceSynchronize();
            double start = milliseconds_now();
            must(!(by_objectness ? dnt_nms_obj(device, device + 4 * count, device + 5 * count,
                                               (int)count, (int)classes, 0.45f, NULL)
                                 : dnt_nms_sort(device, device + 5 * count, (int)count,
                                                (int)classes, 0.45f, 0, NULL)),
                 "NMS");
            cudaDeviceSynchronize();
            samples[round] = (milliseconds_now() - start) * 1e3;
        }
        printf("%-58s %9.1f\n",
               by_objectness ? "dnt_nms_obj on those, on the device"
                             : "dnt_nms_sort on those, on the device",
               median(samples, ROUNDS));
    }
    free(host);
}

static void time_trained_nms(network *net, image picture, int side, float threshold, int most) {
    resize_network(net, side, side);
    switch_mode("fp32");
    image input = letterbox_image(picture, side, side);
    predict(net, input.data);
    int count, classes = net->layers[net->n - 1].classes;
    detection *dets;
    while (dets = get_boxes(net, picture.w, picture.h, threshold, &count), count > most) {
        free_detections(dets, count);
        threshold *= 1.03f;
    }
    char name[60];
    snprintf(name, sizeof name, "of a trained model at %.2g", threshold);
    for (int by_objectness = 0; by_objectness < 2; by_objectness++)
        time_nms(name, dets, count, classes, by_objectness);
    if (count > most / 2) time_on_device(dets, count, classes);
    free_detections(dets, count);
    free_image(input);
}

int main(int count, char **words) {
    printf("%-58s %9s %9s\n", "us", "ours", "stock");
    time_layers("YOLOv3's three [yolo] layers, without the download",
                (layer[]){make_yolo_layer(1, 52, 52, 3, 9, NULL, 80),
                          make_yolo_layer(1, 26, 26, 3, 9, NULL, 80),
                          make_yolo_layer(1, 13, 13, 3, 9, NULL, 80)},
                3);
    layer region = make_region_layer(1, 13, 13, 5, 80, 4);
    region.softmax = 1;
    time_layers("YOLOv2's [region], without the download", &region, 1);
    for (int batch = 1; batch <= 32; batch *= 32) {
        layer upsample = make_upsample_layer(batch, 26, 26, 128, 2);
        upsample.scale = 1;
        time_layers(batch == 1 ? "[upsample] 128x26x26" : "[upsample] 128x26x26, batch 32",
                    &upsample, 1);
    }
    for (int boxes = 3; boxes <= 300; boxes *= 10)
        time_random_nms(boxes);
    if (count != 4) return 0;
    network *net = load_for_detection(words[1], words[2], 1);
    image picture = load_image_color(words[3], 0, 0);
    time_trained_nms(net, picture, 320, 0.25f, 10000);
    time_trained_nms(net, picture, 320, 0.005f, 10000);
    time_trained_nms(net, picture, 1280, 1e-6f, 10300);
    return 0;
}
