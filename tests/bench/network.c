/* Times one network on the GPU, for networks.py.
 *
 *   network CFG WEIGHTS PICTURE WIDTH HEIGHT BATCH ACTION...
 *
 * WEIGHTS is generated if it does not exist. Actions:
 *   time         the whole network, in ms
 *   layers       each step: its time, its floor and its kernel
 *   tilings      every tiling of each distinct convolution, as CSV, to fit the cost model
 *   memory       megabytes of the card beyond the context
 *   save=FILE    the input and the raw heads, as stored: fp16 [n][h][w][channel] */
#include "core/tiling.h"
#include "engine/detector.h"
#include "engine/mode.h"
#include "support/generate.h"
#include "support/memory.h"
#include "support/timing.h"

#include <stb/stb_image.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* What an H100 reaches on a large matrix product and a large copy, for each microsecond. */
static const double FLOPS = 790e6, BYTES = 3.0e6;

static void must(dnt_status status) {
    if (status == DNT_OK) return;
    fprintf(stderr, "%s\n", dnt_error());
    exit(1);
}

/* The median over `rounds` of one replay's share of `replays` in a row. */
static double time_recording(const dnt_network *network, dnt_recording *recording, int replays,
                             int rounds) {
    double times[64];
    for (int round = -1; round < rounds; round++) {
        double start = milliseconds_now();
        for (int i = 0; i < (round < 0 ? 1 : replays); i++)
            must(network->backend->replay(recording, network->streams[0]));
        must(network->backend->finish(network->streams[0]));
        times[dnt_max(round, 0)] = (milliseconds_now() - start) / replays;
    }
    return median(times, rounds);
}

static double floor_microseconds(const dnt_op *op) {
    double bytes = 0, flops = 0;
    const dnt_tensor tensors[] = {op->in, op->other, op->out};
    for (int i = 0; i < 3; i++)
        bytes += 2.0 * dnt_pixels(tensors[i]) * tensors[i].c;
    if (op->kind == DNT_OP_CONVOLVE) {
        bytes += 2 * (double)dnt_filter_weights(op->filter_shape);
        flops = 2 * (double)dnt_filter_weights(op->filter_shape) * dnt_pixels(dnt_convolved(op));
    }
    return fmax(bytes / BYTES, flops / FLOPS);
}

/* As a link in a chain of itself, which is how it meets its neighbours in the network. */
static double time_op(const dnt_network *network, const dnt_op *op) {
    int links = floor_microseconds(op) > 10 ? 6 : 24;
    dnt_launch launch = dnt_network_launch(network, 0);
    dnt_recording *recording;
    must(network->backend->begin_recording(launch.stream));
    for (int i = 0; i < links; i++, launch.overlap = true, launch.backwards = i % 2)
        must(network->backend->run(op, &launch));
    must(network->backend->end_recording(launch.stream, &recording));
    double time = time_recording(network, recording, links > 6 ? 2 : 1, 3);
    network->backend->discard(recording);
    return 1e3 * time / links;
}

static void print_layers(const dnt_network *network) {
    const dnt_layer *layers = network->model->graph.layers;
    printf("layer kind            input           output          size  us     floor  kernel\n");
    for (int i = 0; i < network->plan.step_count; i++) {
        dnt_op op = dnt_network_op(network, i, network->batch);
        dnt_tiling tilings[DNT_MOST_TILINGS];
        char kernel[80] = "";
        if (op.kind == DNT_OP_CONVOLVE && dnt_list_tilings(&op, tilings))
            dnt_describe_tiling(tilings[0], kernel, sizeof kernel);
        int layer = network->plan.steps[i].layer;
        printf("%5d %-14s %4dx%4dx%4d  %4dx%4dx%4d  %2d/%d %7.1f %6.1f  %s%s%s%s\n", layer,
               dnt_layer_name(&layers[layer]), op.in.w, op.in.h, op.in.c, op.out.w, op.out.h,
               op.out.c, op.window.size, op.window.stride_x, time_op(network, &op),
               floor_microseconds(&op), kernel,
               op.kind == DNT_OP_CONVOLVE && op.other.data ? " +shortcut" : "",
               op.then_pool ? " +maxpool" : "", op.then_upsample ? " +upsample" : "");
    }
}

