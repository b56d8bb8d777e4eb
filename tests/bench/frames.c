/* Times fresh frames from host memory to boxes, for frames.py.
 *
 *   frames CFG WEIGHTS PICTURE CASE...
 *
 * Each case prints its name, the median and the 99th percentile in ms, and frames a second:
 *   paced    one frame every 33 ms
 *   pinned   the same, from pinned memory
 *   many     256 frames in each call, at batch 32
 *   queue    16 threads, each waiting for its own frame
 * The case `idle` prints the share of a core that a detector and a queue use with nothing to do. */
#include "darknet_turbo_queue.h"
#include "engine/detector.h"
#include "support/agreement.h"
#include "support/timing.h"

#include <stb/stb_image.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { PACED_FRAMES = 200, MANY = 256, CALLS = 101, THREADS = 16, FRAMES_A_THREAD = 600 };
enum { POOL_BYTES = 400 << 20 }; /* more than any cache holds */
static const double PACE_MS = 33;

/* Copies of one picture, each in a buffer of its own, and the boxes that all must give. */
typedef struct {
    const char *cfg, *weights;
    dnt_picture original, copies[MANY];
    int count;
    box_list wanted;
} workload;

static void must(dnt_status status) {
    if (status == DNT_OK) return;
    fprintf(stderr, "%s\n", dnt_error());
    exit(1);
}

static dnt_detector *open_with_batch(const workload *w, int batch) {
    dnt_options options = DNT_DEFAULT_OPTIONS;
    options.mode = DNT_FP16;
    options.fit = DNT_LETTERBOX;
    options.batch = batch;
    dnt_detector *detector;
    must(dnt_open(w->cfg, w->weights, &options, &detector));
    return detector;
}

static size_t bytes_of(dnt_picture picture) {
    return 3 * (size_t)picture.width * picture.height;
}

static box_list boxes_at(const dnt_detector *detector, int picture) {
    box_list found;
    found.boxes = (dnt_box *)dnt_boxes(detector, picture, &found.count);
    return found;
}

/* From the whole picture on the card, which takes none of the ways that are timed. */
static box_list find_wanted_boxes(dnt_detector *reference, dnt_picture picture) {
    const dnt_backend *gpu = reference->model->backend;
    void *on_card;
    must(gpu->memory->allocate(DNT_DEVICE_MEMORY, bytes_of(picture), &on_card));
    must(gpu->memory->copy(on_card, picture.pixels, bytes_of(picture), reference->uploads));
    must(gpu->streams->finish(reference->uploads));
    picture.pixels = on_card;
    picture.on_device = true;
    must(dnt_detect(reference, &picture, 1));
    gpu->memory->release(DNT_DEVICE_MEMORY, on_card);
    return boxes_at(reference, 0);
}

static void check_boxes(const workload *w, box_list found) {
    agreement tally = {0};
    tally_agreement(found, w->wanted, 0.25f, &tally);
    if (tally.needed == 0 || tally.paired < tally.needed)
        must(DNT_FAIL(DNT_BAD_ARGUMENT, "%d of %d boxes agree", tally.paired, tally.needed));
}

/* They are pinned if there is a detector. */
static void make_copies(workload *w, int count, const dnt_detector *pinning) {
    size_t bytes = bytes_of(w->original);
    for (w->count = 0; w->count < count; w->count++) {
        void *pixels = pinning ? NULL : malloc(bytes);
        must(pinning  ? dnt_allocate_pinned(pinning, bytes, &pixels)
             : pixels ? DNT_OK
                      : DNT_OUT_OF_MEMORY);
        w->copies[w->count] = w->original;
        w->copies[w->count].pixels = memcpy(pixels, w->original.pixels, bytes);
    }
}

static void free_copies(const workload *w, void (*release)(void *)) {
    for (int i = 0; i < w->count; i++)
        release((void *)w->copies[i].pixels);
}

static void report(const char *name, double *ms, int count, double frames_a_second) {
    printf("%s %.3f %.3f %.0f\n", name, median(ms, count), percentile(ms, count, 99),
           frames_a_second);
}

static void time_paced(workload *w, bool pinned) {
    dnt_detector *detector = open_with_batch(w, 1);
    int copies = 1;
    while (copies < MANY && copies * bytes_of(w->original) <= POOL_BYTES)
        copies++;
    make_copies(w, copies, pinned ? detector : NULL);
    double ms[PACED_FRAMES], begun = 0;
    for (int i = -1; i < PACED_FRAMES; i++) {
        if (i == 0) begun = milliseconds_now();
        if (i >= 0)
            usleep((useconds_t)(1e3 * fmax(0, begun + (i + 1) * PACE_MS - milliseconds_now())));
        double start = milliseconds_now();
        must(dnt_detect(detector, &w->copies[(i + 1) % copies], 1));
        ms[dnt_max(i, 0)] = milliseconds_now() - start;
        check_boxes(w, boxes_at(detector, 0));
    }
    report(pinned ? "pinned" : "paced", ms, PACED_FRAMES,
           1e3 * PACED_FRAMES / (milliseconds_now() - begun));
    free_copies(w, pinned ? dnt_free_pinned : free);
    dnt_close(detector);
}

