/* A quicker start for hank-ai's darknet, and the sign that it trains. */
#include "hosts/common/hooks.h"

using Darknet::run_image_loading_control_thread;
DNT_STOCK(parse_network_cfg_custom);
DNT_STOCK(rand_uniform_many);
DNT_STOCK(run_image_loading_control_thread);

static thread_local uint32_t quick_state; /* 0 leaves it to stock */

/* The file will replace these weights, if there is one. The parser is not told, so they stay
 * random, but come from a cheaper generator. Stock's draws are not repeatable either. */
void rand_uniform_many(float *values, size_t count, float min, float max, float scale) {
    uint32_t state = quick_state;
    if (!state) return dnt_stock_rand_uniform_many(values, count, min, max, scale);
    for (size_t i = 0; i < count; i++)
        values[i] = scale * dnt_quick_uniform(&state, min, max);
    quick_state = state;
}

/* A positive batch makes a network that cannot be trained. */
network parse_network_cfg_custom(const char *filename, int batch, int time_steps) {
    struct Restore {
        ~Restore() { quick_state = 0; }
    } even_if_it_throws;
    quick_state = batch > 0 && dnt_hook_is_wanted() && dnt_hook_is_detector(filename);
    return dnt_stock_parse_network_cfg_custom(filename, batch, time_steps);
}

/* Its threads resize before any layer runs. */
void Darknet::run_image_loading_control_thread(load_args args) {
    dnt_hook_note_training();
    dnt_stock_run_image_loading_control_thread(args);
}
