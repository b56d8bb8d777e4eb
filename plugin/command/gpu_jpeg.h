/* JPEG decoding with nvJPEG. It is loaded when wanted, so that the command starts without it. */
#pragma once
#include "command/frame.h"

/* Loading takes over half a second, so it goes on in the background. Only a card's own JPEG
 * engines beat stb_image: without them it fails, unless `on_any_card`. */
void start_loading_gpu_jpeg(int device, bool on_any_card);
/* Waits for that, on any thread. Returns why it failed, or null. */
const char *await_gpu_jpeg(void);

/* One thread's pictures, from their headers to their pixels. */
typedef struct jpeg_queue jpeg_queue;

dnt_status open_jpeg_queue(int room, jpeg_queue **queue);
void close_jpeg_queue(jpeg_queue *queue);
/* Gives the frame a picture on the card, as yet without pixels. False leaves it to stb_image. */
bool queue_jpeg(jpeg_queue *queue, frame *f);
/* Empties the queue. The pixels last until the next call. False leaves them all to stb_image. */
bool decode_queued_jpegs(jpeg_queue *queue);
