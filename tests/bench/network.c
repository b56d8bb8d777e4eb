/* Times one network on the GPU, for networks.py.
 *
 *   network CFG WEIGHTS PICTURE WIDTH HEIGHT BATCH ACTION...
 *
 * WEIGHTS is generated if it does not exist. DARKNET_TURBO counts. Actions:
 *   time         the whole network, in ms
 *   layers       each step: its time, its floor and its kernel
 *   tilings      each distinct convolution's kernels with their times, for fit_costs.cu
 *   trials       the same for the likely kernels, each timed by its effect on the whole network
 *   memory       megabytes of the card beyond the context
 *   save=FILE    the input and the raw heads, as stored: [n][h][w][channel] */
#include "conv/card_facts.h"
#include "engine/detector.h"
#include "engine/mode.h"
#include "engine/timing.h"
#include "support/generate.h"
#include "support/memory.h"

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

static dnt_stopwatch watch_of(const dnt_network *network) {
    return (dnt_stopwatch){network->backend, network->stream, dnt_microseconds_now};
}

static double time_network(const dnt_network *network) {
    double time;
    must(dnt_time_executable(watch_of(network), network->executables[network->batch - 1], 10, 21,
                             &time));
    return time / 1e3;
}

static double bytes_of(dnt_tensor tensor) {
    return (double)dnt_pixels(tensor) * tensor.c * (double)dnt_type_bytes(tensor.type);
}

static int parts_of(const dnt_task *task, dnt_task parts[DNT_MOST_PARTS]) {
    return task->op.kind == DNT_OP_CONVOLVE ? dnt_take_apart(task, parts) : 0;
}

static double floor_microseconds(const dnt_task *task) {
    dnt_tensor results[DNT_MOST_OUTPUTS];
    dnt_task parts[DNT_MOST_PARTS];
    double bytes = 0, multiplying = 0;
    for (int i = 0; i < task->input_count; i++)
        bytes += bytes_of(task->inputs[i]);
    for (int i = 0, count = dnt_results_of(task, results); i < count; i++)
        bytes += bytes_of(results[i]);
    for (int i = 0, count = parts_of(task, parts); i < count; i++) {
        dnt_type type = parts[i].inputs[0].type;
        bytes +=
            (double)(dnt_filter_weights(parts[i].op.convolution.filter) * dnt_type_bytes(type));
        multiplying += dnt_count_flops(&parts[i]) / (type == DNT_I8 ? 2 * FLOPS : FLOPS);
    }
    return fmax(bytes / BYTES, multiplying);
}

/* What one more link adds to a chain, so that launching the graph does not count. */
static double time_task(const dnt_network *network, const dnt_task *task) {
    enum { ROUNDS = 3, SHORTEST_CHAIN = 200 /* us */ };
    double one, each;
    /* A sum in place would grow with every link, until it overflowed. */
    dnt_task link = *task;
    void *apart = NULL;
    if (task->input_count > 1 && task->inputs[1].data == task->output.data) {
        size_t values = dnt_pixel_offset(task->output, task->output.n, 0, 0);
        must(network->backend->memory->allocate(
            DNT_DEVICE_MEMORY, values * dnt_type_bytes(task->output.type), &apart));
        link.output.data = apart;
    }
    must(dnt_time_task(watch_of(network), &link, 1, ROUNDS, &one));
    int links = (int)fmin(3 + SHORTEST_CHAIN / one, DNT_MOST_LINKS);
    must(dnt_time_task(watch_of(network), &link, links, ROUNDS, &each));
    network->backend->memory->release(DNT_DEVICE_MEMORY, apart);
    return (each * links - one) / (links - 1);
}

/* A lead points to the next with ">", and a follower comes behind "then". */
static void print_parts(const dnt_task *task) {
    dnt_task parts[DNT_MOST_PARTS];
    for (int i = 0, count = parts_of(task, parts); i < count; i++) {
        const dnt_convolution_op *op = &parts[i].op.convolution;
        printf("%s %dx%d/%d",
               i == 0                                ? ","
               : i > task->op.convolution.lead_count ? " then"
                                                     : " >",
               op->window.size, op->window.size, op->window.stride_x);
        if (op->filter.groups > 1) printf(" in %d groups", op->filter.groups);
        if (count > 1) printf(" to %d", op->filter.outputs);
        printf("%s%s", parts[i].input_count > 1 ? " +shortcut" : "", dnt_ending_suffix(op->ending));
    }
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
        print_parts(&task);
        printf("\n");
    }
}

typedef char shape_text[192];

/* The convolutions of one shape, among a network's tasks. */
typedef struct {
    dnt_task *tasks;
    shape_text *shapes;
    int steps, first, count;
} like_steps;

static void give_kernel(like_steps like, dnt_kernel kernel) {
    for (int i = like.first; i < like.steps; i++)
        if (strcmp(like.shapes[i], like.shapes[like.first]) == 0) like.tasks[i].kernel = kernel;
}

static double time_all(const dnt_network *network, like_steps like) {
    enum { LAUNCHES = 4, ROUNDS = 3 };
    dnt_executable *executable;
    double time;
    must(network->backend->execution->build(like.tasks, like.steps, &executable));
    must(dnt_time_executable(watch_of(network), executable, LAUNCHES, ROUNDS, &time));
    network->backend->execution->discard(executable);
    return time;
}

static void print_time(const dnt_network *network, dnt_kernel kernel, double time) {
    char name[80];
    network->backend->kernels->name(kernel, name, sizeof name);
    printf("%.2f %s\n", time, name);
}

static int cheaper_first(const void *first, const void *second) {
    double a = ((const dnt_candidate *)first)->microseconds,
           b = ((const dnt_candidate *)second)->microseconds;
    return (a > b) - (a < b);
}

