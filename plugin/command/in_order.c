/* Decoding threads submit frames to the library's queue, and finishing threads receive them. Each
 * frame has a place in a window, and whoever finishes the oldest emits all that are ready. */
#include "command/in_order.h"

#include "command/gpu_jpeg.h"
#include "command/picture.h"
#include "command/progress.h"

#include <stdlib.h>

enum {
    BYTES_IN_FLIGHT = 1500 * 1000 * 1000,
    /* Each frame that waits in the queue leaves pinned memory, for which nvJPEG has no use. */
    PLACES_BEFORE_NVJPEG = 20,
    MOST_GROUPED_PIXELS = 1 << 24 /* nvJPEG then starts without the rest of its group */
};

typedef struct {
    frame frame;
    bool is_ready;
} place;

typedef struct {
    run *run;
    budget memory;
    place *places;
    int size;
    pthread_mutex_t reading; /* guards the inputs and `taken` */
    long long taken;

    pthread_mutex_t lock; /* guards the rest, and each `is_ready` */
    pthread_cond_t has_room, has_work;
    long long emitted;
    int unclaimed; /* frames in the queue that no finishing thread waits for */
    int decoders;
} window;

static place *place_at(const window *w, long long number) {
    return &w->places[number % w->size];
}

static frame *frame_at(const window *w, long long number) {
    return &place_at(w, number)->frame;
}

/* A video frame's planes may yet be written. */
static void drop_pixels(frame *f) {
    free(f->decoded);
    f->decoded = NULL;
    free_gpu_jpeg(f);
    if (!f->is_video) free_bytes(&f->stored);
    hold_memory(&f->memory, f->stored.room);
}

/* While a frame is being emitted its place is not ready, so no other thread starts on the next. */
static void hand_in(window *w, long long number) {
    drop_pixels(frame_at(w, number));
    pthread_mutex_lock(&w->lock);
    place_at(w, number)->is_ready = true;
    for (place *oldest; (oldest = place_at(w, w->emitted))->is_ready;) {
        oldest->is_ready = false;
        pthread_mutex_unlock(&w->lock);
        emit_frame(w->run, &oldest->frame);
        forget_frame(w->run, &oldest->frame);
        free_bytes(&oldest->frame.stored);
        hold_memory(&oldest->frame.memory, 0);
        oldest->frame = (frame){0};
        end_oldest_turn(&w->memory);
        pthread_mutex_lock(&w->lock);
        w->emitted++;
        pthread_cond_signal(&w->has_room);
    }
    pthread_mutex_unlock(&w->lock);
}

static bool claim_result(window *w) {
    pthread_mutex_lock(&w->lock);
    while (w->unclaimed == 0 && w->decoders > 0)
        pthread_cond_wait(&w->has_work, &w->lock);
    bool claimed = w->unclaimed > 0;
    w->unclaimed -= claimed;
    pthread_mutex_unlock(&w->lock);
    return claimed;
}

static void *finish_frames(void *argument) {
    window *w = argument;
    for (dnt_result *found; claim_result(w) && dnt_queue_receive(w->run->queue, DNT_ANY_TAG,
                                                                 DNT_FOREVER, &found) == DNT_OK;) {
        long long number = found->tag;
        prepare_frame(w->run, frame_at(w, number), found);
        hand_in(w, number);
    }
    return NULL;
}

static bool is_wanted(const window *w, const frame *f) {
    return !f->from.is_skipped && !f->from.earlier && !has_failed(&w->run->state);
}

/* The frame is then another thread's. */
static void pass_on(window *w, long long number) {
    frame *f = frame_at(w, number);
    if (f->from.earlier) prepare_earlier_frame(w->run, f);
    /* The queue makes its own copy, so a picture that is not drawn need not wait in memory. */
    void *spent = NULL;
    if (!f->is_video && !f->from.drawing.path) {
        spent = f->decoded;
        f->decoded = NULL;
        free_bytes(&f->stored);
    }
    bool submitted = is_wanted(w, f) && submit_frame(w->run, f, number);
    free(spent);
    if (!submitted) return hand_in(w, number);
    pthread_mutex_lock(&w->lock);
    w->unclaimed++;
    pthread_cond_signal(&w->has_work);
    pthread_mutex_unlock(&w->lock);
}

/* stb_image turns a JPEG into four channels a fifth sooner than into three, with the same bits. */
static void decode_on_cpu(window *w, long long number) {
    frame *f = frame_at(w, number);
    int channels = dnt_get(w->run->detector, DNT_INPUT_CHANNELS);
    if (channels == 3 && is_jpeg(&f->stored)) channels = 4;
    f->memory.turn = number;
    if (is_wanted(w, f) && (f->is_video ? decode_video_frame(f) : decode_picture(f, channels)))
        skip_source(&f->from);
    pass_on(w, number);
}