static void time_many(workload *w) {
    dnt_detector *detector = open_with_batch(w, 32);
    make_copies(w, MANY, NULL);
    double ms[CALLS];
    for (int call = -1; call < CALLS; call++) {
        double start = milliseconds_now();
        must(dnt_detect(detector, w->copies, MANY));
        ms[dnt_max(call, 0)] = milliseconds_now() - start;
        for (int i = 0; i < MANY; i++)
            check_boxes(w, boxes_at(detector, i));
    }
    report("many", ms, CALLS, 1e3 * MANY / median(ms, CALLS));
    free_copies(w, free);
    dnt_close(detector);
}

typedef struct {
    const workload *load;
    dnt_queue *queue;
    int tag, frames;
    double *ms;
    pthread_t thread;
} client;

static void *submit_and_wait(void *argument) {
    const client *c = argument;
    for (int i = 0; i < c->frames; i++) {
        dnt_frame frame = dnt_frame_of(c->load->copies[(i * THREADS + c->tag) % MANY]);
        dnt_result *result;
        double start = milliseconds_now();
        must(dnt_queue_submit(c->queue, &frame, c->tag, DNT_FOREVER));
        must(dnt_queue_receive(c->queue, c->tag, DNT_FOREVER, &result));
        c->ms[i] = milliseconds_now() - start;
        check_boxes(c->load, (box_list){(dnt_box *)result->boxes, result->count});
        dnt_result_free(result);
    }
    return NULL;
}

/* Returns frames a second. */
static double run_clients(const workload *w, dnt_queue *queue, int frames, double *ms) {
    client clients[THREADS];
    double start = milliseconds_now();
    for (int i = 0; i < THREADS; i++) {
        clients[i] = (client){w, queue, i, frames, ms + (size_t)i * frames};
        if (pthread_create(&clients[i].thread, NULL, submit_and_wait, &clients[i]))
            must(DNT_OUT_OF_MEMORY);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(clients[i].thread, NULL);
    return 1e3 * THREADS * frames / (milliseconds_now() - start);
}

static double cpu_seconds(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

static void time_queue(workload *w, dnt_detector *detector, bool then_idle) {
    static double ms[THREADS * FRAMES_A_THREAD];
    dnt_queue *queue;
    must(dnt_queue_open(detector, NULL, &queue));
    make_copies(w, MANY, NULL);
    run_clients(w, queue, FRAMES_A_THREAD / 6, ms);
    if (then_idle) {
        usleep(10000);
        double before = cpu_seconds();
        sleep(1);
        printf("idle %.4f\n", cpu_seconds() - before);
    } else {
        report("queue", ms, THREADS * FRAMES_A_THREAD, run_clients(w, queue, FRAMES_A_THREAD, ms));
    }
    free_copies(w, free);
    dnt_queue_close(queue);
}

static dnt_picture load_as_bgr(const char *path) {
    dnt_picture picture = {.format = DNT_BGR};
    uint8_t *pixels = stbi_load(path, &picture.width, &picture.height, NULL, 3);
    if (!pixels) must(DNT_FAIL(DNT_BAD_FILE, "%s: %s", path, stbi_failure_reason()));
    for (size_t i = 0; i < bytes_of(picture); i += 3)
        memcpy(pixels + i, (uint8_t[]){pixels[i + 2], pixels[i + 1], pixels[i]}, 3);
    picture.pixels = pixels;
    return picture;
}

int main(int count, char **words) {
    if (count < 5) must(DNT_FAIL(DNT_BAD_ARGUMENT, "usage: frames CFG WEIGHTS PICTURE CASE..."));
    static workload w;
    w = (workload){words[1], words[2], load_as_bgr(words[3])};
    dnt_detector *reference = open_with_batch(&w, 1);
    w.wanted = find_wanted_boxes(reference, w.original);
    for (char **name = words + 4; *name; name++) {
        if (strcmp(*name, "paced") == 0) time_paced(&w, false);
        if (strcmp(*name, "pinned") == 0) time_paced(&w, true);
        if (strcmp(*name, "many") == 0) time_many(&w);
        if (strcmp(*name, "queue") == 0) time_queue(&w, reference, false);
        if (strcmp(*name, "idle") == 0) time_queue(&w, reference, true);
    }
    dnt_close(reference);
    return 0;
}
