/* JPEG decoding with nvJPEG. It is loaded when wanted, so that the command starts without it. */
#pragma once
#include "command/frame.h"

/* Loads it on a thread, since that takes over half a second. Only a card's own JPEG engines beat
 * stb_image: without them the loading fails, unless `on_any_card`. */
void start_loading_gpu_jpeg(int device, bool on_any_card);
/* On any thread, and any number of times. */
dnt_status await_gpu_jpeg(void);

/* One thread's pictures, from their headers to their pixels. */
typedef struct jpeg_batch jpeg_batch;
enum { JPEGS_AT_ONCE = 32 };

dnt_status open_jpeg_batch(jpeg_batch **batch);
void close_jpeg_batch(jpeg_batch *batch);
/* Leaves out a file that nvJPEG does not take. */
void add_jpeg(jpeg_batch *batch, frame *f);
/* Empties the batch. A decoded frame has `on_card`, and the others are left to stb_image. */
void decode_jpegs(jpeg_batch *batch);
/* On any thread, and for any frame. */
void free_gpu_jpeg(frame *f);
