/* 3x3 convolutions with a quarter of the multiplications. An item of work is a block of tiles and a
 * panel of outputs; the panels of a block share its transformed input.
 *
 * The filter is transformed as it is needed, a chunk of inputs and a row of cells at a time.
 * Stored, it would be four times as large, and a small picture's layers would wait for it to
 * arrive. */
#include "core/parts.h"
#include "cpu/fast/epilogue.h"
#include "cpu/fast/filter.h"

#include <string.h>

enum {
    CHUNK = 64,
    SKEW = 16 /* floats between cells, so that they do not compete for one set of the cache */
};

typedef struct {
    const dnt_task *task;
    dnt_filter filter;
    dnt_tensor result;
    int across, down, tiles; /* in a picture's row and column, and in all */
    int block, panels, chunk;
    /* In scratch memory, the input is [chunk][cell][tile][channel], the filter
     * [cell][input][output] and the sums [cell][tile][output]. */
    size_t input_cell, filter_cell, sums_cell, offsets[CHUNK];
    size_t zeros, input, filter_row, sums, tile, scratch_floats;
} plan;

typedef struct {
    int n;
    dnt_region region;
} tile;

bool dnt_winograd_can_run(const dnt_task *task) {
    const dnt_convolution_op *op = &task->op.convolution;
    return op->window.size == 3 && op->window.stride_x == 1 && op->window.stride_y == 1 &&
           op->window.dilation == 1 && op->filter.groups == 1 && op->lead_count == 0 &&
           op->filter.padded_inputs % DNT_CHANNEL_PACK == 0;
}

/* By the layer alone, so that a picture's bits are the same in any batch and on any processor. */
bool dnt_winograd_pays(const dnt_task *task) {
    dnt_filter_shape shape = task->op.convolution.filter;
    dnt_tensor result = dnt_convolved(task);
    return shape.inputs >= 16 && shape.outputs >= 32 && result.w >= 6 && result.h >= 6;
}

/* A larger block repays the filter's transform better, and takes more scratch memory. */
static void choose_block(plan *p, int threads) {
    enum { FEWEST_TILES = 16, MOST_TILES = 56, MOST_FLOATS = 3 << 18 };
    int most =
        dnt_min(dnt_max(MOST_FLOATS / DNT_CELLS / p->filter.depth, FEWEST_TILES), MOST_TILES);
    int blocks = dnt_divide_up(p->tiles, most), rows = dnt_fast_kernels->rows;
    if (threads > 1) blocks = dnt_max(blocks, dnt_divide_up(2 * threads, p->panels));
    p->block = dnt_min(dnt_round_up(dnt_divide_up(p->tiles, blocks), rows), p->tiles);
}

static void lay_out_scratch(plan *p) {
    size_t used = 0, panel = p->filter.panel;
    p->input_cell = (size_t)p->block * p->chunk + SKEW;
    p->filter_cell = p->chunk * panel + SKEW;
    p->sums_cell = p->block * panel + SKEW;
    p->zeros = dnt_lay_out(&used, p->filter.depth + panel);
    p->input =
        dnt_lay_out(&used, dnt_divide_up(p->filter.depth, p->chunk) * p->input_cell * DNT_CELLS);
    p->filter_row = dnt_lay_out(&used, DNT_CELL_SIDE * p->filter_cell);
    p->sums = dnt_lay_out(&used, DNT_CELLS * p->sums_cell);
    p->tile = dnt_lay_out(&used, DNT_TILE_SIDE * DNT_TILE_SIDE * panel);
    p->scratch_floats = used;
}

static tile find_tile(const plan *p, int index) {
    int row = index / p->across, x = index % p->across * DNT_TILE_SIDE,
        y = row % p->down * DNT_TILE_SIDE;
    return (tile){
        row / p->down,
        {x, y, dnt_min(DNT_TILE_SIDE, p->result.w - x), dnt_min(DNT_TILE_SIDE, p->result.h - y)}};
}

static void find_cells(const plan *p, tile t, float *zeros, float *cells[DNT_CELLS]) {
    dnt_tensor input = p->task->inputs[0];
    dnt_area picture = dnt_area_of(input, t.n);
    int pad = p->task->op.convolution.window.pad, left = t.region.x - pad, top = t.region.y - pad;
    for (int y = top; y < top + DNT_CELL_SIDE; y++)
        for (int x = left; x < left + DNT_CELL_SIDE; x++)
            *cells++ = x >= 0 && x < input.w && y >= 0 && y < input.h
                           ? dnt_area_from(picture, x, y, 0).start
                           : zeros;
}

