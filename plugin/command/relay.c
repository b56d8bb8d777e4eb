#include "command/relay.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { PIPE_BYTES = 1 << 20, BUFFER_BYTES = 1 << 18 };

typedef struct {
    FILE *source;
    int ends[2];
    ssize_t held;
    char buffer[BUFFER_BYTES];
} relay;

static ssize_t read_relay(void *cookie, char *bytes, size_t room) {
    relay *r = cookie;
    if (r->held <= 0) r->held = splice(fileno(r->source), NULL, r->ends[1], NULL, PIPE_BYTES, 0);
    ssize_t count = r->held > 0 ? read(r->ends[0], bytes, room) : r->held;
    if (count > 0) r->held -= count;
    return count;
}

static int close_relay(void *cookie) {
    relay *r = cookie;
    close(r->ends[0]);
    close(r->ends[1]);
    if (r->source && r->source != stdin) fclose(r->source);
    free(r);
    return 0;
}

FILE *relay_pipe(FILE *source) {
    if (fcntl(fileno(source), F_SETPIPE_SZ, PIPE_BYTES) < 0) return source;
    relay *r = calloc(1, sizeof *r);
    if (!r || pipe2(r->ends, O_CLOEXEC) != 0) {
        free(r);
        return source;
    }
    fcntl(r->ends[0], F_SETPIPE_SZ, PIPE_BYTES);
    FILE *stream =
        fopencookie(r, "r", (cookie_io_functions_t){.read = read_relay, .close = close_relay});
    if (!stream) {
        close_relay(r);
        return source;
    }
    r->source = source;
    setvbuf(stream, r->buffer, _IOFBF, sizeof r->buffer);
    return stream;
}
