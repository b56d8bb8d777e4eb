/* The hooks when memory runs out, and over a long life. */
#include "host/host.h"
#include "support/memory.h"

TEST(host_goes_on_with_stock_when_any_allocation_fails) {
    model_files model = generated_model(PLAIN_CFG, random_picture(32, 32, DNT_RGB));
    network *net = load_model(model, 1);
    float *input = random_floats(net->inputs, 0, 1);
    switch_mode("off");
    predict(net, input);
    floats stock = host_heads(net, 0);
    int number = 0;
    for (bool failed = true; failed;) {
        switch_mode("cpu");
        dnt_forget_network(net);
        fail_allocation(++number);
        bool ours = dnt_predict(net, input);
        failed = allocation_failed();
        CHECK(ours == !failed);
        predict(net, input);
        check_heads(host_heads(net, 0), stock, 1e-4);
    }
    CHECK(number > 10);
}

static void release_on_card(void *pointer) {
    dnt_cuda_backend()->memory->release(DNT_DEVICE_MEMORY, pointer);
}

TEST(host_goes_on_with_stock_when_the_card_is_full) {
    const dnt_backend *gpu = need_gpu();
    network *net = load_stock_model(trained_model("shapes-v3"), 1);
    float *input = letterboxed(net, load_picture("models/shapes.jpg")).data;
    switch_mode("off");
    predict(net, input);
    floats stock = host_heads(net, 0);
    void *taken;
    for (size_t bytes = (size_t)1 << 37; bytes >= 1 << 20; bytes /= 2)
        while (gpu->memory->allocate(DNT_DEVICE_MEMORY, bytes, &taken) == DNT_OK)
            at_end(release_on_card, taken);
    switch_mode("fp16");
    CHECK(!dnt_predict(net, input) && strstr(dnt_error(), "out of GPU memory"));
    predict(net, input);
    check_heads(host_heads(net, 0), stock, 1e-5);
}

/* On one network, since stock's own free_network leaks. */
ON_BOTH(host, resizing_and_recompiling_leave_memory_flat) {
    use_mode(mode);
    network *net = load_model(generated_model(PLAIN_CFG, random_picture(32, 32, DNT_RGB)), 1);
    float *input = random_floats(net->inputs, 0, 1);
    memory_use before = {0};
    /* Both measures follow a round that forgets the network. */
    for (int round = 0; round <= 6 * cases(167); round++) {
        if (round == 49) before = memory_in_use(mode);
        resize_network(net, round % 2 ? 32 : 16, 32);
        CHECK(dnt_predict(net, input));
        if (round % 3 == 0) dnt_forget_network(net);
    }
    check_memory_is_flat(before, mode);
}
