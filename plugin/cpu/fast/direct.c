/* Convolutions as they are defined. An item of work is a region of the result and a slice of its
 * channels. The region's input is put into a patch with the padding around it, so that the kernels
 * test no bounds. A lead writes the patch of the next stage, so that its result stays in the cache;
 * neighbouring regions compute their common border twice. */
#include "core/parts.h"
#include "cpu/fast/epilogue.h"
#include "cpu/fast/filter.h"

#include <string.h>

enum {
    REGION_BYTES = 192 << 10, /* within any second cache, beside a panel of weights */
    SLICE_BYTES = 16 << 10,   /* within any first one */
    SMALL_REGION = 256,       /* pixels; a smaller one hardly repays fetching the weights */
    SMALLEST_REGION = 16,
    ITEMS_A_THREAD = 4
};

typedef struct {
    dnt_filter filter;
    dnt_window window;
    dnt_activation activation;
    dnt_tensor input; /* only the first stage's has memory */
    int pitch;        /* of its patch */
    size_t patch;     /* where in scratch memory */
} stage;

typedef struct {
    const dnt_task *task;
    stage stages[DNT_MOST_LEADS + 1];
    int last, most_terms; /* scratch memory starts with the terms' offsets */
    dnt_tensor result;
    int unit;         /* regions are multiples of it, so that none splits a pool's window */
    int across, down; /* regions in a picture */
    int slice, slices;
    bool needs_epilogue;
    size_t sums, scratch_floats;
} plan;

/* Padding included. */
static dnt_region region_read(dnt_window window, dnt_region region) {
    int reach = (window.size - 1) * window.dilation + 1;
    return (dnt_region){region.x * window.stride_x - window.pad,
                        region.y * window.stride_y - window.pad,
                        (region.width - 1) * window.stride_x + reach,
                        (region.height - 1) * window.stride_y + reach};
}

static dnt_region clipped(dnt_region region, dnt_tensor tensor) {
    int x = dnt_max(region.x, 0), y = dnt_max(region.y, 0);
    int width = dnt_min(region.x + region.width, tensor.w) - x,
        height = dnt_min(region.y + region.height, tensor.h) - y;
    return width > 0 && height > 0 ? (dnt_region){x, y, width, height}
                                   : (dnt_region){region.x, region.y, 0, 0};
}

static bool is_whole(dnt_region part, dnt_region whole) {
    return part.width == whole.width && part.height == whole.height;
}

/* ---- Planning ---- */

/* Vectors are not to straddle cache lines, nor a tile's pixels to compete for one set of them. */
static int patch_pitch(int channels) {
    enum { FLOATS_IN_LINE = 16, FLOATS_AROUND_THE_SETS = 256 };
    if (channels <= DNT_CHANNEL_PACK) return DNT_CHANNEL_PACK;
    int pitch = dnt_round_up(channels, dnt_max(dnt_fast_kernels->lanes, DNT_CHANNEL_PACK));
    return pitch % FLOATS_AROUND_THE_SETS ? pitch : pitch + FLOATS_IN_LINE;
}

static void add_stages(plan *p) {
    dnt_task parts[DNT_MOST_PARTS];
    p->last = dnt_take_apart(p->task, parts) - 1;
    for (int i = 0; i <= p->last; i++) {
        const dnt_convolution_op *op = &parts[i].op.convolution;
        dnt_tensor input = parts[i].inputs[0];
        p->stages[i] =
            (stage){dnt_packed_filter(op->filter, parts[i].constants[DNT_MAIN_CONSTANT]),
                    op->window, op->activation, input,
                    .pitch = input.pitch < DNT_CHANNEL_PACK ? input.pitch : patch_pitch(input.c)};
        p->most_terms = dnt_max(p->most_terms, dnt_count_terms(&p->stages[i].filter));
    }
}

/* As many panels as stay in the first cache. A second slice would have the leads run again. */
static void choose_slices(plan *p) {
    const dnt_filter *filter = &p->stages[p->last].filter;
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): every task has a last stage
    size_t panels = SLICE_BYTES / sizeof(float) / dnt_weights_before(filter, filter->panel);
    p->slice = p->last > 0 || dnt_is_depthwise(filter->shape)
                   ? filter->channels
                   : dnt_round_up(dnt_max((int)panels, 1) * filter->panel, DNT_CHANNEL_PACK);
    p->slice = dnt_min(p->slice, filter->channels);
    p->slices = dnt_divide_up(filter->channels, p->slice);
}

