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
 * DNT_BUSY. For parallel work use darknet_turbo_queue.h, or give each thread a detector from
 * dnt_share(). Opening and detecting make the detector's card the thread's current CUDA device,
 * unless `keep_current_device` is set; dnt_close leaves the device as it was.
 */
#ifndef DARKNET_TURBO_H
#define DARKNET_TURBO_H

#include <stddef.h>

#define DNT_VERSION "1.1.0"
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

/* The most threads that compute at once, for all the process's detectors together. By default that
 * is DARKNET_TURBO_THREADS, or else every core that the process may use, and it is never more than
 * those. Setting 0 returns to the default. It may change at any time; results do not depend on it.
 */
DNT_API dnt_status dnt_set_threads(int threads);
DNT_API int dnt_threads(void);

typedef enum {
    /* What the environment variable DARKNET_TURBO names, else DNT_FP16; the CPU where there is no
     * usable GPU. The other modes fail there instead. */
    DNT_AUTO,
    DNT_FP16, /* goes on in DNT_FP32 if the model overflows half precision */
    DNT_FP32,
    DNT_CPU,
    DNT_INT8 /* less exact, and needs a file from dnt_calibrate; some layers stay in DNT_FP16 */
} dnt_mode;

/* By default a calibration has the path of its weights, and then this. */
#define DNT_CALIBRATION_SUFFIX ".int8"

typedef enum {
    DNT_FIT_AS_CFG, /* letterbox if the cfg says letter_box=1, else stretch */
    DNT_STRETCH,
    DNT_LETTERBOX
} dnt_fit;

/* Both are bilinear. A model does best with the one that it was trained with. */
typedef enum {
    DNT_RESIZE_DARKNET, /* resize_image's, in floats */
    DNT_RESIZE_OPENCV   /* cv::resize's INTER_LINEAR on bytes, as in a darknet built with OpenCV */
} dnt_resizing;

typedef enum {
    DNT_NOTICE, /* what runs, and where */
    DNT_WARNING /* the call goes on, but its result may not be what the user meant */
} dnt_severity;

/* Runs on the thread of the call that has something to say. `text` is one line, valid until the
 * handler returns. */
typedef void dnt_message_handler(void *context, dnt_severity severity, const char *text);

/* What one layer made of one picture. Later versions only add fields. */
typedef struct {
    int picture;      /* its index in the call */
    int layer;        /* as darknet numbers them */
    const char *kind; /* the name of its section, such as "convolutional" */
    int width, height, channels;
    /* In host memory and in the order of darknet's own outputs, which is [channel][y][x] for all
     * but [region]. */
    const float *values;
    int anchors; /* of a head; 0 for other layers */
} dnt_layer_output;

/* Runs inside dnt_detect or dnt_collect, for each picture and each layer up to the last head.
 * `output` is valid until it returns. */
typedef void dnt_layer_handler(void *context, const dnt_layer_output *output);

typedef struct {
    int class_id;
    float threshold;
} dnt_class_threshold;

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
    dnt_message_handler *on_message; /* null writes to stderr */
    void *message_context;
    /* After an overflow of fp16, run only that batch again in fp32. No batch's bits then depend on
     * the batches that this detector had before. */
    int keep_fp16;
    int ignore_extra_weights; /* take the start of a .weights file that is too long for the cfg */
    int no_fusion;            /* run each layer by itself, as DARKNET_TURBO_FUSION=off does */
    dnt_layer_handler *on_layer; /* for finding faults: it is slow, and turns fusion off */
    void *layer_context;
    int keep_current_device; /* no call changes the thread's current CUDA device */
    dnt_resizing resize;
    /* These classes have thresholds of their own, and the others keep `threshold`. A threshold of 1
     * leaves a class out. The list is copied. */
    const dnt_class_threshold *class_thresholds;
    int class_threshold_count;
    int agnostic_nms; /* a box also drops weaker ones of other classes */
    /* For small objects in large pictures. The network sees overlapping tiles and then the whole
     * picture, and their boxes are merged and clipped. Each tile counts as a picture of the batch,
     * so on a GPU raise `batch` to about 32. */
    int tiles;
    int tile_width, tile_height; /* in the picture's pixels; 0 is the size of the network's input */
    float tile_overlap;          /* the share of a tile that its neighbour has too, up to 0.9 */
    /* dnt_calibrate leaves layers in fp16 until it expects to keep this share of fp32's boxes. */
    float kept_share;
    /* The file for DNT_INT8, or null for the one beside the weights. Naming one makes DNT_AUTO run
     * in int8. The CPU then simulates it, which shows its boxes and gains no time. */
    const char *calibration;
} dnt_options;

