/* Tunes one network: one type, size and batch. */
#pragma once
#include "core/message.h"
#include "engine/network.h"
#include "engine/timing.h"
#include "engine/tuning_file.h"

typedef struct {
    const dnt_tuning_place *place; /* where the choices are stored */
    const dnt_listener *listener;  /* hears of kernels that give wrong results */
    dnt_clock *now;
} dnt_tuner;

typedef struct {
    double untuned, tuned;     /* the network's microseconds */
    int convolutions, changed; /* steps */
    int listed, timed;         /* candidates */
} dnt_search_result;

/* About the fewest runs of the network that a search takes the time of. */
enum { DNT_SHORTEST_SEARCH = 30 };

/* The network is not tuned. Beyond the shortest search, this keeps to `most_microseconds`. */
dnt_status dnt_search(const dnt_tuner *tuner, const dnt_network *network, double most_microseconds,
                      dnt_search_result *result);
