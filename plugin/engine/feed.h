/* Brings the frames of one batch to where the kernels can read them. Frames in ordinary memory are
 * thinned into pinned memory on several cores, and each is uploaded while the next ones are copied.
 * Crops of one picture that overlap, as tiles do, share one copy.
 * For one thread at a time, which has the card current. */
#pragma once
#include "core/backend.h"
#include "engine/frame.h"

typedef enum {
    /* The kernel reads pinned memory across the bus, which is soonest when the card is idle. */
    DNT_READ_IN_PLACE,
    /* A copy engine does it, beside the kernels of the batch before. */
    DNT_UPLOAD,
    /* The same, and the caller's host memory is free again when loading returns. */
    DNT_UPLOAD_AND_LET_GO
} dnt_route;

typedef struct {
    const dnt_backend *backend;
    dnt_fitting fitting;
    int count;
    dnt_input *inputs; /* as the kernels read them */
    dnt_event ready;   /* they must follow this, */
    bool must_wait;    /* if this is set */
    struct dnt_parcel *parcels;
    int parcel_count;
    dnt_scratch staged, uploaded;
} dnt_feed;

/* Close it whether or not this succeeds. Closing a zeroed one does nothing. */
dnt_status dnt_feed_open(dnt_feed *feed, const dnt_backend *backend, dnt_fitting fitting, int room);
void dnt_feed_close(dnt_feed *feed);

/* The frames have passed their check, and the kernels are done with those of the load before. */
dnt_status dnt_feed_load(dnt_feed *feed, const dnt_frame *frames, int count, dnt_route route,
                         dnt_stream uploads);