/* In a chain of itself a kernel finds its weights in the cache, and its blocks land differently.
 * Here the quickest kernel has its time from a chain, and the others what they add to the network.
 * It stays in the tasks, so that later layers meet good neighbours. */
static void print_trials(const dnt_network *network, like_steps like, dnt_candidate *candidates,
                         int count) {
    enum { MOST_TRIALS = 20 };
    qsort(candidates, count, sizeof *candidates, cheaper_first);
    count = dnt_min(count, MOST_TRIALS);
    double times[MOST_TRIALS] = {0};
    int best = 0;
    for (int i = 0; i < count; i++) {
        give_kernel(like, candidates[i].kernel);
        times[i] = time_all(network, like) / like.count;
        if (times[i] < times[best]) best = i;
    }
    give_kernel(like, candidates[best].kernel);
    double alone = time_task(network, &like.tasks[like.first]);
    for (int i = 0; i < count; i++)
        print_time(network, candidates[i].kernel, alone + times[i] - times[best]);
}

/* In the form that fit_costs.cu reads. */
static void print_tilings(const dnt_network *network, bool in_network) {
    dnt_card_facts card = dnt_current_card_facts();
    printf("card %d %d %d %d %d %d %d %d %d %d\n", card.capability, card.code, card.hopper,
           card.multiprocessors, card.kilohertz, card.memory_kilohertz, card.memory_bus_bits,
           card.shared_per_block, card.shared_per_multiprocessor, card.shared_reserved);
    int steps = network->program.step_count;
    shape_text *shapes = calloc(steps, sizeof *shapes);
    dnt_task *tasks = calloc(steps, sizeof *tasks);
    must(shapes && tasks ? DNT_OK : DNT_OUT_OF_MEMORY);
    for (int i = 0; i < steps; i++) {
        dnt_task task = tasks[i] = dnt_network_task(network, i);
        if (task.op.kind != DNT_OP_CONVOLVE || task.op.convolution.lead_count > 0) continue;
        dnt_convolution_op op = task.op.convolution;
        dnt_tensor in = task.inputs[0], out = dnt_convolved(&task);
        snprintf(shapes[i], sizeof *shapes, "%d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d",
                 (int)dnt_type_bytes(in.type), in.n, in.h, in.w, op.filter.padded_inputs, out.h,
                 out.w, op.filter.outputs, op.window.size, op.window.stride_x, op.window.pad,
                 task.input_count > 1, op.activation, op.filter.groups,
                 op.has_follower ? op.follower.filter.outputs : 0, op.ending);
    }
    for (int i = 0; i < steps; i++) {
        int earlier = 0, alike = 0;
        for (int other = 0; other < steps; other++)
            if (strcmp(shapes[other], shapes[i]) == 0) alike++, earlier += other < i;
        dnt_task task = dnt_network_task(network, i);
        dnt_candidate candidates[DNT_MOST_CANDIDATES];
        int count = network->backend->kernels->list(&task, candidates);
        if (!shapes[i][0] || earlier > 0 || count == 1) continue;
        printf("convolution %d %s\n", alike, shapes[i]);
        if (in_network)
            print_trials(network, (like_steps){tasks, shapes, steps, i, alike}, candidates, count);
        for (int c = 0; c < count && !in_network; c++) {
            task.kernel = candidates[c].kernel;
            print_time(network, task.kernel, time_task(network, &task));
        }
    }
    free(tasks);
    free(shapes);
}

static void save_tensor(const dnt_network *network, const void *data, size_t values, FILE *file) {
    size_t bytes = values * dnt_type_bytes(network->input.type);
    void *host = malloc(bytes);
    must(host ? network->backend->memory->copy(host, data, bytes, network->stream)
              : DNT_OUT_OF_MEMORY);
    if (fwrite(host, 1, bytes, file) != bytes) must(DNT_FAIL(DNT_BAD_FILE, "%m"));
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
    must(dnt_network_run(network, network->batch));
    if (strncmp(action, "save=", 5) == 0) save(network, action + 5);
    if (strcmp(action, "time") == 0) printf("%.4f\n", time_network(network));
    if (strcmp(action, "memory") == 0)
        printf("%.0f MB of GPU memory beyond the context\n",
               (gpu_bytes_in_use() - context_bytes) / 1e6);
    if (strcmp(action, "layers") == 0) print_layers(network);
    if (strcmp(action, "tilings") == 0) print_tilings(network, false);
    if (strcmp(action, "trials") == 0) print_tilings(network, true);
}

static void keep_quiet(void *context, dnt_severity severity, const char *text) {
    if (severity == DNT_WARNING) fprintf(stderr, "%s\n", text);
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
    options.fit = DNT_LETTERBOX;
    options.width = (int)strtol(words[4], NULL, 10);
    options.height = (int)strtol(words[5], NULL, 10);
    options.batch = (int)strtol(words[6], NULL, 10);
    options.on_message = keep_quiet;
    dnt_detector *detector;
    must(dnt_open(words[1], words[2], &options, &detector));
    /* Each is a different crop, so that a kernel that mixes up pictures shows in the heads. */
    for (int i = 1; i < options.batch; i++) {
        pictures[i] = *pictures;
        pictures[i].height -= i % (pictures->height / 2);
    }
    int mode = dnt_get(detector, DNT_MODE);
    must(dnt_detect(detector, pictures, options.batch));
    if (dnt_get(detector, DNT_MODE) != mode) must(DNT_FAIL(DNT_NOT_FINITE, "fp16 overflowed"));
    for (int i = 7; i < count; i++)
        act(detector->pipeline.network, words[i], context_bytes);
    dnt_close(detector);
    return 0;
}
