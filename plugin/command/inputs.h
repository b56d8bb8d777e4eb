/* A listing as one sequence of frames. For one thread at a time. */
#pragma once
#include "command/list.h"
#include "command/listing.h"
#include "command/video_input.h"

typedef struct {
    listing listed; /* its sources move into the frames */
    /* Sees each picture that a stream names; a failure skips that picture. May be null. */
    dnt_status (*admit)(void *context, input_file *picture);
    void *context;

    size_t next, end;   /* of this shard's part of the listing */
    long long pictures; /* before `next`, in the whole job */
    line_reader list;   /* its stream is null unless one is open */
    input_file list_source;
    bool has_yielded;
    video_input video;
    input_file video_source;
} inputs;

/* Before the first frame. The shards are stretches of the listing, so that their results, one after
 * another, are those of the whole job. */
dnt_status take_shard(inputs *from, int shard, int shard_count);
/* Sets a picture's source and id, or reads a video frame. What cannot be read comes as a skipped
 * frame. False after the last. */
bool next_frame(inputs *from, frame *into);
/* Leaves last_failure() as it is. */
void close_inputs(inputs *from);
