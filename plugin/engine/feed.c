#include "engine/feed.h"

#include "core/thread_pool.h"
#include "engine/thinning.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    BYTES_IN_PART = 64 << 10,
    /* The CPU thins a pinned frame too, if it is this many times larger than what is read. */
    MOST_WASTE = 8
};

typedef enum { STAYS, STAGED, UPLOADED_WHOLE } handling;

/* The pixels of inputs that follow each other. */
typedef struct dnt_parcel {
    int first, count;
    dnt_crop area;
    handling handling;
    dnt_source whole, thin; /* in the caller's memory, and in `staged` */
    size_t offset, bytes;   /* in `uploaded`, and for a staged one in `staged` too */
    atomic_int bands_left;
} parcel;

dnt_status dnt_feed_open(dnt_feed *feed, const dnt_backend *backend, dnt_fitting fitting,
                         int room) {
    *feed = (dnt_feed){.backend = backend,
                       .fitting = fitting,
                       .inputs = calloc(room, sizeof *feed->inputs),
                       .parcels = calloc(room, sizeof *feed->parcels)};
    if (!feed->inputs || !feed->parcels) return DNT_OUT_OF_MEMORY;
    return backend->streams->open_event(&feed->ready);
}

void dnt_feed_close(dnt_feed *feed) {
    if (!feed->backend) return;
    feed->backend->streams->close_event(feed->ready);
    feed->backend->memory->release(DNT_PINNED_MEMORY, feed->staged.start);
    feed->backend->memory->release(DNT_DEVICE_MEMORY, feed->uploaded.start);
    free(feed->inputs);
    free(feed->parcels);
    *feed = (dnt_feed){0};
}

static bool is_pinned(const dnt_backend *backend, const dnt_source *source) {
    for (int plane = 0; plane < dnt_plane_count(source->format); plane++) {
        dnt_extent extent = dnt_extent_of(source, plane);
        const uint8_t *first = source->planes[plane].start,
                      *last_row = first + (size_t)(extent.rows - 1) * source->planes[plane].pitch;
        if (!backend->memory->locate(first).is_pinned ||
            !backend->memory->locate(last_row + extent.row_bytes - 1).is_pinned)
            return false;
    }
    return true;
}

static size_t packed_bytes(const dnt_source *source) {
    size_t bytes = 0;
    for (int plane = 0; plane < dnt_plane_count(source->format); plane++) {
        dnt_extent extent = dnt_extent_of(source, plane);
        bytes += (size_t)extent.row_bytes * extent.rows;
    }
    return dnt_align(bytes);
}

static void plan_parcel(const dnt_backend *backend, const dnt_frame *frame, dnt_route route,
                        parcel *p) {
    p->handling = STAYS;
    p->bytes = 0;
    p->bands_left = 0;
    if (frame->on_device || (!backend->is_gpu && route != DNT_UPLOAD_AND_LET_GO)) return;
    bool pinned = is_pinned(backend, &p->whole);
    if (pinned && route == DNT_READ_IN_PLACE) return;
    p->thin = dnt_thinned(&p->whole);
    size_t thin_bytes = dnt_thinned_bytes(&p->thin), whole_bytes = packed_bytes(&p->whole);
    p->handling = pinned && whole_bytes <= MOST_WASTE * thin_bytes ? UPLOADED_WHOLE : STAGED;
    p->bytes = p->handling == STAGED ? thin_bytes : whole_bytes;
    p->bands_left = p->handling == STAGED ? DNT_BANDS : 0;
}

static bool are_crops_of_one_picture(const dnt_frame *a, const dnt_frame *b) {
    return dnt_has_crop(a) && dnt_has_crop(b) && !memcmp(a->planes, b->planes, sizeof a->planes) &&
           !memcmp(a->pitches, b->pitches, sizeof a->pitches) && a->width == b->width &&
           a->height == b->height && a->format == b->format && a->on_device == b->on_device &&
           a->stream == b->stream && a->event == b->event;
}

static dnt_crop enclose(dnt_crop a, dnt_crop b) {
    int left = dnt_min(a.left, b.left), top = dnt_min(a.top, b.top);
    return (dnt_crop){left, top, dnt_max(a.left + a.width, b.left + b.width) - left,
                      dnt_max(a.top + a.height, b.top + b.height) - top};
}

