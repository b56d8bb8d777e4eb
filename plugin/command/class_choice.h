/* Which classes -classes keeps, and the thresholds that -class_thresh gives them. */
#pragma once
#include "command/arguments.h"
#include "media/names.h"

typedef struct {
    bool is_kept;
    float threshold;
} class_choice;

/* The form of both lists, which needs no model. */
dnt_status check_class_lists(const arguments *a);
/* Fills in a choice for each class. */
dnt_status choose_classes(const arguments *a, const names *classes, class_choice *choices);
