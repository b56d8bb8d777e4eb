/* Gives each buffer its memory, which another may take after its last reader. */
#include "passes/program.h"

#include <stdlib.h>

static void resolve(const dnt_plan *plan, dnt_view *view) {
    while (view->buffer != DNT_NO_BUFFER && plan->buffers[view->buffer].parent != DNT_NO_BUFFER) {
        view->channel += plan->buffers[view->buffer].parent_channel;
        view->buffer = plan->buffers[view->buffer].parent;
    }
}

/* Steps are visited last to first, so a buffer that is in use by now has a later reader. */
static bool in_use(const dnt_buffer *buffer) {
    return buffer->bytes > 0;
}

static void use(dnt_plan *plan, dnt_view view, int step, bool keep) {
    if (view.buffer == DNT_NO_BUFFER) return;
    dnt_buffer *buffer = &plan->buffers[view.buffer];
    if (!in_use(buffer)) buffer->last_step = step;
    buffer->first_step = step;
    buffer->kept |= keep;
    buffer->bytes = (size_t)buffer->pixels * buffer->pitch * dnt_type_bytes(plan->type);
}

static void use_step(dnt_plan *plan, int index) {
    const dnt_step *step = &plan->steps[index];
    use(plan, step->in, index, step->side);
    use(plan, step->other, index, step->side);
    use(plan, step->out, index, step->side);
}

static void find_lifetimes(const dnt_graph *graph, dnt_plan *plan) {
    use(plan, dnt_view_of(plan, dnt_last_head(graph)), plan->step_count, true);
    for (int i = plan->step_count - 1; i >= 0; i--) {
        plan->steps[i].side = !in_use(&plan->buffers[plan->steps[i].out.buffer]);
        if (!plan->steps[i].side) use_step(plan, i);
    }
    for (int i = 0; i < plan->step_count; i++)
        if (plan->steps[i].side) use_step(plan, i);
    for (int i = DNT_NETWORK_INPUT; i < graph->count; i++)
        if (i < 0 || graph->layers[i].kind == DNT_LAYER_HEAD)
            use(plan, dnt_view_of(plan, i), 0, true);
}

static int larger_first(const void *a, const void *b) {
    const dnt_buffer *first = *(dnt_buffer *const *)a, *second = *(dnt_buffer *const *)b;
    if (first->bytes != second->bytes) return first->bytes > second->bytes ? -1 : 1;
    return first < second ? -1 : first > second;
}

/* Puts buffers[count] in the lowest gap that is free all its life. Those before it are placed, and
 * are kept in the order of their offsets. */
static void place(dnt_buffer **buffers, int count) {
    dnt_buffer *buffer = buffers[count];
    for (int i = 0; i < count; i++) {
        const dnt_buffer *other = buffers[i];
        bool together =
            other->first_step <= buffer->last_step && buffer->first_step <= other->last_step;
        size_t end = other->offset + dnt_align(other->bytes);
        if (together && other->offset < buffer->offset + buffer->bytes && end > buffer->offset)
            buffer->offset = end;
    }
    for (; count > 0 && buffers[count - 1]->offset > buffer->offset; count--)
        buffers[count] = buffers[count - 1];
    buffers[count] = buffer;
}

dnt_status dnt_place_buffers(const dnt_graph *graph, dnt_plan *plan) {
    for (int i = 0; i <= graph->count; i++)
        resolve(plan, &plan->views[i]);
    for (dnt_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        resolve(plan, &step->in);
        resolve(plan, &step->other);
        resolve(plan, &step->out);
    }
    find_lifetimes(graph, plan);

    dnt_buffer **reused = calloc(plan->buffer_count, sizeof(dnt_buffer *));
    if (!reused) return DNT_OUT_OF_MEMORY;
    int count = 0;
    for (dnt_buffer *buffer = plan->buffers; buffer < plan->buffers + plan->buffer_count;
         buffer++) {
        if (buffer->kept) {
            buffer->offset = plan->kept_bytes;
            plan->kept_bytes += dnt_align(buffer->bytes);
        } else if (in_use(buffer)) {
            reused[count++] = buffer;
        }
    }
    qsort(reused, count, sizeof(dnt_buffer *), larger_first);
    for (int i = 0; i < count; i++)
        place(reused, i);
    for (int i = 0; i < count; i++) {
        size_t end = reused[i]->offset + dnt_align(reused[i]->bytes);
        if (end > plan->reused_bytes) plan->reused_bytes = end;
    }
    free(reused);
    return DNT_OK;
}
