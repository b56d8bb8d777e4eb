#include "command/inputs.h"

#include "command/ffmpeg.h"
#include "command/paths.h"
#include "command/relay.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef enum { PICTURE, FOLDER, STREAM, ENCODED_VIDEO } kind;

/* A stream is a list or YUV4MPEG2, as its first line shows. */
static kind kind_of(const inputs *from, const char *word) {
    struct stat info;
    if (strcmp(word, "-") == 0) return STREAM;
    if (stat(word, &info) != 0) return PICTURE;
    if (S_ISDIR(info.st_mode)) return FOLDER;
    if (from->are_lists || has_extension(word, ".txt .list .lst .y4m")) return STREAM;
    return has_extension(word, ".mp4 .m4v .mkv .mov .avi .webm .mpg .mpeg .ts .mts .flv .wmv .ogv "
                               ".3gp .h264 .h265 .mjpeg")
               ? ENCODED_VIDEO
               : PICTURE;
}

static dnt_status open_word(inputs *from, kind of_word) {
    if (of_word == FOLDER) return enter_folder(&from->walk, from->word);
    FILE **stream = &from->list.stream;
    if (of_word == ENCODED_VIDEO)
        DNT_TRY(start_ffmpeg(FFMPEG_DECODES, from->word, stream, &from->ffmpeg));
    else if (!(*stream = strcmp(from->word, "-") == 0 ? stdin : fopen(from->word, "rbe")))
        return DNT_FAIL(DNT_BAD_FILE, "%m");
    *stream = relay_pipe(*stream);
    return DNT_OK;
}

static dnt_status close_word(inputs *from) {
    close_folders(&from->walk);
    if (from->list.stream && from->list.stream != stdin) fclose(from->list.stream);
    pid_t ffmpeg = from->ffmpeg;
    from->word = NULL;
    from->list.stream = NULL;
    from->ffmpeg = 0;
    from->is_video = false;
    from->yielded = 0;
    return ffmpeg ? await_ffmpeg(ffmpeg) : DNT_OK;
}

void close_inputs(inputs *from) {
    close_word(from);
}

static dnt_status name_frame(frame *named, const char *path) {
    named->path = strdup(path);
    named->name_start = basename(path) - path;
    return named->path ? DNT_OK : DNT_OUT_OF_MEMORY;
}

/* Leaves the path null at the stream's end. */
static dnt_status read_stream(inputs *from, frame *into) {
    if (!from->is_video) {
        char *line;
        DNT_TRY(next_in_list(&from->list, &line));
        if (!line) return DNT_OK;
        from->is_video =
            from->yielded == 0 && (is_y4m_header(line) || has_extension(from->word, ".y4m"));
        if (!from->is_video) return name_frame(into, line);
        DNT_TRY(parse_y4m_header(line, &from->video));
    }
    DNT_TRY(read_y4m_frame(from->list.stream, &from->video, into, &into->is_video));
    return into->is_video ? name_frame(into, from->word) : DNT_OK;
}

static dnt_status read_word(inputs *from, frame *into) {
    if (!from->word) {
        const char *word = from->words[from->next++];
        kind of_word = kind_of(from, word);
        if (of_word == PICTURE) return name_frame(into, word);
        from->word = word;
        DNT_TRY(open_word(from, of_word));
    }
    if (from->list.stream) return read_stream(from, into);
    into->name_start = strlen(from->word);
    return next_in_folder(&from->walk, from->excluded, &into->path);
}

bool next_frame(inputs *from, frame *into) {
    while (from->word || from->next < from->count) {
        dnt_status status = read_word(from, into);
        if (!into->path) {
            if (!status && from->yielded == 0)
                status = DNT_FAIL(DNT_BAD_FILE, "there are no pictures in it");
            dnt_status closed = close_word(from);
            if (!status && !closed) continue;
            skip_frame(into);
            name_frame(into, from->words[from->next - 1]);
            return true;
        }
        if (status) skip_frame(into);
        if (from->word) from->yielded++;
        into->id = into->is_video ? from->yielded : ++from->pictures;
        return true;
    }
    return false;
}

static bool can_be_counted(const inputs *from, const char *word) {
    struct stat info;
    kind of_word = kind_of(from, word);
    if (of_word != STREAM) return of_word != ENCODED_VIDEO;
    return !has_extension(word, ".y4m") && strcmp(word, "-") != 0 && stat(word, &info) == 0 &&
           S_ISREG(info.st_mode);
}

long long count_frames(inputs unopened) {
    for (int i = 0; i < unopened.count; i++)
        if (!can_be_counted(&unopened, unopened.words[i])) return -1;
    long long count = 0;
    for (frame f = {0}; next_frame(&unopened, &f); f = (frame){0}, count++) {
        free(f.path);
        free(f.problem);
        free(f.stored.bytes);
    }
    return count;
}
