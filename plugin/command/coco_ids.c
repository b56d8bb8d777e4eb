#include "command/coco_ids.h"

#include "command/paths.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

json_t *coco_image_id(const coco_ids *ids, const char *path) {
    enum { MOST_EXACT_DIGITS = 15 }; /* in a JSON reader that has only doubles */
    const char *name = basename(path), *end = extension_of(name), *digits = end;
    while (digits > name && isdigit((unsigned char)digits[-1]))
        digits--;
    bool is_cocos = digits == name || (strncmp(name, "COCO_", 5) == 0 && digits[-1] == '_');
    return digits < end && end - digits <= MOST_EXACT_DIGITS && (is_cocos || !ids->keeps_names)
               ? json_integer(strtoll(digits, NULL, 10))
               : json_stringn(name, end - name);
}

dnt_status claim_coco_id(coco_ids *ids, const char *path) {
    json_t *id = coco_image_id(ids, path);
    char *key = json_dumps(id, JSON_ENCODE_ANY);
    json_decref(id);
    /* A name that is not UTF-8 has no id, and is reported when its boxes are written. */
    if (!key) return DNT_OK;
    if (!ids->owners) ids->owners = json_object();
    const char *owner = json_string_value(json_object_get(ids->owners, key));
    dnt_status status = DNT_OK;
    if (owner && strcmp(owner, path) != 0 && !are_same_file(owner, path))
        status = FAIL(DNT_BAD_FILE, "-coco: %s and %s would both be image_id %s", owner, path, key);
    else if (json_object_set_new(ids->owners, key, json_string_nocheck(path)))
        status = OUT_OF_MEMORY;
    free(key);
    return status;
}

void forget_coco_ids(coco_ids *ids) {
    json_decref(ids->owners);
    ids->owners = NULL;
}
