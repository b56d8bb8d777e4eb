/* darknet-turbo calibrate: chooses int8's scales on some pictures, and stores them. */
#include "command/commands.h"
#include "command/listing.h"
#include "command/picture.h"
#include "command/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* All are held in memory, and more would hardly move a scale. */
enum { MOST_PICTURES = 128, MOST_BYTES = 2000 << 20 };

typedef struct {
    dnt_frame frames[MOST_PICTURES];
    int count, skipped;
    size_t bytes;
} sample;

static dnt_status read_picture(const listed_input *input, frame *f) {
    enum { ANY_NETWORKS_CHANNELS = 4 };
    if (input->source.is_skipped)
        return FAIL(DNT_BAD_FILE, "%s", input->source.problem ? input->source.problem : "");
    if (input->kind != PICTURE)
        return FAIL(DNT_BAD_FILE, "calibrate takes picture files, not videos or streams");
    TRY(read_picture_file(f));
    TRY(decode_picture(f, ANY_NETWORKS_CHANNELS));
    return from_library(dnt_check_picture(&f->picture));
}

static void add_picture(sample *s, const listed_input *input) {
    frame f = {.from = input->source};
    if (read_picture(input, &f)) {
        tell_user("%s: %s", input->source.path, last_failure());
        free(f.decoded);
        s->skipped++;
    } else {
        s->frames[s->count++] = dnt_frame_of(f.picture);
        s->bytes += bytes_per_pixel(f.picture.format) * f.picture.width * f.picture.height;
    }
    free_bytes(&f.stored);
}

/* Evenly from the whole listing, whose neighbours are often frames of one scene. */
static void take_sample(const listing *listed, sample *s) {
    for (size_t next = 0, room = MOST_PICTURES; next < listed->count && room > 0;) {
        add_picture(s, listed_at(listed, next));
        size_t affordable = s->count ? MOST_BYTES / (s->bytes / s->count) : MOST_PICTURES;
        room = MAX(MIN(affordable, MOST_PICTURES), (size_t)s->count) - s->count;
        next += MAX((listed->count - next) / (room + 1), 1);
    }
    if ((size_t)s->count + s->skipped < listed->count)
        tell_user("calibrating on %d of the %zu pictures", s->count, listed->count);
}

dnt_status calibrate(const arguments *a) {
    listing listed;
    sample s = {.count = 0};
    char *report = NULL;
    dnt_status status = list_inputs(a, &listed);
    if (status == DNT_OK) take_sample(&listed, &s);
    if (status == DNT_OK)
        status = from_library(
            dnt_calibrate(a->cfg, a->weights, s.frames, s.count, &a->options, &report));
    if (report) fputs(report, stdout);
    free(report);
    for (int i = 0; i < s.count; i++)
        free((void *)s.frames[i].planes[0]);
    free_listing(&listed);
    TRY(status);
    return s.skipped ? FAIL(DNT_BAD_FILE, "skipped %d of %d", s.skipped, s.skipped + s.count)
                     : DNT_OK;
}
