/* One frame's boxes as text, which the caller frees. */
#pragma once
#include "command/coco_ids.h"
#include "command/frame.h"
#include "media/names.h"

/* What classes and pictures are called. */
typedef struct {
    const names *classes;
    const coco_ids *ids;
} vocabulary;

/* JSON holds only UTF-8. */
dnt_status check_names_for_json(const names *classes, const char *path);

dnt_status format_lines(const frame *f, const vocabulary *words, char **text);
/* One object of AlexeyAB's JSON, on one line. */
dnt_status format_json(const frame *f, const vocabulary *words, char **text);
/* The same for a frame that was skipped, with the reason in place of the objects. */
dnt_status format_problem(const frame *f, char **text);
/* Objects of COCO's results with commas between; empty without boxes. */
dnt_status format_coco(const frame *f, const vocabulary *words, char **text);
