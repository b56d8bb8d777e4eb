#include "calibrate/choice.h"

#include "calibrate/scales.h"
#include "graph/int8.h"

#include <stdlib.h>
#include <string.h>

enum { LARGE_BATCH = 32 };

double dnt_products_of(const dnt_int8_choice *c, int layer) {
    const dnt_program *program = &c->fitting.exact->pipeline.network->program;
    if (program->graph->layers[layer].kind != DNT_LAYER_CONVOLUTION) return 0;
    dnt_shape out = dnt_unblurred_shape(program->graph, program->shapes, layer);
    dnt_filter_shape filter =
        dnt_layer_filter(program->graph, program->shapes, layer, DNT_OWN_FILTER);
    return (double)dnt_filter_weights(filter) * out.w * out.h;
}

bool dnt_reads_int8(const dnt_int8_choice *c, const float *scales, int layer) {
    const dnt_layer *reader = &c->fitting.model->graph.layers[layer];
    return reader->kind == DNT_LAYER_CONVOLUTION && reader->sources[0] != DNT_NETWORK_INPUT &&
           scales[reader->sources[0]];
}

double dnt_int8_products(const dnt_int8_choice *c, const float *scales) {
    double products = 0;
    for (int i = 0; i < c->fitting.model->graph.count; i++)
        products += dnt_reads_int8(c, scales, i) ? dnt_products_of(c, i) : 0;
    return products;
}

static dnt_status find_costs(dnt_int8_choice *c) {
    int layers = c->fitting.model->graph.count;
    for (int stage = 0; stage < layers; stage++) {
        if (c->stages[stage] != stage) continue;
        for (int i = 0; i < layers; i++)
            c->tried[i] = c->stages[i] == stage ? c->scales[i] : 0;
        dnt_verdict alone;
        DNT_TRY(dnt_try_scales(&c->fitting, c->tried, &alone));
        c->cost[stage] = alone.squared_changes / (1 + dnt_int8_products(c, c->tried));
    }
    return DNT_OK;
}

static void return_dearest_to_floats(dnt_int8_choice *c) {
    int layers = c->fitting.model->graph.count, dearest = DNT_NO_GROUP;
    for (int i = 0; i < layers; i++)
        if (c->scales[i] && (dearest == DNT_NO_GROUP || c->cost[c->stages[i]] > c->cost[dearest]))
            dearest = c->stages[i];
    for (int i = 0; i < layers; i++)
        if (c->stages[i] == dearest) c->scales[i] = 0;
}

/* Least squared error takes all values as equally important, but it is the large ones that tell of
 * objects. So wider ranges are tried too, on the scores. */
static dnt_status widen_ranges(dnt_int8_choice *c) {
    enum { MOST_STEPS = 4 };
    const float step = 1.2f;
    int layers = c->fitting.model->graph.count;
    DNT_TRY(dnt_try_scales(&c->fitting, c->scales, &c->verdict));
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        for (int i = 0; i < layers; i++)
            c->tried[i] = c->scales[i] * step;
        dnt_verdict wider;
        DNT_TRY(dnt_try_scales(&c->fitting, c->tried, &wider));
        if (!(wider.squared_changes < c->verdict.squared_changes)) break;
        memcpy(c->scales, c->tried, layers * sizeof *c->scales);
        c->verdict = wider;
    }
    return DNT_OK;
}

static bool loses_too_many(const dnt_int8_choice *c) {
    return dnt_expected_share(&c->verdict) < c->fitting.options.kept_share &&
           dnt_int8_products(c, c->scales) > 0;
}

static dnt_status keep_accuracy(dnt_int8_choice *c) {
    DNT_TRY(widen_ranges(c));
    if (c->verdict.clear == 0)
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "the model finds no clear box in these pictures; calibrate "
                        "on pictures like those that it will see");
    if (loses_too_many(c)) DNT_TRY(find_costs(c));
    while (loses_too_many(c)) {
        return_dearest_to_floats(c);
        DNT_TRY(dnt_try_scales(&c->fitting, c->scales, &c->verdict));
    }
    return DNT_OK;
}

/* A large batch that nobody asked for is left out where it does not fit. */
static dnt_status measure_speed(dnt_int8_choice *c) {
    c->batches[0] = 1;
    c->batches[1] = c->asked_batch > 1 ? c->asked_batch : LARGE_BATCH;
    for (int i = 0; i < DNT_TIMED_BATCHES; i++, c->batch_count++) {
        dnt_status status =
            dnt_time_network(&c->fitting, c->now, NULL, c->batches[i], &c->fp16_times[i]);
        if (status == DNT_OK)
            status =
                dnt_time_network(&c->fitting, c->now, c->scales, c->batches[i], &c->int8_times[i]);
        bool is_too_large = status == DNT_NO_MEMORY || status == DNT_UNSUPPORTED;
        if (status) return i > 0 && c->asked_batch <= 1 && is_too_large ? DNT_OK : status;
    }
    return DNT_OK;
}

/* Unless the user has named a batch, int8 must gain at each. */
static bool is_slower(const dnt_int8_choice *c) {
    for (int i = c->asked_batch > 1; i < c->batch_count; i++)
        if (c->int8_times[i] >= c->fp16_times[i]) return true;
    return false;
}

static dnt_status find_first_scales(dnt_int8_choice *c) {
    const dnt_sample *sample = &c->fitting;
    const dnt_graph *graph = &sample->model->graph;
    int *groups;
    DNT_TRY(dnt_find_int8_stages(graph, &c->stages));
    DNT_TRY(dnt_find_int8_groups(graph, &groups));
    for (int i = 0; i < graph->count; i++)
        if (c->stages[i] == DNT_NO_GROUP) groups[i] = DNT_NO_GROUP;
    dnt_status status = dnt_choose_scales(sample->model, sample->options, groups, sample->frames,
                                          sample->count, c->scales);
    free(groups);
    return status;
}

dnt_status dnt_choose_int8(dnt_int8_choice *c) {
    size_t layers = c->fitting.model->graph.count, bytes = layers * sizeof(float);
    c->scales = calloc(4, bytes);
    c->cost = calloc(layers, sizeof *c->cost);
    if (!c->scales || !c->cost) return DNT_OUT_OF_MEMORY;
    c->gaining = c->scales + layers;
    c->accurate = c->gaining + layers;
    c->tried = c->accurate + layers;
    DNT_TRY(find_first_scales(c));
    memcpy(c->gaining, c->scales, bytes);
    DNT_TRY(keep_accuracy(c));
    memcpy(c->accurate, c->scales, bytes);
    if (!c->fitting.model->backend->is_gpu || dnt_int8_products(c, c->scales) == 0) return DNT_OK;
    DNT_TRY(measure_speed(c));
    if (!is_slower(c)) return DNT_OK;
    memset(c->scales, 0, bytes);
    return dnt_try_scales(&c->fitting, c->scales, &c->verdict);
}

void dnt_free_int8_choice(dnt_int8_choice *c) {
    free(c->stages);
    free(c->scales);
    free(c->cost);
}
