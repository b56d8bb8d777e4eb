/* What the environment asks for, and the back end that it leads to. */
#pragma once
#include "core/backend.h"
#include "core/message.h"

typedef enum {
    DNT_ASKED_FP16,
    DNT_ASKED_FP32,
    DNT_ASKED_INT8,
    DNT_ASKED_LAYERS,
    DNT_ASKED_CPU,
    DNT_ASKED_OFF
} dnt_asked;

/* Fails on a value that is none of these. */
dnt_status dnt_read_environment(dnt_asked *asked);
const char *dnt_asked_name(dnt_asked asked);
/* DARKNET_TURBO_FUSION, which is on or off. */
dnt_status dnt_read_fusion_switch(bool *fuses);

/* Makes current a card that was selected before. Returns what the back end's `restore` takes. */
void *dnt_visit_card(const dnt_backend *backend, int device);

/* The CUDA backend with `device` current, if its kernels run there. */
dnt_status dnt_select_gpu(int device, const dnt_backend **backend);