/* Makes the last two parcels one, unless the area around both has more bytes than they have. Tiles
 * thus grow into rows, and rows into a block. */
static bool join_last_parcels(dnt_feed *feed, const dnt_frame *frames, dnt_route route) {
    if (feed->parcel_count < 2) return false;
    parcel *second = &feed->parcels[feed->parcel_count - 1], *first = second - 1;
    dnt_frame both = frames[first->first];
    if (!are_crops_of_one_picture(&both, &frames[second->first])) return false;
    both.crop = enclose(first->area, second->area);
    /* Fitted to its own size, nothing of it is thinned. */
    dnt_fitting as_it_is = {.width = both.crop.width, .height = both.crop.height};
    parcel joined = {.first = first->first,
                     .count = first->count + second->count,
                     .area = both.crop,
                     .whole = dnt_input_of(&both, as_it_is).source};
    plan_parcel(feed->backend, &both, route, &joined);
    if (joined.bytes > first->bytes + second->bytes) return false;
    *first = joined;
    feed->parcel_count--;
    return true;
}

static void pack_parcels(dnt_feed *feed, const dnt_frame *frames, dnt_route route) {
    feed->parcel_count = 0;
    for (int i = 0; i < feed->count; i++) {
        feed->inputs[i] = dnt_input_of(&frames[i], feed->fitting);
        parcel *p = &feed->parcels[feed->parcel_count++];
        *p = (parcel){
            .first = i, .count = 1, .area = frames[i].crop, .whole = feed->inputs[i].source};
        plan_parcel(feed->backend, &frames[i], route, p);
        while (join_last_parcels(feed, frames, route)) {
        }
    }
}

/* Whoever reads the pixels first has to wait for the frame's stream and event. */
static dnt_status wait_for_pixels(dnt_feed *feed, const dnt_frame *frame, bool on_host,
                                  dnt_stream uploads) {
    const dnt_stream_table *streams = feed->backend->streams;
    if (frame->stream) DNT_TRY(streams->record(feed->ready, frame->stream));
    const dnt_event events[] = {frame->stream ? feed->ready : NULL, frame->event};
    for (int i = 0; i < 2; i++) {
        if (!events[i]) continue;
        DNT_TRY(on_host ? streams->await(events[i]) : streams->follow(uploads, events[i]));
        feed->must_wait |= !on_host;
    }
    return DNT_OK;
}

typedef struct {
    dnt_feed *feed;
    bool uploads;
    dnt_stream stream;
    pthread_t caller; /* the one thread that has the card current */
    int sent;
    dnt_status status;
} loading;

static dnt_status upload_whole(const loading *job, const parcel *p, dnt_source *on_card) {
    uint8_t *next = (uint8_t *)job->feed->uploaded.start + p->offset;
    for (int plane = 0; plane < dnt_plane_count(p->whole.format); plane++) {
        dnt_extent extent = dnt_extent_of(&p->whole, plane);
        dnt_plane from = p->whole.planes[plane];
        DNT_TRY(job->feed->backend->memory->copy_rows(next, extent.row_bytes, from.start,
                                                      from.pitch, extent.row_bytes, extent.rows,
                                                      job->stream));
        on_card->planes[plane] = (dnt_plane){.start = next, .pitch = extent.row_bytes};
        next += (size_t)extent.row_bytes * extent.rows;
    }
    return DNT_OK;
}

/* Each input keeps its place within the parcel's area. */
static void point_inputs_at(const dnt_source *copy, const parcel *p, dnt_input *inputs) {
    for (dnt_input *input = inputs + p->first; input < inputs + p->first + p->count; input++)
        for (int plane = 0; plane < dnt_plane_count(copy->format); plane++) {
            dnt_plane *own = &input->source.planes[plane], from = p->whole.planes[plane];
            ptrdiff_t offset = own->start - from.start;
            *own = copy->planes[plane];
            own->start += offset / from.pitch * own->pitch + offset % from.pitch;
        }
}

