/* The syntax of a cfg: sections of keys. Messages start with the line. */
#pragma once
#include "core/message.h"
#include "reader/text.h"

typedef struct {
    const char *name, *value; /* a section's own entry has no value */
    const char *comment;      /* what followed a # or ; on its line; null without one */
    int line;
    bool is_read;
} dnt_entry;

typedef struct {
    const char *path;
    const dnt_listener *listener;
    dnt_text text;
    dnt_entry *entries;
    int count, sections;
    bool has_commented_title; /* which no darknet can read */
} dnt_cfg;

/* Getters note the first failure in `status` and go on, so that a layer's keys read as a list. */
typedef struct {
    const dnt_cfg *cfg;
    const char *name;
    int line;
    dnt_entry *keys, *end;
    dnt_status status;
} dnt_section;

/* Free the cfg whether or not this succeeds. The message names the file. */
dnt_status dnt_read_cfg(const char *path, const dnt_listener *listener, dnt_cfg *cfg);
void dnt_cfg_free(dnt_cfg *cfg);
/* Start from a zeroed section. False after the last. */
bool dnt_next_section(const dnt_cfg *cfg, dnt_section *section);

/* As in darknet, the first of a repeated key counts. */
const char *dnt_cfg_text(const dnt_section *section, const char *key, const char *otherwise);
/* The comment behind a value, which darknet takes for part of it. Null if there is none, or if no
 * darknet can have read this cfg. */
const char *dnt_cfg_comment(const dnt_section *section, const char *key);
int dnt_cfg_int(dnt_section *section, const char *key, int otherwise);
float dnt_cfg_float(dnt_section *section, const char *key, float otherwise);
/* Return how many the comma-separated list has; 0 without the key. */
int dnt_cfg_floats(dnt_section *section, const char *key, float *values, int room);
int dnt_cfg_ints(dnt_section *section, const char *key, int *values, int room);
/* The index of the value in the null-terminated `choices`; 0 without the key. */
int dnt_cfg_choice(dnt_section *section, const char *key, const char *const *choices);
/* The same, for a key where darknet takes what it does not know for the first choice. */
int dnt_cfg_lenient_choice(dnt_section *section, const char *key, const char *const *choices);

/* Both speak of the key's line, or the section's if it is absent. */
void dnt_cfg_reject(dnt_section *section, const char *key, dnt_status status, const char *format,
                    ...) __attribute__((format(printf, 4, 5)));
void dnt_cfg_warn(const dnt_section *section, const char *key, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Warns of each key that no getter has read and that `is_known` does not know either. */
void dnt_cfg_warn_of_unread(const dnt_section *section,
                            bool (*is_known)(const char *section, const char *key));
