/* The frames of one video file, pipe or URL. */
#pragma once
#include "command/listing.h"
#include "command/video_reader.h"
#include "command/y4m.h"

typedef struct {
    FILE *stream; /* null unless open */
    video_reader encoded;
    y4m_format format;
} video_input;

/* "-" is standard input. Closing a null one does nothing. */
dnt_status open_input_stream(const char *path, FILE **stream);
void close_input_stream(FILE **stream);

/* Close it whether or not these succeed. The second takes over a stream that gave this header. */
dnt_status open_video_input(const listed_input *source, bool is_live, video_input *video);
dnt_status adopt_video_input(FILE **stream, char *header, video_input *video);
/* Gives the frame all but its source. At a proper end, succeeds with *found false. */
dnt_status read_video_input(video_input *video, frame *into, bool *found);
/* Leaves last_failure() as it is. */
void close_video_input(video_input *video);
