/* darknet-turbo: darknet's .cfg and .weights on tensor cores.
 *
 *     dnt_detector *detector;
 *     if (dnt_open("yolov3.cfg", "yolov3.weights", NULL, &detector)) puts(dnt_error());
 *     dnt_picture picture = {.pixels = rgb, .width = 768, .height = 576};
 *     if (dnt_detect(detector, &picture, 1)) puts(dnt_error());
 *     int count;
 *     const dnt_box *boxes = dnt_boxes(detector, 0, &count);
 *     dnt_close(detector);
 *
 * No call exits or aborts. One that fails returns a status other than DNT_OK, and dnt_error() says
 * why.
 *
 * Threads: any thread may use a detector, but one at a time; a call that finds it in use returns
 * DNT_BUSY. For parallel work give each thread a detector from dnt_share(). A call makes the
 * detector's card the thread's current CUDA device.
 */
#ifndef DARKNET_TURBO_H
#define DARKNET_TURBO_H

#include <stddef.h>

#define DNT_VERSION "1.0.0"
#define DNT_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    DNT_OK,
    DNT_BAD_ARGUMENT,
    DNT_BAD_FILE,    /* missing, unreadable or malformed */
    DNT_UNSUPPORTED, /* valid for darknet, but not run here */
    DNT_NO_MEMORY,   /* on the host or the card */
    DNT_NO_DEVICE,   /* no driver, no card, or no kernel built for the card */
    DNT_DEVICE_ERROR,
    DNT_BUSY,
    DNT_NOT_FINITE /* the network gave infinity or NaN, even in fp32 */
} dnt_status;

/* The reason for the calling thread's latest failure. Valid until its next call. */
DNT_API const char *dnt_error(void);

/* The DNT_VERSION of the library in use. */
DNT_API const char *dnt_version(void);

typedef enum {
    /* What the environment variable DARKNET_TURBO names, else DNT_FP16; the CPU where there is no
     * usable GPU. The other modes fail there instead. */
    DNT_AUTO,
    DNT_FP16, /* goes on in DNT_FP32 if the model overflows half precision */
    DNT_FP32,
    DNT_CPU
} dnt_mode;

typedef enum {
    DNT_FIT_AS_CFG, /* letterbox if the cfg says letter_box=1, else stretch */
    DNT_STRETCH,
    DNT_LETTERBOX
} dnt_fit;

/* Start from DNT_DEFAULT_OPTIONS and change what you need. Later versions only add fields. */
typedef struct {
    size_t size; /* sizeof(dnt_options) as the caller was compiled */
    dnt_mode mode;
    int device;        /* the card's CUDA index */
    int batch;         /* the most pictures that the network takes at once */
    int width, height; /* of the network's input; 0 keeps the cfg's */
    dnt_fit fit;
    float threshold; /* boxes that score above it are reported */
    float overlap;   /* NMS drops the weaker of two boxes that overlap by more; 1 turns NMS off */
} dnt_options;

#define DNT_DEFAULT_OPTIONS                                                                        \
    { sizeof(dnt_options), DNT_AUTO, 0, 1, 0, 0, DNT_FIT_AS_CFG, 0.25f, 0.45f }

/* One byte a sample. YUV is BT.601 with video range, as OpenCV reads it. */
typedef enum {
    DNT_RGB,
    DNT_BGR,
    DNT_RGBA,
    DNT_BGRA,
    DNT_GRAY,
    DNT_NV12, /* the rows of Y, then those of UV pairs at the same pitch */
    DNT_NV21,
    DNT_I420, /* the rows of Y, then those of U and of V at half the pitch, rounded up */
    DNT_YUYV,
    DNT_UYVY
} dnt_format;

typedef struct {
    const void *pixels;
    int width, height;
    dnt_format format;
    int on_device; /* pixels are in the memory of the detector's card, and already complete */
    size_t pitch;  /* bytes from row to row; 0 if rows are packed */
} dnt_picture;

typedef struct {
    float x, y, width, height; /* centre and size as fractions of the picture; not clipped */
    float score;
    float objectness;
    int class_id;
    int origin; /* numbers the cell and anchor: one box found for several classes repeats it */
} dnt_box;

typedef struct dnt_detector dnt_detector;

/* `options` may be null. On failure *detector is null and nothing is left to release. */
DNT_API dnt_status dnt_open(const char *cfg, const char *weights, const dnt_options *options,
                            dnt_detector **detector);

/* Another detector on the same weights, which stay until the last one closes. Null `options`
 * repeats those of `source`; its mode and device are kept in any case. `source` may be in use. */
DNT_API dnt_status dnt_share(const dnt_detector *source, const dnt_options *options,
                             dnt_detector **detector);

/* Finds the boxes of any number of pictures, which may differ in size and format. */
DNT_API dnt_status dnt_detect(dnt_detector *detector, const dnt_picture *pictures, int count);

/* dnt_detect in two halves, so that the caller can work while the card does. Submit up to `batch`
 * pictures, keep their pixels unchanged, then collect before submitting again. */
DNT_API dnt_status dnt_submit(dnt_detector *detector, const dnt_picture *pictures, int count);
DNT_API dnt_status dnt_collect(dnt_detector *detector);

/* The boxes of one picture of the latest detect or collect, best first. They belong to the
 * detector and last until its next detect or collect. Null with *count 0 for no such picture. */
DNT_API const dnt_box *dnt_boxes(const dnt_detector *detector, int picture, int *count);

typedef enum {
    DNT_CLASSES,
    DNT_INPUT_WIDTH,
    DNT_INPUT_HEIGHT,
    DNT_INPUT_CHANNELS,
    DNT_MODE /* the dnt_mode that runs now; never DNT_AUTO */
} dnt_property;

/* -1 for a property that this version does not know. */
DNT_API int dnt_get(const dnt_detector *detector, dnt_property property);

/* Null is harmless. No other thread may be using the detector. */
DNT_API void dnt_close(dnt_detector *detector);

#ifdef __cplusplus
}
#endif
#endif
