#include "command/inputs.h"

#include <string.h>

void close_inputs(inputs *from) {
    close_video_input(&from->video);
    close_input_stream(&from->list.stream);
    free_source(&from->video_source);
    free_source(&from->list_source);
    free_listing(&from->listed);
}

static input_file take_source(input_file *from) {
    input_file taken = *from;
    *from = (input_file){0};
    return taken;
}

/* This and the functions below return whether they gave a frame. A failure is a skipped one. */
static bool end_source(input_file *source, dnt_status status, frame *into) {
    if (status) {
        into->from = take_source(source);
        skip_source(&into->from);
    }
    free_source(source);
    return status;
}

static bool end_video(inputs *from, dnt_status status, frame *into) {
    close_video_input(&from->video);
    return end_source(&from->video_source, status, into);
}

static bool end_list(inputs *from, dnt_status status, frame *into) {
    close_input_stream(&from->list.stream);
    if (status == DNT_OK && !from->has_yielded) status = FAIL(DNT_BAD_FILE, NO_PICTURES);
    return end_source(&from->list_source, status, into);
}

static bool is_numbered(const listed_input *input) {
    return input->kind == PICTURE || input->source.is_skipped;
}

dnt_status take_shard(inputs *from, int shard, int shard_count) {
    const listing *listed = &from->listed;
    if (shard_count > 1 && (listed->has_stream || listed->is_live))
        return FAIL(DNT_BAD_ARGUMENT,
                    "-shard splits folders and lists, not streams or live sources");
    from->end = listed->count * (shard + 1) / shard_count;
    while (from->next < listed->count * shard / shard_count)
        from->pictures += is_numbered(listed_at(listed, from->next++));
    return DNT_OK;
}

static bool start_input(inputs *from, listed_input *input, frame *into) {
    if (is_numbered(input)) {
        into->from = take_source(&input->source);
        into->id = ++from->pictures;
        return true;
    }
    if (input->kind == STREAM) {
        from->has_yielded = false;
        from->list_source = take_source(&input->source);
        dnt_status status = open_input_stream(from->list_source.path, &from->list.stream);
        return status && end_list(from, status, into);
    }
    dnt_status status = open_video_input(input, false, &from->video);
    from->video_source = take_source(&input->source);
    return status && end_video(from, status, into);
}

static bool read_video(inputs *from, frame *into) {
    bool found;
    dnt_status status = read_video_input(&from->video, into, &found);
    if (found) status = name_source(&into->from, from->video_source.path);
    return (found && status == DNT_OK) || end_video(from, status, into);
}

static bool read_list(inputs *from, frame *into) {
    char *line;
    dnt_status status = next_in_list(&from->list, &line);
    if (status || !line) return end_list(from, status, into);
    if (!from->has_yielded && is_y4m_header(line)) {
        from->video_source = take_source(&from->list_source);
        status = adopt_video_input(&from->list.stream, line, &from->video);
        return status && end_video(from, status, into);
    }
    from->has_yielded = true;
    listed_input named = {.kind = from->listed.takes_videos ? kind_by_name(line) : PICTURE};
    if (name_source(&named.source, line) ||
        (from->admit && from->admit(from->context, &named.source)))
        skip_source(&named.source);
    return start_input(from, &named, into);
}

bool next_frame(inputs *from, frame *into) {
    while (from->video.stream || from->list.stream || from->next < from->end)
        if (from->video.stream  ? read_video(from, into)
            : from->list.stream ? read_list(from, into)
                                : start_input(from, listed_at(&from->listed, from->next++), into))
            return true;
    return false;
}
