/* One frame's boxes as text, which the caller frees. */
#pragma once
#include "command/frame.h"
#include "names.h"

/* JSON holds only UTF-8. */
dnt_status check_names_for_json(const names *classes, const char *path);

dnt_status format_lines(const frame *f, const names *classes, char **text);
/* One object of AlexeyAB's JSON, on one line. */
dnt_status format_json(const frame *f, const names *classes, char **text);
/* Objects of COCO's results with commas between; empty without boxes. */
dnt_status format_coco(const frame *f, const names *classes, char **text);
