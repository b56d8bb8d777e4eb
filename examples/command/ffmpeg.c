#include "command/ffmpeg.h"

#include "command/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns an error number. */
static int spawn(ffmpeg_job job, char *file, int pipe_end, pid_t *child) {
    char *decode[] = {"ffmpeg", "-nostdin", "-v",      "error", "-i",           file, "-map",
                      "0:v:0",  "-pix_fmt", "yuv420p", "-f",    "yuv4mpegpipe", "-",  NULL};
    /* Most codecs take only even sizes. */
    char *encode[] = {"ffmpeg",       "-v", "error", "-y",  "-f",
                      "yuv4mpegpipe", "-i", "-",     "-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2",
                      file,           NULL};
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error) return error;
    error = posix_spawn_file_actions_adddup2(&actions, pipe_end,
                                             job == FFMPEG_DECODES ? STDOUT_FILENO : STDIN_FILENO);
    if (!error)
        error = posix_spawnp(child, "ffmpeg", &actions, NULL,
                             job == FFMPEG_DECODES ? decode : encode, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

dnt_status start_ffmpeg(ffmpeg_job job, const char *path, FILE **stream, pid_t *child) {
    int ends[2], ours = job == FFMPEG_ENCODES;
    if (pipe2(ends, O_CLOEXEC) != 0) return DNT_FAIL(DNT_BAD_FILE, "no pipe for ffmpeg: %m");
    /* With the prefix, no name is taken for an option or a protocol. */
    char *file = make_text("file:%s", path);
    *stream = fdopen(ends[ours], ours ? "w" : "r");
    int error = file && *stream ? spawn(job, file, ends[!ours], child) : ENOMEM;
    free(file);
    close(ends[!ours]);
    if (!error) return DNT_OK;
    *stream ? fclose(*stream) : close(ends[ours]);
    *stream = NULL;
    *child = 0;
    errno = error;
    return DNT_FAIL(DNT_BAD_FILE, "video files need ffmpeg, which did not start: %m");
}

dnt_status await_ffmpeg(pid_t child) {
    int status;
    bool succeeded = TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
    return succeeded ? DNT_OK : DNT_FAIL(DNT_BAD_FILE, "ffmpeg failed on it");
}
