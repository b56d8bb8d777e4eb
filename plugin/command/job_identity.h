/* What makes two runs the same job, and what must not change between them. */
#pragma once
#include "command/destinations.h"
#include "command/run.h"

/* Beside the job's outputs, and named after its inputs, its outputs and its shard. *path is null if
 * the job writes no file. The caller frees it. */
dnt_status choose_record_path(const destinations *to, const listing *listed, char **path);
/* A result's folder has to exist, but those of labels and drawings are made. */
bool may_make_record_folder(const destinations *to);
/* All that the boxes depend on, under the names that users know. */
dnt_status describe_settings(const arguments *a, const run *r, json_t **settings);
/* The name of one that differs, or null. */
const char *find_changed_setting(json_t *earlier, json_t *now);
