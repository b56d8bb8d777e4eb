#include "support/programs.h"

#include "reader/reader.h"

static void free_graph(void *graph) {
    dnt_graph_free(graph);
}
static void free_program(void *program) {
    dnt_program_free(program);
}

int leads_of(const dnt_op *op) {
    return op->kind == DNT_OP_CONVOLVE ? op->convolution.lead_count : 0;
}

bool joins_no_convolutions(const dnt_task *fused) {
    return leads_of(&fused->op) == 0 && !dnt_has_follower(&fused->op);
}

static dnt_program *empty_program(const char *cfg, int batch) {
    static dnt_backend backend;
    static const dnt_kernel_table kernels = {joins_no_convolutions};
    backend.kernels = &kernels;
    dnt_graph *graph = at_end(free_graph, scratch(sizeof *graph));
    OK(dnt_read_graph(write_text("passes.cfg", cfg), NULL, graph));
    dnt_program *program = at_end(free_program, scratch(sizeof *program));
    *program =
        (dnt_program){graph, {&backend, DNT_F16, graph->input.w, graph->input.h, batch, batch}};
    return program;
}

dnt_program *lowered(const char *layers) {
    describe_case("%s", layers);
    dnt_program *program =
        empty_program(format("[net]\nwidth=8\nheight=8\nchannels=3\n%s", layers), 1);
    OK(dnt_lower(program));
    return program;
}

void check_steps(const dnt_program *program, const char *expected) {
    char *words = "";
    for (const dnt_step *step = program->steps; step < program->steps + program->step_count;
         step++) {
        bool convolves = step->op.kind == DNT_OP_CONVOLVE;
        dnt_ending ending = convolves ? step->op.convolution.ending : DNT_THEN_STORE;
        words = format("%s %.*s%c%s%s%s", words, leads_of(&step->op), "lll",
                       "CMVYRSAX"[step->op.kind], convolves && step->input_count > 1 ? "a" : "",
                       ending == DNT_THEN_POOL       ? "m"
                       : ending == DNT_THEN_UPSAMPLE ? "u"
                                                     : "",
                       !dnt_has_follower(&step->op)               ? ""
                       : step->op.convolution.only_follower_reads ? "F"
                                                                  : "f");
    }
    EXPECT(strcmp(words + 1, expected) == 0, "the steps are%s", words);
}
