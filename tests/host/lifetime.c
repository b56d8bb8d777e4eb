/* What callers do to a network between predictions. */
#include "host/host.h"

static void check_against_stock(network *hooked, network *stock, float *input) {
    predict_hooked(hooked, input);
    /* Not by switching modes, which would drop the very program that is under test. */
    predict_on_stock(stock, input);
    for (int i = 0; i < hooked->batch; i++)
        check_heads(host_heads(hooked, i), host_heads(stock, i), 1e-4);
}

static model_files with_batch(model_files model, int batch) {
    return (model_files){write_text("batched.cfg", with_line(read_file_whole(model.cfg, NULL),
                                                             "batch=", format("batch=%d", batch))),
                         model.weights};
}

static void follow_changes(dnt_mode mode) {
    use_mode(mode);
    dnt_picture picture = load_picture("models/shapes.jpg");
    model_files model = with_batch(trained_model("shapes-v3"), 3);
    network *hooked = load_model(model, 3), *stock = load_stock_model(model, 3),
            *both[] = {hooked, stock};
    float *noise = random_floats((size_t)3 * 3 * 224 * 224, 0, 1);

    describe_case("pixels changed after the letterbox");
    for (int i = 0; i < 2; i++)
        set_batch_network(both[i], 1);
    image input = letterboxed(hooked, picture);
    check_against_stock(hooked, stock, input.data);
    floats before = host_heads(hooked, 0);
    memcpy(input.data, noise, sizeof(float) * input.w * input.h);
    check_against_stock(hooked, stock, input.data);
    CHECK(relative_l2(host_heads(hooked, 0).values, before.values, before.count) > 0.1);

    describe_case("set_batch_network");
    for (int i = 0; i < 2; i++)
        set_batch_network(both[i], 3);
    check_against_stock(hooked, stock, noise);

    describe_case("resize_network");
    for (int i = 0; i < 2; i++)
        resize_network(both[i], 224, 96);
    check_against_stock(hooked, stock, noise);
}

TEST(host_follows_pixels_batch_and_size_cpu) {
    follow_changes(DNT_CPU);
}
TEST(host_follows_pixels_batch_and_size_gpu) {
    follow_changes(DNT_FP32);
}

TEST(host_follows_reloaded_weights_and_freed_networks) {
    switch_mode("cpu");
    model_files first = generated_model(PLAIN_CFG, random_picture(32, 32, DNT_RGB)),
                second = generated_model(PLAIN_CFG, random_picture(9, 9, DNT_RGB));
    float *input = random_floats((size_t)3 * 32 * 32, 0, 1);
    network *stock[] = {load_model(first, 1), load_model(second, 1)},
            *hooked = load_model(first, 1);
    check_against_stock(hooked, stock[0], input);
    load_weights(hooked, second.weights);
    check_against_stock(hooked, stock[1], input);
    /* The allocator gives these the same addresses again and again. */
    for (int i = 0; i < 6; i++) {
        network *net = load_for_detection(first.cfg, i % 2 ? second.weights : first.weights, 1);
        check_against_stock(net, stock[i % 2], input);
        unload(net);
    }
}

/* Our logistic and stock's round differently, which shows whose layer ran. */
TEST(host_declined_network_gets_the_per_layer_hooks) {
    model_files model = generated_model(PLAIN_CFG, random_picture(32, 32, DNT_RGB));
    model.cfg = write_text("declined.cfg",
                           with_line(PLAIN_CFG, "[upsample]", "[upsample]\nstride=-2\n[upsample]"));
    network *net = load_model(model, 1);
    float *input = random_floats((size_t)3 * 32 * 32, 0, 1);
    switch_mode("off");
    predict(net, input);
    floats stock = host_heads(net, 0);
    switch_mode(HOST_HAS_GPU ? "fp16" : "cpu");
    CHECK(!dnt_predict(net, input));
    predict(net, input);
    floats ours = host_heads(net, 0);
    check_heads(ours, stock, 1e-5);
    CHECK(memcmp(ours.values, stock.values, stock.count * sizeof(float)) != 0);
}

static floats train_and_predict(model_files model, const char *mode) {
    switch_mode(mode);
    network *net = load_for_training(model.cfg, model.weights);
    float *input = scratch(sizeof(float) * net->inputs), *truth = scratch(4096 * sizeof(float));
    for (int i = 0; i < net->inputs; i++)
        input[i] = (float)(i % 17) / 17;
    memcpy(truth, (float[]){0.5f, 0.4f, 0.3f, 0.3f}, 4 * sizeof(float));
    predict(net, input);
    for (int step = 0; step < 3; step++)
        train_once(net, input, truth);
    CHECK(!dnt_predict(net, input));
    predict(net, input);
    return host_heads(at_end((void (*)(void *))unload, net), 0);
}

