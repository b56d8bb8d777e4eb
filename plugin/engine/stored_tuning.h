/* The tuning that this process runs with. */
#pragma once
#include "core/message.h"
#include "passes/tuning.h"

/* That of the back end's current device, or null for none. A file is read once, so a tune meanwhile
 * changes no kernel of this process. If it cannot be used, the first listener alone hears why. */
dnt_status dnt_stored_tuning(const dnt_backend *backend, const dnt_listener *listener,
                             const dnt_tuning **tuning);
