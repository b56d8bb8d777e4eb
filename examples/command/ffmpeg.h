/* Video files go through an installed ffmpeg, as YUV4MPEG2 on a pipe. No shell sees the path. */
#pragma once
#include "abi/status.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

typedef enum { FFMPEG_DECODES, FFMPEG_ENCODES } ffmpeg_job;

dnt_status start_ffmpeg(ffmpeg_job job, const char *path, FILE **stream, pid_t *child);
/* Call it after closing the stream. Fails if ffmpeg did, which has then said why itself. */
dnt_status await_ffmpeg(pid_t child);
