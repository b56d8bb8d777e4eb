/* What the hooks of loading ask about a cfg before darknet reads it. */
#include "engine/drop_in/state.h"
#include "reader/reader.h"

bool dnt_hook_is_detector(const char *cfg) {
    dnt_graph graph;
    bool read = dnt_read_graph(cfg, NULL, &graph) == DNT_OK;
    dnt_graph_free(&graph);
    return read;
}

bool dnt_hook_weights_fit(const char *cfg, const char *weights) {
    dnt_graph graph;
    bool fits = dnt_read_graph(cfg, NULL, &graph) == DNT_OK &&
                dnt_last_head(&graph) == graph.count - 1 &&
                dnt_check_weights_size(weights, &graph, NULL) == DNT_OK;
    dnt_graph_free(&graph);
    return fits;
}

void dnt_hook_visit_sections(const char *path,
                             void (*visit)(void *context, const dnt_hook_section *section),
                             void *context) {
    dnt_cfg cfg;
    if (dnt_read_cfg(path, NULL, &cfg) == DNT_OK)
        for (dnt_section section = {0}; dnt_next_section(&cfg, &section);)
            visit(context, &(dnt_hook_section){section.name, section.line, &section});
    dnt_cfg_free(&cfg);
}

const char *dnt_hook_text(const dnt_hook_section *section, const char *key, const char *absent) {
    return dnt_cfg_text(section->keys, key, absent);
}

float dnt_hook_number(const dnt_hook_section *section, const char *key, float absent) {
    return dnt_cfg_float(section->keys, key, absent);
}
