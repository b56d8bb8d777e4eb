#pragma once
#include <stdbool.h>

/* From the last dot of the file's name on, or the empty end of the path. */
const char *extension_of(const char *path);
/* `extensions` is like ".jpg .png". Case does not matter. */
bool has_extension(const char *path, const char *extensions);
/* As printf, into memory that the caller frees. Null if there is none. */
char *make_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool are_same_file(const char *path, const char *other);
/* Makes the folders that lead to a file. A failure shows when that file is opened. */
void make_folders_for(char *path);
