#include "command/picture.h"

#include "command/orientation.h"
#include "command/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

static const codec *codec_for(const buffer *file) {
    static const codec *const codecs[] = {&WEBP_CODEC, &TIFF_CODEC, &PNM_CODEC, &STB_CODEC};
    const codec *const *found = codecs;
    while (!(*found)->recognises(file))
        found++;
    return *found;
}

static dnt_status read_all(FILE *stream, frame *into) {
    enum { MOST_BYTES = 1 << 30, FIRST_ROOM_FOR_A_PIPE = 1 << 18 };
    struct stat info;
    buffer *file = &into->stored;
    bool is_sized = fstat(fileno(stream), &info) == 0 && S_ISREG(info.st_mode);
    /* One byte more, so that the first read meets the end. */
    for (size_t room = is_sized ? info.st_size + 1 : FIRST_ROOM_FOR_A_PIPE; !feof(stream);
         room *= 2) {
        if (room > MOST_BYTES) return FAIL(DNT_BAD_FILE, "picture files are limited to 1 GB");
        hold_memory(&into->memory, room);
        TRY(reserve_bytes(file, room));
        file->size += fread(file->bytes + file->size, 1, room - file->size, stream);
        if (ferror(stream)) return FAIL(DNT_BAD_FILE, "%m");
    }
    return file->size ? DNT_OK : FAIL(DNT_BAD_FILE, "the file is empty");
}

dnt_status read_picture_file(frame *into) {
    FILE *stream = fopen(into->from.path, "rbe");
    if (!stream) return FAIL(DNT_BAD_FILE, "%m");
    dnt_status status = read_all(stream, into);
    fclose(stream);
    TRY(status);
    picture_facts facts = {0};
    TRY(codec_for(&into->stored)->inspect(&into->stored, &facts));
    TRY(from_library(dnt_check_picture(&(dnt_picture){
        .pixels = into->stored.bytes, .width = facts.width, .height = facts.height})));
    if (facts.has_more_pictures)
        WARN_ONCE("%s has several pages or frames; as in darknet, only the first is read",
                  into->from.path);
    into->picture = (dnt_picture){.width = facts.width, .height = facts.height};
    into->orientation = MAX(facts.orientation, 1);
    into->peak_bytes = (size_t)facts.width * facts.height * facts.peak_bytes;
    return DNT_OK;
}

dnt_status decode_picture(frame *f, int channels) {
    /* A picture that was decoded before has been turned. */
    bool is_transposed = f->decoded && f->orientation >= 5;
    free(f->decoded);
    f->picture = (dnt_picture){.width = is_transposed ? f->picture.height : f->picture.width,
                               .height = is_transposed ? f->picture.width : f->picture.height,
                               .format = channels == 1   ? DNT_GRAY
                                         : channels == 3 ? DNT_RGB
                                                         : DNT_RGBA};
    hold_memory(&f->memory, f->stored.room + f->peak_bytes);
    dnt_status status = codec_for(&f->stored)->decode(&f->stored, &f->picture);
    f->decoded = (void *)f->picture.pixels;
    if (status == DNT_OK && f->orientation != 1) status = turn_upright(f);
    TRY(status);
    hold_memory(&f->memory, f->stored.room + bytes_per_pixel(f->picture.format) * f->picture.width *
                                                 f->picture.height);
    return DNT_OK;
}

dnt_status decode_video_frame(frame *f) {
    return has_bt601_matrix(&f->tags) || has_bt709_matrix(&f->tags) ? DNT_OK
                                                                    : convert_video_frame(f);
}

dnt_status convert_video_frame(frame *f) {
    if (f->decoded) return DNT_OK;
    size_t bytes = bytes_per_pixel(DNT_RGBA) * f->picture.width * f->picture.height;
    hold_memory(&f->memory, f->stored.room + bytes);
    f->picture.format = DNT_RGBA;
    f->picture.pixels = f->decoded = malloc(bytes);
    if (!f->decoded) return OUT_OF_MEMORY;
    convert_to_rgba(&f->tags, f->picture.width, f->picture.height, f->stored.bytes, f->decoded);
    return DNT_OK;
}
