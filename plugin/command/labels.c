#include "command/labels.h"

#include "command/paths.h"
#include "command/progress.h"
#include "media/lines.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* `folder` points at a folder's name within the path. */
static char *with_labels_for(const char *path, const char *folder) {
    return make_text("%.*slabels%s", (int)(folder - path), path, strchr(folder, '/'));
}

static char *darknets_label_path(const char *beside) {
    static const char *const folders[] = {"/images/train2017/", "/images/val2017/", "/JPEGImages/",
                                          "/images/train2014/", "/images/val2014/"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        const char *found = strstr(beside, folders[i]);
        if (found) return with_labels_for(beside, found + 1);
    }
    return strdup(beside);
}

static bool is_other_file(const char *path, const char *darknets) {
    return access(path, F_OK) == 0 && !are_same_file(path, darknets);
}

/* Null if there is none. */
static char *find_other_labels(const char *beside, const char *darknets) {
    for (const char *part = beside, *end; (end = strchr(part, '/')); part = end + 1) {
        if (strncmp(part, "images/", 7) != 0 && strncmp(part, "JPEGImages/", 11) != 0) continue;
        char *apart = with_labels_for(beside, part);
        if (!apart || is_other_file(apart, darknets)) return apart;
        free(apart);
    }
    return is_other_file(beside, darknets) ? strdup(beside) : NULL;
}

static char *usual_label_path(const char *picture, label_use use) {
    char *beside = make_text("%.*s.txt", (int)(extension_of(picture) - picture), picture);
    char *darknets = beside ? darknets_label_path(beside) : NULL;
    char *other = darknets ? find_other_labels(beside, darknets) : NULL;
    bool takes_other =
        other && access(darknets, F_OK) != 0 && (use == TO_READ || strcmp(darknets, beside) == 0);
    if (takes_other)
        WARN_ONCE("using %s, which darknet would not find: it looks for %s", other, darknets);
    else if (other)
        WARN_ONCE("using %s, as darknet does, and not %s", darknets, other);
    free(beside);
    free(takes_other ? darknets : other);
    return takes_other ? other : darknets;
}

char *label_path_of(const input_file *picture, const char *folder, label_use use) {
    if (!folder) return usual_label_path(picture->path, use);
    const char *name = name_below(picture);
    return make_text("%s/%.*s.txt", folder, (int)(extension_of(name) - name), name);
}

void warn_if_turned(const frame *f) {
    if (f->facts.orientation > 1)
        WARN_ONCE("%s is turned by its EXIF orientation, and its labels are those of the upright "
                  "picture; a darknet built without OpenCV does not turn it",
                  f->from.path);
}

static dnt_status parse_label(const char *line, int classes, buffer *boxes) {
    double values[5];
    bool valid = true;
    for (int i = 0; i < 5; i++)
        valid = valid && scan_number(&line, &values[i]);
    if (!valid || *line)
        return FAIL(DNT_BAD_FILE, "expected five numbers: class, centre x and y, width and height");
    if (values[0] != floor(values[0]) || values[0] < 0 || values[0] >= classes)
        return FAIL(DNT_BAD_FILE, "class %g is not one of the cfg's, 0 to %d", values[0],
                    classes - 1);
    for (int i = 1; i < 5; i++)
        if (fabs(values[i]) > 2)
            return FAIL(DNT_BAD_FILE, "%g is no fraction of the picture; is it in pixels?",
                        values[i]);
    dnt_box box = {(float)values[1],
                   (float)values[2],
                   (float)values[3],
                   (float)values[4],
                   1,
                   1,
                   (int)values[0],
                   0};
    TRY(reserve_bytes(boxes, boxes->size + sizeof box));
    memcpy(boxes->bytes + boxes->size, &box, sizeof box);
    boxes->size += sizeof box;
    return DNT_OK;
}

typedef struct {
    const char *path;
    int classes;
    buffer *boxes;
} label_file;

static dnt_status take_label(void *context, const line_reader *from, char *line) {
    const label_file *file = context;
    if (from->had_mark || strchr(line, '#') || line[strcspn(line, ". \t")] == '.')
        WARN_ONCE("%s: line %lld: darknet misreads labels from a byte-order mark, a comment or a "
                  "class with a decimal point on; all are read here",
                  file->path, from->number);
    line[strcspn(line, "#")] = '\0';
    dnt_status status = *trimmed(line) ? parse_label(line, file->classes, file->boxes) : DNT_OK;
    return status ? FAIL(status, "line %lld: %s", from->number, last_failure()) : DNT_OK;
}

dnt_status read_labels(const char *path, int classes, buffer *boxes) {
    return visit_lines(path, take_label, &(label_file){path, classes, boxes});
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
    for (int i = 0; i < f->found->count; i++) {
        dnt_box b = clipped(boxes_of(f)[i]);
        int best = 0;
        while (boxes_of(f)[best].origin != b.origin)
            best++;
        if (best == i && b.width > 0 && b.height > 0)
            fprintf(stream, "%d %.6f %.6f %.6f %.6f\n", b.class_id, b.x, b.y, b.width, b.height);
    }
}
