/* Times one network on the GPU, for networks.py.
 *
 *   network CFG WEIGHTS PICTURE WIDTH HEIGHT BATCH ACTION...
 *
 * WEIGHTS is generated if it does not exist. Actions:
 *   time         the whole network, in ms
 *   layers       each step: its time, its floor and its kernel
 *   tilings      each distinct convolution's kernels, with estimated and measured us, as CSV
 *   memory       megabytes of the card beyond the context
 *   save=FILE    the input and the raw heads, as stored: fp16 [n][h][w][channel] */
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

/* The median over `rounds` of one launch's share of `launches` in a row. */
static double time_executable(const dnt_network *network, dnt_executable *executable, int launches,
                              int rounds) {
    double times[64];
    for (int round = -1; round < rounds; round++) {
        double start = milliseconds_now();
        for (int i = 0; i < (round < 0 ? 1 : launches); i++)
            must(network->backend->execution->launch(executable, network->stream));
        must(network->backend->streams->finish(network->stream));
        times[dnt_max(round, 0)] = (milliseconds_now() - start) / launches;
    }
    return median(times, rounds);
}

static double floor_microseconds(const dnt_task *task) {
    double halves = (double)dnt_pixels(task->output) * task->output.c, flops = 0;
    for (int i = 0; i < task->input_count; i++)
        halves += (double)dnt_pixels(task->inputs[i]) * task->inputs[i].c;
    if (task->op.kind == DNT_OP_CONVOLVE) {
        double weights = (double)dnt_filter_weights(task->op.convolution.filter);
        halves += weights;
        flops = 2 * weights * dnt_pixels(dnt_convolved(task));
    }
    return fmax(2 * halves / BYTES, flops / FLOPS);
}

/* As a link in a chain of itself, which is how it meets its neighbours in the network. */
static double time_task(const dnt_network *network, const dnt_task *task) {
    enum { SHORT_CHAIN = 6, LONG_CHAIN = 24 };
    int links = floor_microseconds(task) > 10 ? SHORT_CHAIN : LONG_CHAIN;
    dnt_task chain[LONG_CHAIN];
    for (int i = 0; i < links; i++) {
        chain[i] = *task;
        chain[i].reversed = i % 2;
        chain[i].dependencies[0] = i - 1;
        chain[i].dependency_count = i > 0;
    }
    dnt_executable *executable;
    must(network->backend->execution->build(chain, links, &executable));
    double time = time_executable(network, executable, links == LONG_CHAIN ? 2 : 1, 3);
    network->backend->execution->discard(executable);
    return 1e3 * time / links;
}

static void print_layers(const dnt_network *network) {
    printf("layer kind            input           output          us     floor  kernel\n");
    for (int i = 0; i < network->program.step_count; i++) {
        dnt_task task = dnt_network_task(network, i);
        dnt_tensor in = task.inputs[0], out = task.output;
        char kernel[80];
        network->backend->kernels->name(task.kernel, kernel, sizeof kernel);
        int layer = network->program.steps[i].layer;
        printf("%5d %-14s %4dx%4dx%4d  %4dx%4dx%4d %7.1f %6.1f  %s", layer,
               dnt_layer_name(&network->model->graph.layers[layer]), in.w, in.h, in.c, out.w, out.h,
               out.c, time_task(network, &task), floor_microseconds(&task), kernel);
        dnt_window window = task.op.convolution.window;
        if (task.op.kind == DNT_OP_CONVOLVE)
            printf(", %dx%d/%d%s", window.size, window.size, window.stride_x,
                   task.input_count > 1 ? " +shortcut" : "");
        printf("\n");
    }
}

static void print_tilings(const dnt_network *network) {
    char(*seen)[96] = calloc(network->program.step_count, sizeof *seen);
    for (int i = 0; seen && i < network->program.step_count; i++) {
        dnt_task task = dnt_network_task(network, i);
        if (task.op.kind != DNT_OP_CONVOLVE) continue;
        dnt_convolution_op op = task.op.convolution;
        snprintf(seen[i], sizeof *seen, "%d,%d,%d,%d,%d,%d,%d,%d", dnt_pixels(dnt_convolved(&task)),
                 op.filter.padded_inputs, op.filter.outputs, op.window.size, op.window.stride_x,
                 task.input_count > 1, op.activation, op.ending);
        int first = 0;
        while (strcmp(seen[first], seen[i]) != 0)
            first++;
        dnt_candidate candidates[DNT_MOST_CANDIDATES];
        int count = network->backend->kernels->list(&task, candidates);
        for (int c = 0; first == i && count > 1 && c < count; c++) {
            char kernel[80];
            network->backend->kernels->name(task.kernel = candidates[c].kernel, kernel,
                                            sizeof kernel);
            printf("%s,%s,%.2f,%.2f\n", seen[i], kernel, candidates[c].microseconds,
                   time_task(network, &task));
        }
    }
    free(seen);
}

static void save_tensor(const dnt_network *network, const void *data, size_t halves, FILE *file) {
    void *host = malloc(2 * halves);
    must(host ? network->backend->memory->copy(host, data, 2 * halves, network->stream)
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
    dnt_executable **whole = &network->executables[network->batch - 1];
    must(dnt_network_run(network, network->batch));
    if (strncmp(action, "save=", 5) == 0) save(network, action + 5);
    if (strcmp(action, "time") == 0) printf("%.4f\n", time_executable(network, *whole, 10, 21));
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
