#include "tune/workbench.h"

#include "engine/noise.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    RUN = 1 << 18, /* values that are downloaded together */
    MOST_RUNS = 16,
    NOISE_PERIOD = 64 * 4093 /* at most a run; the prime keeps rows and pictures apart */
};

/* The values from the view's first channel to the end of its last pack. */
static size_t extent_of(dnt_tensor tensor) {
    return (size_t)(dnt_pixels(tensor) - 1) * tensor.pitch +
           dnt_round_up(tensor.c, DNT_CHANNEL_PACK);
}

static size_t bytes_of(dnt_tensor tensor) {
    return extent_of(tensor) * dnt_type_bytes(tensor.type);
}

dnt_status dnt_workbench_open(dnt_workbench *bench, const dnt_network *network) {
    *bench = (dnt_workbench){.network = network};
    size_t largest = 0, largest_following = 0;
    for (int i = 0; i < network->program.step_count; i++) {
        dnt_task task = dnt_network_task(network, i);
        largest = MAX(largest, bytes_of(task.output));
        if (dnt_has_follower(&task.op))
            largest_following = MAX(largest_following, bytes_of(task.follower_output));
    }
    bench->expected = malloc(sizeof(float) * MOST_RUNS * RUN);
    bench->actual = malloc(sizeof(float) * RUN);
    if (!bench->expected || !bench->actual) return DNT_OUT_OF_MEMORY;
    DNT_TRY(network->backend->operators->transfer_open(&bench->transfer));
    largest = dnt_align(largest);
    DNT_TRY(network->backend->memory->allocate(DNT_DEVICE_MEMORY, largest + largest_following,
                                               (void **)&bench->output));
    bench->follower_output = bench->output + largest;
    return DNT_OK;
}

void dnt_workbench_close(dnt_workbench *bench) {
    bench->network->backend->memory->release(DNT_DEVICE_MEMORY, bench->output);
    bench->network->backend->operators->transfer_close(bench->transfer);
    free(bench->expected);
    free(bench->actual);
}

dnt_status dnt_spread_noise(const dnt_workbench *bench) {
    const dnt_network *network = bench->network;
    const dnt_backend *backend = network->backend;
    size_t size = dnt_type_bytes(network->input.type), bytes = network->program.arena_bytes;
    size_t count = MIN(NOISE_PERIOD, bytes / size);
    dnt_seed seed = 1;
    for (size_t i = 0; i < count; i++)
        bench->actual[i] = dnt_random_between(&seed, -1, 1);
    DNT_TRY(backend->operators->upload(bench->transfer, network->arena, network->input.type,
                                       bench->actual, count, network->stream));
    for (size_t done = count * size; done < bytes; done *= 2)
        DNT_TRY(backend->memory->copy(network->arena + done, network->arena,
                                      MIN(done, bytes - done), network->stream));
    return backend->streams->finish(network->stream);
}

dnt_task dnt_workbench_task(const dnt_workbench *bench, int step) {
    dnt_task task = dnt_network_task(bench->network, step);
    task.output.data = bench->output;
    if (dnt_has_follower(&task.op)) task.follower_output.data = bench->follower_output;
    return task;
}

static dnt_status run_afresh(const dnt_workbench *bench, const dnt_task *task, dnt_tensor result) {
    const dnt_backend *backend = bench->network->backend;
    dnt_stream stream = bench->network->stream;
    *task->overflow = 0;
    DNT_TRY(backend->memory->clear(result.data, bytes_of(result), stream));
    DNT_TRY(backend->execution->run(task, stream));
    return backend->streams->finish(stream);
}

typedef struct {
    size_t count, length, last_start;
} runs;

static runs runs_of(dnt_tensor tensor) {
    size_t extent = extent_of(tensor), length = MIN(extent, RUN);
    return (runs){MIN((extent + RUN - 1) / RUN, MOST_RUNS), length, extent - length};
}

static size_t start_of(runs all, size_t run) {
    return all.count > 1 ? all.last_start * run / (all.count - 1) : 0;
}

static dnt_status download_run(const dnt_workbench *bench, dnt_tensor tensor, size_t run,
                               float *values) {
    runs all = runs_of(tensor);
    const char *start = (char *)tensor.data + start_of(all, run) * dnt_type_bytes(tensor.type);
    const dnt_backend *backend = bench->network->backend;
    dnt_stream stream = bench->network->stream;
    if (tensor.type != DNT_I8)
        return backend->operators->download(bench->transfer, values, start, tensor.type, all.length,
                                            stream);
    DNT_TRY(backend->memory->copy(values, start, all.length, stream));
    DNT_TRY(backend->streams->finish(stream));
    /* From the end, so that no float lands on a byte that is still to be read. */
    for (size_t i = all.length; i-- > 0;)
        values[i] = (float)((const int8_t *)values)[i] * tensor.scale;
    return DNT_OK;
}

/* Kernels add in different orders, which can move an int8 by a step, and a follower's by a few.
 * Padding channels need only be finite. False for NaN. */
static bool run_agrees(dnt_tensor tensor, size_t run, const float *actual, const float *expected,
                       float step) {
    runs all = runs_of(tensor);
    float tolerance = tensor.type == DNT_F16 ? 4e-3f : 2e-4f;
    int padded = dnt_round_up(tensor.c, DNT_CHANNEL_PACK);
    int channel = (int)(start_of(all, run) % tensor.pitch);
    for (size_t i = 0; i < all.length; i++) {
        if (!(fabsf(actual[i] - expected[i]) <=
              2.5f * step + tolerance * (1 + fabsf(expected[i]))) &&
            !(channel >= tensor.c && channel < padded && isfinite(actual[i])))
            return false;
        if (++channel == tensor.pitch) channel = 0;
    }
    return true;
}

static dnt_status compare_result(const dnt_workbench *bench, dnt_task task, dnt_kernel other,
                                 dnt_tensor result, bool *agree) {
    size_t count = runs_of(result).count;
    DNT_TRY(run_afresh(bench, &task, result));
    for (size_t run = 0; run < count; run++)
        DNT_TRY(download_run(bench, result, run, bench->expected + run * RUN));
    task.kernel = other;
    DNT_TRY(run_afresh(bench, &task, result));
    *agree = !*task.overflow;
    for (size_t run = 0; run < count && *agree; run++) {
        DNT_TRY(download_run(bench, result, run, bench->actual));
        *agree = run_agrees(result, run, bench->actual, bench->expected + run * RUN,
                            fmaxf(result.scale, task.output.scale));
    }
    return DNT_OK;
}

dnt_status dnt_compare_kernels(const dnt_workbench *bench, dnt_task task, dnt_kernel other,
                               bool *agree) {
    dnt_tensor results[DNT_MOST_OUTPUTS];
    *agree = true;
    for (int i = 0, count = dnt_results_of(&task, results); i < count && *agree; i++)
        DNT_TRY(compare_result(bench, task, other, results[i], agree));
    return DNT_OK;
}
