/* Saves steps, and the trips through memory between them. */
#include "passes/fusion.h"

static void remove_dropped_steps(dnt_program *program) {
    int left = 0;
    for (int i = 0; i < program->step_count; i++)
        if (program->steps[i].input_count > 0) program->steps[left++] = program->steps[i];
    program->step_count = left;
}

dnt_status dnt_fuse(dnt_program *program) {
    static dnt_pass *const rules[] = {
        dnt_chain_pools,         dnt_extend_convolutions, dnt_pool_route_sources,
        dnt_remove_route_copies, dnt_join_pools,          dnt_join_siblings,
        dnt_attach_leads,        dnt_attach_followers,    dnt_sum_in_place};
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
        DNT_TRY(rules[i](program));
        remove_dropped_steps(program);
    }
    return DNT_OK;
}
