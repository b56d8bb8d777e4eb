/* A quicker start for AlexeyAB's darknet, half of whose load goes into random weights that the file
 * then replaces. The parser is not told of that file, so the weights stay random, but come from a
 * generator that takes no lock. Stock's draws are not repeatable either: each head seeds them anew
 * from the clock. */
#include "hosts/common/hooks.h"

#include <stdint.h>

network parse_network_cfg_custom(char *filename, int batch, int time_steps);
float rand_uniform(float min, float max);
DNT_STOCK(parse_network_cfg_custom);
DNT_STOCK(rand_uniform);

static _Thread_local uint32_t quick_state; /* 0 leaves it to stock */

float rand_uniform(float min, float max) {
    uint32_t state = quick_state;
    if (!state) return dnt_stock_rand_uniform(min, max);
    quick_state = state *= 1664525; /* stays odd */
    return min + (max - min) * (float)(state >> 8) * 0x1p-24f;
}

/* A positive batch makes a network that cannot be trained. */
network parse_network_cfg_custom(char *filename, int batch, int time_steps) {
    quick_state = batch > 0 && dnt_hook_is_wanted() && dnt_hook_is_detector(filename);
    network net = dnt_stock_parse_network_cfg_custom(filename, batch, time_steps);
    quick_state = 0;
    return net;
}
