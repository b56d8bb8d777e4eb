/* Jobs that need scratch memory, for the program that without_pools.c is linked into. */
#include "gpu/device.h"
#include "support/models.h"

#include <cuda_runtime_api.h>

/* More than a kernel's arguments have room for. */
enum { MANY = 70 };

TEST(pools_are_not_needed_for_a_large_batch) {
    dnt_options options = options_for(DNT_FP32);
    options.batch = MANY;
    dnt_detector *detector = open_detector(trained_model("shapes-v3"), options);
    dnt_picture pictures[MANY] = {load_picture("models/shapes.jpg")};
    for (int i = 1; i < MANY; i++)
        pictures[i] = pictures[0];
    OK(dnt_detect(detector, pictures, MANY));
    CHECK(boxes_of(detector, 0).count == 6);
    check_agreement(boxes_of(detector, MANY - 1), boxes_of(detector, 0));
}

TEST(pools_are_asked_for_by_a_capture_which_survives) {
    need_gpu();
    dnt_cast_sample samples[MANY] = {{to_device(NULL, 1), to_device(NULL, sizeof(float)), 1}};
    for (int i = 1; i < MANY; i++)
        samples[i] = samples[0];
    cudaStream_t stream;
    cudaGraph_t graph;
    CHECK(!cudaStreamCreate(&stream) &&
          !cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    dnt_status status = dnt_cast(samples, MANY, DNT_U8, DNT_F32, 1, 0, stream);
    CHECK(!cudaStreamEndCapture(stream, &graph) && !cudaGraphDestroy(graph) &&
          !cudaStreamDestroy(stream));
    FAILS(status, DNT_UNSUPPORTED, "no memory pools");
}