static dnt_region largest_region(const plan *p) {
    return (dnt_region){0, 0, dnt_divide_up(p->result.w / p->unit, p->across) * p->unit,
                        dnt_divide_up(p->result.h / p->unit, p->down) * p->unit};
}

/* Returns the floats that a region touches, which includes an input that needs no patch. */
static size_t lay_out_scratch(plan *p) {
    dnt_region region = largest_region(p);
    size_t used = 0;
    dnt_lay_out(&used, p->most_terms * sizeof(size_t) / sizeof(float));
    if (p->needs_epilogue)
        p->sums = dnt_lay_out(&used, (size_t)region.width * region.height * patch_pitch(p->slice));
    for (int i = p->last; i >= 0; i--) {
        stage *s = &p->stages[i];
        p->scratch_floats = used;
        region = region_read(s->window, region);
        s->patch = dnt_lay_out(&used, (size_t)region.width * region.height * s->pitch);
        region = clipped((dnt_region){0, 0, region.width, region.height}, s->input);
    }
    if (!dnt_is_pointwise(p->stages->window)) p->scratch_floats = used;
    return used;
}

static void divide_for_the_cache(plan *p) {
    p->across = p->down = 1;
    for (dnt_region region = largest_region(p); lay_out_scratch(p) * sizeof(float) > REGION_BYTES &&
                                                region.width * region.height > SMALL_REGION;
         region = largest_region(p)) {
        int *count = region.width > 8 * region.height ? &p->across : &p->down;
        *count *= 2;
    }
}

/* Each thread is to get as many items as the others. Leads make small regions dear. */
static void divide_for_threads(plan *p, int threads) {
    int each_row = p->result.n * p->across * p->slices;
    int wanted = dnt_max(p->down * each_row, threads * (p->last > 0 ? 1 : ITEMS_A_THREAD));
    int most = dnt_min(p->result.h / p->unit,
                       dnt_divide_up(p->result.h * largest_region(p).width, SMALLEST_REGION));
    if (p->down * each_row < 2 * ITEMS_A_THREAD * threads)
        p->down =
            dnt_max(p->down, dnt_min(dnt_divide_up(dnt_round_up(wanted, threads), each_row), most));
    lay_out_scratch(p);
}

/* ---- Running ---- */

static void clear_border(dnt_area patch, dnt_region whole, dnt_region inside) {
    size_t left = (inside.x - whole.x) * patch.pixel, right = left + inside.width * patch.pixel;
    for (int y = 0; y < whole.height; y++) {
        float *row = patch.start + y * patch.row;
        if (whole.y + y < inside.y || whole.y + y >= inside.y + inside.height) {
            memset(row, 0, patch.row * sizeof *row);
        } else {
            memset(row, 0, left * sizeof *row);
            memset(row + right, 0, (patch.row - right) * sizeof *row);
        }
    }
}

static void copy_pixels(dnt_area to, dnt_area from, dnt_region region, int channels) {
    if (to.pixel == from.pixel && to.pixel <= (size_t)channels) {
        for (int y = 0; y < region.height; y++)
            memcpy(to.start + y * to.row, from.start + y * from.row,
                   region.width * to.pixel * sizeof(float));
        return;
    }
    dnt_fast_kernels->finish(&(dnt_epilogue){from, .output = to, region.width, region.height,
                                             channels, dnt_rectifier_of(DNT_LINEAR)});
}

static void list_offsets(const stage *s, dnt_area input, size_t *offsets) {
    for (int y = 0; y < s->window.size; y++)
        for (int x = 0; x < s->window.size; x++) {
            size_t tap = (y * input.row + x * input.pixel) * s->window.dilation;
            for (int c = 0; c < s->filter.depth; c++)
                *offsets++ = tap + c;
        }
}

/* Channels [first, end) of the stage, whose first goes to the start of `output`. */
static void multiply(const stage *s, size_t *offsets, dnt_area input, dnt_area output,
                     dnt_region region, int first, int end, dnt_activation activation) {
    const dnt_filter *filter = &s->filter;
    dnt_window window = s->window;
    bool is_depthwise = dnt_is_depthwise(filter->shape);
    int at_once = filter->shape.groups > 1 && !is_depthwise ? filter->panel : end - first;
    list_offsets(s, input, offsets);
    for (int channel = first; channel < end; channel += at_once) {
        int next = dnt_min(channel + at_once, end);
        dnt_product_job job = {
            .input = {input.start + dnt_first_input(filter, channel), input.pixel * window.stride_x,
                      input.row * window.stride_y},
            .output = dnt_area_from(output, 0, 0, channel - first),
            .width = region.width,
            .height = region.height,
            .channels = next - channel,
            .terms = dnt_count_terms(filter),
            .offsets = offsets,
            .weights = filter->weights + dnt_weights_before(filter, channel),
            .biases = filter->biases + channel,
            .rectifier = dnt_rectifier_of(activation),
            .upcoming = filter->weights + dnt_weights_before(filter, next),
            .upcoming_floats =
                dnt_weights_before(filter, dnt_min(at_once, filter->channels - next))};
        (is_depthwise ? dnt_fast_kernels->multiply_depthwise : dnt_fast_kernels->multiply)(&job);
    }
}