/* Frames that one thread decodes. Only nvJPEG takes more than one. */
typedef struct {
    long long first, end;
    bool is_for_nvjpeg;
} group;

/* Takes the group's frames from the first on, as many as are worth holding at once. They share the
 * first one's turn until nvJPEG is done, since that one waits for them. */
static void decode_some(window *w, group *g, jpeg_batch *jpegs) {
    long long end = g->first;
    for (long long pixels = 0; end < g->end && pixels < MOST_GROUPED_PIXELS; end++) {
        frame *f = frame_at(w, end);
        f->memory.turn = g->first;
        if (is_wanted(w, f) && !f->is_video && read_picture_file(f)) skip_source(&f->from);
        if (jpegs && is_wanted(w, f) && !f->is_video && is_jpeg(&f->stored) &&
            f->facts.orientation == 1)
            add_jpeg(jpegs, f);
        pixels += (long long)f->picture.width * f->picture.height;
    }
    if (jpegs) decode_jpegs(jpegs);
    for (; g->first < end; g->first++)
        (frame_at(w, g->first)->on_card ? pass_on : decode_on_cpu)(w, g->first);
}

/* By the picture's place and not by the clock, so that every run and shard gives the same bits. */
static bool turns_to_nvjpeg(const run *r) {
    if (!r->loads_nvjpeg || r->from.pictures < r->before_nvjpeg || await_gpu_jpeg()) return false;
    static atomic_flag told = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&told))
        tell_user("decoding with nvJPEG; -decoder stb gives stock's exact pixels");
    return true;
}

static group take_group(window *w) {
    const run *r = w->run;
    pthread_mutex_lock(&w->reading);
    group g = {w->taken, w->taken, turns_to_nvjpeg(r)};
    /* No frame should wait for a stream to name the next. */
    int wanted = g.is_for_nvjpeg && !r->from.listed.has_stream ? JPEGS_AT_ONCE : 1;
    int places = r->from.pictures < r->before_nvjpeg ? PLACES_BEFORE_NVJPEG : w->size;
    pthread_mutex_lock(&w->lock);
    while (g.first + wanted > w->emitted + places)
        pthread_cond_wait(&w->has_room, &w->lock);
    pthread_mutex_unlock(&w->lock);
    while (g.end < g.first + wanted && !has_failed(&w->run->state) &&
           next_frame(&w->run->from, frame_at(w, g.end))) {
        frame *f = frame_at(w, g.end++);
        f->memory = (allowance){&w->memory, g.first, 0};
        hold_memory(&f->memory, f->stored.room);
        if (f->is_video) break;
    }
    w->taken = g.end;
    pthread_mutex_unlock(&w->reading);
    return g;
}

static void count_decoders(window *w, int change) {
    pthread_mutex_lock(&w->lock);
    w->decoders += change;
    pthread_cond_broadcast(&w->has_work);
    pthread_mutex_unlock(&w->lock);
}

static void *decode_frames(void *argument) {
    window *w = argument;
    jpeg_batch *jpegs = NULL;
    for (group g = take_group(w); g.first < g.end; g = take_group(w)) {
        if (g.is_for_nvjpeg && !jpegs) fail_job(&w->run->state, open_jpeg_batch(&jpegs));
        while (g.first < g.end)
            decode_some(w, &g, jpegs);
    }
    close_jpeg_batch(jpegs);
    count_decoders(w, -1);
    return NULL;
}

dnt_status run_in_order(run *r) {
    int size = (r->loads_nvjpeg ? JPEGS_AT_ONCE : 4) * r->cores + 4 * r->batch;
    window w = {r,
                BUDGET_OF(BYTES_IN_FLIGHT),
                calloc(size, sizeof *w.places),
                size,
                .reading = PTHREAD_MUTEX_INITIALIZER,
                .lock = PTHREAD_MUTEX_INITIALIZER,
                .has_room = PTHREAD_COND_INITIALIZER,
                .has_work = PTHREAD_COND_INITIALIZER,
                .decoders = r->cores};
    if (!w.places) return OUT_OF_MEMORY;
    crew workers = {(pthread_t[2 * MOST_CORES]){0}, 0};
    for (int i = 0; i < r->cores; i++)
        if (!add_to_crew(&workers, finish_frames, &w, &r->state) ||
            !add_to_crew(&workers, decode_frames, &w, &r->state))
            count_decoders(&w, -1);
    supervise(&r->state, &workers, NULL, NULL);
    /* A video that ended inside a frame leaves its planes in the next place. */
    free_bytes(&frame_at(&w, w.taken)->stored);
    free(w.places);
    return DNT_OK;
}