static void print_tilings(const dnt_network *network) {
    char(*seen)[96] = calloc(network->plan.step_count, sizeof *seen);
    for (int i = 0; seen && i < network->plan.step_count; i++) {
        dnt_op op = dnt_network_op(network, i, network->batch);
        if (op.kind != DNT_OP_CONVOLVE) continue;
        snprintf(seen[i], sizeof *seen, "%d,%d,%d,%d,%d,%d,%d", dnt_pixels(dnt_convolved(&op)),
                 op.filter_shape.padded_inputs, op.out.c, op.window.size, op.window.stride_x,
                 op.other.data != NULL, op.activation + 100 * op.then_upsample);
        int first = 0;
        while (strcmp(seen[first], seen[i]) != 0)
            first++;
        dnt_tiling tilings[DNT_MOST_TILINGS];
        for (int t = 0, count = dnt_list_tilings(&op, tilings);
             first == i && count > 1 && t < count; t++) {
            char kernel[80];
            dnt_describe_tiling(op.tiling = tilings[t], kernel, sizeof kernel);
            printf("%s,%s,%.2f\n", seen[i], kernel, time_op(network, &op));
        }
    }
    free(seen);
}

static void save_tensor(const dnt_network *network, const void *data, size_t halves, FILE *file) {
    void *host = malloc(2 * halves);
    must(host ? network->backend->copy(host, data, 2 * halves, network->streams[0])
              : DNT_OUT_OF_MEMORY);
    if (fwrite(host, 2, halves, file) != halves) must(DNT_FAIL(DNT_BAD_FILE, "%m"));
    free(host);
}

static void save(const dnt_network *network, const char *path) {
    FILE *file = fopen(path, "wb");
    if (!file) must(DNT_FAIL(DNT_BAD_FILE, "%s: %m", path));
    save_tensor(network, network->input.data,
                dnt_pixel_offset(network->input, network->batch, 0, 0), file);
    for (int i = 0; i < network->head_count; i++)
        save_tensor(network, network->heads[i].data,
                    network->heads[i].picture_step * network->batch, file);
    fclose(file);
}

static void act(dnt_network *network, const char *action, double context_bytes) {
    dnt_recording **whole = &network->recordings[network->batch - 1];
    must(dnt_network_run(network, network->batch));
    if (strncmp(action, "save=", 5) == 0) save(network, action + 5);
    if (strcmp(action, "time") == 0) printf("%.4f\n", time_recording(network, *whole, 10, 21));
    if (strcmp(action, "memory") == 0)
        printf("%.0f MB of GPU memory beyond the context\n",
               (gpu_bytes_in_use() - context_bytes) / 1e6);
    if (strcmp(action, "layers") == 0) print_layers(network);
    if (strcmp(action, "tilings") == 0) print_tilings(network);
}

int main(int count, char **words) {
    if (count < 8)
        must(DNT_FAIL(DNT_BAD_ARGUMENT,
                      "usage: network CFG WEIGHTS PICTURE WIDTH HEIGHT BATCH ACTION..."));
    static dnt_picture pictures[DNT_MAX_BATCH];
    pictures->pixels = stbi_load(words[3], &pictures->width, &pictures->height, NULL, 3);
    must(dnt_check_picture(pictures));
    const dnt_backend *gpu;
    must(dnt_select_gpu(0, &gpu));
    double context_bytes = gpu_bytes_in_use();
    if (access(words[2], F_OK) != 0) must(generate_weights(words[1], *pictures, words[2]));
    dnt_options options = DNT_DEFAULT_OPTIONS;
    options.mode = DNT_FP16;
    options.fit = DNT_LETTERBOX;
    options.width = (int)strtol(words[4], NULL, 10);
    options.height = (int)strtol(words[5], NULL, 10);
    options.batch = (int)strtol(words[6], NULL, 10);
    dnt_detector *detector;
    must(dnt_open(words[1], words[2], &options, &detector));
    /* Each is a different crop, so that a kernel that mixes up pictures shows in the heads. */
    for (int i = 1; i < options.batch; i++) {
        pictures[i] = *pictures;
        pictures[i].height -= i % (pictures->height / 2);
    }
    must(dnt_detect(detector, pictures, options.batch));
    if (dnt_get(detector, DNT_MODE) != DNT_FP16) return 1;
    for (int i = 7; i < count; i++)
        act(detector->pipeline.network, words[i], context_bytes);
    dnt_close(detector);
    return 0;
}
