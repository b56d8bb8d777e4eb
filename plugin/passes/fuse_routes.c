/* A route needs no copy of a source that is written straight into the route's buffer. */
#include "passes/fusion.h"

#include <stdlib.h>

/* Where a buffer has moved to: part of a route's. */
typedef struct {
    bool has_moved;
    int buffer, channel;
} new_home;

static void follow_moves(const new_home *homes, dnt_view *view) {
    while (homes[view->buffer].has_moved) {
        view->channel += homes[view->buffer].channel;
        view->buffer = homes[view->buffer].buffer;
    }
}

/* Steps write whole packs of channels, so only a buffer without padding fits between others. */
static bool copies_movable_buffer(const dnt_program *program, const dnt_step *step) {
    dnt_view from = step->inputs[0];
    return dnt_is_plain_copy(step, 1) && from.shape.c == program->buffers[from.buffer].pitch &&
           step->output.channel % DNT_CHANNEL_PACK == 0 &&
           from.buffer != dnt_view_of(program, DNT_NETWORK_INPUT).buffer;
}

dnt_status dnt_remove_route_copies(dnt_program *program) {
    new_home *homes = calloc(program->buffer_count, sizeof *homes);
    if (!homes) return DNT_OUT_OF_MEMORY;
    dnt_step *end = program->steps + program->step_count;
    for (dnt_step *step = program->steps; step < end; step++) {
        new_home *home = &homes[step->inputs[0].buffer];
        if (home->has_moved || !copies_movable_buffer(program, step)) continue;
        *home = (new_home){true, step->output.buffer, step->output.channel};
        dnt_drop_step(step);
    }
    for (dnt_step *step = program->steps; step < end; step++) {
        for (int input = 0; input < step->input_count; input++)
            follow_moves(homes, &step->inputs[input]);
        follow_moves(homes, &step->output);
    }
    for (int i = 0; i <= program->graph->count; i++)
        follow_moves(homes, &program->views[i]);
    free(homes);
    return DNT_OK;
}
