#include "command/gpu_jpeg.h"

#if defined(DNT_WITH_CUDA) && __has_include(<nvjpeg.h>)

#include "core/backend.h"

#include <dlfcn.h>
#include <nvjpeg.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define QUOTED(text) #text
#define LIBRARY_NAME(version) "libnvjpeg.so." QUOTED(version)
#define CALL(function) ((__typeof__(function) *)dlsym(nvjpeg.library, #function))

/* Each takes a tenth of a second to start and another to stop, so the threads share a few, and
 * these last as long as the process. */
enum { DECODERS = 2 };

typedef struct {
    pthread_mutex_t lock;
    nvjpegJpegState_t state;
    dnt_stream stream;
    int prepared_for;
} decoder;

static struct {
    int device;
    bool on_any_card;
    char problem[256];
    void *library;
    nvjpegHandle_t handle;
    decoder decoders[DECODERS];
    atomic_uint turn;
} nvjpeg;

struct jpeg_queue {
    nvjpegJpegStream_t header;
    int count;
    dnt_picture **pictures;
    const uint8_t **files;
    size_t *sizes;
    nvjpegImage_t *targets;
    dnt_scratch on_card;
};

static dnt_status started(nvjpegStatus_t status) {
    return status ? FAIL(DNT_DEVICE_ERROR, "nvJPEG did not start: status %d", status) : DNT_OK;
}

static dnt_status start_backend(nvjpegBackend_t backend) {
    /* With this flag, colour comes close to stb_image's. */
    return started(CALL(nvjpegCreateEx)(
        backend, NULL, NULL, NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION, &nvjpeg.handle));
}

static dnt_status load(void) {
    nvjpeg.library = dlopen(LIBRARY_NAME(NVJPEG_VER_MAJOR), RTLD_NOW);
    if (!nvjpeg.library) return FAIL(DNT_UNSUPPORTED, "%s", dlerror());
    TRY(from_library(dnt_cuda_backend()->device->select(nvjpeg.device)));
    dnt_status status = start_backend(NVJPEG_BACKEND_HARDWARE);
    TRY(status && nvjpeg.on_any_card ? start_backend(NVJPEG_BACKEND_DEFAULT) : status);
    for (decoder *d = nvjpeg.decoders; d < nvjpeg.decoders + DECODERS; d++) {
        pthread_mutex_init(&d->lock, NULL);
        TRY(from_library(dnt_cuda_backend()->streams->open(&d->stream)));
        TRY(started(CALL(nvjpegJpegStateCreate)(nvjpeg.handle, &d->state)));
    }
    return DNT_OK;
}

static void load_and_note(void) {
    if (load()) snprintf(nvjpeg.problem, sizeof nvjpeg.problem, "%s", last_failure());
}

static void *load_once(void *unused) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_and_note);
    return NULL;
}

void start_loading_gpu_jpeg(int device, bool on_any_card) {
    nvjpeg.device = device;
    nvjpeg.on_any_card = on_any_card;
    pthread_t loader;
    if (pthread_create(&loader, NULL, load_once, NULL) == 0) pthread_detach(loader);
}

const char *await_gpu_jpeg(void) {
    load_once(NULL);
    return *nvjpeg.problem ? nvjpeg.problem : NULL;
}

dnt_status open_jpeg_queue(int room, jpeg_queue **queue) {
    jpeg_queue *made = *queue = calloc(1, sizeof *made);
    if (!made) return OUT_OF_MEMORY;
    made->pictures = calloc(room, sizeof(dnt_picture *));
    made->files = calloc(room, sizeof *made->files);
    made->sizes = calloc(room, sizeof *made->sizes);
    made->targets = calloc(room, sizeof *made->targets);
    if (!made->pictures || !made->files || !made->sizes || !made->targets) return OUT_OF_MEMORY;
    TRY(from_library(dnt_cuda_backend()->device->select(nvjpeg.device)));
    return started(CALL(nvjpegJpegStreamCreate)(nvjpeg.handle, &made->header));
}