static dnt_status send_parcel(const loading *job, const parcel *p) {
    dnt_feed *feed = job->feed;
    if (p->handling == STAYS) return DNT_OK;
    dnt_source copy = p->thin;
    feed->must_wait |= job->uploads;
    if (p->handling == UPLOADED_WHOLE) {
        DNT_TRY(upload_whole(job, p, &copy));
    } else if (job->uploads) {
        char *target = feed->uploaded.start + p->offset;
        dnt_place_planes(&copy, target);
        DNT_TRY(feed->backend->memory->copy(target, p->thin.planes->start, p->bytes, job->stream));
    }
    point_inputs_at(&copy, p, feed->inputs);
    return DNT_OK;
}

static void send_finished_parcels(loading *job) {
    while (job->status == DNT_OK && job->sent < job->feed->parcel_count &&
           job->feed->parcels[job->sent].bands_left == 0)
        job->status = send_parcel(job, &job->feed->parcels[job->sent++]);
}

/* The bands are counted through all the parcels. */
static void stage_bands(void *context, size_t first, size_t end) {
    loading *job = context;
    for (int band = (int)first, count; band < (int)end; band += count) {
        parcel *p = &job->feed->parcels[band / DNT_BANDS];
        count = dnt_min((int)end - band, DNT_BANDS - band % DNT_BANDS);
        if (p->handling != STAGED) continue;
        dnt_thin(&p->whole, &p->thin, band % DNT_BANDS, band % DNT_BANDS + count);
        p->bands_left -= count;
        if (pthread_equal(pthread_self(), job->caller)) send_finished_parcels(job);
    }
}

static dnt_status make_room(dnt_feed *feed, bool uploads) {
    size_t staged = 0, uploaded = 0;
    for (parcel *p = feed->parcels; p < feed->parcels + feed->parcel_count; p++) {
        p->offset = uploaded;
        uploaded += p->bytes;
        if (p->handling == STAGED) staged += p->bytes;
    }
    if (uploads) DNT_TRY(dnt_reserve(feed->backend, DNT_DEVICE_MEMORY, uploaded, &feed->uploaded));
    DNT_TRY(dnt_reserve(feed->backend, DNT_PINNED_MEMORY, staged, &feed->staged));
    const char *next = feed->staged.start;
    for (parcel *p = feed->parcels; p < feed->parcels + feed->parcel_count; p++) {
        if (p->handling != STAGED) continue;
        dnt_place_planes(&p->thin, next);
        next += p->bytes;
    }
    return DNT_OK;
}

static dnt_status load(dnt_feed *feed, const dnt_frame *frames, dnt_route route,
                       dnt_stream uploads) {
    const dnt_backend *backend = feed->backend;
    pack_parcels(feed, frames, route);
    size_t bytes_read = 0, bands = (size_t)feed->parcel_count * DNT_BANDS;
    bool reads_callers_memory = false;
    for (const parcel *p = feed->parcels; p < feed->parcels + feed->parcel_count; p++) {
        DNT_TRY(wait_for_pixels(feed, &frames[p->first], p->handling == STAGED, uploads));
        if (p->handling == STAGED) bytes_read += dnt_bytes_read(&p->whole, &p->thin);
        reads_callers_memory |= p->handling == UPLOADED_WHOLE;
    }
    loading job = {.feed = feed,
                   .uploads = backend->is_gpu && route != DNT_READ_IN_PLACE,
                   .stream = uploads,
                   .caller = pthread_self()};
    DNT_TRY(make_room(feed, job.uploads));
    if (bytes_read)
        dnt_split_work(stage_bands, &job, bands, bands * BYTES_IN_PART / bytes_read + 1);
    send_finished_parcels(&job);
    DNT_TRY(job.status);
    if (feed->must_wait) DNT_TRY(backend->streams->record(feed->ready, uploads));
    if (reads_callers_memory && route == DNT_UPLOAD_AND_LET_GO)
        return backend->streams->await(feed->ready);
    return DNT_OK;
}

dnt_status dnt_feed_load(dnt_feed *feed, const dnt_frame *frames, int count, dnt_route route,
                         dnt_stream uploads) {
    feed->count = count;
    feed->must_wait = false;
    dnt_status status = load(feed, frames, route, uploads);
    /* No copy may go on reading what the caller now frees. */
    if (status && feed->must_wait) feed->backend->streams->finish(uploads);
    return status;
}
