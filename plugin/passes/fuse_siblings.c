/* Makes one product of the two 1x1 convolutions that start a CSP block. */
#include "passes/fusion.h"

static bool convolves_layer(const dnt_step *step, int layer) {
    return dnt_is_bare_convolution(step) && step->layer == layer &&
           step->constants[DNT_MAIN_CONSTANT].role == DNT_OWN_FILTER;
}

/* If one ends its buffer and the other starts its own, the two buffers become one. */
static bool make_adjacent(dnt_program *program, dnt_view first, dnt_view second) {
    int end = first.channel + first.shape.c;
    if (first.buffer == second.buffer) return second.channel == end;
    dnt_buffer *grown = &program->buffers[first.buffer];
    int pitch = grown->pitch + program->buffers[second.buffer].pitch;
    if (end != grown->pitch || second.channel != 0 || pitch > DNT_MAX_CHANNELS ||
        (int64_t)grown->pixels * pitch * program->target.largest_batch > DNT_MAX_ELEMENTS)
        return false;
    grown->pitch = pitch;
    dnt_move_buffer(program, second.buffer, first.buffer, end);
    return true;
}

dnt_status dnt_join_siblings(dnt_program *program) {
    for (int i = 0; i + 1 < program->step_count; i++) {
        dnt_step *earlier = &program->steps[i], *later = earlier + 1;
        int siblings[2];
        if (!dnt_find_siblings(program->graph, earlier->layer, siblings)) continue;
        const dnt_step *first = siblings[0] == earlier->layer ? earlier : later,
                       *second = first == earlier ? later : earlier;
        if (!convolves_layer(first, siblings[0]) || !convolves_layer(second, siblings[1]) ||
            !make_adjacent(program, first->output, second->output))
            continue;
        dnt_view both = first->output;
        both.shape.c += second->output.shape.c;
        earlier->output = both;
        earlier->op.convolution.filter.outputs = both.shape.c;
        earlier->constants[DNT_MAIN_CONSTANT].role = DNT_JOINT_FILTER;
        dnt_drop_step(later);
    }
    return DNT_OK;
}
