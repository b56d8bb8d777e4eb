/* Saves the copies that routes are lowered to. */
#include "passes/fusion.h"

/* Steps write whole packs of channels, so only a buffer without padding fits between others. */
static bool copies_movable_buffer(const dnt_program *program, const dnt_step *step) {
    dnt_view from = step->inputs[0];
    return dnt_is_plain_copy(step, 1) && from.shape.c == program->buffers[from.buffer].pitch &&
           step->output.channel % DNT_CHANNEL_PACK == 0 &&
           from.buffer != dnt_view_of(program, DNT_NETWORK_INPUT).buffer;
}

/* A route needs no copy of a source that is written straight into the route's buffer. */
dnt_status dnt_remove_route_copies(dnt_program *program) {
    for (dnt_step *step = program->steps; step < program->steps + program->step_count; step++) {
        if (!copies_movable_buffer(program, step)) continue;
        dnt_move_buffer(program, step->inputs[0].buffer, step->output.buffer, step->output.channel);
        dnt_drop_step(step);
    }
    return DNT_OK;
}

/* The copies that fill a route's buffer. They are consecutive steps. */
typedef struct {
    dnt_step *first, *end;
} route;

/* False unless the pool alone reads a whole route, whose sources it could each pool by itself. */
static bool find_pooled_route(const dnt_program *program, dnt_step *pool, route *found) {
    dnt_view input = pool->inputs[0];
    dnt_step *end = pool, *first;
    while (end > program->steps && end[-1].output.buffer != input.buffer)
        end--;
    int channels = 0;
    for (first = end; first > program->steps && first[-1].output.buffer == input.buffer; first--) {
        const dnt_step *copy = first - 1;
        if (!dnt_is_plain_copy(copy, 1) || copy->inputs[0].channel % DNT_CHANNEL_PACK ||
            copy->output.channel % DNT_CHANNEL_PACK)
            return false;
        channels += copy->output.shape.c;
    }
    *found = (route){first, end};
    return channels == input.shape.c && dnt_count_readers(program, input) == 1;
}

static dnt_step pool_in_place_of(const dnt_step *copy, dnt_step pool) {
    pool.inputs[0] = copy->inputs[0];
    pool.output.channel += copy->output.channel;
    pool.output.shape.c = copy->output.shape.c;
    return pool;
}

/* The convolution that can do the pool's work, or null. `fused` is what it then becomes. */
static dnt_step *find_taker(const dnt_program *program, const dnt_step *pool, dnt_step *fused) {
    for (dnt_step *step = program->steps; step < program->steps + program->step_count; step++)
        if (dnt_is_same_view(step->output, pool->inputs[0]) &&
            dnt_extend_convolution(program, step, pool, fused))
            return step;
    return NULL;
}

/* A buffer can move into one route only, so of all its copies just one is free. */
static bool costs_a_step(const dnt_program *program, route all, const dnt_step *copy) {
    for (const dnt_step *other = program->steps; other < program->steps + program->step_count;
         other++)
        if ((other < all.first || other > copy) && other->input_count > 0 &&
            other->inputs[0].buffer == copy->inputs[0].buffer &&
            copies_movable_buffer(program, other))
            return true;
    return !copies_movable_buffer(program, copy);
}

static bool takes_no_more_steps(const dnt_program *program, route all, const dnt_step *pool) {
    int before = 1, after = 0;
    for (const dnt_step *copy = all.first; copy < all.end; copy++) {
        dnt_step own_pool = pool_in_place_of(copy, *pool), fused;
        before += costs_a_step(program, all, copy);
        after += !find_taker(program, &own_pool, &fused);
    }
    return after <= before;
}

/* The pool of a route is a route of pools. A source's convolution may then do its pool, and a
 * source that a second route takes is free to move there. */
dnt_status dnt_pool_route_sources(dnt_program *program) {
    for (dnt_step *pool = program->steps; pool < program->steps + program->step_count; pool++) {
        route all;
        if (!dnt_is_halving_max_pool(pool) || !find_pooled_route(program, pool, &all) ||
            !takes_no_more_steps(program, all, pool))
            continue;
        for (dnt_step *step = all.first; step < all.end; step++) {
            *step = pool_in_place_of(step, *pool);
            dnt_step fused, *taker = find_taker(program, step, &fused);
            if (!taker) continue;
            *taker = fused;
            dnt_drop_step(step);
        }
        dnt_drop_step(pool);
    }
    return DNT_OK;
}
