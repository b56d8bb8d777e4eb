/* The hook for each layer's output, and the switch that turns fusion off, beside stock. */
#include "host/host.h"

enum { PICTURES = 3 };

typedef struct {
    floats outputs[PICTURES][64];
    int reports;
} layer_record;

static void record_layer(void *context, const dnt_layer_output *output) {
    layer_record *record = context;
    size_t count = (size_t)output->width * output->height * output->channels;
    record->outputs[output->picture][output->layer] = (floats){
        memcpy(scratch(count * sizeof(float)), output->values, count * sizeof(float)), count};
    record->reports++;
}

static floats stock_output(const layer *l) {
    if (!l->classes) pull_output(l);
    return (floats){l->output, l->outputs};
}

/* Three pictures at batch 2, so that the last comes in a pass of its own. */
static void check_layers(const char *name, dnt_mode mode) {
    model_files model = for_this_host(trained_model(name));
    layer_record *record = scratch(sizeof *record);
    dnt_options options = options_for(mode);
    options.batch = 2;
    options.on_layer = record_layer;
    options.layer_context = record;
    dnt_picture pictures[PICTURES] = {random_picture(90, 60, DNT_RGB),
                                      load_picture("models/shapes.jpg"),
                                      random_picture(50, 70, DNT_RGB)};
    network *stock = load_stock_model(model, 1);
    CHECK(stock->n <= COUNT(record->outputs[0]));
    OK(dnt_detect(open_detector(model, options), pictures, PICTURES));
    CHECK(record->reports == PICTURES * stock->n);
    switch_mode("off");
    for (int p = 0; p < PICTURES; p++) {
        predict(stock, letterboxed(stock, pictures[p]).data);
        for (int i = 0; i < stock->n; i++) {
            describe_case("%s, picture %d, layer %d", name, p, i);
            /* The forks lay a region out differently. */
            if (stock->layers[i].classes && strcmp(name, "shapes-v2") == 0 && !IS_NEWER_FORK)
                continue;
            check_heads(record->outputs[p][i], stock_output(&stock->layers[i]),
                        mode == DNT_FP16 ? 1e-2 : 1e-4);
        }
    }
}

ON_BOTH(host, layer_hook_gives_stocks_outputs) {
    if (!IS_HANK) check_layers("shapes-v2", mode);
    check_layers("shapes-v3", mode);
}

ON_BOTH(host, gives_stocks_heads_without_fusion) {
    use_mode(mode);
    model_files model = for_this_host(trained_model("shapes-v3"));
    network *stock = load_stock_model(model, 1), *hooked = load_model(model, 1);
    switch_mode("off");
    float *input = letterboxed(stock, load_picture("models/shapes.jpg")).data;
    predict(stock, input);
    set_variable("DARKNET_TURBO_FUSION", "off");
    use_mode(mode);
    predict_hooked(hooked, input);
    CHECK(!dnt_active_hooks(&dnt_this_host).fuses);
    check_heads(host_heads(hooked, 0), host_heads(stock, 0), mode == DNT_FP16 ? 1e-2 : 1e-4);
}
