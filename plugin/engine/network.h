/* A plan with its memory: from the input tensor to raw heads. For one thread at a time. */
#pragma once
#include "engine/model.h"
#include "passes/program.h"

enum { DNT_STREAMS = 2 };

typedef struct {
    dnt_model *model;
    const dnt_backend *backend;
    const dnt_constants *constants;
    dnt_plan plan;
    int batch;
    dnt_tensor input;
    dnt_head_input *heads;
    int head_count;
    int *overflow; /* in pinned memory, so that it costs nothing until a kernel sets it */
    dnt_stream streams[DNT_STREAMS]; /* callers use the first */
    char *arena, *workspaces;
    dnt_recording **recordings; /* one for each number of pictures, made when first run */
} dnt_network;

dnt_status dnt_network_open(dnt_model *model, dnt_type type, int width, int height, int batch,
                            dnt_network **network);
void dnt_network_close(dnt_network *network);

dnt_status dnt_network_open_in_fp32(const dnt_network *like, dnt_network **wide);
/* After an overflow: puts a network that runs in fp32 in this one's place. */
dnt_status dnt_network_widen(dnt_network **network);

/* Queues the network for the first `count` pictures. */
dnt_status dnt_network_run(dnt_network *network, int count);

/* A step as it runs on `count` pictures. */
dnt_op dnt_network_op(const dnt_network *network, int step, int count);
dnt_launch dnt_network_launch(const dnt_network *network, int stream);
