/* A queue that takes frames from any number of threads to one or more cards.
 *
 *     dnt_queue *queue;
 *     dnt_result *result;
 *     if (dnt_queue_open(detector, NULL, &queue) ||
 *         dnt_queue_submit(queue, &frame, 7, DNT_FOREVER) ||
 *         dnt_queue_receive(queue, 7, DNT_FOREVER, &result))
 *         puts(dnt_error());
 *
 * A free card at once takes whatever is waiting for it as one batch. Batches of different sizes
 * round differently, so a frame's last bits depend on when it came, unless `same_bits` is set.
 *
 * Any threads may submit and receive at the same time. No call changes the current CUDA device.
 */
#ifndef DARKNET_TURBO_QUEUE_H
#define DARKNET_TURBO_QUEUE_H

#include "darknet_turbo.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Set `size`, and start the rest from zero, which chooses each default. Later versions only add
 * fields. */
typedef struct {
    size_t size;  /* sizeof(dnt_queue_options) as the caller was compiled */
    int batch;    /* the most frames that a card takes at once: 16, or 32 tiles; 1 on the CPU */
    int capacity; /* the most frames submitted and not yet received: four batches a card */
    /* CUDA indices; by default the detector's card. On the CPU the count alone is read, as the
     * most batches that run at once; by default dnt_threads(). */
    const int *cards;
    int card_count;
    /* A frame's bits do not depend on the other frames, on cards of one kind. Short batches then
     * run the kernels of a full one, which are slower for them. */
    int same_bits;
} dnt_queue_options;

typedef struct dnt_queue dnt_queue;

/* The queue has the detector's model and options, but not its `batch` or `on_layer`, and calls
 * `on_message` from threads of its own. The detector may be in use, and may be closed first.
 * `options` may be null. On failure *queue is null. */
DNT_API dnt_status dnt_queue_open(const dnt_detector *detector, const dnt_queue_options *options,
                                  dnt_queue **queue);

/* For `milliseconds`, and for `tag` in dnt_queue_receive. */
enum { DNT_FOREVER = -1, DNT_ANY_TAG = -1 };

/* Waits up to `milliseconds` while the queue is full, and then returns DNT_BUSY. On DNT_OK the
 * frame will have exactly one result, and otherwise none. `tag` is any number from 0 up.
 *
 * Pixels in host memory may be reused as soon as this returns. Pixels on a card must stay until the
 * result, and that card runs them. With tiles, a frame of several batches also waits until the card
 * has taken all but the last few, whatever `milliseconds` is. */
DNT_API dnt_status dnt_queue_submit(dnt_queue *queue, const dnt_frame *frame, long long tag,
                                    int milliseconds);

/* Later versions only add fields. */
typedef struct {
    long long tag;
    dnt_status status;    /* of this frame */
    const char *error;    /* why it failed, or an empty text */
    const dnt_box *boxes; /* best first */
    int count;
} dnt_result;

/* Takes the oldest result with this tag, or with any. Waits up to `milliseconds` for one, and then
 * returns DNT_BUSY with *result null. A frame that failed is still DNT_OK here. With one card,
 * results are ready in the order of submission. */
DNT_API dnt_status dnt_queue_receive(dnt_queue *queue, long long tag, int milliseconds,
                                     dnt_result **result);
/* Also after the queue has closed. Null is harmless. */
DNT_API void dnt_result_free(dnt_result *result);

/* Finishes the frames that were submitted, and frees the results that nobody took. Null is
 * harmless. No other thread may be using the queue. */
DNT_API void dnt_queue_close(dnt_queue *queue);

#ifdef __cplusplus
}
#endif
#endif
