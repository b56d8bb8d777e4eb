#include "command/frame.h"

#include <stdlib.h>
#include <string.h>

void skip_source(input_file *skipped) {
    if (!skipped->problem) skipped->problem = strdup(last_failure());
    skipped->is_skipped = true;
}

void free_source(input_file *freed) {
    free(freed->path);
    free(freed->labels.path);
    free(freed->drawing.path);
    free(freed->earlier);
    free(freed->problem);
    *freed = (input_file){0};
}
