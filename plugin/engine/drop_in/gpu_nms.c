#include "engine/drop_in/gpu_nms.h"

#include <pthread.h>
#include <string.h>

/* One array of boxes and then of scores, on both sides, kept for the life of the process. */
static struct {
    pthread_mutex_t lock;
    dnt_stream stream;
    dnt_scratch host, device;
    dnt_gpu_nms_jobs jobs;
} gpu = {.lock = PTHREAD_MUTEX_INITIALIZER};

static float *scores_of(dnt_host_box *box, size_t classes) {
    return classes == DNT_ON_OBJECTNESS ? &box->objectness : box->scores;
}

static dnt_status run_on_gpu(dnt_hooks hooks, const dnt_nms_job *job) {
    dnt_host_box *boxes = job->boxes;
    size_t count = job->count, classes = job->classes;
    const dnt_backend *backend = hooks.backend;
    size_t columns = classes == DNT_ON_OBJECTNESS ? 1 : classes,
           row_bytes = columns * sizeof(float);
    size_t rect_bytes = count * sizeof(dnt_rect), bytes = rect_bytes + count * row_bytes;
    DNT_TRY(backend->device->select(hooks.device));
    if (!gpu.stream) DNT_TRY(backend->streams->open(&gpu.stream));
    DNT_TRY(dnt_reserve(backend, DNT_PINNED_MEMORY, bytes, &gpu.host));
    DNT_TRY(dnt_reserve(backend, DNT_DEVICE_MEMORY, bytes, &gpu.device));
    dnt_rect *rects = (dnt_rect *)gpu.host.start;
    char *rows = gpu.host.start + rect_bytes;
    float *rows_on_card = (float *)(gpu.device.start + rect_bytes);
    for (size_t i = 0; i < count; i++) {
        rects[i] = dnt_rect_of(&boxes[i]);
        memcpy(rows + i * row_bytes, scores_of(&boxes[i], classes), row_bytes);
    }
    DNT_TRY(backend->memory->copy(gpu.device.start, rects, bytes, gpu.stream));
    DNT_TRY(backend->operators->nms_sort((float *)gpu.device.start, rows_on_card, (int)count,
                                         (int)columns, job->rule.overlap, job->rule.beta,
                                         gpu.stream));
    DNT_TRY(backend->memory->copy(rows, rows_on_card, count * row_bytes, gpu.stream));
    if (job->meanwhile) job->meanwhile(job->context);
    DNT_TRY(backend->streams->finish(gpu.stream));
    for (size_t i = 0; i < count; i++)
        memcpy(scores_of(&boxes[i], classes), rows + i * row_bytes, row_bytes);
    return DNT_OK;
}

static bool is_quicker_on_gpu(const dnt_nms_job *job) {
    const double comparison = 1.5, round_trip = 60e3, moving_a_score = 1; /* nanoseconds */
    return comparison * job->pairs >= round_trip + moving_a_score * job->count * job->classes;
}

bool dnt_suppress_on_gpu(const dnt_host *host, const dnt_nms_job *job) {
    if (!is_quicker_on_gpu(job)) return false;
    dnt_hooks hooks = dnt_active_hooks(host);
    if (hooks.extent != DNT_HOOK_EVERYTHING || !hooks.backend->is_gpu ||
        pthread_mutex_trylock(&gpu.lock) != 0)
        return false;
    void *hosts_device = hooks.backend->device->save();
    dnt_status status = run_on_gpu(hooks, job);
    hooks.backend->device->restore(hosts_device);
    if (status == DNT_OK)
        gpu.jobs.done++;
    else if (gpu.jobs.failed++ == 0)
        dnt_tell("NMS failed on the GPU, and runs on the CPU where it does: %s", dnt_error());
    pthread_mutex_unlock(&gpu.lock);
    return status == DNT_OK;
}

dnt_gpu_nms_jobs dnt_count_gpu_nms_jobs(void) {
    pthread_mutex_lock(&gpu.lock);
    dnt_gpu_nms_jobs jobs = gpu.jobs;
    pthread_mutex_unlock(&gpu.lock);
    return jobs;
}