static void transform_block(const plan *p, float *scratch, int first, int tiles) {
    int depth = p->filter.depth;
    for (int i = 0; i < tiles; i++) {
        float *cells[DNT_CELLS], *target = scratch + p->input + (size_t)i * p->chunk;
        find_cells(p, find_tile(p, first + i), scratch + p->zeros, cells);
        for (int c = 0; c < depth; c += p->chunk, target += DNT_CELLS * p->input_cell)
            dnt_fast_kernels->transform_input(cells, c, dnt_min(c + p->chunk, depth), target,
                                              p->input_cell);
    }
}

/* Adds one chunk's products to the sums. Each fetches a 36th of the next chunk's weights. */
static void multiply_chunk(const plan *p, float *scratch, int tiles, int channel, int first) {
    const dnt_filter *filter = &p->filter;
    int width = dnt_panel_width(filter, channel), depth = dnt_min(p->chunk, filter->depth - first);
    size_t tap_step = (size_t)filter->depth * width, floats = (size_t)depth * width;
    const float *weights =
        filter->weights + dnt_weights_before(filter, channel) + (size_t)first * width;
    const float *upcoming = weights + floats + (first + depth < filter->depth ? 0 : 8 * tap_step);
    bool is_last = first + depth == filter->depth && channel + width >= filter->channels;
    dnt_product_job job = {
        .input = {scratch + p->input + first / p->chunk * p->input_cell * DNT_CELLS,
                  .pixel = p->chunk},
        .output = {scratch + p->sums, .pixel = width},
        .width = tiles,
        .height = 1,
        .channels = width,
        .terms = depth,
        .offsets = p->offsets,
        .biases = first == 0 ? scratch + p->zeros : NULL,
        .rectifier = dnt_rectifier_of(DNT_LINEAR),
        .upcoming_floats = is_last ? 0 : floats / 4};
    for (int cell = 0; cell < DNT_CELLS; cell++) {
        if (cell % DNT_CELL_SIDE == 0)
            dnt_fast_kernels->transform_filter(weights, tap_step, (int)floats, cell / DNT_CELL_SIDE,
                                               scratch + p->filter_row, p->filter_cell);
        job.weights = scratch + p->filter_row + cell % DNT_CELL_SIDE * p->filter_cell;
        job.upcoming = upcoming + cell / 4 * tap_step + cell % 4 * floats / 4;
        dnt_fast_kernels->multiply(&job);
        job.input.start += p->input_cell;
        job.output.start += p->sums_cell;
    }
}

static void compute_panel(const plan *p, float *scratch, int first, int tiles, int channel) {
    for (int input = 0; input < p->filter.depth; input += p->chunk)
        multiply_chunk(p, scratch, tiles, channel, input);
    size_t width = dnt_panel_width(&p->filter, channel);
    int channels = dnt_min((int)width, p->filter.channels - channel);
    dnt_area sums = {scratch + p->tile, width, DNT_TILE_SIDE * width};
    for (int i = 0; i < tiles; i++) {
        tile t = find_tile(p, first + i);
        dnt_fast_kernels->transform_output(scratch + p->sums + i * width, p->sums_cell,
                                           p->filter.biases + channel, channels, sums);
        dnt_finish_region(p->task, sums, t.n, t.region, channel, channels);
    }
}

static void work(const void *context, dnt_worker *worker) {
    const plan *p = context;
    float *scratch = worker->scratch;
    memset(scratch + p->zeros, 0, (p->filter.depth + p->filter.panel) * sizeof(float));
    int transformed = -1;
    for (size_t item; dnt_next_item(worker, &item);) {
        int first = (int)(item / p->panels) * p->block, tiles = dnt_min(p->block, p->tiles - first);
        if (first != transformed) transform_block(p, scratch, first, tiles);
        transformed = first;
        compute_panel(p, scratch, first, tiles, (int)(item % p->panels) * p->filter.panel);
    }
}

dnt_status dnt_convolve_by_winograd(dnt_seat *seat, const dnt_task *task) {
    plan p = {.task = task,
              .filter = dnt_packed_filter(task->op.convolution.filter,
                                          task->constants[DNT_MAIN_CONSTANT]),
              .result = dnt_convolved(task)};
    p.across = dnt_divide_up(p.result.w, DNT_TILE_SIDE);
    p.down = dnt_divide_up(p.result.h, DNT_TILE_SIDE);
    p.tiles = p.result.n * p.down * p.across;
    p.panels = dnt_divide_up(p.filter.channels, p.filter.panel);
    p.chunk = dnt_min(CHUNK, dnt_round_up(p.filter.depth, dnt_fast_kernels->lanes));
    for (int i = 0; i < p.chunk; i++)
        p.offsets[i] = i;
    int threads = dnt_threads_for(dnt_count_flops(task) / 4);
    choose_block(&p, threads);
    lay_out_scratch(&p);
    size_t items = (size_t)dnt_divide_up(p.tiles, p.block) * p.panels;
    return dnt_compute(seat, (dnt_shared_job){work, &p, items, p.scratch_floats * sizeof(float),
                                              .most_threads = threads});
}
