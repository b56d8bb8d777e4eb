/* A sum that overwrites its shortcut needs less of the L2 cache, and leaves no dead tensor there to
 * be written back. */
#include "passes/fusion.h"

static bool fills_buffer(const dnt_program *program, dnt_view view) {
    return view.channel == 0 &&
           dnt_round_up(view.shape.c, DNT_CHANNEL_PACK) == program->buffers[view.buffer].pitch;
}

static bool is_read_later(const dnt_program *program, const dnt_step *step, int buffer) {
    for (const dnt_step *later = step + 1; later < program->steps + program->step_count; later++)
        for (int input = 0; input < later->input_count; input++)
            if (later->inputs[input].buffer == buffer) return true;
    for (int i = DNT_NETWORK_INPUT; i < program->graph->count; i++)
        if ((i == DNT_NETWORK_INPUT || program->graph->layers[i].kind == DNT_LAYER_HEAD) &&
            dnt_view_of(program, i).buffer == buffer)
            return true;
    return false;
}

/* Every kernel reads a value of the shortcut in the thread that then writes its sum. */
dnt_status dnt_sum_in_place(dnt_program *program) {
    for (dnt_step *step = program->steps; step < program->steps + program->step_count; step++) {
        dnt_view shortcut = step->inputs[1], sum = step->output;
        if (step->op.kind == DNT_OP_CONVOLVE && step->input_count == 2 &&
            shortcut.buffer != step->inputs[0].buffer && shortcut.shape.c == sum.shape.c &&
            fills_buffer(program, shortcut) && fills_buffer(program, sum) &&
            !is_read_later(program, step, shortcut.buffer))
            dnt_move_buffer(program, sum.buffer, shortcut.buffer, 0);
    }
    return DNT_OK;
}
