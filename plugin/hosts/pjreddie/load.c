/* Loading in pjreddie's darknet: a warning for cfgs that it misreads, and a quicker start. */
#include "hosts/common/hooks.h"
#include "reader/reader.h"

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

static void note_misread(char *list, size_t room, const dnt_section *section, const char *key) {
    char name[64];
    snprintf(name, sizeof name, "[%s] %s=", section->name, key);
    size_t used = strlen(list);
    if (!strstr(list, name))
        snprintf(list + used, room - used, "%s%s%s (line %d)", used ? ", " : "", name,
                 dnt_cfg_text(section, key, ""), section->line);
}

static void find_misread_keys(dnt_section *section, char *list, size_t room) {
    dnt_activation named = dnt_find_activation(dnt_cfg_text(section, "activation", "linear"));
    bool known = false;
    for (ACTIVATION activation = LOGISTIC; activation <= SELU; activation++)
        known |= dnt_host_activation(activation) == named;
    if (!known) note_misread(list, room, section, "activation");
    if (strcmp(dnt_cfg_text(section, "weights_type", "none"), "none") != 0)
        note_misread(list, room, section, "weights_type");
    if (strcmp(section->name, "shortcut") == 0 && strchr(dnt_cfg_text(section, "from", ""), ','))
        note_misread(list, room, section, "from");
    for (size_t i = 0; i < sizeof foreign_keys / sizeof *foreign_keys; i++) {
        const char *key = foreign_keys[i].key;
        if (strcmp(section->name, foreign_keys[i].section) == 0 &&
            dnt_cfg_text(section, key, NULL) &&
            dnt_cfg_float(section, key, NAN) != foreign_keys[i].harmless)
            note_misread(list, room, section, key);
    }
}

static bool is_misread(const char *path, char list[LIST_ROOM]) {
    dnt_cfg cfg;
    *list = '\0';
    if (dnt_read_cfg(path, NULL, &cfg) == DNT_OK)
        for (dnt_section section = {0}; dnt_next_section(&cfg, &section);)
            find_misread_keys(&section, list, LIST_ROOM);
    dnt_cfg_free(&cfg);
    return *list;
}

/* The warning comes first, because such a cfg can also make the parser abort. */
network *parse_network_cfg(char *filename) {
    char list[LIST_ROOM];
    if (dnt_hooks_wanted() && is_misread(filename, list))
        dnt_tell("warning: %s is written for AlexeyAB's darknet; this one will give wrong boxes, "
                 "as it misreads %s",
                 filename, list);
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
    dnt_graph graph;
    bool fits = dnt_read_graph(cfg, NULL, &graph) == DNT_OK &&
                dnt_last_head(&graph) == graph.count - 1 &&
                dnt_check_weights_size(weights, &graph, NULL) == DNT_OK;
    dnt_graph_free(&graph);
    return fits && !is_misread(cfg, list);
}

/* Most of stock's start goes into random weights that the file then replaces. Leaving them out does
 * not shift later random numbers: a detector's last layer seeds the generator anew. */
network *load_network(char *cfg, char *weights, int clear) {
    skipping.active = weights && dnt_hooks_wanted() && overwrites_all(cfg, weights);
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
