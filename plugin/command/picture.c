#include "command/picture.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static dnt_status read_all(FILE *stream, frame *into) {
    enum { FIRST_ROOM_FOR_A_PIPE = 1 << 18 };
    struct stat info;
    buffer *file = &into->stored;
    bool is_sized = fstat(fileno(stream), &info) == 0 && S_ISREG(info.st_mode);
    if (is_sized) into->stamp = stamp_of(&info);
    /* One byte more, so that the first read meets the end. */
    for (size_t room = is_sized ? info.st_size + 1 : FIRST_ROOM_FOR_A_PIPE; !feof(stream);
         room *= 2) {
        if (room > MOST_PICTURE_BYTES) return TOO_LARGE_A_FILE;
        hold_memory(&into->memory, room);
        TRY(reserve_bytes(file, room));
        file->size += fread(file->bytes + file->size, 1, room - file->size, stream);
        if (ferror(stream)) return FAIL(DNT_BAD_FILE, "%m");
    }
    return DNT_OK;
}

dnt_status read_picture_file(frame *into) {
    FILE *stream = fopen(into->from.path, "rbe");
    if (!stream) return FAIL(DNT_BAD_FILE, "%m");
    dnt_status status = read_all(stream, into);
    fclose(stream);
    TRY(status);
    TRY(inspect_picture(&into->stored, into->from.path, &into->facts));
    into->picture = (dnt_picture){.width = into->facts.width, .height = into->facts.height};
    return DNT_OK;
}

dnt_status decode_picture(frame *f, int channels) {
    free(f->decoded);
    hold_memory(&f->memory,
                f->stored.room + (size_t)f->facts.width * f->facts.height * f->facts.peak_bytes);
    dnt_status status = decode_upright(&f->stored, f->facts, channels, &f->picture);
    f->decoded = (void *)f->picture.pixels;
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
