#include "command/categories.h"

#include <string.h>

static const char *name_of(const json_t *category) {
    const char *name = json_string_value(json_object_get(category, "name"));
    return name ? name : "";
}

static int class_named(const json_t *category, const names *classes) {
    for (int c = 0; c < classes->count; c++)
        if (strcasecmp(classes->of_class[c], name_of(category)) == 0) return c;
    return -1;
}

static int place_by_id(const json_t *category, const json_t *categories) {
    double id = json_number_value(json_object_get(category, "id"));
    int place = 0;
    for (size_t i = 0; i < json_array_size(categories); i++)
        place += json_number_value(json_object_get(json_array_get(categories, i), "id")) < id;
    return place;
}

static bool is_used(const json_t *category) {
    return json_object_get(category, "class");
}

/* Null if every category in use has a class's name. */
static const json_t *find_stranger(const json_t *categories, const names *classes) {
    for (size_t i = 0; i < json_array_size(categories); i++) {
        const json_t *category = json_array_get(categories, i);
        if (is_used(category) && class_named(category, classes) < 0) return category;
    }
    return NULL;
}

/* Darknet spells a few of COCO's names otherwise, so the order serves where no name contradicts it.
 */
static dnt_status check_order(const json_t *categories, const names *classes,
                              const json_t *stranger) {
    size_t count = json_array_size(categories);
    bool fits = count == (size_t)classes->count;
    for (size_t i = 0; fits && stranger && i < count; i++) {
        const json_t *category = json_array_get(categories, i);
        int place = place_by_id(category, categories);
        fits = class_named(category, classes) < 0 ||
               strcasecmp(classes->of_class[place], name_of(category)) == 0;
    }
    if (fits) return DNT_OK;
    if (stranger)
        return FAIL(DNT_BAD_FILE, "its category '%s' is not in -names", name_of(stranger));
    return FAIL(DNT_BAD_FILE,
                "it has %zu categories and the cfg has classes=%d; -names matches them by name",
                count, classes->count);
}

dnt_status assign_classes(json_t *categories, const names *classes, bool has_names) {
    const json_t *stranger = has_names ? find_stranger(categories, classes) : NULL;
    bool by_name = has_names && !stranger;
    if (!by_name) TRY(check_order(categories, classes, stranger));
    for (size_t i = 0; i < json_array_size(categories); i++) {
        json_t *category = json_array_get(categories, i);
        if (!is_used(category)) continue;
        int class_id = by_name ? class_named(category, classes) : place_by_id(category, categories);
        if (json_object_set_new(category, "class", json_integer(class_id))) return OUT_OF_MEMORY;
    }
    return DNT_OK;
}