void close_jpeg_queue(jpeg_queue *queue) {
    if (!queue) return;
    if (queue->header) CALL(nvjpegJpegStreamDestroy)(queue->header);
    dnt_cuda_backend()->memory->release(DNT_DEVICE_MEMORY, queue->on_card.start);
    free(queue->pictures);
    free(queue->files);
    free(queue->sizes);
    free(queue->targets);
    free(queue);
}

bool queue_jpeg(jpeg_queue *queue, frame *f) {
    /* Every worker keeps its buffer, so this bounds the card's memory. */
    enum { MOST_PIXELS = 16 << 20 };
    const buffer *file = &f->stored;
    unsigned components, width, height;
    int refused;
    if (CALL(nvjpegJpegStreamParseHeader)(nvjpeg.handle, file->bytes, file->size, queue->header) ||
        CALL(nvjpegDecodeBatchedSupported)(nvjpeg.handle, queue->header, &refused) || refused ||
        CALL(nvjpegJpegStreamGetComponentsNum)(queue->header, &components) || components != 3 ||
        CALL(nvjpegJpegStreamGetFrameDimensions)(queue->header, &width, &height) ||
        (size_t)width * height > MOST_PIXELS)
        return false;
    f->picture = (dnt_picture){NULL, (int)width, (int)height, DNT_RGB, true, 3 * (size_t)width};
    queue->pictures[queue->count] = &f->picture;
    queue->files[queue->count] = file->bytes;
    queue->sizes[queue->count++] = file->size;
    return true;
}

static bool place_on_card(jpeg_queue *queue) {
    size_t bytes = 0;
    for (int i = 0; i < queue->count; i++)
        bytes += dnt_align(queue->pictures[i]->pitch * queue->pictures[i]->height);
    if (dnt_reserve(dnt_cuda_backend(), DNT_DEVICE_MEMORY, bytes, &queue->on_card)) return false;
    uint8_t *next = (uint8_t *)queue->on_card.start;
    for (int i = 0; i < queue->count; i++) {
        queue->pictures[i]->pixels = next;
        queue->targets[i] = (nvjpegImage_t){{next}, {queue->pictures[i]->pitch}};
        next += dnt_align(queue->pictures[i]->pitch * queue->pictures[i]->height);
    }
    return true;
}

static bool decode(const jpeg_queue *queue) {
    decoder *d = &nvjpeg.decoders[nvjpeg.turn++ % DECODERS];
    pthread_mutex_lock(&d->lock);
    bool decoded = (queue->count == d->prepared_for ||
                    !CALL(nvjpegDecodeBatchedInitialize)(nvjpeg.handle, d->state, queue->count, 1,
                                                         NVJPEG_OUTPUT_RGBI)) &&
                   !CALL(nvjpegDecodeBatched)(nvjpeg.handle, d->state, queue->files, queue->sizes,
                                              queue->targets, d->stream);
    d->prepared_for = decoded ? queue->count : 0;
    decoded &= dnt_cuda_backend()->streams->finish(d->stream) == DNT_OK;
    pthread_mutex_unlock(&d->lock);
    return decoded;
}

bool decode_queued_jpegs(jpeg_queue *queue) {
    bool decoded = queue->count == 0 || (place_on_card(queue) && decode(queue));
    queue->count = 0;
    return decoded;
}

#else

void start_loading_gpu_jpeg(int device, bool on_any_card) {}
const char *await_gpu_jpeg(void) {
    return "built without nvJPEG, which comes with the CUDA toolkit";
}
dnt_status open_jpeg_queue(int room, jpeg_queue **queue) {
    return FAIL(DNT_UNSUPPORTED, "%s", await_gpu_jpeg());
}
void close_jpeg_queue(jpeg_queue *queue) {}
bool queue_jpeg(jpeg_queue *queue, frame *f) {
    return false;
}
bool decode_queued_jpegs(jpeg_queue *queue) {
    return false;
}

#endif
