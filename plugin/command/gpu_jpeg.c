#include "command/gpu_jpeg.h"

#if defined(DNT_WITH_CUDA) && __has_include(<nvjpeg.h>)

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <nvjpeg.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define QUOTED(text) #text
#define LIBRARY_NAME(version) "libnvjpeg.so." QUOTED(version)
#define CALL(function) ((__typeof__(function) *)dlsym(nvjpeg.library, #function))

/* With this flag, which CUDA 11 lacks, colour comes close to stb_image's. */
#ifdef NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION
enum { SMOOTH_COLOUR = NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION };
#else
enum { SMOOTH_COLOUR = 0 };
#endif

/* A decoder takes a tenth of a second to start, so the threads share a few. With two, one works
 * while the other is given its next files. They last as long as the process. */
enum { DECODERS = 2 };

typedef struct {
    pthread_mutex_t lock;
    nvjpegJpegState_t state;
    cudaStream_t stream;
    int prepared_for;
} decoder;

static struct {
    int device;
    bool on_any_card; /* the user has asked for it */
    int has_pools;
    char problem[256]; /* of the loading */
    void *library;
    nvjpegHandle_t handle;
    cudaStream_t allocations; /* no other work is on it, so they are complete at once */
    decoder decoders[DECODERS];
    atomic_uint decoder_count, turn;
} nvjpeg;

struct jpeg_batch {
    nvjpegJpegStream_t header;
    int count;
    frame *frames[JPEGS_AT_ONCE];
};

static dnt_status from_cuda(cudaError_t error) {
    return error ? FAIL(DNT_DEVICE_ERROR, "nvJPEG did not start: %s", cudaGetErrorString(error))
                 : DNT_OK;
}

static dnt_status started(nvjpegStatus_t status) {
    return status ? FAIL(DNT_DEVICE_ERROR, "nvJPEG did not start: status %d", status) : DNT_OK;
}

static dnt_status start_backend(nvjpegBackend_t backend) {
    return started(CALL(nvjpegCreateEx)(backend, NULL, NULL, SMOOTH_COLOUR, &nvjpeg.handle));
}

static dnt_status add_decoder(void) {
    decoder *added = &nvjpeg.decoders[nvjpeg.decoder_count];
    pthread_mutex_init(&added->lock, NULL);
    TRY(from_cuda(cudaSetDevice(nvjpeg.device)));
    TRY(from_cuda(cudaStreamCreateWithFlags(&added->stream, cudaStreamNonBlocking)));
    TRY(started(CALL(nvjpegJpegStateCreate)(nvjpeg.handle, &added->state)));
    nvjpeg.decoder_count++;
    return DNT_OK;
}

/* It then keeps what is freed, for the next pictures. */
static dnt_status prepare_pool(void) {
    cudaMemPool_t pool;
    TRY(from_cuda(cudaDeviceGetDefaultMemPool(&pool, nvjpeg.device)));
    return from_cuda(
        cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &(uint64_t){UINT64_MAX}));
}

static dnt_status load(void) {
    TRY(from_cuda(
        cudaDeviceGetAttribute(&nvjpeg.has_pools, cudaDevAttrMemoryPoolsSupported, nvjpeg.device)));
    /* Without a pool, freeing each picture stalls the card. */
    if (!nvjpeg.on_any_card && !(SMOOTH_COLOUR && nvjpeg.has_pools))
        return FAIL(DNT_UNSUPPORTED, "nvJPEG would be coarser or slower here");
    nvjpeg.library = dlopen(LIBRARY_NAME(NVJPEG_VER_MAJOR), RTLD_NOW);
    if (!nvjpeg.library) return FAIL(DNT_UNSUPPORTED, "%s", dlerror());
    TRY(from_cuda(cudaSetDevice(nvjpeg.device)));
    dnt_status status = start_backend(NVJPEG_BACKEND_HARDWARE);
    TRY(status && nvjpeg.on_any_card ? start_backend(NVJPEG_BACKEND_DEFAULT) : status);
    TRY(add_decoder());
    if (nvjpeg.has_pools) TRY(prepare_pool());
    return from_cuda(cudaStreamCreateWithFlags(&nvjpeg.allocations, cudaStreamNonBlocking));
}

static void load_and_note(void) {
    if (load()) snprintf(nvjpeg.problem, sizeof nvjpeg.problem, "%s", last_failure());
}

dnt_status await_gpu_jpeg(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_and_note);
    return *nvjpeg.problem ? FAIL(DNT_UNSUPPORTED, "%s", nvjpeg.problem) : DNT_OK;
}

/* Decoding begins with the first decoder, and can do without the others. */
static void *load_in_background(void *unused) {
    for (dnt_status status = await_gpu_jpeg(); !status && nvjpeg.decoder_count < DECODERS;)
        status = add_decoder();
    return NULL;
}

