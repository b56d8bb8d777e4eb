/* Makes one step of a run of convolutions whose results only the next one reads.
 *
 * Runs overlap, and the back end takes only some. Of the ways to group them, the one that keeps the
 * most values out of memory wins. A MobileNet's wide tensors lie on both sides of its depthwise
 * convolutions, so that is its blocks. */
#include "passes/fusion.h"

#include <stdlib.h>

static bool can_lead_next(const dnt_program *program, int index) {
    const dnt_step *step = &program->steps[index];
    return index + 1 < program->step_count && dnt_is_bare_convolution(step) &&
           !step->output.scale && step->op.convolution.window.dilation == 1 &&
           step[1].op.kind == DNT_OP_CONVOLVE && dnt_is_only_reader(program, step, step + 1);
}

static dnt_step joined(const dnt_step *first, int leads) {
    dnt_step fused = first[leads];
    fused.layer = first->layer;
    fused.inputs[0] = first->inputs[0];
    fused.op.convolution.lead_count = leads;
    for (int i = 0; i < leads; i++) {
        fused.op.convolution.leads[i] = dnt_as_companion(&first[i].op.convolution);
        fused.constants[DNT_LEAD_CONSTANTS + i] = first[i].constants[DNT_MAIN_CONSTANT];
    }
    return fused;
}

/* The best grouping of the steps from one on. */
typedef struct {
    int leads; /* of its first group */
    int64_t saved_values;
} grouping;

/* Those of the later steps are known. Of equal ones, that with the longest first group wins. */
static grouping best_grouping(const dnt_program *program, int index, const grouping *of_step) {
    grouping best = {0, of_step[index + 1].saved_values};
    int64_t saved = 0;
    for (int leads = 1; leads <= DNT_MOST_LEADS && can_lead_next(program, index + leads - 1);
         leads++) {
        dnt_shape result = program->steps[index + leads - 1].output.shape;
        saved += (int64_t)result.w * result.h * result.c;
        grouping tried = {leads, saved + of_step[index + leads + 1].saved_values};
        dnt_step fused = joined(&program->steps[index], leads);
        if (tried.saved_values >= best.saved_values && dnt_backend_fuses(program, &fused))
            best = tried;
    }
    return best;
}

dnt_status dnt_attach_leads(dnt_program *program) {
    grouping *of_step = calloc(program->step_count + 1, sizeof *of_step);
    if (!of_step) return DNT_OUT_OF_MEMORY;
    for (int i = program->step_count - 1; i >= 0; i--)
        of_step[i] = best_grouping(program, i, of_step);
    for (int i = 0; i < program->step_count; i += of_step[i].leads + 1) {
        dnt_step *first = &program->steps[i];
        if (of_step[i].leads > 0) *first = joined(first, of_step[i].leads);
        for (int later = 1; later <= of_step[i].leads; later++)
            dnt_drop_step(first + later);
    }
    free(of_step);
    return DNT_OK;
}
