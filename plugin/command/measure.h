/* A way to judge boxes against labels, for `map`. */
#pragma once
#include "command/run.h"

typedef struct {
    dnt_box box;
    double area;   /* in pixels, for COCO's sizes */
    bool is_crowd; /* COCO counts boxes on it as neither right nor wrong */
} label;

/* What is really in one picture. */
typedef struct {
    double pixels; /* of the whole picture, in the labels' own scale */
    size_t count;
    label labels[];
} truth;

typedef struct {
    const arguments *arguments;
    const run *run;
    long long *label_counts; /* the measure's `counts_a_class` for each class */
    buffer verdicts;         /* of the measure's own kind, one for each box */
} tally;

typedef struct {
    int counts_a_class;
    /* For each picture in turn. It has no labels of classes that are left out. */
    dnt_status (*judge)(tally *t, const truth *real, const dnt_result *found);
    dnt_status (*print)(tally *t);
} measure;

extern const measure DARKNETS_MEASURE, COCOS_MEASURE;

/* The part of a verdict that both measures rank by. */
typedef struct {
    float score;
    int class_id;
    size_t place; /* settles ties */
} standing;

/* Room for one more verdict of `size` bytes, which starts with its standing. Null without memory.
 */
void *add_verdict(tally *t, size_t size, const dnt_box *box);
/* By class, and then best first. Returns how many there are. */
size_t rank_verdicts(tally *t, size_t size);
/* The area that two boxes have in common, as a fraction of the picture. */
float common_area(dnt_box a, dnt_box b);
