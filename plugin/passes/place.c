/* Lays the buffers out in one arena. First come those that last a whole run. The rest share the
 * memory behind them, each taking it over from buffers whose last reader has run. */
#include "passes/passes.h"

#include <stdlib.h>

/* Offsets and bytes here are those of one picture. */
typedef struct {
    int buffer;
    bool is_used, lasts;
    int first_step, last_step;
    size_t offset, bytes;
} lifetime;

static void use(lifetime *life, int step, bool lasts) {
    if (!life->is_used) life->first_step = step;
    life->last_step = step;
    life->is_used = true;
    life->lasts |= lasts;
}

/* The side branch may run at any later time, so whatever it touches must last. */
static void find_lifetimes(const dnt_program *program, lifetime *lives) {
    for (int i = 0; i < program->buffer_count; i++) {
        const dnt_buffer *buffer = &program->buffers[i];
        size_t bytes = (size_t)buffer->pixels * buffer->pitch * dnt_type_bytes(buffer->type);
        lives[i] = (lifetime){.buffer = i, .bytes = dnt_align(bytes)};
    }
    for (int i = 0; i < program->step_count; i++) {
        const dnt_step *step = &program->steps[i];
        bool lasts = step->branch != DNT_MAIN_BRANCH || program->target.keeps_layers;
        for (int input = 0; input < step->input_count; input++)
            use(&lives[step->inputs[input].buffer], i, lasts);
        dnt_view outputs[DNT_MOST_OUTPUTS];
        for (int output = 0, count = dnt_outputs_of(step, outputs); output < count; output++)
            use(&lives[outputs[output].buffer], i, lasts);
    }
    for (int i = DNT_NETWORK_INPUT; i < program->graph->count; i++)
        if (i == DNT_NETWORK_INPUT || program->graph->layers[i].kind == DNT_LAYER_HEAD)
            use(&lives[dnt_view_of(program, i).buffer], program->step_count, true);
}

static int larger_first(const void *first, const void *second) {
    const lifetime *a = first, *b = second;
    return a->bytes != b->bytes ? (a->bytes > b->bytes ? -1 : 1) : a->buffer - b->buffer;
}

/* Puts lives[count] in the lowest gap that is free all its life. Those before it are placed, and
 * are kept in the order of their offsets. */
static void place_in_gap(lifetime *lives, int count) {
    lifetime life = lives[count];
    for (const lifetime *other = lives; other < lives + count; other++) {
        bool together = other->first_step <= life.last_step && life.first_step <= other->last_step;
        size_t end = other->offset + other->bytes;
        if (together && other->offset < life.offset + life.bytes && end > life.offset)
            life.offset = end;
    }
    for (; count > 0 && lives[count - 1].offset > life.offset; count--)
        lives[count] = lives[count - 1];
    lives[count] = life;
}

static void settle(dnt_program *program, int index, size_t offset, size_t bytes) {
    program->buffers[index].offset = offset;
    program->buffers[index].bytes = bytes;
    if (offset + bytes > program->arena_bytes) program->arena_bytes = offset + bytes;
}

dnt_status dnt_place_buffers(dnt_program *program) {
    lifetime *lives = calloc(program->buffer_count, sizeof *lives);
    if (!lives) return DNT_OUT_OF_MEMORY;
    find_lifetimes(program, lives);
    int passing = 0;
    for (int i = 0; i < program->buffer_count; i++) {
        if (lives[i].lasts)
            settle(program, i, program->arena_bytes,
                   lives[i].bytes * program->target.largest_batch);
        else if (lives[i].is_used)
            lives[passing++] = lives[i];
    }
    qsort(lives, passing, sizeof *lives, larger_first);
    for (int i = 0; i < passing; i++)
        place_in_gap(lives, i);
    /* These are packed for the pictures in hand, so that a short batch stays in the cache. */
    size_t start = program->arena_bytes, batch = program->target.batch;
    for (const lifetime *life = lives; life < lives + passing; life++)
        settle(program, life->buffer, start + life->offset * batch, life->bytes * batch);
    free(lives);
    return DNT_OK;
}
