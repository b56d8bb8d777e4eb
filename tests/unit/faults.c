/* Running out of memory, and running for long. */
#include "reader/reader.h"
#include "support/memory.h"
#include "support/models.h"

/* With a threshold of 0 the lists of boxes must grow too. */
static dnt_options hungry_options(dnt_mode mode) {
    dnt_options options = options_for(mode);
    options.threshold = 0;
    options.width = 224;
    static const dnt_class_threshold own = {1, 0};
    options.class_thresholds = &own;
    options.class_threshold_count = 1;
    return options;
}

static float INPUT[3 * 224 * 224];

static dnt_status detect_and_close(dnt_status opened, dnt_detector *detector, dnt_picture picture) {
    dnt_status status = opened ? opened : dnt_detect(detector, &picture, 1);
    if (status == DNT_OK) status = dnt_forward(detector, INPUT, 1);
    if (opened == DNT_OK) dnt_close(detector);
    return status;
}

TEST(faults_each_host_allocation_may_fail) {
    model_files model = trained_model("shapes-v3");
    dnt_picture picture = random_picture(40, 30, DNT_RGB);
    dnt_options options = hungry_options(DNT_CPU);
    double in_use[3];
    /* The first passes fill the allocator's caches. */
    for (int pass = 0; pass < 3; pass++) {
        int number = 0;
        for (bool failed = true; failed;) {
            dnt_detector *detector;
            fail_allocation(++number);
            dnt_status status = dnt_open(model.cfg, model.weights, &options, &detector);
            status = detect_and_close(status, detector, picture);
            failed = allocation_failed();
            EXPECT(status == (failed ? DNT_NO_MEMORY : DNT_OK), "allocation %d: %s", number,
                   dnt_error());
        }
        CHECK(number > 25);
        in_use[pass] = host_bytes_in_use();
    }
    NEAR(in_use[2], in_use[1], 256);
}

static struct {
    const dnt_backend *real;
    int countdown, live;
} faulty;

static dnt_status faulty_allocate(dnt_memory memory, size_t bytes, void **zeroed) {
    /* More than any card has, so that the failure is the runtime's own. */
    DNT_TRY(faulty.real->memory->allocate(memory, --faulty.countdown ? bytes : (size_t)1 << 46,
                                          zeroed));
    faulty.live++;
    return DNT_OK;
}

static void counted_release(dnt_memory memory, void *pointer) {
    faulty.live -= pointer != NULL;
    faulty.real->memory->release(memory, pointer);
}

TEST(faults_each_gpu_allocation_may_fail) {
    dnt_backend backend = *(faulty.real = need_gpu());
    dnt_memory_table memory = *backend.memory;
    memory.allocate = faulty_allocate;
    memory.release = counted_release;
    backend.memory = &memory;
    model_files files = trained_model("shapes-v3");
    dnt_options options = hungry_options(DNT_FP16);
    for (int number = 1; number == 1 || faulty.countdown <= 0; number++) {
        dnt_graph graph;
        dnt_model *model;
        dnt_detector *detector = NULL;
        OK(dnt_read_graph(files.cfg, NULL, &graph));
        OK(dnt_read_weights(files.weights, &graph));
        OK(dnt_model_open(&graph, &backend, 0, &model));
        faulty.countdown = number;
        dnt_status status = dnt_open_model(model, &options, &detector);
        status = detect_and_close(status, detector, random_picture(40, 30, DNT_RGB));
        dnt_model_release(model);
        EXPECT(status == (faulty.countdown > 0 ? DNT_OK : DNT_NO_MEMORY), "allocation %d: %s",
               number, dnt_error());
        CHECK(faulty.live == 0 && (status || number > 10));
    }
}

ON_BOTH(faults, many_frames_leave_memory_flat) {
    dnt_options options = options_for(mode);
    options.width = options.height = 32;
    options.threshold = 0;
    dnt_detector *detector = open_detector(trained_model("shapes-v2"), options);
    dnt_picture picture = random_picture(64, 48, DNT_RGB);
    memory_use before = {0};
    for (int frame = 0; frame < cases(mode == DNT_CPU ? 2000 : 100000); frame++) {
        if (frame == 100) before = memory_in_use(mode);
        picture.height = 48 - frame % 16;
        OK(dnt_detect(detector, &picture, 1));
    }
    check_memory_is_flat(before, mode);
}

ON_BOTH(faults, opening_resizing_and_closing_leave_memory_flat) {
    model_files model = trained_model("shapes-v2");
    dnt_options options = options_for(mode);
    dnt_picture picture = random_picture(64, 48, DNT_RGB);
    memory_use before = {0};
    for (int round = 0; round < cases(1000); round++) {
        if (round == 50) before = memory_in_use(mode);
        dnt_detector *first, *resized;
        OK(dnt_open(model.cfg, model.weights, &options, &first));
        options.width = options.height = 32 * (1 + round % 2);
        OK(dnt_share(first, &options, &resized));
        dnt_close(first);
        OK(detect_and_close(DNT_OK, resized, picture));
    }
    check_memory_is_flat(before, mode);
}
