#pragma once
#include <stdbool.h>
#include <sys/stat.h>

#define JOB_RECORD_EXTENSION ".job"
#define PARTIAL_MARK ".partial-"

/* From the last dot of the file's name on, or the empty end of the path. */
const char *extension_of(const char *path);
/* `extensions` is like ".jpg .png". Case does not matter. */
bool has_extension(const char *path, const char *extensions);
bool is_named_as_picture(const char *path);
bool is_named_as_video(const char *path);
/* As printf, into memory that the caller frees. Null if there is none. */
char *make_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The caller frees it. */
char *join_path(const char *folder, const char *name);
/* As realpath, but the file and its folders need not exist yet. The caller frees it. */
char *place_of(const char *path);
bool are_same_file(const char *path, const char *other);

typedef struct {
    char text[40];
} inode_name;

inode_name inode_of(const struct stat *info);

/* Makes the folders that lead to a file. A failure shows when that file is opened. */
void make_folders_for(char *path);
