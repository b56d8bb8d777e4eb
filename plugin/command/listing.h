/* The command's INPUT words with folders and lists spelt out, before anything is read or written.
 */
#pragma once
#include "command/arguments.h"
#include "command/frame.h"

typedef enum {
    PICTURE,
    STREAM, /* paths or YUV4MPEG2, as its first line will show; it can be read only once */
    RAW_VIDEO,
    ENCODED_VIDEO
} input_kind;

typedef struct {
    input_file source;
    input_kind kind;
} listed_input;

typedef struct {
    buffer items;
    size_t count;
    bool has_stream, has_video;
} listing;

/* Fails if a word names nothing. Free the listing whether or not this succeeds. */
dnt_status list_inputs(const arguments *a, listing *made);
void free_listing(listing *freed);

static inline listed_input *listed_at(const listing *inputs, size_t index) {
    return (listed_input *)inputs->items.bytes + index;
}

dnt_status name_source(input_file *named, const char *path);
#define NO_PICTURES "there are no pictures in it"
