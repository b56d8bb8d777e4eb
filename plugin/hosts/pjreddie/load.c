/* Loading in pjreddie's darknet: a warning for cfgs that it misreads, and a quicker start. */
#include "hosts/common/hooks.h"

#include <limits.h>
#include <math.h>

DNT_STOCK(parse_network_cfg);
DNT_STOCK(load_network);
DNT_STOCK(rand_normal);

enum { LIST_ROOM = 512 };

/* Keys of AlexeyAB's dialect that change the result, with the value at which they do not. */
static const struct {
    const char *section, *key;
    float harmless;
} foreign_keys[] = {{"route", "groups", 1},
                    {"yolo", "scale_x_y", 1},
                    {"yolo", "new_coords", 0},
                    {"convolutional", "dilation", 1},
                    {"convolutional", "antialiasing", 0},
                    {"convolutional", "stride_x", NAN},
                    {"convolutional", "stride_y", NAN},
                    {"convolutional", "share_index", NAN},
                    {"maxpool", "stride_x", NAN},
                    {"maxpool", "stride_y", NAN}};

static void note_misread(char *list, const dnt_hook_section *section, const char *key) {
    char name[64];
    snprintf(name, sizeof name, "[%s] %s=", section->name, key);
    size_t used = strlen(list);
    if (!strstr(list, name))
        snprintf(list + used, LIST_ROOM - used, "%s%s%s (line %d)", used ? ", " : "", name,
                 dnt_hook_text(section, key, ""), section->line);
}

static void find_misread_keys(void *list, const dnt_hook_section *section) {
    const char *named = dnt_hook_text(section, "activation", "linear");
    bool known = false;
    for (ACTIVATION activation = LOGISTIC; activation <= SELU; activation++)
        known |= strcmp(dnt_host_activation(activation), named) == 0;
    if (!known) note_misread(list, section, "activation");
    if (strcmp(dnt_hook_text(section, "weights_type", "none"), "none") != 0)
        note_misread(list, section, "weights_type");
    if (strcmp(section->name, "shortcut") == 0 && strchr(dnt_hook_text(section, "from", ""), ','))
        note_misread(list, section, "from");
    for (size_t i = 0; i < sizeof foreign_keys / sizeof *foreign_keys; i++) {
        const char *key = foreign_keys[i].key;
        if (strcmp(section->name, foreign_keys[i].section) == 0 &&
            dnt_hook_text(section, key, NULL) &&
            dnt_hook_number(section, key, NAN) != foreign_keys[i].harmless)
            note_misread(list, section, key);
    }
}

static bool is_misread(const char *path, char list[LIST_ROOM]) {
    *list = '\0';
    dnt_hook_visit_sections(path, find_misread_keys, list);
    return *list;
}

/* The warning comes first, because such a cfg can also make the parser abort. */
network *parse_network_cfg(char *filename) {
    char list[LIST_ROOM], warning[PATH_MAX + 2 * LIST_ROOM];
    if (dnt_hook_is_wanted() && is_misread(filename, list)) {
        snprintf(warning, sizeof warning,
                 "%s is written for AlexeyAB's darknet; this one will give wrong boxes, "
                 "as it misreads %s",
                 filename, list);
        dnt_hook_warn(warning);
    }
    return dnt_stock_parse_network_cfg(filename);
}

static _Thread_local struct {
    bool active;
    size_t count;
} skipping;

float rand_normal(void) {
    if (!skipping.active) return dnt_stock_rand_normal();
    skipping.count++;
    return 0;
}

static bool overwrites_all(const char *cfg, const char *weights) {
    char list[LIST_ROOM];
    return dnt_hook_weights_fit(cfg, weights) && !is_misread(cfg, list);
}

/* Most of stock's start goes into random weights that the file then replaces. Leaving them out does
 * not shift later random numbers: a detector's last layer seeds the generator anew. */
network *load_network(char *cfg, char *weights, int clear) {
    skipping.active = weights && dnt_hook_is_wanted() && overwrites_all(cfg, weights);
    skipping.count = 0;
    network *net = dnt_stock_load_network(cfg, weights, clear);
    skipping.active = false;
    /* Stock makes these in pairs, and holds one back. */
    if (skipping.count % 2) {
        dnt_stock_rand_normal();
        srand(0);
    }
    return net;
}