TEST(host_mask_past_the_anchors_leaves_only_the_boxes_to_stock) {
    model_files model = generated_model(PLAIN_CFG, random_picture(32, 32, DNT_RGB));
    model.cfg = write_text("mask.cfg", with_line(PLAIN_CFG, "mask", "mask=1"));
    network *net = load_model(model, 1);
    use_mode(DNT_CPU);
    predict_hooked(net, random_floats(net->inputs, 0, 1));
    CHECK(!dnt_find_boxes(net, 32, 32, 0.25f, true, true, NULL));
}

TEST(host_training_gives_stocks_bits) {
    model_files model = generated_model(PLAIN_CFG, random_picture(32, 32, DNT_RGB));
    floats stock = train_and_predict(model, "off"),
           ours = train_and_predict(model, HOST_HAS_GPU ? "fp16" : "cpu");
    /* The GPU's backward pass adds with atomics, in no fixed order. */
    check_heads(ours, stock, HOST_HAS_GPU ? 1e-6 : 0);
}

typedef struct {
    network *net;
    image picture;
    box_list found;
} worker;

static void *detect_repeatedly(void *argument) {
    worker *w = argument;
    for (int round = 0; round < 4; round++) {
        int count;
        image input = letterbox_image(w->picture, w->net->w, w->net->h);
        predict(w->net, input.data);
        detection *dets = get_boxes(w->net, w->picture.w, w->picture.h, 0.001f, &count);
        suppress(w->net, dets, count, 0.45f);
        free(w->found.boxes);
        w->found = list_detections(w->net, dets, count);
        free_detections(dets, count);
        free_image(input);
    }
    return NULL;
}

ON_BOTH(host, threads) {
    enum { THREADS = 8 };
    use_mode(mode);
    image picture = kept_image(to_image(load_picture("models/shapes.jpg")));
    worker workers[THREADS + 2];
    pthread_t started[THREADS];
    for (int i = 0; i < COUNT(workers); i++)
        workers[i] = (worker){
            load_model(trained_model(i % 2 && !IS_HANK ? "shapes-v2" : "shapes-v3"), 1), picture};
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&started[i], NULL, detect_repeatedly, &workers[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(started[i], NULL);
    for (int i = THREADS; i < COUNT(workers); i++)
        detect_repeatedly(&workers[i]);
    for (int i = 0; i < COUNT(workers); i++) {
        box_list found = workers[i].found, alone = workers[THREADS + i % 2].found;
        at_end(free, found.boxes);
        CHECK(found.count > 3 && found.count == alone.count &&
              memcmp(found.boxes, alone.boxes, found.count * sizeof(dnt_box)) == 0);
    }
}

static uint32_t hash_of_weights(const network *net) {
    uint32_t hash = 0;
    for (const layer *l = net->layers; l < net->layers + net->n; l++)
        for (int i = 0; l->weights && i < l->nweights; i++)
            hash = 31 * hash + (uint32_t)(int)(l->weights[i] * 1e6f);
    return hash;
}

/* The start is quicker for leaving out random numbers; see the hooks for loading. */
TEST(host_loads_stocks_weights_from_whole_and_short_files) {
    model_files model = generated_model(PLAIN_CFG, random_picture(32, 32, DNT_RGB));
    char *files[] = {model.weights,
                     write_file("short.weights", read_file_whole(model.weights, NULL), 100)};
    /* In hank-ai's darknet a short file is fatal. */
    for (int i = 0; i < 2 - IS_HANK; i++) {
        uint32_t hashes[2];
        int next_numbers[2];
        for (int side = 0; side < 2; side++) {
            switch_mode(side ? "cpu" : "off");
            srand(7);
            network *net = at_end((void (*)(void *))unload, load_for_training(model.cfg, files[i]));
            hashes[side] = hash_of_weights(net);
            next_numbers[side] = rand();
        }
        CHECK(hashes[0] == hashes[1] && (IS_NEWER_FORK || next_numbers[0] == next_numbers[1]));
    }
}

/* One card is enough to tell: a thread may also be on none. */
TEST(host_hooks_leave_the_threads_device_alone) {
    use_mode(DNT_FP16);
    const dnt_device_table *device = need_gpu()->device;
    network *net = load_model(for_this_host(trained_model("shapes-v3")), 1);
    dnt_picture picture = load_picture("models/shapes.jpg");
    device->restore(NULL);
    CHECK(dnt_predict(net, letterboxed(net, picture).data) && !device->save());
    long long jobs = dnt_count_gpu_nms_jobs().done;
    host_boxes(net, picture, 0, 0.45f);
    CHECK(dnt_count_gpu_nms_jobs().done > jobs && !device->save());
    dnt_forget_network(net);
    CHECK(!device->save());
}
