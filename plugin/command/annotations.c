/* The document is linked up in place: each image gets its annotations as "labels", and each
 * annotation its category. */
#include "command/annotations.h"

#include "command/categories.h"
#include "command/progress.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* An id is a number or a text, and 7, 7.0 and "7" are one. Empty for anything else. */
static const char *id_in(const json_t *object, const char *field, char room[32]) {
    const json_t *id = json_object_get(object, field);
    if (!json_is_number(id)) return json_is_string(id) ? json_string_value(id) : "";
    if (json_is_integer(id))
        snprintf(room, 32, "%lld", json_integer_value(id));
    else
        snprintf(room, 32, "%.17g", json_real_value(id));
    return room;
}

static dnt_status index_by_id(const json_t *list, const char *what, json_t *table) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        char room[32];
        const char *id = id_in(json_array_get(list, i), "id", room);
        if (!*id || json_object_get(table, id))
            return FAIL(DNT_BAD_FILE, "entry %zu of its %s has no id of its own", i + 1, what);
        if (json_object_set(table, id, json_array_get(list, i))) return OUT_OF_MEMORY;
    }
    return DNT_OK;
}

static dnt_status append_under(json_t *object, const char *key, json_t *value) {
    if (!json_object_get(object, key) && json_object_set_new(object, key, json_array()))
        return OUT_OF_MEMORY;
    return json_array_append(json_object_get(object, key), value) ? OUT_OF_MEMORY : DNT_OK;
}

static bool read_bbox(json_t *annotation, double *bbox) {
    return json_unpack(json_object_get(annotation, "bbox"), "[FFFF!]", bbox, bbox + 1, bbox + 2,
                       bbox + 3) == 0;
}

static dnt_status link_annotation(json_t *annotation, const json_t *images,
                                  const json_t *categories) {
    char room[32];
    json_t *image = json_object_get(images, id_in(annotation, "image_id", room)),
           *category = json_object_get(categories, id_in(annotation, "category_id", room));
    if (!image || !category)
        return FAIL(DNT_BAD_FILE, "its %s is not listed", image ? "category_id" : "image_id");
    double bbox[4];
    if (!read_bbox(annotation, bbox) || bbox[2] < 0 || bbox[3] < 0)
        return FAIL(DNT_BAD_FILE, "its bbox is not left, top, width and height");
    if (json_object_set_new(category, "class", json_null()) ||
        json_object_set(annotation, "category", category))
        return OUT_OF_MEMORY;
    return append_under(image, "labels", annotation);
}

static const char *file_name_of(const json_t *image) {
    return json_string_value(json_object_get(image, "file_name"));
}

static bool is_slash(char letter) {
    return letter == '/' || letter == '\\';
}

static const char *last_part(const char *path) {
    const char *start = strchr(path, '\0');
    while (start > path && !is_slash(start[-1]))
        start--;
    return start;
}

static dnt_status link_document(json_t *root, json_t *images, json_t *categories,
                                annotations *read) {
    json_t *listed = json_object_get(root, "images"), *boxes = json_object_get(root, "annotations");
    if (!json_is_array(listed) || !json_is_array(boxes) ||
        !json_is_array(json_object_get(root, "categories")))
        return FAIL(DNT_BAD_FILE,
                    "a COCO annotation file has the lists images, annotations and categories");
    TRY(index_by_id(listed, "images", images));
    TRY(index_by_id(json_object_get(root, "categories"), "categories", categories));
    for (void *at = json_object_iter(categories); at; at = json_object_iter_next(categories, at))
        json_object_del(json_object_iter_value(at), "class");
    for (size_t i = 0; i < json_array_size(listed); i++, read->pictures++) {
        json_t *image = json_array_get(listed, i);
        if (!file_name_of(image)) return FAIL(DNT_BAD_FILE, "image %zu has no file_name", i + 1);
        json_object_del(image, "labels");
        TRY(append_under(read->by_name, last_part(file_name_of(image)), image));
    }
    for (size_t i = 0; i < json_array_size(boxes); i++) {
        dnt_status status = link_annotation(json_array_get(boxes, i), images, categories);
        if (status) return FAIL(status, "annotation %zu: %s", i + 1, last_failure());
    }
    return DNT_OK;
}

