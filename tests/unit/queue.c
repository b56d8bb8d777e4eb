/* darknet_turbo_queue.h as a caller meets it. */
#include "darknet_turbo_queue.h"
#include "support/memory.h"
#include "support/models.h"

#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum { PICTURES = 12, THREADS = 8 };

static void submit(dnt_queue *queue, dnt_picture picture, long long tag) {
    dnt_frame frame = dnt_frame_of(picture);
    OK(dnt_queue_submit(queue, &frame, tag, DNT_FOREVER));
}

static void free_result(void *result) {
    dnt_result_free(result);
}

static dnt_result *receive(dnt_queue *queue, long long tag) {
    dnt_result *result;
    OK(dnt_queue_receive(queue, tag, DNT_FOREVER, &result));
    return at_end(free_result, result);
}

static box_list boxes_in(const dnt_result *result) {
    return (box_list){(dnt_box *)result->boxes, result->count};
}

ON_BOTH(queue, gives_a_lone_frame_the_detectors_bits) {
    dnt_detector *detector, *kept = open_detector(trained_model("shapes-v3"), options_for(mode));
    OK(dnt_share(kept, NULL, &detector));
    dnt_queue *queue = open_queue(detector, (dnt_queue_options){.batch = 1});
    dnt_close(detector);
    dnt_picture picture = load_picture("models/shapes.jpg");
    box_list expected = detect_one(kept, picture);
    submit(queue, picture, 1LL << 40);
    memset((void *)picture.pixels, 0, 3 * (size_t)picture.width * picture.height);
    dnt_result *result = receive(queue, DNT_ANY_TAG);
    CHECK(result->tag == 1LL << 40 && result->status == DNT_OK && !*result->error);
    CHECK(are_identical(boxes_in(result), expected));
}

ON_BOTH(queue, lets_go_of_pinned_pixels_at_once) {
    dnt_detector *detector = open_detector(trained_model("shapes-v3"), options_for(mode));
    dnt_queue *queue = open_queue(detector, (dnt_queue_options){.batch = 4, .card_count = 1});
    dnt_picture picture = load_picture("models/shapes.jpg"), lent = picture;
    size_t bytes = 3 * (size_t)picture.width * picture.height;
    void *pinned;
    OK(dnt_allocate_pinned(detector, bytes, &pinned));
    at_end(dnt_free_pinned, pinned);
    for (int i = 0; i < 8; i++) {
        lent.pixels = memcpy(pinned, picture.pixels, bytes);
        submit(queue, lent, i);
        memset(pinned, 0, bytes);
    }
    box_list expected = detect_one(detector, picture);
    for (int i = 0; i < 8; i++)
        check_agreement(boxes_in(receive(queue, i)), expected);
}

ON_BOTH(queue, is_bounded_and_keeps_order) {
    dnt_detector *detector = open_detector(trained_model("shapes-v2"), revealing_options(mode));
    dnt_queue *queue =
        open_queue(detector, (dnt_queue_options){.batch = 2, .capacity = 5, .card_count = 1});
    dnt_frame frame = dnt_frame_of(random_picture(50, 40, DNT_BGR));
    dnt_result *none;
    FAILS(dnt_queue_receive(queue, DNT_ANY_TAG, 0, &none), DNT_BUSY, "no result");
    for (int tag = 0; tag < 5; tag++)
        OK(dnt_queue_submit(queue, &frame, tag, 0));
    FAILS(dnt_queue_submit(queue, &frame, 5, 0), DNT_BUSY, "full");
    FAILS(dnt_queue_submit(queue, &frame, 5, 20), DNT_BUSY, "full");
    FAILS(dnt_queue_receive(queue, 5, 20, &none), DNT_BUSY, "no result");
    CHECK(!none && receive(queue, 3)->tag == 3);
    OK(dnt_queue_submit(queue, &frame, 5, 0));
    for (const int *tag = (int[]){0, 1, 2, 4, -1}; *tag >= 0; tag++)
        CHECK(receive(queue, DNT_ANY_TAG)->tag == *tag);
    /* Closing frees the result that is left. */
}

