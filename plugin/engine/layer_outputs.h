/* Shows a caller each layer's output. */
#pragma once
#include "engine/network.h"

/* Calls the options' on_layer for the `count` pictures of a finished run, numbering them from
 * `first_picture`. The network's program must keep its layers. */
dnt_status dnt_report_layers(const dnt_network *network, int count, int first_picture,
                             const dnt_options *options);
