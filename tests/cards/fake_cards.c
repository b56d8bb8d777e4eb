/* What is chosen for cards that we do not have. The runtime's answers are made up, so no GPU is
 * needed. None of these cards has memory pools. */
#include "cards/wrapping.h"
#include "engine/drop_in/state.h"
#include "support/test.h"

typedef struct {
    const char *name;
    int capability, code;
} fake_card;

/* The library remembers a card by its number, so each gets a new one. */
static fake_card plugged;
static int plugged_number = -1;

WRAP(cudaSetDevice, set_fake_device);
WRAP(cudaGetDevice, get_fake_device);
WRAP(cudaGetDeviceProperties, fake_properties);
WRAP(cudaDeviceGetAttribute, fake_attribute);
WRAP(cudaFuncGetAttributes, fake_kernel);

cudaError_t set_fake_device(int device) {
    return cudaSuccess;
}

cudaError_t get_fake_device(int *device) {
    *device = plugged_number;
    return cudaSuccess;
}

cudaError_t fake_properties(struct cudaDeviceProp *properties, int device) {
    *properties =
        (struct cudaDeviceProp){.major = plugged.capability / 10, .minor = plugged.capability % 10};
    snprintf(properties->name, sizeof properties->name, "%s", plugged.name);
    return cudaSuccess;
}

cudaError_t fake_attribute(int *value, enum cudaDeviceAttr attribute, int device) {
    *value = 0;
    return cudaSuccess;
}

cudaError_t fake_kernel(struct cudaFuncAttributes *attributes, const void *kernel) {
    *attributes = (struct cudaFuncAttributes){.ptxVersion = plugged.code};
    return cudaSuccess;
}

static const dnt_device_table *plug_in(fake_card card) {
    describe_case("%s with code for %d", card.name, card.code);
    plugged = card;
    plugged_number++;
    const dnt_backend *backend;
    OK(dnt_select_gpu(plugged_number, &backend));
    return backend->device;
}

TEST(cards_of_turings_small_chips_default_to_fp32_and_can_run_fp16) {
    static const char *const names[] = {
        "NVIDIA GeForce GTX 1650", "GeForce GTX 1660 Ti with Max-Q Design",
        "NVIDIA GeForce MX450",    "NVIDIA GeForce MX550",
        "NVIDIA T400 4GB",         "T600",
        "NVIDIA T1200 Laptop GPU", "Quadro T2000",
        "NVIDIA CMP 30HX"};
    for (int i = 0; i < COUNT(names); i++) {
        const dnt_device_table *card = plug_in((fake_card){names[i], 75, 75});
        CHECK(!card->has_tensor_cores() && card->traits().runs_fp16);
    }
}

TEST(cards_with_tensor_cores_default_to_fp16) {
    static const fake_card cards[] = {{"Tesla T4", 75, 75},
                                      {"NVIDIA T4G", 75, 75},
                                      {"GRID T4-16Q", 75, 75},
                                      {"Tesla T10", 75, 75},
                                      {"NVIDIA TITAN RTX", 75, 75},
                                      {"Quadro RTX 4000", 75, 75},
                                      {"NVIDIA GeForce RTX 2060", 75, 75},
                                      {"NVIDIA GeForce MX570", 86, 75},
                                      {"Orin", 87, 87}};
    for (int i = 0; i < COUNT(cards); i++)
        CHECK(plug_in(cards[i])->has_tensor_cores());
}

/* A first layer, a pointwise one, and a last with the given window and groups. */
typedef struct {
    int size, groups, channels;
} last_layer;

static void describe_layer(const void *network, int index, dnt_host_layer *layer) {
    const last_layer *last = network;
    *layer = (dnt_host_layer){.section = "convolutional",
                              .size = (int[]){3, 1, last->size}[index],
                              .groups = index == 2 ? last->groups : 1,
                              .input_channels = (int[]){3, 16, last->channels}[index],
                              .filters = index == 0 ? 16 : last->channels,
                              .obstacle = "the plugin took it"};
    layer->outputs = 32 * 32 * layer->filters;
}

static const last_layer DENSE = {3, 1, 64}, DEPTHWISE = {3, 64, 64}, POINTWISE = {1, 1, 64},
                        ODD = {3, 1, 60};