/* What a stage reads to make that region of its result. */
static dnt_area gather_input(const plan *p, const stage *s, float *scratch, int n,
                             dnt_region region) {
    dnt_region read = region_read(s->window, region), inside = clipped(read, s->input);
    bool is_first = s == p->stages;
    if (is_first && is_whole(inside, read))
        return dnt_area_from(dnt_area_of(s->input, n), read.x, read.y, 0);

    dnt_area patch = {scratch + s->patch, s->pitch, (size_t)read.width * s->pitch};
    if (!is_whole(inside, read)) clear_border(patch, read, inside);
    if (inside.width == 0) return patch;
    dnt_area interior = dnt_area_from(patch, inside.x - read.x, inside.y - read.y, 0);
    if (is_first) {
        copy_pixels(interior, dnt_area_from(dnt_area_of(s->input, n), inside.x, inside.y, 0),
                    inside, dnt_in_packs(s->input.c));
        return patch;
    }
    const stage *lead = s - 1;
    multiply(lead, (size_t *)scratch, gather_input(p, lead, scratch, n, inside), interior, inside,
             0, lead->filter.channels, lead->activation);
    dnt_complete_activation(lead->activation, interior, inside, lead->filter.channels);
    return patch;
}

static void compute_slice(const plan *p, float *scratch, dnt_area input, int n, dnt_region region,
                          int first) {
    const stage *s = &p->stages[p->last];
    int end = dnt_min(first + p->slice, s->filter.channels);
    if (!p->needs_epilogue) {
        dnt_area output = dnt_area_from(dnt_area_of(p->task->output, n), region.x, region.y, first);
        multiply(s, (size_t *)scratch, input, output, region, first, end, s->activation);
        return;
    }
    size_t pitch = patch_pitch(p->slice);
    dnt_area sums = {scratch + p->sums, pitch, region.width * pitch};
    multiply(s, (size_t *)scratch, input, sums, region, first, end, DNT_LINEAR);
    dnt_finish_region(p->task, sums, n, region, first, end - first);
}

static dnt_region find_region(const plan *p, int column, int row) {
    int columns = p->result.w / p->unit, rows = p->result.h / p->unit;
    int x = columns * column / p->across * p->unit, y = rows * row / p->down * p->unit;
    return (dnt_region){x, y, columns * (column + 1) / p->across * p->unit - x,
                        rows * (row + 1) / p->down * p->unit - y};
}

/* A thread's items mostly follow each other, so the slices of a region share its patch. */
static void work(const void *context, dnt_worker *worker) {
    const plan *p = context;
    dnt_area input = {0};
    for (size_t item, gathered = SIZE_MAX; dnt_next_item(worker, &item);) {
        size_t index = item / p->slices, row = index / p->across;
        int n = (int)(row / p->down);
        dnt_region region = find_region(p, (int)(index % p->across), (int)(row % p->down));
        if (region.width == 0 || region.height == 0) continue;
        if (index != gathered)
            input = gather_input(p, &p->stages[p->last], worker->scratch, n, region);
        gathered = index;
        compute_slice(p, worker->scratch, input, n, region, (int)(item % p->slices) * p->slice);
    }
}

dnt_status dnt_convolve_directly(dnt_seat *seat, const dnt_task *task) {
    const dnt_convolution_op *op = &task->op.convolution;
    plan p = {.task = task,
              .result = dnt_convolved(task),
              .unit = op->ending == DNT_THEN_POOL ? 2 : 1,
              .needs_epilogue = op->ending != DNT_THEN_STORE || task->input_count > 1 ||
                                !dnt_is_rectifier(op->activation)};
    int threads = dnt_threads_for(dnt_count_flops(task) / 2);
    add_stages(&p);
    choose_slices(&p);
    divide_for_the_cache(&p);
    if (threads > 1) divide_for_threads(&p, threads);
    size_t items = (size_t)p.result.n * p.down * p.across * p.slices;
    return dnt_compute(seat, (dnt_shared_job){work, &p, items, p.scratch_floats * sizeof(float),
                                              .most_threads = threads});
}
