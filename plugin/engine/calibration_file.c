#include "engine/calibration_file.h"

#include "engine/report.h"
#include "engine/stored_text.h"
#include "graph/int8.h"
#include "reader/text.h"

#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const dnt_stored_format FORMAT = {"calibration", "1"};
enum { CHECKSUM_DIGITS = 16, HEADER_LINES = 2 };

const char *dnt_calibration_path(const char *path, const char *weights, char room[PATH_MAX]) {
    if (path) return path;
    snprintf(room, PATH_MAX, "%s" DNT_CALIBRATION_SUFFIX, weights);
    return room;
}

/* The product alone would carry a word's high bits to none of the others. */
static uint64_t with_word(uint64_t checksum, uint64_t word) {
    checksum = dnt_add_to_checksum(checksum, word);
    return checksum ^ checksum >> 32;
}

static uint64_t with_name(uint64_t checksum, const char *name) {
    for (; *name; name++)
        checksum = with_word(checksum, (unsigned char)*name);
    return checksum;
}

/* Only what every darknet's own network says too, since the drop-in never sees the cfg. */
static uint64_t checksum_of_layers(const dnt_graph *graph) {
    uint64_t checksum = DNT_EMPTY_CHECKSUM;
    for (const dnt_layer *l = graph->layers; l < graph->layers + graph->count; l++) {
        checksum = with_name(checksum, dnt_layer_name(l));
        for (int i = 0; i < l->source_count; i++)
            checksum = with_word(checksum, (uint32_t)l->sources[i]);
        if (l->kind == DNT_LAYER_ROUTE) checksum = with_word(checksum, l->group);
        if (l->kind == DNT_LAYER_CONVOLUTION || l->kind == DNT_LAYER_SHORTCUT)
            checksum = with_name(checksum, dnt_activation_name(l->activation));
        if (l->kind == DNT_LAYER_CONVOLUTION)
            checksum = with_word(with_word(checksum, l->filters), l->groups);
        if (l->kind == DNT_LAYER_CONVOLUTION || l->kind == DNT_LAYER_MAXPOOL)
            checksum = with_word(with_word(checksum, l->size), l->stride_x);
    }
    return checksum;
}

static dnt_status checksum_of_file(const char *path, uint64_t *checksum) {
    FILE *file = fopen(path, "rbe");
    if (!file) return DNT_FAIL(DNT_BAD_FILE, "%s: %m", path);
    uint64_t block[2048];
    *checksum = DNT_EMPTY_CHECKSUM;
    for (size_t bytes = sizeof block; bytes == sizeof block;) {
        bytes = fread(block, 1, sizeof block, file);
        memset((char *)block + bytes, 0, sizeof block - bytes);
        for (size_t i = 0; i * sizeof *block < bytes; i++)
            *checksum = with_word(*checksum, block[i]);
    }
    dnt_status status = ferror(file) ? DNT_FAIL(DNT_BAD_FILE, "%s: %m", path) : DNT_OK;
    fclose(file);
    return status;
}

static dnt_status check_owner(const char *path, const char *line, const char *key,
                              uint64_t checksum, const char *otherwise) {
    const char *name = dnt_behind(key, line);
    int length = name ? (int)strlen(name) - CHECKSUM_DIGITS - 1 : -1;
    if (length < 0) return DNT_DAMAGED(path);
    if (strtoull(name + length, NULL, 16) == checksum) return DNT_OK;
    return DNT_FAIL(DNT_BAD_FILE, "%s: it was made for %.*s, %s", path, length, name, otherwise);
}

static bool parse_scale(const char *line, int layers, float *scales) {
    const double smallest = 1e-20, largest = 1e20;
    double layer, scale;
    if (!(line = dnt_behind("layer ", line)) || !dnt_scan_number(&line, &layer) ||
        !(line = dnt_behind(" scale ", line)) || !dnt_scan_number(&line, &scale) || *line ||
        layer < 0 || layer >= layers || scale < smallest || scale > largest)
        return false;
    scales[(int)layer] = (float)scale;
    return true;
}

