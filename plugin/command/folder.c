#include "command/folder.h"

#include "command/progress.h"

#include "command/drawing.h"
#include "command/paths.h"

#include <dirent.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* What lies beside pictures, and nobody takes for one. */
static const char COMPANIONS[] =
    ".txt .xml .json .jsonl .csv .md .names .data .cfg .weights " JOB_RECORD_EXTENSION;

typedef enum { HIDDEN, OTHER_KIND, VIDEO, DRAWN, SEEN_FOLDER, REASONS } reason;

typedef struct {
    const folder_visitor *visitor;
    char *root; /* its real path, with a slash at the end */
    json_t *seen_folders;
    struct {
        long long count;
        char *first;
    } left_out[REASONS];
} walk;

static dnt_status leave_out(walk *w, reason why, const char *path) {
    if (w->left_out[why].count++ == 0) w->left_out[why].first = strdup(path);
    return w->left_out[why].first ? DNT_OK : OUT_OF_MEMORY;
}

/* Such a link is passed over, so that the folder is read under its own name. */
static bool leads_within_walk(const walk *w, const char *link) {
    char *real = realpath(link, NULL);
    size_t length = strlen(w->root);
    bool within = real && strncmp(real, w->root, length) == 0 && !strstr(real + length - 1, "/.");
    free(real);
    return within;
}

static dnt_status visit_folder(walk *w, const char *path, bool in_drawings);

static dnt_status visit_entry(walk *w, const char *path, int type, bool in_drawings) {
    struct stat info;
    bool is_folder =
        type == DT_DIR || (type != DT_REG && !stat(path, &info) && S_ISDIR(info.st_mode));
    if (!is_folder && has_extension(path, COMPANIONS)) return DNT_OK;
    if (*basename(path) == '.') return leave_out(w, HIDDEN, path);
    if (is_folder)
        return type == DT_LNK && leads_within_walk(w, path) ? leave_out(w, SEEN_FOLDER, path)
                                                            : visit_folder(w, path, in_drawings);
    if (is_named_as_video(path))
        return w->visitor->takes_videos ? w->visitor->add(w->visitor->context, path, true)
                                        : leave_out(w, VIDEO, path);
    if (!is_named_as_picture(path)) return leave_out(w, OTHER_KIND, path);
    /* A killed run may have left a drawing that has not even its mark. */
    if (in_drawings && (strstr(basename(path), PARTIAL_MARK) || is_our_drawing(path)))
        return leave_out(w, DRAWN, path);
    return w->visitor->add(w->visitor->context, path, true);
}

static int is_neither_self_nor_parent(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static dnt_status visit_folder(walk *w, const char *path, bool in_drawings) {
    struct stat info;
    struct dirent **entries;
    bool exists = stat(path, &info) == 0;
    if (exists && json_object_get(w->seen_folders, inode_of(&info).text))
        return leave_out(w, SEEN_FOLDER, path);
    int count = exists ? scandir(path, &entries, is_neither_self_nor_parent, versionsort) : -1;
    if (count < 0) {
        set_failure("%m");
        return w->visitor->add(w->visitor->context, path, false);
    }
    dnt_status status = json_object_set_new(w->seen_folders, inode_of(&info).text, json_true())
                            ? OUT_OF_MEMORY
                            : DNT_OK;
    in_drawings |= w->visitor->drawings && are_same_file(path, w->visitor->drawings);
    for (int i = 0; i < count; i++) {
        char *below = join_path(path, entries[i]->d_name);
        if (status == DNT_OK)
            status = below ? visit_entry(w, below, entries[i]->d_type, in_drawings) : OUT_OF_MEMORY;
        free(below);
        free(entries[i]);
    }
    free(entries);
    return status;
}

dnt_status walk_folder(const char *path, const folder_visitor *visitor) {
    static const char *const words[] = {"hidden files and folders", "files not named as pictures",
                                        "videos, since this job is for pictures",
                                        "earlier drawings",
                                        "links to folders that are read anyway"};
    char *real = place_of(path);
    walk w = {visitor, real ? join_path(real, "") : NULL, json_object()};
    dnt_status status = w.root ? visit_folder(&w, path, false) : OUT_OF_MEMORY;
    for (reason why = 0; why < REASONS; why++) {
        if (w.left_out[why].first)
            tell_user("%s: left out %s: %lld, such as %s", path, words[why], w.left_out[why].count,
                      w.left_out[why].first);
        free(w.left_out[why].first);
    }
    json_decref(w.seen_folders);
    free(w.root);
    free(real);
    return status;
}
