#include "command/inputs.h"

#include "command/relay.h"

#include <string.h>

static dnt_status open_stream(inputs *from) {
    const char *path = from->open->source.path;
    if (from->open->kind == ENCODED_VIDEO) {
        TRY(open_video_reader(path, &from->encoded));
        from->list.stream = from->encoded.decoder.stream;
        return DNT_OK;
    }
    FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!stream) return FAIL(DNT_BAD_FILE, "%m");
    from->list.stream = relay_pipe(stream);
    return DNT_OK;
}

static void close_stream(inputs *from) {
    if (from->open && from->open->kind == ENCODED_VIDEO)
        stop_ffmpeg(&from->encoded.decoder);
    else if (from->list.stream && from->list.stream != stdin)
        fclose(from->list.stream);
    from->open = NULL;
    from->list.stream = NULL;
    from->is_video = false;
    from->yielded = 0;
}

void close_inputs(inputs *from) {
    close_stream(from);
    free_listing(&from->listed);
}

/* Leaves the path null at the stream's end. */
static dnt_status read_stream(inputs *from, frame *into) {
    if (!from->list.stream) TRY(open_stream(from));
    if (!from->is_video) {
        char *line;
        TRY(next_in_list(&from->list, &line));
        if (!line) return DNT_OK;
        from->is_video = from->yielded == 0 && (is_y4m_header(line) || from->open->kind != STREAM);
        if (!from->is_video) {
            TRY(name_source(&into->from, line));
            return from->admit ? from->admit(from->context, &into->from) : DNT_OK;
        }
        TRY(parse_y4m_header(line, &from->video));
    }
    bool found;
    TRY(read_y4m_frame(from->list.stream, &from->video, into, &found));
    if (!found) return DNT_OK;
    into->is_video = true;
    if (from->open->kind == ENCODED_VIDEO) complete_video_frame(&from->encoded, into);
    return name_source(&into->from, from->open->source.path);
}

/* Where ffmpeg has ended by itself, its reason is the better one. */
static dnt_status judge_end(inputs *from, dnt_status status) {
    if (from->list.stream && feof(from->list.stream)) TRY(finish_ffmpeg(&from->encoded.decoder));
    return status || from->yielded ? status : FAIL(DNT_BAD_FILE, NO_PICTURES);
}

static void move_source(input_file *from, frame *into) {
    into->from = *from;
    *from = (input_file){0};
}

bool next_frame(inputs *from, frame *into) {
    while (from->open || from->next < from->listed.count) {
        listed_input *input = from->open ? from->open : listed_at(&from->listed, from->next++);
        if (input->kind == PICTURE) {
            move_source(&input->source, into);
            into->id = ++from->pictures;
            return true;
        }
        from->open = input;
        dnt_status status = read_stream(from, into);
        if (into->from.path) {
            if (status) skip_source(&into->from);
            from->yielded++;
            into->id = into->is_video ? from->yielded : ++from->pictures;
            return true;
        }
        status = judge_end(from, status);
        close_stream(from);
        if (status == DNT_OK) continue;
        move_source(&input->source, into);
        skip_source(&into->from);
        return true;
    }
    return false;
}