static dnt_status load_document(const char *path, json_t **root) {
    FILE *file = fopen(path, "rbe");
    if (!file) return FAIL(DNT_BAD_FILE, "%m");
    json_error_t error;
    /* Jansson refuses a byte-order mark. */
    (void)!fscanf(file, "\xEF\xBB\xBF");
    *root = json_loadf(file, 0, &error);
    fclose(file);
    return *root ? DNT_OK
                 : FAIL(DNT_BAD_FILE, "line %d: not JSON in UTF-8: %s", error.line, error.text);
}

dnt_status read_annotations(const char *path, const names *classes, bool has_names,
                            annotations *read) {
    *read = (annotations){path, 0, json_object()};
    json_t *root = NULL, *images = json_object(), *categories = json_object();
    dnt_status status =
        read->by_name && images && categories ? load_document(path, &root) : OUT_OF_MEMORY;
    if (status == DNT_OK) status = link_document(root, images, categories, read);
    if (status == DNT_OK)
        status = assign_classes(json_object_get(root, "categories"), classes, has_names);
    json_decref(root);
    json_decref(images);
    json_decref(categories);
    return status ? FAIL(status, "%s: %s", path, last_failure()) : DNT_OK;
}

void free_annotations(annotations *freed) {
    json_decref(freed->by_name);
}

/* How many folders before the file's name two paths have in common, and then the name itself. */
static int count_common_parts(const char *a, const char *b) {
    int parts = 0;
    size_t i = strlen(a), j = strlen(b);
    for (; i > 0 && j > 0 && (a[i - 1] == b[j - 1] || (is_slash(a[i - 1]) && is_slash(b[j - 1])));
         i--, j--)
        parts += is_slash(a[i - 1]);
    return parts + ((i == 0 || is_slash(a[i - 1])) && (j == 0 || is_slash(b[j - 1])));
}

/* Of the images with the picture's name, the one whose folders fit its path best. */
static dnt_status find_image(const annotations *all, const char *path, json_t **found) {
    const json_t *namesakes = json_object_get(all->by_name, last_part(path));
    int most = 0, ties = 0;
    for (size_t i = 0; i < json_array_size(namesakes); i++) {
        int parts = count_common_parts(path, file_name_of(json_array_get(namesakes, i)));
        ties = parts > most ? 0 : ties + (parts == most);
        if (parts > most) *found = json_array_get(namesakes, i);
        most = MAX(most, parts);
    }
    return ties ? FAIL(DNT_BAD_FILE, "%s has several images of that name", all->path) : DNT_OK;
}

static double number_or(const json_t *object, const char *field, double otherwise) {
    const json_t *value = json_object_get(object, field);
    return json_number_value(value) > 0 ? json_number_value(value) : otherwise;
}

static label label_of(json_t *annotation, double width, double height) {
    double bbox[4] = {0};
    read_bbox(annotation, bbox);
    const json_t *category = json_object_get(annotation, "category");
    dnt_box box = {(float)((bbox[0] + bbox[2] / 2) / width),
                   (float)((bbox[1] + bbox[3] / 2) / height), (float)(bbox[2] / width),
                   (float)(bbox[3] / height),
                   .class_id = (int)json_integer_value(json_object_get(category, "class"))};
    return (label){box, number_or(annotation, "area", bbox[2] * bbox[3]),
                   json_is_true(json_object_get(annotation, "iscrowd")) ||
                       number_or(annotation, "iscrowd", 0)};
}

dnt_status annotations_of(const annotations *all, const frame *f, truth **made) {
    json_t *image = NULL;
    TRY(find_image(all, f->from.path, &image));
    if (!image) return DNT_OK;
    double width = number_or(image, "width", f->picture.width),
           height = number_or(image, "height", f->picture.height);
    if (width != height && width == f->picture.height && height == f->picture.width)
        return FAIL(DNT_BAD_FILE,
                    "upright it is %.0fx%.0f, but %s has it on its side, as %.0fx%.0f", height,
                    width, all->path, width, height);
    if (width != f->picture.width || height != f->picture.height)
        WARN_ONCE("%s is %dx%d and its annotations are for %.0fx%.0f, so they are scaled",
                  f->from.path, f->picture.width, f->picture.height, width, height);
    const json_t *labels = json_object_get(image, "labels");
    truth *real = *made = malloc(sizeof *real + json_array_size(labels) * sizeof(label));
    if (!real) return OUT_OF_MEMORY;
    *real = (truth){width * height, json_array_size(labels)};
    for (size_t i = 0; i < real->count; i++)
        real->labels[i] = label_of(json_array_get(labels, i), width, height);
    return DNT_OK;
}
