/* Each worker thread reads a batch, decodes it, borrows one of a few detectors and hands the batch
 * in. Whoever hands in the oldest one emits those that are ready. So all stages overlap, the order
 * holds, and a slow batch holds up the others only when the spare ones run out. */
#include "command/run.h"

#include "command/gpu_jpeg.h"
#include "command/picture.h"
#include "command/progress.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MOST_BATCHES = 2 * MOST_WORKERS,
    MOST_HELD_PIXELS = 1 << 23, /* a worker with more decoded does not wait for a full batch */
    BYTES_IN_FLIGHT = 1500 * 1000 * 1000
};

typedef struct {
    int count;
    frame frames[];
} batch;

typedef struct {
    run *run;
    sink sink;
    int channels;
    budget memory;
    pthread_mutex_t reading; /* guards the inputs and `taken` */
    long long taken;
    pthread_mutex_t writing; /* guards the sink's `emit`, the counts and the terminal */
    pthread_mutex_t lock;    /* guards the rest */
    pthread_cond_t changed;
    long long turn;
    batch *ready[MOST_BATCHES]; /* by their turn */
    batch *spare[MOST_BATCHES]; /* the last is the one most likely to be in a cache */
    int spare_count;
    dnt_detector *idle[MOST_WORKERS];
    int idle_count;
    atomic_bool told_of_nvjpeg;
    _Atomic dnt_status failure;
    char *reason;
} scheduler;

typedef struct {
    scheduler *scheduler;
    dnt_picture *pictures;
    jpeg_queue *jpegs;
} worker;

static atomic_bool interrupted;

static void note_signal(int number) {
    if (number != SIGUSR1) interrupted = true;
}

static void fail(scheduler *c, dnt_status status) {
    if (status == DNT_OK) return;
    pthread_mutex_lock(&c->lock);
    if (!c->failure) {
        c->reason = strdup(last_failure());
        c->failure = status;
    }
    pthread_mutex_unlock(&c->lock);
}

static bool is_stopping(scheduler *c) {
    if (interrupted) fail(c, FAIL(DNT_BUSY, "interrupted"));
    return c->failure;
}

/* stb_image turns a JPEG into four channels a fifth sooner than into three, with the same bits. */
static dnt_status decode_here(const scheduler *c, frame *f) {
    return decode_picture(f, c->channels == 3 && is_jpeg(&f->stored) ? 4 : c->channels);
}

static dnt_status start_decoding(const worker *w, frame *f) {
    if (f->is_video) return decode_video_frame(f);
    TRY(read_picture_file(f));
    if (w->jpegs && is_jpeg(&f->stored) && f->orientation == 1 && queue_jpeg(w->jpegs, f))
        return DNT_OK;
    return decode_here(w->scheduler, f);
}

static void finish_decoding(const worker *w, frame *first, const frame *end) {
    if (!w->jpegs || decode_queued_jpegs(w->jpegs)) return;
    for (frame *f = first; f < end; f++)
        if (f->picture.on_device && decode_here(w->scheduler, f)) skip_source(&f->from);
}

static dnt_status copy_boxes(const dnt_detector *detector, int picture, frame *into) {
    TRY(from_library(dnt_picture_status(detector, picture)));
    const dnt_box *boxes = dnt_boxes(detector, picture, &into->box_count);
    TRY(reserve_bytes(&into->boxes, (into->box_count + 1) * sizeof *boxes));
    memcpy(into->boxes.bytes, boxes, into->box_count * sizeof *boxes);
    return DNT_OK;
}

static dnt_status find_boxes(const worker *w, frame *first, const frame *end) {
    scheduler *c = w->scheduler;
    int count = 0;
    for (const frame *f = first; f < end; f++)
        if (!f->from.is_skipped) w->pictures[count++] = f->picture;
    pthread_mutex_lock(&c->lock);
    while (c->idle_count == 0)
        pthread_cond_wait(&c->changed, &c->lock);
    dnt_detector *detector = c->idle[--c->idle_count];
    pthread_mutex_unlock(&c->lock);

    dnt_status status = from_library(dnt_detect(detector, w->pictures, count));
    /* These two can be one picture's doing; after any other the card is of no more use. */
    if (status == DNT_NOT_FINITE || status == DNT_NO_MEMORY) status = DNT_OK;
    for (int picture = 0; first < end && status == DNT_OK; first++)
        if (!first->from.is_skipped && copy_boxes(detector, picture++, first))
            skip_source(&first->from);

    pthread_mutex_lock(&c->lock);
    c->idle[c->idle_count++] = detector;
    pthread_cond_broadcast(&c->changed);
    pthread_mutex_unlock(&c->lock);
    return status;
}

