/* Only trainers load this way, and their loader threads resize before any layer runs. */
#include "hosts/common/hooks.h"

DNT_STOCK(load_data);

pthread_t load_data(load_args args) {
    dnt_hook_note_training();
    return dnt_stock_load_data(args);
}
