/* A graph with its weights on one device. Networks of any size, batch and thread share it. */
#pragma once
#include "passes/program.h"

#include <pthread.h>
#include <stdatomic.h>

/* Each layer's constants for one arithmetic: its filters by role or, in the first one's place, a
 * weighted shortcut's weights as [source][channel] or a head's tree. Null where there are none. */
typedef struct {
    void *memory;
    void *(*of_layer)[DNT_FILTER_ROLES];
} dnt_constants;

enum { DNT_ARITHMETICS = 4 }; /* fp16 and fp32, each without and with int8 */

typedef struct dnt_model {
    dnt_graph graph;
    struct dnt_model *lender; /* whose graph this is, or null for its own */
    const dnt_backend *backend;
    int device;
    atomic_int holders;
    pthread_mutex_t lock;
    dnt_constants constants[DNT_ARITHMETICS];
} dnt_model;

/* Takes the graph over, also on failure. */
dnt_status dnt_model_open(dnt_graph *graph, const dnt_backend *backend, int device,
                          dnt_model **model);
/* The same graph with another copy of the packed weights, on `device`. */
dnt_status dnt_model_copy(dnt_model *source, int device, dnt_model **copy);
void dnt_model_hold(dnt_model *model);
void dnt_model_release(dnt_model *model);

/* Packs and uploads them at the first call. */
dnt_status dnt_model_constants(dnt_model *model, const dnt_target *target,
                               const dnt_constants **constants);
size_t dnt_constant_bytes(const dnt_graph *graph, const dnt_shape *shapes, const dnt_target *target,
                          int layer, dnt_filter_role role);
