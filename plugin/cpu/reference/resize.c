/* Resizing, and the two ways into a network's input. */
#include "cpu/reference/reference.h"

#include <stdlib.h>

/* One channel of one image. */
typedef struct {
    size_t start, step, width;
} plane;

static plane find_plane(const dnt_resize_options *options, size_t width, size_t height,
                        size_t image, size_t channel) {
    size_t start = image * options->channels * height * width;
    if (options->interleaved) return (plane){start + channel, options->channels, width};
    return (plane){start + channel * height * width, 1, width};
}

static size_t element(plane of, int y, int x) {
    return of.start + (y * of.width + x) * of.step;
}

static dnt_taps find_taps(const dnt_resize_options *options, int source, int target, int i,
                          bool row) {
    dnt_axis axis = dnt_make_axis(source, target, options->coordinates);
    if (options->sampling == DNT_BILINEAR)
        return dnt_bilinear_taps(axis, i, options->coordinates, row);
    return (dnt_taps){.near = dnt_nearest_tap(axis, i, options->coordinates)};
}

static float sample(const dnt_resize_options *options, const void *source, plane from, dnt_taps row,
                    dnt_taps column) {
    dnt_type type = options->type;
    float corner = dnt_cpu_load_float(source, type, element(from, row.near, column.near));
    if (options->sampling == DNT_NEAREST) return corner;
    return dnt_blend(
        row,
        dnt_blend(column, corner,
                  dnt_cpu_load_float(source, type, element(from, row.near, column.far))),
        dnt_blend(column, dnt_cpu_load_float(source, type, element(from, row.far, column.near)),
                  dnt_cpu_load_float(source, type, element(from, row.far, column.far))));
}

dnt_status dnt_cpu_resize(const dnt_resize_options *options, const void *source, void *target,
                          dnt_stream stream) {
    dnt_resize_options o = *options;
    dnt_placement inner =
        dnt_place(o.source_width, o.source_height, o.width, o.height, o.letterbox);
    dnt_taps *columns = calloc((size_t)inner.width + inner.height + 1, sizeof *columns);
    if (!columns) return DNT_OUT_OF_MEMORY;
    dnt_taps *rows = columns + inner.width;
    for (int x = 0; x < inner.width; x++)
        columns[x] = find_taps(&o, o.source_width, inner.width, x, false);
    for (int y = 0; y < inner.height; y++)
        rows[y] = find_taps(&o, o.source_height, inner.height, y, true);
    for (int image = 0; image < o.images; image++)
        for (int c = 0; c < o.channels; c++) {
            plane from = find_plane(&o, o.source_width, o.source_height, image, c),
                  to = find_plane(&o, o.width, o.height, image, c);
            for (int y = 0; y < o.height; y++)
                for (int x = 0; x < o.width; x++)
                    dnt_cpu_store_float(
                        target, o.type, element(to, y, x),
                        dnt_covers(inner, x, y)
                            ? sample(&o, source, from, rows[y - inner.top], columns[x - inner.left])
                            : o.fill);
        }
    free(columns);
    return DNT_OK;
}

dnt_status dnt_cpu_preprocess(const dnt_source *sources, dnt_tensor input, dnt_stream stream) {
    for (int n = 0; n < input.n; n++)
        for (int y = 0; y < input.h; y++)
            for (int x = 0; x < input.w; x++)
                dnt_input_pixel(&sources[n], x, y, input.c, dnt_cpu_pixel(input, n, y, x));
    return DNT_OK;
}

dnt_status dnt_cpu_import_planes(const void *planes, dnt_tensor input, dnt_stream stream) {
    const float *next = planes;
    for (int n = 0; n < input.n; n++)
        for (int c = 0; c < input.c; c++)
            for (int y = 0; y < input.h; y++)
                for (int x = 0; x < input.w; x++)
                    dnt_cpu_pixel(input, n, y, x)[c] = *next++;
    return DNT_OK;
}