/* A video frame's planes may yet be written. */
static void drop_pixels(frame *f) {
    free(f->decoded);
    f->decoded = NULL;
    if (!f->is_video) free_bytes(&f->stored);
    hold_memory(&f->memory, f->stored.room);
}

static void process(const worker *w, batch *b) {
    scheduler *c = w->scheduler;
    frame *first = b->frames, *last = first + b->count - 1;
    long long held = 0;
    for (frame *f = first; f <= last && !is_stopping(c); f++) {
        if (!f->from.is_skipped && start_decoding(w, f)) skip_source(&f->from);
        held += (long long)f->picture.width * f->picture.height;
        if (f < last && held < MOST_HELD_PIXELS) continue;
        finish_decoding(w, first, f + 1);
        fail(c, find_boxes(w, first, f + 1));
        for (held = 0; first <= f && !is_stopping(c); first++) {
            if (!first->from.is_skipped && c->sink.prepare(c->sink.context, first))
                skip_source(&first->from);
            drop_pixels(first);
        }
    }
}

static void emit(scheduler *c, frame *f) {
    clear_progress();
    if (f->from.is_skipped) {
        tell_user("%s: %s", f->from.path ? f->from.path : "",
                  f->from.problem ? f->from.problem : "out of host memory");
        c->run->skipped++;
    } else {
        fail(c, c->sink.emit(c->sink.context, f));
        c->run->emitted++;
    }
}

static void reset_frame(const scheduler *c, frame *f) {
    if (f->result) c->sink.discard(f->result);
    free_source(&f->from);
    free_bytes(&f->stored);
    drop_pixels(f);
    *f = (frame){.boxes = f->boxes};
}

static void emit_batch(scheduler *c, batch *b) {
    pthread_mutex_lock(&c->writing);
    for (frame *f = b->frames; f < b->frames + b->count; f++) {
        if (!is_stopping(c)) emit(c, f);
        reset_frame(c, f);
    }
    pthread_mutex_unlock(&c->writing);
}

/* While a batch is being emitted its place is empty, so no other thread starts on the next. */
static void hand_in(scheduler *c, batch *b, long long turn) {
    pthread_mutex_lock(&c->lock);
    c->ready[turn % MOST_BATCHES] = b;
    while ((b = c->ready[c->turn % MOST_BATCHES])) {
        c->ready[c->turn % MOST_BATCHES] = NULL;
        pthread_mutex_unlock(&c->lock);
        emit_batch(c, b);
        end_oldest_turn(&c->memory);
        pthread_mutex_lock(&c->lock);
        c->spare[c->spare_count++] = b;
        c->turn++;
        pthread_cond_broadcast(&c->changed);
    }
    pthread_mutex_unlock(&c->lock);
}

static batch *read_batch(scheduler *c, long long *turn) {
    pthread_mutex_lock(&c->reading);
    pthread_mutex_lock(&c->lock);
    while (c->spare_count == 0)
        pthread_cond_wait(&c->changed, &c->lock);
    batch *b = c->spare[--c->spare_count];
    pthread_mutex_unlock(&c->lock);
    *turn = c->taken++;
    for (b->count = 0; b->count < c->run->options.batch && !is_stopping(c) &&
                       next_frame(&c->run->from, &b->frames[b->count]);) {
        frame *f = &b->frames[b->count++];
        f->memory = (allowance){&c->memory, *turn, 0};
        hold_memory(&f->memory, f->stored.room);
    }
    pthread_mutex_unlock(&c->reading);
    return b;
}

