/* The pictures in a folder and those below it, by name. Hidden entries and links to folders are
 * left out. */
#pragma once
#include "abi/status.h"

typedef struct folder folder;

/* Puts `path` on top of *walk, which starts as null. */
dnt_status enter_folder(folder **walk, const char *path);
/* The caller frees *path, which is null after the last. A failure is that of the folder *path, and
 * the walk can go on. The folder `excluded` is not entered; it may be null. */
dnt_status next_in_folder(folder **walk, const char *excluded, char **path);
void close_folders(folder **walk);
