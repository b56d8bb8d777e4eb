/* The syntax of a cfg: sections of keys. Messages start with the line. */
#pragma once
#include "reader/text.h"

typedef struct {
    const char *name, *value; /* a section's own entry has no value */
    int line;
} dnt_entry;

typedef struct {
    dnt_text text;
    dnt_entry *entries;
    int count, sections;
} dnt_cfg;

/* Getters note the first failure in `status` and go on, so that a layer's keys read as a list. */
typedef struct {
    const char *name;
    int line;
    const dnt_entry *keys, *end;
    dnt_status status;
} dnt_section;

/* Free the cfg whether or not this succeeds. The message names the file. */
dnt_status dnt_read_cfg(const char *path, dnt_cfg *cfg);
void dnt_cfg_free(dnt_cfg *cfg);
/* Start from a zeroed section. False after the last. */
bool dnt_next_section(const dnt_cfg *cfg, dnt_section *section);

/* As in darknet, the first of a repeated key counts. */
const char *dnt_cfg_text(const dnt_section *section, const char *key, const char *otherwise);
int dnt_cfg_int(dnt_section *section, const char *key, int otherwise);
float dnt_cfg_float(dnt_section *section, const char *key, float otherwise);
/* Return how many the comma-separated list has; 0 without the key. */
int dnt_cfg_floats(dnt_section *section, const char *key, float *values, int room);
int dnt_cfg_ints(dnt_section *section, const char *key, int *values, int room);
/* The index of the value in the null-terminated `choices`; 0 without the key. */
int dnt_cfg_choice(dnt_section *section, const char *key, const char *const *choices);
/* Notes a failure at the key's line, or the section's if it is absent. */
void dnt_cfg_reject(dnt_section *section, const char *key, dnt_status status, const char *format,
                    ...) __attribute__((format(printf, 4, 5)));
