#include "engine/options.h"

#include "core/cores.h"
#include "engine/calibration_file.h"
#include "engine/mode.h"
#include "graph/int8.h"

#include <string.h>

static bool is_fraction(float value) {
    return value >= 0 && value <= 1;
}

static dnt_status check_thresholds(const dnt_options *options) {
    if (!is_fraction(options->threshold) || !is_fraction(options->overlap))
        return DNT_FAIL(DNT_BAD_ARGUMENT, "threshold and overlap must be from 0 to 1");
    int count = options->class_threshold_count;
    if (count < 0 || (count > 0 && !options->class_thresholds))
        return DNT_FAIL(DNT_BAD_ARGUMENT,
                        "the class thresholds are null, or their count is negative");
    for (int i = 0; i < count; i++)
        if (!is_fraction(options->class_thresholds[i].threshold))
            return DNT_FAIL(DNT_BAD_ARGUMENT, "the threshold of class %d must be from 0 to 1",
                            options->class_thresholds[i].class_id);
    return DNT_OK;
}

static dnt_status check_tiles(const dnt_options *options) {
    enum { SHORTEST_SIDE = 16 };
    const int sides[] = {options->tile_width, options->tile_height};
    for (int i = 0; i < 2; i++)
        if (sides[i] && sides[i] < SHORTEST_SIDE)
            return DNT_FAIL(DNT_BAD_ARGUMENT, "a tile's side is %d pixels or more, not %d",
                            SHORTEST_SIDE, sides[i]);
    if (!(options->tile_overlap >= 0 && options->tile_overlap <= 0.9f))
        return DNT_FAIL(DNT_BAD_ARGUMENT, "the overlap of tiles must be from 0 to 0.9");
    return options->on_layer ? DNT_FAIL(DNT_BAD_ARGUMENT, "on_layer does not go with tiles")
                             : DNT_OK;
}

dnt_status dnt_take_options(const dnt_options *given, dnt_options *options) {
    enum { FIRST_SIZE = offsetof(dnt_options, overlap) + sizeof(float) };
    if (!given) return DNT_OK;
    if (given->size < FIRST_SIZE || given->size > sizeof *options)
        return DNT_FAIL(
            DNT_BAD_ARGUMENT,
            "the options did not start from DNT_DEFAULT_OPTIONS, or are of a later version");
    memcpy(options, given, given->size);
    options->size = sizeof *options;
    if ((unsigned)options->mode > DNT_INT8 || (unsigned)options->fit > DNT_LETTERBOX ||
        (unsigned)options->resize > DNT_RESIZE_OPENCV)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "unknown mode, fit or resize in the options");
    if (options->calibration && (options->mode == DNT_FP16 || options->mode == DNT_FP32))
        return DNT_FAIL(DNT_BAD_ARGUMENT, "a calibration is for int8, not for fp16 or fp32");
    if (!is_fraction(options->kept_share))
        return DNT_FAIL(DNT_BAD_ARGUMENT, "kept_share must be from 0 to 1");
    DNT_TRY(check_thresholds(options));
    if (options->width < 0 || options->height < 0 || options->device < 0)
        return DNT_FAIL(DNT_BAD_ARGUMENT, "width, height and device must not be negative");
    return options->tiles ? check_tiles(options) : DNT_OK;
}

bool dnt_asks_for_int8(const dnt_options *options) {
    dnt_asked asked;
    return options->calibration || options->mode == DNT_INT8 ||
           (options->mode == DNT_AUTO && dnt_read_environment(&asked) == DNT_OK &&
            asked == DNT_ASKED_INT8);
}

dnt_status dnt_plan_int8(const dnt_options *options, dnt_graph *graph) {
    if (options->calibration) DNT_TRY(dnt_read_calibration(options->calibration, NULL, graph));
    return options->calibration || options->mode == DNT_INT8 ? dnt_invent_int8_scales(graph)
                                                             : DNT_OK;
}

dnt_status dnt_target_of(const dnt_options *options, const dnt_graph *graph,
                         const dnt_backend *backend, dnt_target *target) {
    bool fuses;
    DNT_TRY(dnt_read_fusion_switch(&fuses));
    DNT_TRY(dnt_read_thread_setting(&(int){0}));
    *target = (dnt_target){
        .backend = backend,
        .type = options->mode == DNT_FP16 || options->mode == DNT_INT8 ? DNT_F16 : DNT_F32,
        .int8 = graph->int8_scales && (options->mode == DNT_INT8 || options->mode == DNT_CPU),
        .width = options->width ? options->width : graph->input.w,
        .height = options->height ? options->height : graph->input.h,
        .batch = options->batch,
        .largest_batch = options->batch,
        .unfused = options->no_fusion || !fuses,
        .keeps_layers = options->on_layer != NULL};
    return DNT_OK;
}
