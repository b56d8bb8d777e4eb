/* The command's INPUT words as one sequence of frames. For one thread at a time. */
#pragma once
#include "command/folder.h"
#include "command/list.h"
#include "command/y4m.h"

#include <sys/types.h>

typedef struct {
    char *const *words;
    int count;
    bool are_lists;
    const char *excluded; /* a folder that the run writes to */

    int next;
    const char *word; /* the open one; null between two */
    folder *walk;
    list_reader list; /* its stream is a video's too */
    bool is_video;
    y4m_format video;
    pid_t ffmpeg;
    long long pictures, yielded; /* in all, and by the open word */
} inputs;

/* Sets a picture's path and id, or reads a video frame. What cannot be read comes as a skipped
 * frame. False after the last. */
bool next_frame(inputs *from, frame *into);
void close_inputs(inputs *from);

/* How many frames there will be, or -1 if an input is a video or can be read only once. */
long long count_frames(inputs unopened);