void start_loading_gpu_jpeg(int device, bool on_any_card) {
    nvjpeg.device = device;
    nvjpeg.on_any_card = on_any_card;
    pthread_t loader;
    if (pthread_create(&loader, NULL, load_in_background, NULL) == 0) pthread_detach(loader);
}

dnt_status open_jpeg_batch(jpeg_batch **batch) {
    *batch = calloc(1, sizeof **batch);
    if (!*batch) return OUT_OF_MEMORY;
    TRY(from_cuda(cudaSetDevice(nvjpeg.device)));
    return started(CALL(nvjpegJpegStreamCreate)(nvjpeg.handle, &(*batch)->header));
}

void close_jpeg_batch(jpeg_batch *batch) {
    if (batch && batch->header) CALL(nvjpegJpegStreamDestroy)(batch->header);
    free(batch);
}

void add_jpeg(jpeg_batch *batch, frame *f) {
    enum { MOST_PIXELS = 16 << 20 };
    const buffer *file = &f->stored;
    unsigned components, width, height;
    int refused;
    if (CALL(nvjpegJpegStreamParseHeader)(nvjpeg.handle, file->bytes, file->size, batch->header) ||
        CALL(nvjpegDecodeBatchedSupported)(nvjpeg.handle, batch->header, &refused) || refused ||
        CALL(nvjpegJpegStreamGetComponentsNum)(batch->header, &components) || components != 3 ||
        CALL(nvjpegJpegStreamGetFrameDimensions)(batch->header, &width, &height) ||
        (size_t)width * height > MOST_PIXELS)
        return;
    size_t pitch = 3 * (size_t)width;
    /* The frame's share of memory thus bounds the card's too. */
    hold_memory(&f->memory, file->room + pitch * height);
    if (nvjpeg.has_pools ? cudaMallocAsync(&f->on_card, pitch * height, nvjpeg.allocations)
                         : cudaMalloc(&f->on_card, pitch * height)) {
        f->on_card = NULL;
        return;
    }
    f->picture = (dnt_picture){f->on_card, (int)width, (int)height, DNT_RGB, true, pitch};
    batch->frames[batch->count++] = f;
}

static bool decode(const jpeg_batch *batch) {
    const uint8_t *files[JPEGS_AT_ONCE];
    size_t sizes[JPEGS_AT_ONCE];
    nvjpegImage_t targets[JPEGS_AT_ONCE];
    for (int i = 0; i < batch->count; i++) {
        const frame *f = batch->frames[i];
        files[i] = f->stored.bytes;
        sizes[i] = f->stored.size;
        targets[i] = (nvjpegImage_t){{f->on_card}, {f->picture.pitch}};
    }
    if (cudaStreamSynchronize(nvjpeg.allocations)) return false;
    decoder *d = &nvjpeg.decoders[nvjpeg.turn++ % nvjpeg.decoder_count];
    pthread_mutex_lock(&d->lock);
    bool decoded =
        (batch->count == d->prepared_for ||
         !CALL(nvjpegDecodeBatchedInitialize)(nvjpeg.handle, d->state, batch->count, 1,
                                              NVJPEG_OUTPUT_RGBI)) &&
        !CALL(nvjpegDecodeBatched)(nvjpeg.handle, d->state, files, sizes, targets, d->stream);
    d->prepared_for = decoded ? batch->count : 0;
    decoded &= cudaStreamSynchronize(d->stream) == cudaSuccess;
    pthread_mutex_unlock(&d->lock);
    return decoded;
}

void decode_jpegs(jpeg_batch *batch) {
    if (batch->count > 0 && !decode(batch))
        for (int i = 0; i < batch->count; i++)
            free_gpu_jpeg(batch->frames[i]);
    batch->count = 0;
}

void free_gpu_jpeg(frame *f) {
    if (f->on_card && !cudaSetDevice(nvjpeg.device))
        nvjpeg.has_pools ? cudaFreeAsync(f->on_card, nvjpeg.allocations) : cudaFree(f->on_card);
    f->on_card = NULL;
}

#else

void start_loading_gpu_jpeg(int device, bool on_any_card) {}
dnt_status await_gpu_jpeg(void) {
    return FAIL(DNT_UNSUPPORTED, "built without nvJPEG, which comes with the CUDA toolkit");
}
dnt_status open_jpeg_batch(jpeg_batch **batch) {
    return await_gpu_jpeg();
}
void close_jpeg_batch(jpeg_batch *batch) {}
void add_jpeg(jpeg_batch *batch, frame *f) {}
void decode_jpegs(jpeg_batch *batch) {}
void free_gpu_jpeg(frame *f) {}

#endif
