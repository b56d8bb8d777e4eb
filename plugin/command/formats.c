#include "command/formats.h"

#include "command/labels.h"
#include "command/paths.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static bool is_utf8(const char *text) {
    json_t *string = json_string(text);
    json_decref(string);
    return string;
}

dnt_status check_names_for_json(const names *classes, const char *path) {
    for (int c = 0; c < classes->count; c++)
        if (!is_utf8(classes->of_class[c]))
            return FAIL(DNT_BAD_FILE,
                        "%s: name %d is not UTF-8, which JSON needs; save the file as UTF-8", path,
                        c + 1);
    return DNT_OK;
}

dnt_status format_lines(const frame *f, const vocabulary *words, char **text) {
    size_t size;
    FILE *out = open_memstream(text, &size);
    if (!out) return OUT_OF_MEMORY;
    fputs(f->from.path, out);
    if (f->is_video) fprintf(out, ", frame %lld", f->id);
    int shown = 0;
    for (int i = 0; i < f->found->count; i++)
        shown += is_shown(words->classes, boxes_of(f)[i].class_id);
    fprintf(out, ": %d object%s", shown, shown == 1 ? "" : "s");
    if (f->is_video) fprintf(out, " at %.3f s", seconds_of(f));
    fputc('\n', out);
    float width = (float)f->picture.width, height = (float)f->picture.height;
    for (const dnt_box *b = boxes_of(f); b < boxes_of(f) + f->found->count; b++)
        if (is_shown(words->classes, b->class_id))
            fprintf(out, "  %s: %.0f%% (left %.0f, top %.0f, width %.0f, height %.0f)\n",
                    words->classes->of_class[b->class_id], 100 * b->score,
                    (b->x - b->width / 2) * width, (b->y - b->height / 2) * height,
                    b->width * width, b->height * height);
    return fclose(out) == 0 ? DNT_OK : OUT_OF_MEMORY;
}

/* Takes `value` over. */
static dnt_status dump(json_t *value, bool is_whole, const frame *f, size_t flags, char **text) {
    *text = value && is_whole ? json_dumps(value, flags | JSON_REAL_PRECISION(6)) : NULL;
    json_decref(value);
    if (*text) return DNT_OK;
    return is_utf8(f->from.path) ? OUT_OF_MEMORY
                                 : FAIL(DNT_BAD_FILE, "its name is not UTF-8, which JSON needs");
}

dnt_status format_json(const frame *f, const vocabulary *words, char **text) {
    json_t *objects = json_array();
    int failures = 0;
    for (const dnt_box *b = boxes_of(f); b < boxes_of(f) + f->found->count; b++)
        if (is_shown(words->classes, b->class_id))
            failures |= json_array_append_new(
                objects, json_pack("{si ss s{sf sf sf sf} sf}", "class_id", b->class_id, "name",
                                   words->classes->of_class[b->class_id], "relative_coordinates",
                                   "center_x", b->x, "center_y", b->y, "width", b->width, "height",
                                   b->height, "confidence", b->score));
    TRY(dump(json_pack("{sI ss so}", "frame_id", (json_int_t)f->id, "filename", f->from.path,
                       "objects", objects),
             !failures, f, 0, text));
    if (!f->is_video) return DNT_OK;
    /* Jansson has one precision for a whole document, and six digits are too few for hours. */
    char *untimed = *text, live[96] = "";
    if (f->is_live)
        snprintf(live, sizeof live, ", \"unix_time\": %.3f, \"dropped\": %lld", f->unix_time,
                 f->dropped);
    *text = make_text("%.*s, \"time\": %.6f%s}", (int)strlen(untimed) - 1, untimed, seconds_of(f),
                      live);
    free(untimed);
    return *text ? DNT_OK : OUT_OF_MEMORY;
}

/* Not being UTF-8 may be the very problem, and then each byte beyond ASCII becomes a ?. */
static json_t *legible_string(const char *text) {
    if (!text || is_utf8(text)) return json_string(text);
    char *plain = strdup(text);
    for (char *letter = plain; letter && *letter; letter++)
        if (*letter & 0x80) *letter = '?';
    json_t *string = json_string(plain);
    free(plain);
    return string;
}

dnt_status format_problem(const frame *f, char **text) {
    json_t *record =
        json_pack("{so* so so}", "frame_id", f->id ? json_integer(f->id) : NULL, "filename",
                  legible_string(f->from.path), "error", legible_string(f->from.problem));
    *text = json_dumps(record, 0);
    json_decref(record);
    return *text ? DNT_OK : OUT_OF_MEMORY;
}

/* COCO numbers its 80 classes from 1 to 90, with these unused. */
static int coco_category(int class_id, int classes) {
    static const int unused[] = {0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83};
    for (size_t i = 0; classes == 80 && i < sizeof unused / sizeof *unused; i++)
        class_id += class_id >= unused[i];
    return class_id;
}

dnt_status format_coco(const frame *f, const vocabulary *words, char **text) {
    json_t *results = json_array();
    int failures = 0;
    float width = (float)f->picture.width, height = (float)f->picture.height;
    for (int i = 0; i < f->found->count; i++) {
        dnt_box b = clipped(boxes_of(f)[i]);
        failures |= json_array_append_new(
            results,
            json_pack("{so si s[ffff] sf}", "image_id",
                      f->is_video ? json_integer(f->id) : coco_image_id(words->ids, f->from.path),
                      "category_id", coco_category(b.class_id, words->classes->count), "bbox",
                      fmaxf(b.x - b.width / 2, 0) * width, fmaxf(b.y - b.height / 2, 0) * height,
                      b.width * width, b.height * height, "score", b.score));
    }
    return dump(results, !failures, f, JSON_EMBED, text);
}