static const dnt_cudnn_formats CUBLAS = {0}, CUDNN = {.tf32 = true},
                               CUDNN_HALF = {.half = true, .tf32 = true};

/* All that the hooks say over two predictions. */
static char *hear_predictions(const dnt_host *host, const last_layer *last, int device) {
    dnt_host_network network = {.key = last,
                                .device = device,
                                .layer_count = 3,
                                .network = last,
                                .describe = describe_layer};
    char *said;
    size_t length;
    FILE *terminal = stderr;
    stderr = open_memstream(&said, &length);
    dnt_restart_hooks();
    for (int i = 0; i < 2; i++)
        dnt_hook_predict(host, &network, &(float){0});
    dnt_hook_forget(last);
    fclose(stderr);
    stderr = terminal;
    return at_end(free, said);
}

TEST(cards_that_darknet_does_not_use_leave_the_network_to_the_cpu_kernels) {
    set_variable("DARKNET_TURBO", "");
    char *said = hear_predictions(&(dnt_host){true, &(int){-1}}, &DENSE, -1);
    CHECK(strstr(said, "running on the CPU: darknet was told to use no GPU"));
    CHECK(strstr(said, "plugin took it"));
    said = hear_predictions(&(dnt_host){true, &(int){-1}}, &DENSE, 0);
    CHECK(strstr(said, "darknet has a GPU for it") && !strstr(said, "plugin took it"));
}

TEST(cards_whose_tensor_cores_only_cudnn_uses_leave_it_the_network) {
    const fake_card pascal = {"GTX 1080", 61, 61}, volta = {"Tesla V100", 70, 70},
                    xavier = {"Xavier", 72, 72}, turing = {"Tesla T4", 75, 75},
                    old_turing = {"Tesla T4", 75, 61}, old_small = {"GeForce GTX 1650", 75, 61},
                    ampere = {"A10", 86, 75}, old_ampere = {"A10", 86, 61};
    const struct {
        fake_card card;
        dnt_cudnn_formats host;
        bool is_left;
        last_layer last;
        const char *asked;
        const char *words;
    } cases[] = {
        {volta, CUDNN_HALF, true, DENSE, "", "too old for the plugin. Darknet's cuDNN keeps"},
        {xavier, CUDNN_HALF, true, DENSE, "fp16", "cuDNN keeps"},
        {volta, CUDNN_HALF, false, DENSE, "fp32", "running in fp32 on Tesla V100\n"},
        {volta, CUDNN_HALF, false, DEPTHWISE, "", "cuDNN keeps"},
        {volta, CUDNN_HALF, false, POINTWISE, "", "cuDNN keeps"},
        {volta, CUDNN_HALF, false, ODD, "", "cuDNN keeps"},
        {volta, CUDNN, false, DENSE, "", "running in fp32 on Tesla V100, whose"},
        {pascal, CUDNN_HALF, false, DENSE, "", "which has no tensor cores\n"},
        {old_small, CUDNN_HALF, false, DENSE, "", "which has no tensor cores\n"},
        {turing, CUDNN_HALF, false, DENSE, "", "running in fp16"},
        {old_turing, CUDNN_HALF, true, DENSE, "", "ARCHS=75. Darknet's cuDNN keeps"},
        {old_turing, CUDNN, false, DENSE, "", "ARCHS=75\n"},
        {ampere, CUDNN_HALF, false, DENSE, "", "running in fp16"},
        {old_ampere, CUDNN, true, POINTWISE, "", "ARCHS=86. Darknet's cuDNN keeps"},
        {old_ampere, CUBLAS, false, DENSE, "", "ARCHS=86\n"}};
    for (int i = 0; i < COUNT(cases); i++) {
        plug_in(cases[i].card);
        set_variable("DARKNET_TURBO", cases[i].asked);
        dnt_host host = {true, &plugged_number, cases[i].host};
        char *said = hear_predictions(&host, &cases[i].last, 0);
        describe_case("case %d, which said: %s", i, said);
        CHECK(strstr(said, cases[i].words));
        CHECK(cases[i].is_left ? !strchr(said, '\n')[1] : strstr(said, "plugin took it") != NULL);
        CHECK(dnt_hook_decide(&host) == DNT_HOOK_EVERYTHING);
    }
}