static dnt_status take_scales(const char *path, dnt_stored_lines stored, const dnt_graph *graph,
                              float *scales) {
    for (size_t i = HEADER_LINES; i < stored.count; i++)
        if (!parse_scale(stored.lines[i], graph->count, scales)) return DNT_DAMAGED(path);
    int *groups, layer = 0;
    DNT_TRY(dnt_find_int8_groups(graph, &groups));
    while (layer < graph->count &&
           scales[layer] == (groups[layer] == DNT_NO_GROUP ? 0 : scales[groups[layer]]))
        layer++;
    free(groups);
    if (layer == graph->count) return DNT_OK;
    return DNT_FAIL(DNT_BAD_FILE, "%s: its scale for layer %d does not suit this cfg", path, layer);
}

static dnt_status parse(const char *path, dnt_stored_lines stored, const char *weights,
                        const dnt_graph *graph, float *scales) {
    if (stored.count < HEADER_LINES) return DNT_DAMAGED(path);
    DNT_TRY(check_owner(path, stored.lines[0], "cfg ", checksum_of_layers(graph),
                        "which has other layers than this cfg"));
    if (weights) {
        uint64_t checksum;
        DNT_TRY(checksum_of_file(weights, &checksum));
        DNT_TRY(check_owner(path, stored.lines[1], "weights ", checksum,
                            "which had other values than these weights"));
    }
    return take_scales(path, stored, graph, scales);
}

static dnt_status read_scales(const char *path, const char *weights, const dnt_graph *graph,
                              float *scales) {
    dnt_stored_lines stored;
    dnt_status status = dnt_read_stored(path, FORMAT, &stored);
    if (status == DNT_OK) status = parse(path, stored, weights, graph, scales);
    free(stored.bytes);
    free(stored.lines);
    return status;
}

dnt_status dnt_read_calibration(const char *path, const char *weights, dnt_graph *graph) {
    char room[PATH_MAX];
    float *scales = calloc(graph->count, sizeof *scales);
    if (!scales) return DNT_OUT_OF_MEMORY;
    dnt_status status =
        read_scales(dnt_calibration_path(path, weights, room), weights, graph, scales);
    if (status == DNT_BAD_FILE)
        dnt_set_error("int8 needs a file from darknet-turbo calibrate: %s", dnt_error());
    if (status)
        free(scales);
    else
        graph->int8_scales = scales;
    return status;
}

dnt_status dnt_check_calibration_place(const char *path) {
    struct stat info;
    if (stat(path, &info) == 0 &&
        (!S_ISREG(info.st_mode) || (info.st_size > 0 && !dnt_is_stored_as(path, FORMAT))))
        return DNT_FAIL(DNT_BAD_FILE, "%s is no calibration, so it is not replaced", path);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(basename(path) - path), path);
    return access(folder, W_OK) == 0 ? DNT_OK : DNT_FAIL(DNT_BAD_FILE, "%s: %m", path);
}

static void print_owner(FILE *out, const char *key, const char *path, uint64_t checksum) {
    const char *name = basename(path);
    fprintf(out, "%s %.*s %016" PRIx64 "\n", key, (int)strcspn(name, "\r\n"), name, checksum);
}

dnt_status dnt_write_calibration(const char *path, const char *cfg, const char *weights,
                                 const dnt_graph *graph, const float *scales) {
    uint64_t checksum;
    DNT_TRY(checksum_of_file(weights, &checksum));
    dnt_report text;
    DNT_TRY(dnt_report_open(&text));
    print_owner(text.out, "cfg", cfg, checksum_of_layers(graph));
    print_owner(text.out, "weights", weights, checksum);
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), callers = uselocale(plain);
    for (int i = 0; i < graph->count; i++)
        if (scales[i]) fprintf(text.out, "layer %d scale %.9g\n", i, scales[i]);
    uselocale(callers);
    freelocale(plain);
    char *body;
    DNT_TRY(dnt_report_close(&text, DNT_OK, &body));
    dnt_status status = dnt_write_stored(path, FORMAT, body);
    free(body);
    return status;
}
