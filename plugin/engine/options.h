/* A caller's options, whichever version of the struct they were compiled with. */
#pragma once
#include "passes/program.h"

/* Lays the fields that `given` has over `options`, and checks them. `given` may be null. */
dnt_status dnt_take_options(const dnt_options *given, dnt_options *options);

/* What complete options and the environment ask for. Their mode is no longer DNT_AUTO. */
dnt_status dnt_target_of(const dnt_options *options, const dnt_graph *graph,
                         const dnt_backend *backend, dnt_target *target);