#define DNT_DEFAULT_OPTIONS                                                                        \
    {                                                                                              \
        sizeof(dnt_options), DNT_AUTO, 0, 1, 0, 0, DNT_FIT_AS_CFG, 0.25f, 0.45f, NULL, NULL, 0, 0, \
            0, NULL, NULL, 0, DNT_RESIZE_DARKNET, NULL, 0, 0, 0, 0, 0, 0.2f, 0.99f, NULL           \
    }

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
    DNT_UYVY,
    DNT_PLANAR_RGB /* the rows of R, then those of G and of B, as in a channels-first tensor */
} dnt_format;

typedef struct {
    const void *pixels;
    int width, height;
    dnt_format format;
    int on_device; /* pixels are in the memory of the detector's card, and already complete */
    size_t pitch;  /* bytes from row to row; 0 if rows are packed */
} dnt_picture;

/* Whether a detector would take its size, format and pitch. This reads no pixel, so a decoder can
 * ask before it allocates. */
DNT_API dnt_status dnt_check_picture(const dnt_picture *picture);

typedef enum { DNT_BT601, DNT_BT709 } dnt_matrix;

typedef struct {
    int left, top, width, height;
} dnt_crop;

/* A picture as a decoder or a camera gives it. Set `size`, and start the rest from zero. Later
 * versions only add fields. */
typedef struct {
    size_t size; /* sizeof(dnt_frame) as the caller was compiled */
    /* Y, U and V; R, G and B; Y and the pairs; or the one plane of other formats. A later plane
     * that is null follows the one before it. */
    const void *planes[3];
    /* Bytes from row to row. A first 0 means packed rows, and a later 0 is as in a dnt_picture. */
    size_t pitches[3];
    int width, height;
    dnt_format format;
    int on_device; /* the planes are in the memory of the detector's card */
    /* The part that the network sees, or all zeros for the whole. Boxes are fractions of the whole
     * frame either way. */
    dnt_crop crop;
    dnt_matrix matrix; /* of YUV */
    int full_range;    /* YUV runs from 0 to 255, as in JPEG */
    /* The pixels are read only after the work that is now on this cudaStream_t, and after this
     * cudaEvent_t. Null waits for nothing, so give the default stream as cudaStreamLegacy. */
    struct CUstream_st *stream;
    struct CUevent_st *event;
} dnt_frame;

/* The same pixels as a frame. */
DNT_API dnt_frame dnt_frame_of(dnt_picture picture);

typedef struct {
    float x, y, width, height; /* centre and size as fractions of the picture; not clipped */
    float score;
    float objectness;
    int class_id;
    int origin; /* numbers the tile, cell and anchor: one box found for several classes repeats it
                 */
} dnt_box;

typedef struct dnt_detector dnt_detector;

/* `options` may be null. On failure *detector is null and nothing is left to release. */
DNT_API dnt_status dnt_open(const char *cfg, const char *weights, const dnt_options *options,
                            dnt_detector **detector);

/* Another detector on the same weights, which stay until the last one closes. Null `options`
 * repeats those of `source`; its mode and device are kept in any case. `source` may be in use. */
DNT_API dnt_status dnt_share(const dnt_detector *source, const dnt_options *options,
                             dnt_detector **detector);

/* Finds the boxes of any number of pictures, which may differ in size and format. A picture that
 * is invalid, or whose output is not finite, fails alone: the call returns the first such failure,
 * and the others have their boxes. */
DNT_API dnt_status dnt_detect(dnt_detector *detector, const dnt_picture *pictures, int count);

/* dnt_detect for frames. */
DNT_API dnt_status dnt_detect_frames(dnt_detector *detector, const dnt_frame *frames, int count);

/* Host memory to decode into, which cards read without a copy by the CPU. It is ordinary memory if
 * the detector runs on the CPU. Allocating and freeing are slow, so reuse it. It may outlive the
 * detector, and serve others. Freeing null is harmless. */
DNT_API dnt_status dnt_allocate_pinned(const dnt_detector *detector, size_t bytes, void **memory);
DNT_API void dnt_free_pinned(void *memory);

