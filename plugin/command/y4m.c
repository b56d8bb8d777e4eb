#include "command/y4m.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

bool is_y4m_header(const char *line) {
    return strncmp(line, "YUV4MPEG2 ", 10) == 0;
}

static dnt_status parse_sampling(const char *name, y4m_format *format) {
    static const struct {
        const char *name;
        int x, y;
    } known[] = {{"420", 2, 2}, {"420jpeg", 2, 2}, {"420mpeg2", 2, 2}, {"420paldv", 2, 2},
                 {"422", 2, 1}, {"444", 1, 1},     {"mono", 0, 0}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (strcmp(name, known[i].name) != 0) continue;
        format->chroma_step_x = known[i].x;
        format->chroma_step_y = known[i].y;
        return DNT_OK;
    }
    return FAIL(DNT_UNSUPPORTED,
                "video with C%.20s sampling is not supported; give ffmpeg -pix_fmt yuv420p", name);
}

/* What is no number in range becomes a side that the picture's check refuses. */
static int parse_side(const char *text) {
    char *end;
    long side = strtol(text, &end, 10);
    return *end || side < 0 || side > INT32_MAX ? 0 : (int)side;
}

dnt_status parse_y4m_header(char *line, y4m_format *format) {
    if (!is_y4m_header(line)) return FAIL(DNT_BAD_FILE, "not a YUV4MPEG2 stream");
    *format = (y4m_format){.chroma_step_x = 2, .chroma_step_y = 2};
    video_tags *tags = &format->tags;
    tags->rate = (ratio){25, 1};
    for (char *rest = line, *tag; (tag = strsep(&rest, " \n"));) {
        if (*tag == 'W') format->width = parse_side(tag + 1);
        if (*tag == 'H') format->height = parse_side(tag + 1);
        if (*tag == 'F') tags->rate = parse_ratio(tag + 1, tags->rate);
        if (*tag == 'A') tags->aspect = parse_ratio(tag + 1, tags->aspect);
        if (*tag == 'C') TRY(parse_sampling(tag + 1, format));
        tags->full_range |= strcmp(tag, "XCOLORRANGE=FULL") == 0;
    }
    tags->tick = (ratio){tags->rate.denominator, tags->rate.numerator};
    if (dnt_check_picture(&(dnt_picture){line, format->width, format->height, DNT_I420, 0, 0}))
        return FAIL(DNT_BAD_FILE, "the video's size: %s", dnt_error());
    return DNT_OK;
}

/* In place, since the result is never the larger. */
static void thin_chroma(const y4m_format *format, uint8_t *planes) {
    size_t width = howmany(format->width, format->chroma_step_x),
           height = howmany(format->height, format->chroma_step_y);
    uint8_t *next = planes;
    for (size_t plane = 0; plane < 2; plane++)
        for (size_t y = 0; y < height; y += 2 / format->chroma_step_y)
            for (size_t x = 0; x < width; x += 2 / format->chroma_step_x)
                *next++ = planes[(plane * height + y) * width + x];
}

static dnt_status cut_short(FILE *stream) {
    return ferror(stream) ? FAIL(DNT_BAD_FILE, "%m")
                          : FAIL(DNT_BAD_FILE, "the video ends inside a frame");
}

dnt_status read_y4m_frame(FILE *stream, y4m_format *format, frame *into, bool *found) {
    char line[256];
    *found = fgets(line, sizeof line, stream);
    if (!*found) return ferror(stream) ? cut_short(stream) : DNT_OK;
    if (strncmp(line, "FRAME", 5) != 0 || !strchr(line, '\n'))
        return FAIL(DNT_BAD_FILE, "expected a FRAME: the video is damaged");

    size_t luma = (size_t)format->width * format->height;
    size_t chroma = 2 * (size_t)howmany(format->width, 2) * howmany(format->height, 2);
    size_t sent = !format->chroma_step_x
                      ? 0
                      : 2 * (size_t)howmany(format->width, format->chroma_step_x) *
                            howmany(format->height, format->chroma_step_y);
    TRY(reserve_bytes(&into->stored, luma + (sent ? sent : chroma)));
    uint8_t *planes = into->stored.bytes;
    if (fread(planes, 1, luma + sent, stream) != luma + sent) return cut_short(stream);
    if (sent > chroma) thin_chroma(format, planes + luma);
    if (sent == 0) memset(planes + luma, 128, chroma);
    into->stored.size = luma + chroma;
    into->picture = (dnt_picture){planes, format->width, format->height, DNT_I420, 0, 0};
    into->tags = format->tags;
    into->ticks = format->frames++;
    return DNT_OK;
}

void write_y4m_header(FILE *stream, const frame *first) {
    const video_tags *tags = &first->tags;
    fprintf(stream, "YUV4MPEG2 W%d H%d F%d:%d A%d:%d Ip C420jpeg%s\n", first->picture.width,
            first->picture.height, tags->rate.numerator, tags->rate.denominator,
            tags->aspect.numerator, tags->aspect.denominator,
            tags->full_range ? " XCOLORRANGE=FULL" : "");
}

void write_y4m_frame(FILE *stream, const frame *from) {
    fputs("FRAME\n", stream);
    fwrite(from->stored.bytes, 1, from->stored.size, stream);
}
