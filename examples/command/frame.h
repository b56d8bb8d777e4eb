/* One picture or video frame on its way through a run. Its buffers serve the next one. */
#pragma once
#include "abi/status.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint8_t *bytes;
    size_t size, room;
} buffer;

/* What was there is kept. */
dnt_status reserve_bytes(buffer *grown, size_t room);

/* Of a video: its rate and pixel shape, as tags of a YUV4MPEG2 header. */
typedef struct {
    char tags[64];
} video_timing;

typedef struct {
    char *path;
    size_t name_start; /* where the part of the path that is below its input folder starts */
    long long id;      /* from 1: its place among the pictures, or in its video */
    bool is_video;
    video_timing timing;
    bool is_skipped;
    char *problem;

    buffer stored; /* a picture's file, or a video frame's planes */
    void *decoded; /* freed with the frame's batch */
    dnt_picture picture;
    buffer boxes;
    int box_count;
    void *result; /* from a sink's `prepare` to its `emit` */
} frame;

/* Marks it as skipped, for the reason in dnt_error(). */
void skip_frame(frame *skipped);

static inline const dnt_box *boxes_of(const frame *f) {
    return (const dnt_box *)f->boxes.bytes;
}
