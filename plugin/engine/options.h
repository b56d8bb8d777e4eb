/* A caller's options, whichever version of the struct they were compiled with. */
#pragma once
#include "passes/program.h"

/* Lays the fields that `given` has over `options`, and checks them. `given` may be null. */
dnt_status dnt_take_options(const dnt_options *given, dnt_options *options);

/* By the options or the environment, whether or not there is a card for it. */
bool dnt_asks_for_int8(const dnt_options *options);
/* For a graph without its weights, and options whose mode is settled. The int8 layers are those of
 * the calibration if one is named, and else all that could gain. */
dnt_status dnt_plan_int8(const dnt_options *options, dnt_graph *graph);

/* What complete options and the environment ask for. Their mode is no longer DNT_AUTO. */
dnt_status dnt_target_of(const dnt_options *options, const dnt_graph *graph,
                         const dnt_backend *backend, dnt_target *target);
