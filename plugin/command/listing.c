#include "command/listing.h"

#include "command/folder.h"
#include "command/list.h"
#include "command/paths.h"
#include "command/y4m.h"

#include <stdlib.h>
#include <string.h>

dnt_status name_source(input_file *named, const char *path) {
    named->path = strdup(path);
    named->name_start = basename(path) - path;
    return named->path ? DNT_OK : OUT_OF_MEMORY;
}

/* Without `is_readable`, last_failure() has the reason. */
static dnt_status add(listing *inputs, const char *path, input_kind kind, bool is_readable) {
    TRY(reserve_bytes(&inputs->items, (inputs->count + 1) * sizeof(listed_input)));
    listed_input *added = listed_at(inputs, inputs->count++);
    *added = (listed_input){.kind = kind};
    if (!is_readable) skip_source(&added->source);
    inputs->has_stream |= kind == STREAM;
    inputs->has_video |= kind == RAW_VIDEO || kind == ENCODED_VIDEO;
    return name_source(&added->source, path);
}

static dnt_status add_from_folder(void *inputs, const char *path, bool is_readable) {
    return add(inputs, path, PICTURE, is_readable);
}

static dnt_status add_folder(listing *inputs, const char *path, const char *drawings) {
    size_t first = inputs->count;
    TRY(walk_folder(path, &(folder_visitor){inputs, add_from_folder, drawings}));
    for (size_t i = first; i < inputs->count; i++)
        listed_at(inputs, i)->source.name_start = strlen(path);
    return DNT_OK;
}

static dnt_status add_list(listing *inputs, const char *path) {
    line_reader list = {.stream = fopen(path, "rbe")};
    if (!list.stream) return FAIL(DNT_BAD_FILE, "%s: %m", path);
    dnt_status status = DNT_OK;
    size_t first = inputs->count;
    for (char *line = ""; line && status == DNT_OK;) {
        bool is_readable = next_in_list(&list, &line) == DNT_OK;
        if (!is_readable || (line && inputs->count == first && is_y4m_header(line))) {
            status = add(inputs, path, is_readable ? RAW_VIDEO : PICTURE, is_readable);
            break;
        }
        if (line) status = add(inputs, line, PICTURE, true);
    }
    fclose(list.stream);
    return status;
}

static dnt_status add_word(const arguments *a, const char *word, listing *inputs) {
    struct stat info;
    if (strcmp(word, "-") == 0) return add(inputs, word, STREAM, true);
    if (stat(word, &info) != 0) return FAIL(DNT_BAD_FILE, "%s: %m", word);
    if (S_ISDIR(info.st_mode)) return add_folder(inputs, word, a->draw);
    if (has_extension(word, ".y4m")) return add(inputs, word, RAW_VIDEO, true);
    if (a->inputs_are_lists || has_extension(word, ".txt .list .lst"))
        return S_ISREG(info.st_mode) ? add_list(inputs, word) : add(inputs, word, STREAM, true);
    bool is_video = has_extension(word, ".mp4 .m4v .mkv .mov .avi .webm .mpg .mpeg .ts .mts .flv "
                                        ".wmv .ogv .3gp .h264 .h265 .mjpeg");
    return add(inputs, word, is_video ? ENCODED_VIDEO : PICTURE, true);
}

dnt_status list_inputs(const arguments *a, listing *made) {
    *made = (listing){0};
    for (int i = 0; i < a->input_count; i++) {
        size_t before = made->count;
        TRY(add_word(a, a->inputs[i], made));
        if (made->count > before) continue;
        set_failure(NO_PICTURES);
        TRY(add(made, a->inputs[i], PICTURE, false));
    }
    return DNT_OK;
}

void free_listing(listing *freed) {
    for (size_t i = 0; i < freed->count; i++)
        free_source(&listed_at(freed, i)->source);
    free_bytes(&freed->items);
}