static void turn_to_nvjpeg(worker *w, long long place) {
    const run *r = w->scheduler->run;
    if (!r->first_for_nvjpeg || place < r->first_for_nvjpeg || await_gpu_jpeg()) return;
    fail(w->scheduler, open_jpeg_queue(r->options.batch, &w->jpegs));
    if (atomic_exchange(&w->scheduler->told_of_nvjpeg, true)) return;
    pthread_mutex_lock(&w->scheduler->writing);
    tell_user("decoding with nvJPEG; -decoder stb gives stock's exact pixels");
    pthread_mutex_unlock(&w->scheduler->writing);
}

static void *work(void *argument) {
    scheduler *c = argument;
    worker w = {c, calloc(c->run->options.batch, sizeof *w.pictures), NULL};
    if (!w.pictures) fail(c, OUT_OF_MEMORY);
    for (bool more = w.pictures; more;) {
        long long turn;
        batch *b = read_batch(c, &turn);
        more = b->count > 0;
        if (more && !w.jpegs) turn_to_nvjpeg(&w, turn * c->run->options.batch + 1);
        process(&w, b);
        hand_in(c, b, turn);
    }
    close_jpeg_queue(w.jpegs);
    free(w.pictures);
    return NULL;
}

/* Of both, fewer will do where memory is short. */
static dnt_status equip(scheduler *c) {
    const run *r = c->run;
    while (c->idle_count < r->detectors &&
           dnt_share(r->detector, NULL, &c->idle[c->idle_count]) == DNT_OK)
        c->idle_count++;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): unequip frees them. */
    while (c->spare_count < 2 * r->workers) {
        batch *made = calloc(1, sizeof *made + r->options.batch * sizeof(frame));
        if (!made) break;
        c->spare[c->spare_count++] = made;
    }
    return c->spare_count ? DNT_OK : OUT_OF_MEMORY;
}

static void unequip(scheduler *c) {
    for (int i = 0; i < c->idle_count; i++)
        if (c->idle[i] != c->run->detector) dnt_close(c->idle[i]);
    for (int i = 0; i < c->spare_count; i++) {
        for (int f = 0; f < c->run->options.batch; f++)
            free(c->spare[i]->frames[f].boxes.bytes);
        free(c->spare[i]);
    }
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void supervise(scheduler *c, const pthread_t *threads, int count) {
    enum { SECOND = 1000000000, TICK = SECOND / 5 };
    double start = seconds_now();
    while (count > 0) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until = (struct timespec){until.tv_sec + (until.tv_nsec + TICK) / SECOND,
                                  (until.tv_nsec + TICK) % SECOND};
        if (pthread_timedjoin_np(threads[count - 1], NULL, &until) == 0) {
            count--;
        } else if (is_stopping(c)) {
            /* One may be waiting on a pipe that will never move. */
            for (int i = 0; i < count; i++)
                pthread_kill(threads[i], SIGUSR1);
        } else if (pthread_mutex_trylock(&c->writing) == 0) {
            show_progress(c->run->emitted + c->run->skipped, c->run->total, seconds_now() - start);
            pthread_mutex_unlock(&c->writing);
        }
    }
    clear_progress();
}

dnt_status run_all(run *r, sink to) {
    scheduler c = {r,
                   to,
                   dnt_get(r->detector, DNT_INPUT_CHANNELS),
                   BUDGET_OF(BYTES_IN_FLIGHT),
                   .reading = PTHREAD_MUTEX_INITIALIZER,
                   .writing = PTHREAD_MUTEX_INITIALIZER,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .changed = PTHREAD_COND_INITIALIZER,
                   .idle = {r->detector},
                   .idle_count = 1};
    fail(&c, equip(&c));

    const int signals[] = {SIGINT, SIGTERM, SIGUSR1};
    for (int i = 0; i < 3; i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
    pthread_t threads[MOST_WORKERS];
    int started = 0;
    while (started < r->workers && !c.failure &&
           pthread_create(&threads[started], NULL, work, &c) == 0)
        started++;
    if (started == 0) fail(&c, FAIL(DNT_NO_MEMORY, "could not start a thread"));
    supervise(&c, threads, started);

    unequip(&c);
    if (is_stopping(&c)) set_failure("%s", c.reason ? c.reason : "out of host memory");
    free(c.reason);
    return c.failure;
}
