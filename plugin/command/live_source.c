#include "command/live_source.h"

#include "command/progress.h"
#include "command/url.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* In seconds. Connecting includes two waits for a key frame. */
static const double CONNECTING = 30, SILENCE = 10, FIRST_PAUSE = 0.5, LONGEST_PAUSE = 8;

/* What the thread keeps from one connection to the next. */
typedef struct {
    live_source *source;
    frame next;
    double first_arrival, pause;
    double shift;  /* seconds that are added to this connection's times */
    double latest; /* the last frame's time, with that shift */
    bool is_lost, is_recording;
} reader;

void open_live_source(live_source *source, const listed_input *input, job_state *job) {
    *source = (live_source){input, job, .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
}

void close_live_source(live_source *source) {
    free_bytes(&source->newest.stored);
    free_source(&source->failed);
}

static void exchange(frame *a, frame *b) {
    frame held = *a;
    *a = *b;
    *b = held;
}

static void offer(live_source *source, frame *f) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    f->is_live = true;
    f->unix_time = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
    pthread_mutex_lock(&source->lock);
    f->id = ++source->received;
    f->dropped = source->dropped += source->has_newest;
    exchange(f, &source->newest);
    source->has_newest = true;
    pthread_cond_signal(&source->changed);
    pthread_mutex_unlock(&source->lock);
}

bool take_newest_frame(live_source *source, frame *used) {
    pthread_mutex_lock(&source->lock);
    while (!source->has_newest && !source->has_ended)
        pthread_cond_wait(&source->changed, &source->lock);
    bool has_frame = source->has_newest;
    if (has_frame) exchange(used, &source->newest);
    source->has_newest = false;
    pthread_mutex_unlock(&source->lock);
    return has_frame;
}

static void sleep_until(const live_source *source, double end) {
    for (double left; !is_ending(source->job) && (left = end - seconds_now()) > 0;)
        usleep((useconds_t)(1e6 * fmin(left, 0.1)));
}

static void expect_within(live_source *source, double seconds) {
    if (source->input->kind == URL) source->patience_ends = seconds ? seconds_now() + seconds : 0;
}

bool is_overdue(live_source *source) {
    double end = source->patience_ends;
    if (end && seconds_now() > end) source->has_stalled = true;
    return source->has_stalled || is_ending(source->job);
}

/* A file would give its frames as fast as they are read, and most would be dropped. */
static bool is_recording(const listed_input *input, const video_input *video) {
    struct stat info;
    const char *path = input->source.path;
    if (input->url) return strncmp(input->url, "http", 4) == 0 && video->encoded.has_duration;
    return (strcmp(path, "-") ? stat(path, &info) : fstat(STDIN_FILENO, &info)) == 0 &&
           S_ISREG(info.st_mode);
}

static void note_connection(reader *r) {
    if (r->source->received == 0) r->first_arrival = seconds_now() - seconds_of(&r->next);
    if (r->is_lost) tell_user("%s: connected", r->source->input->source.path);
    r->is_lost = false;
    r->pause = FIRST_PAUSE;
}

/* A source's times only go forward. A new connection's start again, and over RTSP ffmpeg gives the
 * first two frames the same time. */
static void continue_time(reader *r, bool is_first_of_connection) {
    frame *f = &r->next;
    double own = seconds_of(f);
    if (r->source->received > 0) {
        if (is_first_of_connection) r->shift = seconds_now() - r->first_arrival - own;
        if (own + r->shift <= r->latest)
            r->shift = r->latest + (double)f->tags.rate.denominator / f->tags.rate.numerator - own;
    }
    r->latest = own + r->shift;
    f->ticks += llround(r->shift * f->tags.tick.denominator / f->tags.tick.numerator);
}

static dnt_status read_frames(reader *r, video_input *video) {
    live_source *source = r->source;
    frame *f = &r->next;
    for (; !is_ending(source->job); expect_within(source, SILENCE)) {
        bool found;
        TRY(read_video_input(video, f, &found));
        if (!found) break;
        expect_within(source, 0);
        trim_ffmpeg_log(&video->encoded.decoder);
        if (video->format.frames == 1) note_connection(r);
        continue_time(r, video->format.frames == 1);
        if (r->is_recording) sleep_until(source, r->first_arrival + seconds_of(f));
        offer(source, f);
    }
    return DNT_OK;
}

static dnt_status read_connection(reader *r) {
    live_source *source = r->source;
    video_input video;
    expect_within(source, CONNECTING);
    dnt_status status = open_video_input(source->input, true, &video);
    if (status == DNT_OK) r->is_recording = is_recording(source->input, &video);
    if (status == DNT_OK) status = read_frames(r, &video);
    expect_within(source, 0);
    close_video_input(&video);
    if (atomic_exchange(&source->has_stalled, false))
        return FAIL(DNT_BAD_FILE, "it has gone silent");
    if (!status || !source->input->url) return status;
    char *reason = hide_password(last_failure(), source->input->url);
    set_failure("%s", reason ? reason : "out of host memory");
    free(reason);
    return status;
}

static dnt_status read_until_the_end(reader *r) {
    live_source *source = r->source;
    while (!is_ending(source->job)) {
        dnt_status status = read_connection(r);
        if (is_ending(source->job)) break;
        /* Trying again would not bring ffmpeg, or a matrix that is supported. */
        if (!source->input->url || r->is_recording || status == DNT_UNSUPPORTED) return status;
        if (!r->is_lost)
            warn_user("%s: %s; trying again", source->input->source.path,
                      status ? last_failure() : "the stream has ended");
        r->is_lost = true;
        sleep_until(source, seconds_now() + r->pause);
        r->pause = fmin(2 * r->pause, LONGEST_PAUSE);
    }
    return source->received ? DNT_OK : FAIL(DNT_BAD_FILE, "no frame ever came");
}

void *read_live_source(void *argument) {
    live_source *source = argument;
    reader r = {source, .pause = FIRST_PAUSE};
    dnt_status status = read_until_the_end(&r);
    free_bytes(&r.next.stored);
    pthread_mutex_lock(&source->lock);
    if (status) skip_source(&source->failed);
    source->has_ended = true;
    pthread_cond_signal(&source->changed);
    pthread_mutex_unlock(&source->lock);
    return NULL;
}
