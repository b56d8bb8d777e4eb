/* darknet-turbo: exits 0, 1 on bad input or a failed run, and 2 on bad usage. */
#include "command/commands.h"
#include "command/progress.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static bool has_flag(char **words, const char *name) {
    for (; *words; words++)
        if (**words == '-' && strcmp(*words + strspn(*words, "-"), name) == 0) return true;
    return false;
}

static dnt_status act(const arguments *a) {
    TRY(from_library(dnt_set_threads(a->threads)));
    switch (a->action) {
    case DETECT: return detect(a);
    case MAP: return mean_average_precision(a);
    case INFO: return info(a);
    case TUNE: return tune(a);
    case CALIBRATE: return calibrate(a);
    default: return check(a);
    }
}

int main(int count, char **words) {
    /* A closed pipe or a file size limit then fails a write, which is reported. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Each picture's memory then serves the next, instead of being faulted in anew. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    /* Each arena keeps that much, and by default there is one for each thread. */
    mallopt(M_ARENA_MAX, 8);
    arguments a;
    dnt_status status = DNT_OK;
    if (has_flag(words, "help") || has_flag(words, "h")) {
        fputs(HELP, stdout);
    } else if (has_flag(words, "version")) {
        printf("darknet-turbo %s\n", dnt_version());
    } else if (parse_arguments(count - 1, words + 1, &a)) {
        tell_user("%s; see darknet-turbo --help", last_failure());
        return 2;
    } else {
        status = act(&a);
    }
    if (status == DNT_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = FAIL(DNT_BAD_FILE, "standard output: %m");
    if (status) tell_user("%s", last_failure());
    return status != DNT_OK;
}
