/* The rules of dnt_fuse, and what they share. Every rule goes by shapes alone. */
#pragma once
#include "passes/passes.h"

/* In the order in which they run. */
dnt_pass dnt_chain_pools;
dnt_pass dnt_extend_convolutions;
dnt_pass dnt_pool_route_sources;
dnt_pass dnt_remove_route_copies;
dnt_pass dnt_join_pools;
dnt_pass dnt_join_siblings;
dnt_pass dnt_attach_leads;
dnt_pass dnt_attach_followers;
dnt_pass dnt_sum_in_place;

/* The step keeps its place until the rule ends, but reads nothing. */
static inline void dnt_drop_step(dnt_step *step) {
    step->input_count = 0;
}

/* All views of buffer `from` become views of buffer `to`, so many channels further on. */
void dnt_move_buffer(dnt_program *program, int from, int to, int channel);
/* Makes the step that also does the work of `next`, if there can be one. */
bool dnt_extend_convolution(const dnt_program *program, const dnt_step *convolution,
                            const dnt_step *next, dnt_step *fused);

/* The inputs and heads that have some of the view's channels. */
int dnt_count_readers(const dnt_program *program, dnt_view view);
/* Whether `reader` takes just the output of `writer`, and nothing else takes any of it. */
bool dnt_is_only_reader(const dnt_program *program, const dnt_step *writer, const dnt_step *reader);
bool dnt_backend_fuses(const dnt_program *program, const dnt_step *fused);

bool dnt_is_same_view(dnt_view a, dnt_view b);
bool dnt_scales_by(const dnt_step *step, int factor);
bool dnt_is_plain_copy(const dnt_step *step, int factor);
bool dnt_is_halving_max_pool(const dnt_step *step);
/* Nothing is fused into it. */
bool dnt_is_bare_convolution(const dnt_step *step);
