/* Weights to time a network with. Zeros would not do: a card draws less power on them, and so runs
 * at a higher clock. */
#pragma once
#include "graph/graph.h"

/* Gives a graph without weights random ones, with which an input from -1 to 1 keeps every layer's
 * values at about that size. */
dnt_status dnt_invent_weights(dnt_graph *graph);
