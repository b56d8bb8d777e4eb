#include "command/run.h"

#include "command/gpu_jpeg.h"
#include "core/thread_pool.h"

#include <string.h>
#include <sys/param.h>

enum {
    GPU_DETECTORS = 3, /* one uploads, one computes, one fills the gaps */
    MEDIUM_JOB = 256,  /* pictures that repay a second program, for batches */
    LARGE_JOB = 4000,  /* and the start of nvJPEG */
    WHILE_NVJPEG_LOADS = 2000
};

static dnt_status open_model(const arguments *a, run *r) {
    r->options.batch = MAX(a->options.batch, 1);
    TRY(from_library(dnt_open(a->cfg, a->weights, &r->options, &r->detector)));
    bool on_gpu = dnt_get(r->detector, DNT_MODE) != DNT_CPU;
    /* Batches depend on the number of pictures alone, so that a job gives the same bits on every
     * run. A stream gets none: no frame should wait for the next. */
    dnt_options options = r->options;
    options.batch = r->total >= LARGE_JOB ? 16 : 8;
    dnt_detector *batched;
    if (on_gpu && !a->options.batch && r->total >= MEDIUM_JOB &&
        dnt_share(r->detector, &options, &batched) == DNT_OK) {
        dnt_close(r->detector);
        r->detector = batched;
        r->options = options;
    }
    /* The extra ones decode while others wait for the card. */
    r->workers = dnt_count_cores() + (on_gpu ? GPU_DETECTORS : 0);
    r->workers = MIN(r->workers, MOST_WORKERS);
    if (r->total >= 0 && r->total < r->workers) r->workers = (int)r->total;
    r->detectors = on_gpu ? MIN(r->workers, GPU_DETECTORS) : r->workers;
    return DNT_OK;
}

static dnt_status choose_decoder(const char *asked, run *r) {
    if (asked ? strcmp(asked, "stb") == 0 : r->total < LARGE_JOB) return DNT_OK;
    if (dnt_get(r->detector, DNT_MODE) == DNT_CPU || dnt_get(r->detector, DNT_INPUT_CHANNELS) != 3)
        return asked ? FAIL(DNT_UNSUPPORTED,
                            "-decoder nvjpeg needs a GPU and a network of three channels")
                     : DNT_OK;
    start_loading_gpu_jpeg(r->options.device, asked);
    /* At a fixed place, not when it is ready, so that each run decodes a picture the same way. */
    r->first_for_nvjpeg = asked ? 1 : WHILE_NVJPEG_LOADS + 1;
    const char *problem = asked ? await_gpu_jpeg() : NULL;
    return problem ? FAIL(DNT_UNSUPPORTED, "-decoder nvjpeg: %s", problem) : DNT_OK;
}

dnt_status open_run(const arguments *a, run *r) {
    const listing *listed = &r->from.listed;
    r->options = a->options;
    r->total = listed->has_stream || listed->has_video ? -1 : (long long)listed->count;
    TRY(open_model(a, r));
    return choose_decoder(a->decoder, r);
}

dnt_status check_nothing_skipped(const run *r) {
    if (r->skipped == 0) return DNT_OK;
    return FAIL(DNT_BAD_FILE, "skipped %lld of %lld", r->skipped, r->skipped + r->emitted);
}

void close_run(run *r) {
    /* The process must not end under the loader. */
    if (r->first_for_nvjpeg) await_gpu_jpeg();
    close_inputs(&r->from);
    dnt_close(r->detector);
}
