#include "command/gpu_jpeg.h"

#if defined(DNT_WITH_CUDA) && __has_include(<nvjpeg.h>)

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <nvjpeg.h>
#include <pthread.h>
#include <stdlib.h>

#define QUOTED(text) #text
#define LIBRARY_NAME(version) "libnvjpeg.so." QUOTED(version)
#define CALL(function) ((__typeof__(function) *)dlsym(nvjpeg.library, #function))

/* A decoder takes a tenth of a second to start, and one outruns YOLOv3. So the threads share one,
 * which lasts as long as the process. */
static struct {
    int device;
    void *library;
    nvjpegHandle_t handle;
    cudaStream_t allocations; /* no other work is on it, so they are complete at once */

    pthread_mutex_t lock; /* guards the rest */
    nvjpegJpegState_t state;
    cudaStream_t stream;
    int prepared_for;
} nvjpeg = {.lock = PTHREAD_MUTEX_INITIALIZER};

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
    /* With this flag, colour comes close to stb_image's. */
    return started(CALL(nvjpegCreateEx)(
        backend, NULL, NULL, NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION, &nvjpeg.handle));
}

dnt_status load_gpu_jpeg(int device, bool on_any_card) {
    nvjpeg.device = device;
    nvjpeg.library = dlopen(LIBRARY_NAME(NVJPEG_VER_MAJOR), RTLD_NOW);
    if (!nvjpeg.library) return FAIL(DNT_UNSUPPORTED, "%s", dlerror());
    TRY(from_cuda(cudaSetDevice(device)));
    dnt_status status = start_backend(NVJPEG_BACKEND_HARDWARE);
    TRY(status && on_any_card ? start_backend(NVJPEG_BACKEND_DEFAULT) : status);
    TRY(from_cuda(cudaStreamCreateWithFlags(&nvjpeg.stream, cudaStreamNonBlocking)));
    TRY(started(CALL(nvjpegJpegStateCreate)(nvjpeg.handle, &nvjpeg.state)));
    /* The pool then keeps what is freed, for the next pictures. */
    cudaMemPool_t pool;
    TRY(from_cuda(cudaDeviceGetDefaultMemPool(&pool, nvjpeg.device)));
    TRY(from_cuda(
        cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &(uint64_t){UINT64_MAX})));
    return from_cuda(cudaStreamCreateWithFlags(&nvjpeg.allocations, cudaStreamNonBlocking));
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
    if (cudaMallocAsync(&f->on_card, pitch * height, nvjpeg.allocations)) {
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
    pthread_mutex_lock(&nvjpeg.lock);
    bool decoded = (batch->count == nvjpeg.prepared_for ||
                    !CALL(nvjpegDecodeBatchedInitialize)(nvjpeg.handle, nvjpeg.state, batch->count,
                                                         1, NVJPEG_OUTPUT_RGBI)) &&
                   !CALL(nvjpegDecodeBatched)(nvjpeg.handle, nvjpeg.state, files, sizes, targets,
                                              nvjpeg.stream);
    nvjpeg.prepared_for = decoded ? batch->count : 0;
    decoded &= cudaStreamSynchronize(nvjpeg.stream) == cudaSuccess;
    pthread_mutex_unlock(&nvjpeg.lock);
    return decoded;
}

void decode_jpegs(jpeg_batch *batch) {
    if (batch->count > 0 && !decode(batch))
        for (int i = 0; i < batch->count; i++)
            free_gpu_jpeg(batch->frames[i]);
    batch->count = 0;
}

void free_gpu_jpeg(frame *f) {
    if (f->on_card && !cudaSetDevice(nvjpeg.device)) cudaFreeAsync(f->on_card, nvjpeg.allocations);
    f->on_card = NULL;
}

#else

dnt_status load_gpu_jpeg(int device, bool on_any_card) {
    return FAIL(DNT_UNSUPPORTED, "built without nvJPEG, which comes with the CUDA toolkit");
}
dnt_status open_jpeg_batch(jpeg_batch **batch) {
    return load_gpu_jpeg(0, false);
}
void close_jpeg_batch(jpeg_batch *batch) {}
void add_jpeg(jpeg_batch *batch, frame *f) {}
void decode_jpegs(jpeg_batch *batch) {}
void free_gpu_jpeg(frame *f) {}

#endif
