/* Which of the model's classes each category of a COCO annotation file is. */
#pragma once
#include "media/failure.h"
#include "media/names.h"

#include <jansson.h>

/* Gives a "class" to each category that has one, as the mark that it is used. By name if
 * `has_names` and all those are found, and else in the order of the ids. */
dnt_status assign_classes(json_t *categories, const names *classes, bool has_names);
