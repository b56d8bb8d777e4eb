#pragma once
#include "engine/timing.h"

/* dnt_tune on a back end whose device is current. `options` is complete, and its mode is no longer
 * DNT_AUTO. */
dnt_status dnt_tune_on(const dnt_backend *backend, dnt_clock *now, const char *cfg,
                       const dnt_options *options, char **report);