TEST(queue_refuses_misuse_and_keeps_its_room) {
    dnt_detector *detector = open_detector(trained_model("shapes-v2"), revealing_options(DNT_CPU));
    dnt_queue *queue;
    FAILS(dnt_queue_open(NULL, NULL, &queue), DNT_BAD_ARGUMENT, "null");
    FAILS(dnt_queue_open(detector, &(dnt_queue_options){0}, &queue), DNT_BAD_ARGUMENT, "size");
    dnt_queue_options options = {sizeof options, .batch = DNT_MAX_BATCH + 1};
    FAILS(dnt_queue_open(detector, &options, &queue), DNT_BAD_ARGUMENT, "batch");
    CHECK(!queue);
    queue = open_queue(detector, (dnt_queue_options){.capacity = 1});
    dnt_frame good = dnt_frame_of(random_picture(50, 40, DNT_BGR)), bad = good;
    bad.width = 0;
    FAILS(dnt_queue_submit(queue, &bad, 0, 0), DNT_BAD_ARGUMENT, "0x40");
    FAILS(dnt_queue_submit(queue, &good, -1, 0), DNT_BAD_ARGUMENT, "negative");
    OK(dnt_queue_submit(queue, &good, 0, 0));
    dnt_queue_close(NULL);
    dnt_result_free(NULL);
}

TEST(queue_names_a_card_that_is_not_there) {
    dnt_detector *detector = open_detector(trained_model("shapes-v2"), options_for(DNT_FP16));
    dnt_queue_options options = {sizeof options, .cards = (int[]){0, 99}, .card_count = 2};
    dnt_queue *queue;
    FAILS(dnt_queue_open(detector, &options, &queue), DNT_NO_DEVICE, "card 99");
}

/* One convolution on the three channels. It needs 6 biases and 18 weights. */
static model_files pointwise_model(int side, const float *weights) {
    return written_model(format("[net]\nwidth=%d\nheight=%d\nchannels=3\n"
                                "[convolutional]\nfilters=6\nsize=1\nactivation=linear\n"
                                "[yolo]\nmask=0\nanchors=1,1\nclasses=1\nnum=1\n",
                                side, side),
                         weights, 24);
}

static dnt_picture filled(int value) {
    enum { BYTES = 32 * 32 * 3 };
    return (dnt_picture){memset(scratch(BYTES), value, BYTES), 32, 32, DNT_RGB};
}

ON_BOTH(queue, gives_each_frame_its_own_status) {
    model_files overflowing = pointwise_model(32, (float[24]){[18] = 3e38f, 3e38f, 3e38f});
    dnt_options options = revealing_options(mode);
    dnt_queue *queue = open_queue(open_detector(overflowing, options),
                                  (dnt_queue_options){.batch = 4, .card_count = 1});
    for (int tag = 0; tag < 12; tag++)
        submit(queue, filled(tag % 3 == 1 ? 255 : 0), tag);
    for (int tag = 0; tag < 12; tag++) {
        dnt_result *result = receive(queue, tag);
        if (tag % 3 == 1)
            CHECK(result->status == DNT_NOT_FINITE && strstr(result->error, "NaN") &&
                  !result->count);
        else
            CHECK(result->status == DNT_OK && result->count == 32 * 32);
    }
}

typedef struct {
    dnt_queue *queue;
    dnt_frame frames[PICTURES];
    box_list expected[PICTURES];
    int rounds, in_flight;
    atomic_int clients, right;
} traffic;

static traffic *prepare_traffic(const dnt_detector *detector, dnt_queue_options options,
                                int largest_side) {
    traffic *t = scratch(sizeof *t);
    options.same_bits = true;
    t->queue = open_queue(detector, options);
    for (int i = 0; i < PICTURES; i++) {
        dnt_picture picture = random_picture(random_int(2, largest_side),
                                             random_int(2, largest_side), PICK(DNT_BGR, DNT_NV12));
        t->frames[i] = dnt_frame_of(picture);
        submit(t->queue, picture, i);
        t->expected[i] = boxes_in(receive(t->queue, i));
        CHECK(i == 0 || !are_identical(t->expected[i], t->expected[0]));
    }
    return t;
}

/* No two frames have one tag, so a result that is lost would hang it. */
static void *be_a_client(void *argument) {
    traffic *t = argument;
    long long first = (long long)t->clients++ * t->rounds, end = first + t->rounds;
    for (long long sent = first, tag = first; tag < end; tag++) {
        for (; sent < end && sent < tag + t->in_flight; sent++)
            if (dnt_queue_submit(t->queue, &t->frames[sent % PICTURES], sent, DNT_FOREVER))
                return NULL;
        dnt_result *result;
        if (dnt_queue_receive(t->queue, tag, DNT_FOREVER, &result)) return NULL;
        t->right += are_identical(boxes_in(result), t->expected[tag % PICTURES]);
        dnt_result_free(result);
    }
    return NULL;
}

static void run_traffic(traffic *t, int frames, int in_flight) {
    t->rounds = frames / THREADS;
    t->in_flight = in_flight;
    t->right = 0;
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, be_a_client, t) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    EXPECT(t->right == t->rounds * THREADS, "%d frames were right", t->right);
    dnt_result *extra;
    CHECK(dnt_queue_receive(t->queue, DNT_ANY_TAG, 0, &extra) == DNT_BUSY);
}