/* dnt_detect in two halves, so that the caller can work while the card does. Submit up to `batch`
 * pictures, keep their pixels unchanged, then collect before submitting again. With an invalid
 * picture among them, nothing is submitted. */
DNT_API dnt_status dnt_submit(dnt_detector *detector, const dnt_picture *pictures, int count);
DNT_API dnt_status dnt_collect(dnt_detector *detector);

/* The boxes of one picture of the latest detect or collect, best first. They belong to the
 * detector and last until its next detect or collect. Null with *count 0 for a picture that failed,
 * or no such picture. */
DNT_API const dnt_box *dnt_boxes(const dnt_detector *detector, int picture, int *count);

/* How that picture fared; dnt_error() says why it failed. After a failure of the whole call, such
 * as DNT_NO_MEMORY, every picture has that status. */
DNT_API dnt_status dnt_picture_status(const dnt_detector *detector, int picture);

/* The network alone, as darknet's network_predict, for 1 to `batch` pictures. `input` is
 * [picture][channel][y][x] in host memory, of the network's size. The heads are not checked for
 * infinity or NaN. */
DNT_API dnt_status dnt_forward(dnt_detector *detector, const float *input, int count);

/* One head of the latest dnt_forward, as darknet's layer holds it; null if there is no such head or
 * picture. It belongs to the detector and lasts until its next dnt_forward. */
DNT_API const dnt_layer_output *dnt_head_output(const dnt_detector *detector, int picture,
                                                int head);

enum { DNT_ROW_SCORES = 5 }; /* the column of the first class */

/* The same head as a table, before NMS. `rows` has room for height * width * anchors rows, in that
 * order, of DNT_ROW_SCORES + classes floats: the centre and size as fractions of the input, the
 * objectness, and each class's score, which is 0 unless it is above `threshold`. */
DNT_API dnt_status dnt_head_rows(const dnt_detector *detector, int picture, int head,
                                 float threshold, float *rows);

typedef enum {
    DNT_CLASSES,
    DNT_INPUT_WIDTH,
    DNT_INPUT_HEIGHT,
    DNT_INPUT_CHANNELS,
    DNT_MODE, /* the dnt_mode that runs now; never DNT_AUTO */
    DNT_HEADS
} dnt_property;

/* -1 for a property that this version does not know. */
DNT_API int dnt_get(const dnt_detector *detector, dnt_property property);

/* The file of the word tree that the cfg names, or null. It lasts as long as the detector. */
DNT_API const char *dnt_tree_path(const dnt_detector *detector);

/* Null is harmless. No other thread may be using the detector. */
DNT_API void dnt_close(dnt_detector *detector);

/* The program that a cfg compiles to, as lines for people to read; the caller frees *text. It needs
 * no weights. Without a card it shows what a card would run, but no kernels. `options` may be null.
 */
DNT_API dnt_status dnt_describe(const char *cfg, const dnt_options *options, char **text);

/* Times a cfg's kernels on the options' card, and stores the choices in the user's cache folder. It
 * needs no weights, and takes up to a minute. The choices hold for the options' size, mode and
 * batch; a batch of 0, or null `options`, stands for 1, 8, 16 and 32. A process reads the stored
 * choices once, when it first opens or describes a network on that card. After success the caller
 * frees *report, which is for people to read. */
DNT_API dnt_status dnt_tune(const char *cfg, const dnt_options *options, char **report);

/* Chooses the scales for DNT_INT8 on a few dozen pictures like those that the model will see, and
 * writes them to the options' `calibration`. It replaces no file but another calibration. Every
 * fourth picture is held out, to measure how many of fp32's boxes are kept. On a card it also times
 * batch 1 and the options' batch, or 32. After success the caller frees *report, which is for
 * people to read. `options` may be null. */
DNT_API dnt_status dnt_calibrate(const char *cfg, const char *weights, const dnt_frame *frames,
                                 int count, const dnt_options *options, char **report);

/* Runs each family of kernels on the options' card against the CPU's definitions, in seconds. Gives
 * DNT_DEVICE_ERROR if one is wrong, and DNT_NO_DEVICE without a usable card. Also then there is a
 * *report for people to read. The caller frees it; it may be null after other failures. `options`
 * may be null. */
DNT_API dnt_status dnt_check(const dnt_options *options, char **report);

#ifdef __cplusplus
}
#endif
#endif
