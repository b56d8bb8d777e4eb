/* The command line, in darknet's style: one dash, and flags anywhere among the other words. */
#pragma once
#include "media/failure.h"

#include <stdbool.h>

typedef enum { DETECT = 1, MAP = 2, INFO = 4, TUNE = 8, CHECK = 16, CALIBRATE = 32 } action;

typedef struct {
    action action;
    const char *cfg, *weights;
    char **inputs;
    int input_count;
    bool inputs_are_lists; /* unless folders, and whatever their names */

    dnt_options options; /* a batch of 0 is left to the run */
    int threads;
    const char *names, *decoder, *resize;
    const char *classes, *class_thresholds;
    bool letter_box, ignore_extra_weights, agnostic_nms, tiles, int8;
    dnt_crop roi; /* all zeros for none */

    const char *json, *json_lines, *coco, *draw, *video;
    bool save_labels, overwrite, quiet, live, resume, json_lines_errors;
    int shard, shard_count;

    const char *labels; /* a folder, or for map a COCO annotation file too */

    float iou_threshold, last_iou_threshold; /* the second is 0 unless they are a range */
    int points;
} arguments;

/* `words` starts with the action, and is reordered. Any failure is bad usage. */
dnt_status parse_arguments(int count, char **words, arguments *parsed);
extern const char HELP[];