ON_BOTH(queue, serves_threads_on_two_cards_with_the_same_bits) {
    dnt_options options = revealing_options(mode);
    if (mode != DNT_CPU) options.width = options.height = 160;
    dnt_detector *detector = open_detector(trained_model("shapes-v3"), options);
    run_traffic(prepare_traffic(detector, (dnt_queue_options){.batch = 5, .card_count = 2}, 600),
                cases(2000), 3);
    /* Fewer places than threads. */
    run_traffic(prepare_traffic(detector, (dnt_queue_options){.capacity = 3, .card_count = 2}, 60),
                cases(2000), 1);
}

ON_BOTH(queue, loses_and_leaks_nothing_in_a_million_frames) {
    dnt_options options = revealing_options(mode);
    options.width = options.height = 0;
    dnt_detector *detector = open_detector(pointwise_model(2, random_floats(24, -1, 1)), options);
    traffic *t = prepare_traffic(detector, (dnt_queue_options){.batch = 16, .card_count = 2}, 9);
    run_traffic(t, cases(100000), 16);
    memory_use before = memory_in_use(mode);
    run_traffic(t, is_quick_run() ? 20000 : 1000000, 8);
    memory_use after = memory_in_use(mode);
    /* A byte a frame would be a megabyte. The slack is for places that are first used late. */
    NEAR(fmax(after.host - before.host, 0), 0, 500e3);
    NEAR(after.gpu, before.gpu, 4.2e6);
}

/* Nothing here is a speed: a thread that polled would use the whole of the wait. */
ON_BOTH(queue, and_detector_use_no_cpu_when_idle) {
    dnt_detector *detector = open_detector(trained_model("shapes-v3"), options_for(mode));
    dnt_queue *queue = open_queue(detector, (dnt_queue_options){0});
    dnt_picture picture = random_picture(1920, 1080, DNT_BGR);
    detect_one(detector, picture);
    submit(queue, picture, 0);
    receive(queue, 0);
    usleep(100000);
    clock_t before = clock();
    dnt_result *none;
    CHECK(dnt_queue_receive(queue, DNT_ANY_TAG, 500, &none) == DNT_BUSY);
    NEAR((double)(clock() - before) / CLOCKS_PER_SEC, 0, 0.025);
}

TEST(queue_survives_each_allocation_failing) {
    dnt_detector *detector = open_detector(trained_model("shapes-v2"), revealing_options(DNT_CPU));
    dnt_frame frame = dnt_frame_of(random_picture(50, 40, DNT_BGR));
    dnt_queue_options options = {sizeof options, .capacity = 1, .card_count = 2};
    int number = 0;
    for (bool failed = true; failed;) {
        dnt_queue *queue;
        fail_allocation(++number);
        dnt_status status = dnt_queue_open(detector, &options, &queue);
        if (status == DNT_OK) status = dnt_queue_submit(queue, &frame, 0, 0);
        failed = allocation_failed();
        EXPECT(status == (failed ? DNT_NO_MEMORY : DNT_OK), "allocation %d: %s", number,
               dnt_error());
        if (queue && status) OK(dnt_queue_submit(queue, &frame, 0, 0));
        if (queue) CHECK(receive(queue, 0)->count > 0);
        dnt_queue_close(queue);
    }
    CHECK(number > 10);
}

/* The frame's first parts are then already on their way. How many more are allocated depends on
 * the lane's pace, so the failure may never be reached. */
TEST(queue_takes_back_a_frame_whose_later_tiles_fail) {
    dnt_options options = options_for(DNT_CPU);
    options.tiles = 1;
    options.tile_width = options.tile_height = 160;
    options.width = options.height = 64;
    dnt_detector *detector = open_detector(trained_model("shapes-v3"), options);
    dnt_frame frame = dnt_frame_of(load_picture("models/shapes.jpg"));
    OK(dnt_detect_frames(detector, &frame, 1));
    int failures = 0;
    for (int number = 1; number < 12; number++) {
        dnt_queue *queue =
            open_queue(detector, (dnt_queue_options){.capacity = 1, .card_count = 1});
        fail_allocation(number);
        dnt_status status = dnt_queue_submit(queue, &frame, 0, 0);
        CHECK(status == (allocation_failed() ? DNT_NO_MEMORY : DNT_OK));
        failures += status != DNT_OK;
        if (status) OK(dnt_queue_submit(queue, &frame, 0, 0));
        CHECK(are_identical(boxes_in(receive(queue, 0)), boxes_of(detector, 0)));
    }
    CHECK(failures > 5);
}
