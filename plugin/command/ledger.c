/* A file is known by its inode while it exists, which covers links, mounts and file systems that
 * ignore case. An output is also known by its place, since it may not exist yet and gets another
 * inode when it is written. */
#include "command/ledger.h"

#include "command/paths.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

dnt_status open_ledger(ledger *files) {
    *files = (ledger){json_object(), json_object()};
    return files->inputs && files->outputs ? DNT_OK : OUT_OF_MEMORY;
}

void close_ledger(ledger *files) {
    json_decref(files->inputs);
    json_decref(files->outputs);
}

static const char *look_up(const json_t *table, const char *key) {
    return json_string_value(json_object_get(table, key));
}

/* Paths need not be UTF-8, hence no checks. */
static dnt_status enter(json_t *table, const char *key, const char *path) {
    return json_object_set_new_nocheck(table, key, json_string_nocheck(path)) ? OUT_OF_MEMORY
                                                                              : DNT_OK;
}

typedef struct {
    const char *place;
    bool exists;
    inode_name inode;
} identity;

static identity identify(const char *place) {
    struct stat info;
    return stat(place, &info) == 0 ? (identity){place, true, inode_of(&info)} : (identity){place};
}

/* The path under which the file was entered by its inode. During a long job, that inode may have
 * gone to another file. */
static const char *by_inode(const json_t *table, identity file) {
    const char *entered = file.exists ? look_up(table, file.inode.text) : NULL;
    return entered && are_same_file(entered, file.place) ? entered : NULL;
}

static const char *owner_of(const ledger *files, identity file) {
    const char *other_place = by_inode(files->outputs, file);
    return look_up(files->outputs, other_place ? other_place : file.place);
}

dnt_status check_input(const ledger *files, const char *path) {
    if (json_object_size(files->outputs) == 0) return DNT_OK;
    char *place = place_of(path);
    if (!place) return OUT_OF_MEMORY;
    const char *owner = owner_of(files, identify(place));
    free(place);
    return owner ? FAIL(DNT_BAD_FILE, "it is also where the output of %s goes", owner) : DNT_OK;
}

dnt_status add_input(ledger *files, const char *path) {
    TRY(check_input(files, path));
    struct stat info;
    /* A terminal or socket may well be read and written. */
    if (stat(path, &info) == 0)
        return S_ISREG(info.st_mode) ? enter(files->inputs, inode_of(&info).text, path) : DNT_OK;
    char *place = place_of(path);
    dnt_status status = place ? enter(files->inputs, place, path) : OUT_OF_MEMORY;
    free(place);
    return status;
}

static dnt_status claim_place(ledger *files, const char *place, const char *path, const char *owner,
                              claim *made) {
    identity file = identify(place);
    if (look_up(files->inputs, place) || by_inode(files->inputs, file))
        return FAIL(DNT_BAD_FILE, "%s is an input, so the output of %s cannot go there", path,
                    owner);
    const char *earlier = owner_of(files, file);
    *made = CLAIMED_BEFORE;
    if (earlier && (strcmp(earlier, owner) == 0 || are_same_file(earlier, owner))) return DNT_OK;
    if (earlier)
        return FAIL(DNT_BAD_FILE, "the outputs of %s and %s would both go to %s", earlier, owner,
                    path);
    *made = file.exists ? EXISTING_FILE : NEW_FILE;
    if (file.exists) TRY(enter(files->outputs, file.inode.text, place));
    return enter(files->outputs, place, owner);
}

dnt_status claim_output(ledger *files, const char *path, const char *owner, claim *made) {
    char *place = place_of(path);
    dnt_status status = place ? claim_place(files, place, path, owner, made) : OUT_OF_MEMORY;
    free(place);
    return status;
}
