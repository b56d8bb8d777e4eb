/* A .weights file is a header and then bare floats, so its length is the only check of its cfg. */
#include "reader/reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Counts the floats of the whole file and, given them, points the layers there. */
static const float *take(const float *floats, size_t *used, size_t count) {
    *used += count;
    return floats ? floats + *used - count : NULL;
}

static void lay_out_filter(dnt_layer *layer, int inputs, const float *floats, size_t *used) {
    if (layer->kind == DNT_LAYER_BATCH_NORM) layer->filters = inputs;
    layer->biases = take(floats, used, layer->filters);
    if (layer->batch_normalize) {
        layer->scales = take(floats, used, layer->filters);
        layer->means = take(floats, used, layer->filters);
        layer->variances = take(floats, used, layer->filters);
    }
    if (layer->kind == DNT_LAYER_BATCH_NORM) return;
    layer->weights =
        take(floats, used,
             (size_t)layer->filters * (inputs / layer->groups) * layer->size * layer->size);
}

static dnt_status lay_out(const dnt_graph *graph, const float *floats, size_t *used) {
    dnt_shape *shapes;
    DNT_TRY(dnt_infer_shapes(graph, graph->input.w, graph->input.h, &shapes));
    *used = 0;
    for (int i = 0; i < graph->count; i++) {
        dnt_layer layer = graph->layers[i];
        int inputs = dnt_shape_of(shapes, layer.sources[0]).c;
        if (dnt_has_filter(graph, i, DNT_OWN_FILTER) && !layer.shared)
            lay_out_filter(&layer, inputs, floats, used);
        if (layer.mix != DNT_UNWEIGHTED)
            layer.weights =
                take(floats, used,
                     (size_t)layer.source_count * (layer.mix == DNT_PER_CHANNEL ? inputs : 1));
        if (floats) graph->layers[i] = layer;
    }
    free(shapes);
    return DNT_OK;
}

dnt_status dnt_count_weights(const dnt_graph *graph, size_t *count) {
    return lay_out(graph, NULL, count);
}

dnt_status dnt_assign_weights(dnt_graph *graph) {
    size_t count;
    return lay_out(graph, graph->weights, &count);
}

static const char *impostor(const char *start) {
    if (strstr(start, "version https://git-lfs")) return "a Git LFS pointer; run 'git lfs pull'";
    if (strcasestr(start, "<html") || strcasestr(start, "<!doctype") || strstr(start, "<?xml"))
        return "a web page; the download failed";
    if (strstr(start, "[net")) return "a cfg; are the cfg and the weights swapped?";
    return NULL;
}

/* Leaves the file at its first float. */
static dnt_status check_file(FILE *file, size_t count, bool may_be_longer, bool *is_too_long) {
    struct stat info;
    char start[256] = {0};
    size_t length = fread(start, 1, sizeof start - 1, file);
    if (ferror(file) || fstat(fileno(file), &info)) return DNT_FAIL(DNT_BAD_FILE, "%m");
    if (length == 0) return DNT_FAIL(DNT_BAD_FILE, "empty");
    if (impostor(start)) return DNT_FAIL(DNT_BAD_FILE, "not weights but %s", impostor(start));

    uint32_t version[2];
    memcpy(version, start, sizeof version);
    bool long_counter = version[0] < 1000 && version[1] < 1000 && 10 * version[0] + version[1] >= 2;
    size_t header = long_counter ? 20 : 16, expected = header + count * sizeof(float),
           actual = info.st_size;
    if (is_too_long) *is_too_long = actual > expected;
    if (actual < expected || (actual > expected && !may_be_longer))
        return DNT_FAIL(DNT_BAD_FILE,
                        "the cfg needs %zu bytes of weights, but the file has %zu: it is %smade "
                        "for another cfg",
                        expected, actual, actual < expected ? "cut short or " : "");
    return fseek(file, (long)header, SEEK_SET) ? DNT_FAIL(DNT_BAD_FILE, "%m") : DNT_OK;
}

static bool all_finite(const float *values, size_t count) {
    int bad = 0;
    for (size_t i = 0; i < count; i++)
        bad |= !(fabsf(values[i]) < INFINITY);
    return !bad;
}

static dnt_status read_floats(FILE *file, size_t count, dnt_graph *graph) {
    /* Huge pages save most of the time that touching a few hundred megabytes takes. */
    enum { HUGE_PAGE = 2 << 20, CHUNK = 1 << 16 };
    size_t bytes = (count * sizeof(float) / HUGE_PAGE + 1) * HUGE_PAGE;
    graph->weights = aligned_alloc(HUGE_PAGE, bytes);
    if (!graph->weights) return DNT_OUT_OF_MEMORY;
    madvise(graph->weights, bytes, MADV_HUGEPAGE);
    for (size_t done = 0; done < count; done += CHUNK) {
        size_t part = count - done < CHUNK ? count - done : CHUNK;
        if (fread(graph->weights + done, sizeof(float), part, file) != part)
            return DNT_FAIL(DNT_BAD_FILE, "could not be read to its end");
        if (!all_finite(graph->weights + done, part))
            return DNT_FAIL(
                DNT_BAD_FILE,
                "has weights that are infinite or NaN: training diverged, or the file is damaged");
    }
    DNT_TRY(dnt_assign_weights(graph));
    for (int i = 0; i < graph->count; i++)
        for (int f = 0; graph->layers[i].variances && f < graph->layers[i].filters; f++)
            if (graph->layers[i].variances[f] <= -1e-5f)
                return DNT_FAIL(DNT_BAD_FILE,
                                "layer %d has a negative variance: the file is damaged, or made "
                                "for another cfg",
                                i);
    return DNT_OK;
}

/* Reads the floats too if there is a graph `into`. */
static dnt_status read_file(const char *path, const dnt_graph *graph, dnt_graph *into,
                            bool *is_too_long) {
    size_t count;
    DNT_TRY(dnt_count_weights(graph, &count));
    FILE *file = fopen(path, "rbe");
    if (!file) return DNT_FAIL(DNT_BAD_FILE, "%s: %m", path);
    dnt_status status = check_file(file, count, graph->ignores_extra_weights, is_too_long);
    if (status == DNT_OK && into) status = read_floats(file, count, into);
    fclose(file);
    return status ? DNT_FAIL(status, "%s: %s", path, dnt_error()) : DNT_OK;
}

dnt_status dnt_check_weights_size(const char *path, const dnt_graph *graph, bool *is_too_long) {
    return read_file(path, graph, NULL, is_too_long);
}

dnt_status dnt_read_weights(const char *path, dnt_graph *graph) {
    return read_file(path, graph, graph, NULL);
}
