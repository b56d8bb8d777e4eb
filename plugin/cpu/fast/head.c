/* A head's whole output, as darknet's layer holds it. Nearly all of it is logistic scores. */
#include "cpu/fast/fast.h"

#include <string.h>

enum { CELLS_IN_ITEM = 64, WORK_A_VALUE = 100 };

typedef struct {
    const dnt_head_input *input;
    float *output;
    int cells, blocks; /* of a picture */
} plan;

static void activate_cells(const dnt_head *head, int entry, float *values, int count) {
    if (entry >= dnt_objectness_entry(head) && !head->new_coords)
        dnt_fast_kernels->activate(DNT_LOGISTIC, (dnt_area){.start = values}, 1, 1, count);
    else
        for (int i = 0; i < count; i++)
            values[i] = dnt_activate_entry(head, entry, values[i]);
}

static void work(const void *context, dnt_worker *worker) {
    const plan *p = context;
    const dnt_head_input *input = p->input;
    size_t entries = dnt_head_entries(&input->head), channels = entries * input->head.anchors;
    float values[CELLS_IN_ITEM] = {0};
    for (size_t item; dnt_next_item(worker, &item);) {
        size_t picture = item / p->blocks, first = item % p->blocks * CELLS_IN_ITEM;
        int count = dnt_min(CELLS_IN_ITEM, p->cells - (int)first);
        const float *raw =
            (const float *)input->data + picture * input->picture_step + first * input->cell_step;
        for (size_t channel = 0; channel < channels; channel++, raw += input->channel_step) {
            for (int i = 0; i < count; i++)
                values[i] = raw[(size_t)i * input->cell_step];
            activate_cells(&input->head, (int)(channel % entries), values, count);
            memcpy(p->output + (picture * channels + channel) * p->cells + first, values,
                   count * sizeof *values);
        }
    }
}

dnt_status dnt_fast_activate_head(const dnt_head_input *input, int batch, void *output,
                                  dnt_type output_type, dnt_stream stream) {
    const dnt_head *head = &input->head;
    if (input->type != DNT_F32 || output_type != DNT_F32 || dnt_has_softmax(head) ||
        head->kind == DNT_REGION_INTERLEAVED)
        return dnt_reference_backend()->detection->activate_head(input, batch, output, output_type,
                                                                 stream);
    plan p = {input, output, .cells = head->width * head->height};
    p.blocks = dnt_divide_up(p.cells, CELLS_IN_ITEM);
    int threads = dnt_threads_for((double)dnt_head_floats(head) * batch * WORK_A_VALUE);
    return dnt_compute(
        NULL, (dnt_shared_job){work, &p, (size_t)batch * p.blocks, .most_threads = threads});
}
