/* One picture or video frame on its way through a run. */
#pragma once
#include "command/budget.h"
#include "darknet_turbo_queue.h"
#include "media/picture_file.h"
#include "media/video_tags.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* A file that a picture's own output goes to. */
typedef struct {
    char *path; /* null for none */
    bool may_replace;
} output_file;

/* What an earlier run of the job found in a picture. */
typedef struct {
    dnt_result found;
    int width, height;
} earlier_result;

/* Tells one state of a file from another. */
typedef struct {
    int64_t size, seconds, nanoseconds;
} file_stamp;

static inline file_stamp stamp_of(const struct stat *info) {
    return (file_stamp){info->st_size, info->st_mtim.tv_sec, info->st_mtim.tv_nsec};
}

/* What is known of an input before it is read. */
typedef struct {
    char *path;
    size_t name_start; /* where the part of the path that is below its input folder starts */
    output_file labels, drawing;
    earlier_result *earlier; /* with one, the picture is neither read nor saved */
    bool is_skipped;
    char *problem;
} input_file;

/* The part of its path that goes below a folder of outputs. */
static inline const char *name_below(const input_file *source) {
    const char *name = source->path + source->name_start;
    return name + (*name == '/');
}

/* Marks it as skipped, for the reason in last_failure(). */
void skip_source(input_file *skipped);
void free_source(input_file *freed);

typedef struct {
    input_file from;
    long long id; /* from 1: its place among the pictures, or in its video */
    bool is_video;
    video_tags tags;
    long long ticks; /* its time in the video */
    bool is_live;
    double unix_time;  /* when a live frame came */
    long long dropped; /* of its live source's frames before it */

    allowance memory;
    buffer stored;       /* a picture's file, or a video frame's planes */
    picture_facts facts; /* of the file */
    file_stamp stamp;    /* all zeros for a pipe */
    void *decoded;
    dnt_picture picture;
    void *on_card; /* the pixels that nvJPEG made */
    dnt_result *found;
    void *result; /* from a sink's `prepare` to its `emit` */
} frame;

static inline const dnt_box *boxes_of(const frame *f) {
    return f->found->boxes;
}

static inline double seconds_of(const frame *f) {
    return (double)f->ticks * f->tags.tick.numerator / f->tags.tick.denominator;
}
