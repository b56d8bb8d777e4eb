#include "command/labels.h"

#include "command/paths.h"
#include "reader/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *label_path(const char *picture) {
    char *beside = make_text("%.*s.txt", (int)(extension_of(picture) - picture), picture);
    for (const char *part = beside, *end; part && (end = strchr(part, '/')); part = end + 1) {
        if (strncmp(part, "images/", 7) != 0 && strncmp(part, "JPEGImages/", 11) != 0) continue;
        char *apart = make_text("%.*slabels%s", (int)(part - beside), beside, end);
        if (!apart || access(apart, F_OK) == 0) {
            free(beside);
            return apart;
        }
        free(apart);
    }
    return beside;
}

static dnt_status parse_label(const char *line, int classes, buffer *boxes) {
    double values[5];
    bool valid = true;
    for (int i = 0; i < 5; i++)
        valid = valid && dnt_scan_number(&line, &values[i]);
    if (!valid || *line)
        return DNT_FAIL(DNT_BAD_FILE,
                        "expected five numbers: class, centre x and y, width and height");
    if (values[0] != floor(values[0]) || values[0] < 0 || values[0] >= classes)
        return DNT_FAIL(DNT_BAD_FILE, "class %g is not one of the cfg's, 0 to %d", values[0],
                        classes - 1);
    for (int i = 1; i < 5; i++)
        if (fabs(values[i]) > 2)
            return DNT_FAIL(DNT_BAD_FILE, "%g is no fraction of the picture; is it in pixels?",
                            values[i]);
    dnt_box box = {(float)values[1],
                   (float)values[2],
                   (float)values[3],
                   (float)values[4],
                   1,
                   1,
                   (int)values[0],
                   0};
    DNT_TRY(reserve_bytes(boxes, boxes->size + sizeof box));
    memcpy(boxes->bytes + boxes->size, &box, sizeof box);
    boxes->size += sizeof box;
    return DNT_OK;
}

dnt_status read_labels(const char *path, int classes, buffer *boxes) {
    dnt_text text;
    DNT_TRY(dnt_read_text(path, &text));
    dnt_status status = DNT_OK;
    for (char *line; status == DNT_OK && (line = dnt_next_line(&text));) {
        line[strcspn(line, "#")] = '\0';
        if (*dnt_trim(line)) status = parse_label(line, classes, boxes);
    }
    free(text.bytes);
    return status ? DNT_FAIL(status, "%s: line %d: %s", path, text.line, dnt_error()) : DNT_OK;
}

static void clip(float *centre, float *size) {
    float low = fminf(fmaxf(*centre - *size / 2, 0), 1),
          high = fminf(fmaxf(*centre + *size / 2, 0), 1);
    *centre = (low + high) / 2;
    *size = high - low;
}

dnt_box clipped(dnt_box box) {
    clip(&box.x, &box.width);
    clip(&box.y, &box.height);
    return box;
}

void write_labels(FILE *stream, const frame *f) {
    for (int i = 0; i < f->box_count; i++) {
        dnt_box b = clipped(boxes_of(f)[i]);
        if (b.width > 0 && b.height > 0)
            fprintf(stream, "%d %.6f %.6f %.6f %.6f\n", b.class_id, b.x, b.y, b.width, b.height);
    }
}
