/* A listing as one sequence of frames. For one thread at a time. */
#pragma once
#include "command/list.h"
#include "command/listing.h"
#include "command/video_reader.h"
#include "command/y4m.h"

typedef struct {
    listing listed; /* its sources move into the frames */
    /* Sees each picture that a stream names; a failure skips that picture. May be null. */
    dnt_status (*admit)(void *context, input_file *picture);
    void *context;

    size_t next;
    listed_input *open; /* a stream or video; null between two */
    line_reader list;   /* its stream is a video's too */
    bool is_video;
    y4m_format video;
    video_reader encoded;
    long long pictures, yielded; /* in all, and by the open one */
} inputs;

/* Sets a picture's source and id, or reads a video frame. What cannot be read comes as a skipped
 * frame. False after the last. */
bool next_frame(inputs *from, frame *into);
/* Leaves last_failure() as it is. */
void close_inputs(inputs *from);
