#include "command/paths.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *extension_of(const char *path) {
    const char *dot = strrchr(basename(path), '.');
    return dot ? dot : strchr(path, '\0');
}

bool has_extension(const char *path, const char *extensions) {
    const char *own = extension_of(path), *found = *own ? strcasestr(extensions, own) : NULL;
    return found && (found[strlen(own)] == ' ' || found[strlen(own)] == '\0');
}

/* The last two cannot be decoded, and count so that they are refused by name. */
bool is_named_as_picture(const char *path) {
    return has_extension(path, ".jpg .jpeg .jpe .jfif .png .webp .tif .tiff .bmp .gif .ppm .pgm "
                               ".pbm .pnm .heic .avif");
}

bool is_named_as_video(const char *path) {
    return has_extension(path, ".y4m .mp4 .m4v .mkv .mov .avi .webm .mpg .mpeg .ts .mts .flv .wmv "
                               ".ogv .3gp .h264 .h265 .mjpeg");
}

char *make_text(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}

char *join_path(const char *folder, const char *name) {
    return make_text("%s%s%s", folder, strchr(folder, '\0')[-1] == '/' ? "" : "/", name);
}

/* Takes `place` over. */
static char *step_from(char *place, const char *name) {
    if (strcmp(name, "..") == 0) {
        char *slash = strrchr(place, '/');
        if (slash) slash[slash == place] = '\0';
    }
    if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0) return place;
    char *joined = join_path(place, name), *real = joined ? realpath(joined, NULL) : NULL;
    free(place);
    if (!real) return joined;
    free(joined);
    return real;
}

char *place_of(const char *path) {
    char *place = realpath(path, NULL);
    if (place) return place;
    char *names = strdup(path), *rest = names;
    if (names) place = realpath(*path == '/' ? "/" : ".", NULL);
    while (place && rest)
        place = step_from(place, strsep(&rest, "/"));
    free(names);
    return place;
}

inode_name inode_of(const struct stat *info) {
    inode_name name;
    snprintf(name.text, sizeof name.text, "%llx:%llx", (unsigned long long)info->st_dev,
             (unsigned long long)info->st_ino);
    return name;
}

bool are_same_file(const char *path, const char *other) {
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

void make_folders_for(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}
