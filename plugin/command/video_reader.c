#include "command/video_reader.h"

#include "command/paths.h"
#include "command/progress.h"
#include "command/relay.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Over UDP, a camera's packets are lost whenever the machine is busy. */
#define PREFER_TCP(file)                                                                           \
    OPTION_IF((file) && strncmp(file, "rtsp", 4) == 0, "-rtsp_flags", "prefer_tcp")

/* Without a file, the answer has only the versions. */
static dnt_status probe(const char *file, json_t **answer) {
    const char *entries = "library_version=name,version:format=duration:"
                          "stream=time_base,r_frame_rate,color_range,"
                          "color_space,color_primaries,color_transfer";
    ffmpeg child;
    TRY(start_reading_ffmpeg(WORDS("ffprobe", "-of", "json", "-select_streams", "v:0",
                                   "-show_entries", file ? entries : "library_version",
                                   PREFER_TCP(file), OPTION_IF(file, "-i", file)),
                             NULL, &child));
    *answer = json_loadf(child.stream, 0, NULL);
    if (ferror(child.stream)) {
        stop_ffmpeg(&child);
        return FAIL(DNT_BAD_FILE, "interrupted");
    }
    /* Damage that leaves an answer is for the decoder to report, after the frames that it saves. */
    dnt_status status = finish_ffmpeg(&child);
    return json_array_size(json_object_get(*answer, "streams")) > 0 ? DNT_OK : status;
}

static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text && strcmp(text, "unknown") != 0 && strcmp(text, "reserved") != 0 ? text : "";
}

static const char *passthrough_option_of(const json_t *answer) {
    enum { OF_FFMPEG_5_1 = 59 << 16 | 27 << 8 };
    size_t index;
    const json_t *library;
    json_array_foreach(json_object_get(answer, "library_versions"), index, library) {
        if (strcmp(text_of(library, "name"), "libavformat") == 0 &&
            json_integer_value(json_object_get(library, "version")) < OF_FFMPEG_5_1)
            return "-vsync";
    }
    return "-fps_mode";
}

dnt_status find_passthrough_option(const char **name) {
    json_t *answer = NULL;
    dnt_status status = probe(NULL, &answer);
    *name = passthrough_option_of(answer);
    json_decref(answer);
    return status;
}

static dnt_status take_tags(const char *path, const json_t *stream, video_tags *tags) {
    /* ffmpeg makes BT.601 with video range of a video that is stored as RGB. */
    bool is_rgb = strcmp(text_of(stream, "color_space"), "gbr") == 0;
    tags->rate = parse_ratio(text_of(stream, "r_frame_rate"), (ratio){0});
    tags->tick = parse_ratio(text_of(stream, "time_base"), (ratio){1, 90000});
    tags->full_range = !is_rgb && strcmp(text_of(stream, "color_range"), "pc") == 0;
    snprintf(tags->matrix, sizeof tags->matrix, "%s",
             is_rgb ? "bt470bg" : text_of(stream, "color_space"));
    snprintf(tags->primaries, sizeof tags->primaries, "%s", text_of(stream, "color_primaries"));
    snprintf(tags->transfer, sizeof tags->transfer, "%s", text_of(stream, "color_transfer"));
    if (strcmp(tags->transfer, "smpte2084") == 0 || strcmp(tags->transfer, "arib-std-b67") == 0)
        warn_user("%s is HDR, and is not tone-mapped: the network sees pale colours", path);
    return is_known_matrix(tags)
               ? DNT_OK
               : FAIL(DNT_UNSUPPORTED, "the colour matrix %s is not supported", tags->matrix);
}

/* The metadata filter prints a frame's time before the frame goes on, but only if it has a key. */
static dnt_status start_decoder(const char *file, const char *passthrough, bool is_live,
                                video_reader *reader) {
    const video_tags *tags = &reader->tags;
    char tick[32], filters[256];
    snprintf(tick, sizeof tick, "%d/%d", tags->tick.numerator, tags->tick.denominator);
    snprintf(filters, sizeof filters,
             "settb=%s,metadata=add:key=seen:value=1,"
             "metadata=print:key=seen:direct=1:file='pipe\\:3',scale=out_range=%s",
             tick, tags->full_range ? "pc" : "tv");
    /* Each thread that decodes whole frames would hold one back. */
    TRY(start_reading_ffmpeg(WORDS("ffmpeg", "-nostdin",
                                   OPTION_IF(is_live, "-thread_type", "slice"), PREFER_TCP(file),
                                   "-i", file, "-map", "0:v:0", passthrough, "passthrough",
                                   OPTION_IF(tags->rate.numerator, "-enc_time_base", tick), "-vf",
                                   filters, "-pix_fmt", "yuv420p", "-f", "yuv4mpegpipe", "-"),
                             NULL, &reader->decoder));
    reader->decoder.stream = relay_pipe(reader->decoder.stream);
    return DNT_OK;
}

dnt_status open_video_reader(const char *path, const char *url, bool is_live,
                             video_reader *reader) {
    *reader = (video_reader){0};
    /* With the prefix, no name is taken for an option or a protocol. */
    char *file = url ? strdup(url) : make_text("file:%s", path);
    if (!file) return OUT_OF_MEMORY;
    struct stat info;
    bool is_pipe = stat(path, &info) == 0 && S_ISFIFO(info.st_mode);
    if (is_pipe) warn_user("%s is a pipe, so its colours are taken for BT.601", path);
    json_t *answer = NULL;
    dnt_status status = probe(is_pipe ? NULL : file, &answer);
    if (status == DNT_OK)
        status =
            take_tags(path, json_array_get(json_object_get(answer, "streams"), 0), &reader->tags);
    reader->has_duration = *text_of(json_object_get(answer, "format"), "duration");
    if (status == DNT_OK)
        status = start_decoder(file, passthrough_option_of(answer), is_live, reader);
    json_decref(answer);
    free(file);
    return status;
}

void complete_video_frame(video_reader *reader, frame *f) {
    video_tags tags = reader->tags;
    tags.aspect = f->tags.aspect;
    if (!tags.rate.numerator) tags.rate = f->tags.rate;
    f->tags = tags;

    char line[256], *end = NULL;
    const char *number = NULL;
    while (!number && fgets(line, sizeof line, reader->decoder.notes))
        number = strstr(line, " pts:");
    if (number) f->ticks = strtoll(number += strlen(" pts:"), &end, 10);
    /* A frame without a time follows the one before at the video's rate. */
    if (end == number) f->ticks = reader->next_ticks;
    reader->next_ticks = f->ticks + llround((double)tags.tick.denominator * tags.rate.denominator /
                                            tags.tick.numerator / tags.rate.numerator);
}
