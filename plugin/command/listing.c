#include "command/listing.h"

#include "command/folder.h"
#include "command/list.h"
#include "command/paths.h"
#include "command/progress.h"
#include "command/url.h"
#include "command/y4m.h"

#include <stdlib.h>
#include <string.h>

dnt_status name_source(input_file *named, const char *path) {
    named->path = strdup(path);
    named->name_start = basename(path) - path;
    return named->path ? DNT_OK : OUT_OF_MEMORY;
}

input_kind kind_by_name(const char *path) {
    return !is_named_as_video(path)      ? PICTURE
           : has_extension(path, ".y4m") ? RAW_VIDEO
                                         : ENCODED_VIDEO;
}

/* Without `is_readable`, last_failure() has the reason. */
static dnt_status add(listing *inputs, const char *path, input_kind kind, bool is_readable) {
    TRY(reserve_bytes(&inputs->items, (inputs->count + 1) * sizeof(listed_input)));
    listed_input *added = listed_at(inputs, inputs->count++);
    *added = (listed_input){.kind = kind};
    if (!is_readable) skip_source(&added->source);
    inputs->has_stream |= kind == STREAM;
    inputs->has_video |= kind != PICTURE && kind != STREAM;
    inputs->is_live |= kind == URL;
    inputs->pictures += kind == PICTURE;
    if (kind != URL) return name_source(&added->source, path);
    added->url = strdup(path);
    added->source.path = hide_password(path, path);
    return added->url && added->source.path ? DNT_OK : OUT_OF_MEMORY;
}

static dnt_status add_from_folder(void *inputs, const char *path, bool is_readable) {
    return add(inputs, path, is_readable ? kind_by_name(path) : PICTURE, is_readable);
}

static dnt_status add_from_list(listing *inputs, const char *line) {
    if (!inputs->takes_videos || is_named_as_picture(line)) return add(inputs, line, PICTURE, true);
    return add(inputs, line, is_url(line) ? URL : kind_by_name(line), true);
}

static dnt_status add_folder(listing *inputs, const char *path, const char *drawings) {
    size_t first = inputs->count;
    TRY(walk_folder(path,
                    &(folder_visitor){inputs, add_from_folder, drawings, inputs->takes_videos}));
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
        if (line) status = add_from_list(inputs, line);
    }
    fclose(list.stream);
    return status;
}

static dnt_status add_word(const arguments *a, const char *word, listing *inputs) {
    struct stat info;
    if (strcmp(word, "-") == 0) return add(inputs, word, STREAM, true);
    if (a->action == DETECT && is_url(word)) return add(inputs, word, URL, true);
    if (stat(word, &info) != 0) return FAIL(DNT_BAD_FILE, "%s: %m", word);
    if (S_ISDIR(info.st_mode)) return add_folder(inputs, word, a->draw);
    if (has_extension(word, ".y4m")) return add(inputs, word, RAW_VIDEO, true);
    if (a->inputs_are_lists || has_extension(word, ".txt .list .lst"))
        return S_ISREG(info.st_mode) ? add_list(inputs, word) : add(inputs, word, STREAM, true);
    return add(inputs, word, kind_by_name(word), true);
}

static bool is_pipe(const listed_input *input) {
    struct stat info;
    return input->kind == STREAM ||
           (stat(input->source.path, &info) == 0 && S_ISFIFO(info.st_mode));
}

static dnt_status settle_live_sources(listing *inputs) {
    enum { MOST_SOURCES = 200 }; /* each takes up to five of the usual 1,024 descriptors */
    if (inputs->count > MOST_SOURCES)
        return FAIL(DNT_BAD_ARGUMENT, "a live job takes up to %d sources, not %zu", MOST_SOURCES,
                    inputs->count);
    bool has_standard_input = false;
    for (size_t i = 0; i < inputs->count; i++) {
        listed_input *input = listed_at(inputs, i);
        const input_file *source = &input->source;
        if (source->is_skipped)
            return FAIL(DNT_BAD_FILE, "%s: %s", source->path,
                        source->problem ? source->problem : "");
        if (strcmp(source->path, "-") == 0 && has_standard_input)
            return FAIL(DNT_BAD_ARGUMENT, "a live job can read standard input only once");
        has_standard_input |= strcmp(source->path, "-") == 0;
        if (input->kind == PICTURE && !is_pipe(input))
            return FAIL(DNT_BAD_ARGUMENT,
                        "%s: -live, which a URL implies, takes only videos, pipes and URLs",
                        source->path);
        if (input->kind == PICTURE || input->kind == STREAM) input->kind = RAW_VIDEO;
    }
    inputs->pictures = 0;
    inputs->has_video = true;
    return DNT_OK;
}

static void warn_of_waiting_pipe(const listing *inputs) {
    const listed_input *first = NULL;
    for (size_t i = 0; i < inputs->count; i++) {
        const listed_input *input = listed_at(inputs, i);
        if (input->kind == PICTURE || !is_pipe(input)) continue;
        if (first)
            return warn_user("%s is read only after %s has ended; -live reads videos side by side",
                             input->source.path, first->source.path);
        first = input;
    }
}

dnt_status list_inputs(const arguments *a, listing *made) {
    *made = (listing){.is_live = a->live,
                      .takes_videos = a->action == DETECT && !a->draw && !a->save_labels &&
                                      !a->coco && !a->video};
    for (int i = 0; i < a->input_count; i++) {
        size_t before = made->count;
        TRY(add_word(a, a->inputs[i], made));
        if (made->count > before) continue;
        set_failure(NO_PICTURES);
        TRY(add(made, a->inputs[i], PICTURE, false));
    }
    if (made->is_live) return settle_live_sources(made);
    warn_of_waiting_pipe(made);
    return DNT_OK;
}

void free_listing(listing *freed) {
    for (size_t i = 0; i < freed->count; i++) {
        free_source(&listed_at(freed, i)->source);
        free(listed_at(freed, i)->url);
    }
    free_bytes(&freed->items);
}
