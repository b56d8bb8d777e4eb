#include "command/result_file.h"

#include "command/progress.h"

#include "command/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static dnt_status refuse_to_replace(const char *path) {
    return FAIL(DNT_BAD_FILE, "%s exists; -overwrite replaces it", path);
}

static struct {
    bool has_tag, accepts_identical;
    uint32_t tag;
} job;

uint32_t draw_partial_tag(void) {
    uint32_t tag = 0;
    return getrandom(&tag, 3, 0) < 0 ? (uint32_t)getpid() : tag;
}

void set_partial_tag(uint32_t tag) {
    job.has_tag = true;
    job.tag = tag;
}

void accept_identical_results(void) {
    job.accepts_identical = true;
}

/* The extension stays last, because ffmpeg takes the format from it. */
static char *partial_name_of(const char *path) {
    const char *extension = extension_of(path);
    return make_text("%.*s" PARTIAL_MARK "%06x%s", (int)(extension - path), path,
                     job.has_tag ? job.tag : draw_partial_tag(), extension);
}

static FILE *open_partial(result_file *file) {
    file->partial = partial_name_of(file->path);
    return file->partial ? fopen(file->partial, "wbxe") : NULL;
}

void remove_partial_of(const char *path) {
    if (!path || strcmp(path, "-") == 0) return;
    char *real = realpath(path, NULL), *partial = partial_name_of(real ? real : path);
    if (partial) unlink(partial);
    free(partial);
    free(real);
}

/* For a file that has been flushed. */
static bool repeats_earlier(const result_file *file) {
    if (!job.accepts_identical || !file->partial) return false;
    FILE *earlier = fopen(file->path, "rbe"), *own = earlier ? fopen(file->partial, "rbe") : NULL;
    bool is_same = own;
    for (int byte = 0; is_same && byte != EOF;)
        is_same = (byte = getc_unlocked(earlier)) == getc_unlocked(own);
    if (earlier) fclose(earlier);
    if (own) fclose(own);
    return is_same;
}

static void forget(result_file *file) {
    if (file->stream && file->stream != stdout) fclose(file->stream);
    free(file->path);
    free(file->partial);
    *file = (result_file){0};
}

dnt_status open_result(const char *path, bool may_replace, result_file *file) {
    struct stat earlier;
    bool is_stdout = strcmp(path, "-") == 0, exists = !is_stdout && stat(path, &earlier) == 0;
    bool is_file = exists && S_ISREG(earlier.st_mode);
    *file =
        (result_file){.may_replace = may_replace, .has_earlier = is_file && earlier.st_size > 0};
    if (is_file && !may_replace && !job.accepts_identical) return refuse_to_replace(path);
    /* A link keeps pointing at the result. */
    file->path = is_file ? realpath(path, NULL) : strdup(is_stdout ? "standard output" : path);
    if (file->path)
        file->stream = is_stdout            ? stdout
                       : exists && !is_file ? fopen(path, "wbe")
                                            : open_partial(file);
    if (file->stream && is_file) fchmod(fileno(file->stream), earlier.st_mode & ACCESSPERMS);
    if (file->stream) return DNT_OK;
    set_failure("%s: %m", path);
    forget(file);
    return DNT_BAD_FILE;
}

/* A run that was killed may have left half a line. */
static dnt_status go_to_new_line(const result_file *file, bool may_replace) {
    FILE *stream = file->stream;
    int first = getc(stream);
    if (first == EOF) return DNT_OK;
    bool is_json_lines = first == '{';
    if (!is_json_lines && !may_replace)
        return FAIL(DNT_BAD_FILE, "%s exists and is not JSON Lines; -overwrite replaces it",
                    file->path);
    bool is_cut = is_json_lines && fseek(stream, -1, SEEK_END) == 0 && getc(stream) != '\n';
    if ((!is_json_lines && ftruncate(fileno(stream), 0)) || fseek(stream, 0, SEEK_END))
        return FAIL(DNT_BAD_FILE, "%s: %m", file->path);
    if (is_cut) putc('\n', stream);
    return DNT_OK;
}

dnt_status open_growing_result(const char *path, bool may_replace, result_file *file) {
    struct stat earlier;
    if (strcmp(path, "-") == 0 || (stat(path, &earlier) == 0 && !S_ISREG(earlier.st_mode)))
        return open_result(path, may_replace, file);
    *file = (result_file){.path = strdup(path)};
    if (file->path) file->stream = fopen(path, "a+be");
    dnt_status status =
        file->stream ? go_to_new_line(file, may_replace) : FAIL(DNT_BAD_FILE, "%s: %m", path);
    if (status) forget(file);
    return status;
}

dnt_status check_result(const result_file *file) {
    bool written = !file->stream || (fflush(file->stream) == 0 && !ferror(file->stream));
    return written ? DNT_OK : FAIL(DNT_BAD_FILE, "%s: %m", file->path);
}

void abandon_result(result_file *file) {
    if (file->partial) unlink(file->partial);
    forget(file);
}

void keep_partial_result(result_file *file) {
    struct stat info;
    if (file->partial && stat(file->partial, &info) == 0 && info.st_size > 0) {
        tell_user("what was done so far is in %s", file->partial);
        forget(file);
    }
    abandon_result(file);
}

/* Two pictures of one run can ask for the same name, so the test and the renaming are one step
 * where the file system can do that. */
static dnt_status take_name(result_file *file) {
    FILE *stream = file->stream;
    file->stream = NULL;
    if (stream && fclose(stream) != 0) return FAIL(DNT_BAD_FILE, "%s: %m", file->path);
    if (!file->may_replace) {
        if (renameat2(AT_FDCWD, file->partial, AT_FDCWD, file->path, RENAME_NOREPLACE) == 0)
            return DNT_OK;
        if (errno == EEXIST || access(file->path, F_OK) == 0) return refuse_to_replace(file->path);
    }
    return rename(file->partial, file->path) == 0 ? DNT_OK
                                                  : FAIL(DNT_BAD_FILE, "%s: %m", file->path);
}

dnt_status commit_result(result_file *file) {
    dnt_status status = check_result(file);
    bool is_needless = status == DNT_OK && repeats_earlier(file);
    if (status == DNT_OK && file->partial && !is_needless) status = take_name(file);
    status || is_needless ? abandon_result(file) : forget(file);
    return status;
}

dnt_status commit_result_with_gaps(result_file *file) {
    if (!file->has_earlier || check_result(file) || repeats_earlier(file))
        return commit_result(file);
    tell_user("%s stays as it was, since this run lacks some inputs", file->path);
    keep_partial_result(file);
    return DNT_OK;
}
