/* YUV4MPEG2 streams. Every frame comes out in the layout of DNT_I420. */
#pragma once
#include "command/frame.h"

#include <stdio.h>

typedef struct {
    int width, height;
    int chroma_step_x, chroma_step_y; /* pixels that share a sample; 0 for gray */
    video_tags tags;
    long long frames; /* read so far */
} y4m_format;

bool is_y4m_header(const char *line);
/* Cuts the line up. */
dnt_status parse_y4m_header(char *line, y4m_format *format);
/* At the stream's end, succeeds with *found false. */
dnt_status read_y4m_frame(FILE *stream, y4m_format *format, frame *into, bool *found);
/* Errors are left on the stream. */
void write_y4m_header(FILE *stream, const frame *first);
void write_y4m_frame(FILE *stream, const frame *from);
