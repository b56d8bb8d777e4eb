/* A program with its memory: from the input tensor to raw heads. For one thread at a time, which
 * has the model's device current. */
#pragma once
#include "core/message.h"
#include "engine/model.h"
#include "passes/program.h"

typedef struct {
    dnt_model *model;
    const dnt_backend *backend;
    const dnt_constants *constants;
    dnt_program program; /* for a full batch */
    int batch;
    bool keeps_kernels; /* a short batch runs those of the full one, and so rounds alike */
    dnt_tensor input;
    dnt_head_input *heads;
    int head_count;
    int *overflow; /* in pinned memory, so that it costs nothing until a kernel sets it */
    dnt_stream stream;
    char *arena, *workspaces;
    dnt_executable **executables; /* one for each number of pictures, built when first run */
} dnt_network;

/* Makes the model's device current. The target's back end and largest batch need not be set. With a
 * listener, which hears if it cannot be used, the device's stored tuning replaces the target's. */
dnt_status dnt_network_open(dnt_model *model, dnt_target target,
                            const dnt_listener *tuning_listener, dnt_network **network);
void dnt_network_close(dnt_network *network);

dnt_status dnt_network_open_in_fp32(const dnt_network *like, dnt_network **wide);
/* After an overflow: puts a network that runs in fp32 in this one's place. */
dnt_status dnt_network_widen(dnt_network **network);

/* Queues the network for the first `count` pictures. */
dnt_status dnt_network_run(dnt_network *network, int count);
/* The same for darknet's input in host memory. `planes` is device memory with room for it. */
dnt_status dnt_network_run_floats(dnt_network *network, dnt_transfer *transfer, void *planes,
                                  const float *input, int count);

/* Another program on this network's memory. Its target differs in the batch or the tuning alone. */
dnt_status dnt_network_build(const dnt_network *network, dnt_target target,
                             dnt_executable **executable);

/* A step of the full batch's program, as it runs. */
dnt_task dnt_network_task(const dnt_network *network, int step);
