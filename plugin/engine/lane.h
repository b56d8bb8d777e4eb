/* One card of a queue. Submitting threads load their own frames, and the lane's thread runs those
 * that are waiting as one batch. A frame with more crops than a batch comes in several parts. */
#pragma once
#include "engine/mailbox.h"
#include "engine/pipeline.h"

#include <sys/queue.h>

typedef STAILQ_HEAD(dnt_slots, dnt_slot) dnt_slots;

typedef struct {
    dnt_model *model; /* null unless the pipeline holds it */
    dnt_pipeline pipeline;
    bool same_bits;
    int batch;
    dnt_stream uploads;
    dnt_mailbox *results;
    atomic_int load; /* frames from the start of their submission to the end of their batch */
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; /* guards the rest, and each job's `parts_out` */
    pthread_cond_t has_work, has_moved;
    dnt_slots waiting;
    int waiting_crops;
    /* The latest first, so that a light load keeps few in use. Frames on the card have a list of
     * their own, or a few host frames among them would leave pinned memory in every slot. */
    dnt_slots spares[2];
    bool is_closing;
} dnt_lane;

/* Makes the model's device current. Close the lane whether or not this succeeds. */
dnt_status dnt_lane_open(dnt_lane *lane, dnt_model *model, const dnt_options *options,
                         bool same_bits, dnt_mailbox *results);
/* Runs the frames that are waiting first. */
void dnt_lane_close(dnt_lane *lane);

/* On any thread, for a frame that has passed its check and has a place in the mailbox. */
dnt_status dnt_lane_submit(dnt_lane *lane, const dnt_frame *frame, long long tag);
