#include "command/folder.h"

#include "command/paths.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The last few cannot be decoded, but are named, so that they do not go missing without a word. */
static const char PICTURES[] = ".jpg .jpeg .jpe .jfif .png .bmp .gif .ppm .pgm "
                               ".webp .heic .avif .tif .tiff";

struct folder {
    char *path;
    struct dirent **entries;
    int count, next;
    folder *parent;
};

static int may_matter(const struct dirent *entry) {
    return entry->d_name[0] != '.' &&
           (entry->d_type != DT_REG || has_extension(entry->d_name, PICTURES));
}

static void leave_folder(folder **walk) {
    folder *top = *walk;
    *walk = top->parent;
    for (int i = 0; i < top->count; i++)
        free(top->entries[i]);
    free(top->entries);
    free(top->path);
    free(top);
}

dnt_status enter_folder(folder **walk, const char *path) {
    folder *made = calloc(1, sizeof *made);
    if (!made) return DNT_OUT_OF_MEMORY;
    made->parent = *walk;
    *walk = made;
    made->path = make_text("%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/");
    made->count = made->path ? scandir(path, &made->entries, may_matter, versionsort) : -1;
    if (made->count >= 0) return DNT_OK;
    dnt_set_error("%m");
    leave_folder(walk);
    return DNT_BAD_FILE;
}

static bool is_folder(const struct dirent *entry, const char *path) {
    struct stat info;
    return entry->d_type == DT_DIR ||
           (entry->d_type == DT_UNKNOWN && lstat(path, &info) == 0 && S_ISDIR(info.st_mode));
}

dnt_status next_in_folder(folder **walk, const char *excluded, char **path) {
    for (*path = NULL; *walk; free(*path), *path = NULL) {
        folder *top = *walk;
        if (top->next == top->count) {
            leave_folder(walk);
            continue;
        }
        const struct dirent *entry = top->entries[top->next++];
        *path = make_text("%s%s", top->path, entry->d_name);
        if (!*path) return DNT_OUT_OF_MEMORY;
        if (!is_folder(entry, *path)) {
            if (has_extension(*path, PICTURES)) return DNT_OK;
        } else if (!excluded || !are_same_file(*path, excluded)) {
            DNT_TRY(enter_folder(walk, *path));
        }
    }
    return DNT_OK;
}

void close_folders(folder **walk) {
    while (*walk)
        leave_folder(walk);
}
