/* Which files a detection writes. All are settled before the first is opened, except those of
 * pictures that a stream names later. */
#pragma once
#include "command/coco_ids.h"
#include "command/ledger.h"
#include "command/listing.h"

typedef enum { LINES, JSON, JSON_LINES, COCO, TEXTS, VIDEO = TEXTS, RESULTS } result_kind;

typedef struct {
    const arguments *arguments;
    ledger files;
    coco_ids ids;
    const char *results[RESULTS]; /* null for none, and "-" for standard output */
    bool has_stream;
} destinations;

/* Gives each listed picture its targets. `tree` is the word tree that the cfg names, or null. Close
 * them whether or not this succeeds. */
dnt_status plan_destinations(const arguments *a, const char *tree, listing *inputs,
                             destinations *made);
/* An `admit` for inputs.h. */
dnt_status admit_streamed_picture(void *context, input_file *picture);
/* Whether the flags suit a frame of this kind. */
dnt_status check_frame_kind(const arguments *a, bool is_video);
void close_destinations(destinations *closed);
