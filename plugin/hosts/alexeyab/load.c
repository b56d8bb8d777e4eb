/* A quicker start for AlexeyAB's darknet, half of whose load goes into random weights that the file
 * then replaces. The parser is not told of that file, so the weights stay random, but come from a
 * generator that takes no lock. Stock's draws are not repeatable either: each head seeds them anew
 * from the clock. */
#include "hosts/common/hooks.h"

network parse_network_cfg_custom(char *filename, int batch, int time_steps);
float rand_uniform(float min, float max);
DNT_STOCK(parse_network_cfg_custom);
DNT_STOCK(rand_uniform);

static _Thread_local uint32_t quick_state; /* 0 leaves it to stock */

float rand_uniform(float min, float max) {
    return quick_state ? dnt_quick_uniform(&quick_state, min, max)
                       : dnt_stock_rand_uniform(min, max);
}

/* A positive batch makes a network that cannot be trained. */
network parse_network_cfg_custom(char *filename, int batch, int time_steps) {
    quick_state = batch > 0 && dnt_hook_is_wanted() && dnt_hook_is_detector(filename);
    network net = dnt_stock_parse_network_cfg_custom(filename, batch, time_steps);
    quick_state = 0;
    return net;
}
