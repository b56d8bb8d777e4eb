/* The command's INPUT words with folders and lists spelt out, before anything is read or written.
 */
#pragma once
#include "command/arguments.h"
#include "command/frame.h"

typedef enum {
    PICTURE,
    STREAM, /* paths or YUV4MPEG2, as its first line will show; it can be read only once */
    RAW_VIDEO,
    ENCODED_VIDEO,
    URL
} input_kind;

typedef struct {
    input_file source;
    input_kind kind;
    char *url; /* with its password, unlike the path */
} listed_input;

typedef struct {
    buffer items;
    size_t count, pictures;
    bool has_stream, has_video, is_live;
    bool takes_videos; /* in folders, lists and streams; not if the job is about pictures */
} listing;

/* Fails if a word names nothing. Free the listing whether or not this succeeds. */
dnt_status list_inputs(const arguments *a, listing *made);
void free_listing(listing *freed);

static inline listed_input *listed_at(const listing *inputs, size_t index) {
    return (listed_input *)inputs->items.bytes + index;
}

/* PICTURE, unless it is named as a video. */
input_kind kind_by_name(const char *path);
dnt_status name_source(input_file *named, const char *path);
#define NO_PICTURES "there are no pictures in it"
