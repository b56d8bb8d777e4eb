/* The stored tuning, as people and accidents treat files. */
#include "engine/tuning_file.h"

#include "support/pretend_card.h"
#include "support/tuning.h"

#include <pthread.h>
#include <unistd.h>

/* Version 1 as it was first written. Later versions read it, or ignore it with a message. */
static const char FIRST_FORMAT[] = "darknet-turbo tuning 1\n"
                                   "for Pretend Card, kernels 1\n"
                                   "fp16 batch 1 13x11x45/48 to 64 groups 1 size 3 stride 2x1 pad "
                                   "1 dilation 1 leaky +shortcut = odd 1\n"
                                   "second = mma 64x64 a = b\n"
                                   "end 844f3d0f91f4eaec\n";

static dnt_tuning_place *fresh_place(void) {
    use_fresh_tuning_folder();
    dnt_tuning_place *place = scratch(sizeof *place);
    dnt_find_tuning_place(pretend_card(), place);
    return place;
}

static dnt_status store_one(const dnt_tuning_place *place, const char *task, const char *kernel) {
    return dnt_merge_tuning(place, &(dnt_tuning){&(dnt_choice){task, kernel}, 1});
}

static void free_file(void *file) {
    dnt_free_tuning_file(file);
}

static const dnt_tuning *read_whole(const dnt_tuning_place *place) {
    dnt_tuning_file *file = scratch(sizeof *file);
    OK(dnt_read_tuning(place, at_end(free_file, file)));
    return &file->tuning;
}

static const dnt_tuning_place *place_with(const char *bytes, size_t size) {
    dnt_tuning_place *place = fresh_place();
    snprintf(place->path, sizeof place->path, "%s", write_file("given.tuning", bytes, size));
    return place;
}

static void expect_refusal(const char *bytes, size_t size, const char *words) {
    dnt_tuning_file file;
    FAILS(dnt_read_tuning(place_with(bytes, size), &file), DNT_BAD_FILE, words);
    CHECK(file.tuning.count == 0 && strstr(dnt_error(), "given.tuning"));
}

TEST(tuning_file_keeps_its_format) {
    dnt_op op = {DNT_OP_CONVOLVE, .convolution = {{45, 64, 1, 3, 48}, {3, 2, 1, 1, 1}, DNT_LEAKY}};
    dnt_task task = {op, .inputs = {{NULL, 1, 11, 13, 45, 96, DNT_F16}}, .input_count = 2};
    char name[DNT_TASK_NAME_ROOM];
    dnt_name_convolution(&task, name);
    const dnt_tuning_place *place = fresh_place();
    CHECK(read_whole(place)->count == 0);
    OK(store_one(place, "second", "replaced"));
    OK(store_one(place, name, "odd 1"));
    OK(store_one(place, "second", "mma 64x64 a = b"));
    const char *text = read_file_whole(place->path, NULL);
    EXPECT(strcmp(text, FIRST_FORMAT) == 0, "%s", text);
    const dnt_tuning *tuning = read_whole(place);
    CHECK(strcmp(dnt_find_choice(tuning, "second"), "mma 64x64 a = b") == 0);
    CHECK(strcmp(dnt_find_choice(tuning, name), "odd 1") == 0 && !dnt_find_choice(tuning, "third"));
}

TEST(tuning_file_reads_the_same_after_an_editor_has_saved_it) {
    char *saved = "\xEF\xBB\xBF", *rest = format("%s", FIRST_FORMAT);
    for (char *line; (line = strsep(&rest, "\n"));)
        saved = format("%s%s \r\n", saved, line);
    const dnt_tuning *tuning = read_whole(place_with(saved, strlen(saved)));
    CHECK(tuning->count == 2 && strcmp(tuning->choices[1].kernel, "mma 64x64 a = b") == 0);
    CHECK(read_whole(place_with(FIRST_FORMAT, strlen(FIRST_FORMAT) - 1))->count == 2);
}

TEST(tuning_file_is_refused_after_any_cut_or_change) {
    size_t size = strlen(FIRST_FORMAT);
    for (size_t at = 0; at + 1 < size; at++) {
        describe_case("byte %zu", at);
        expect_refusal(FIRST_FORMAT, at, "cut short");
        char *changed = format("%s", FIRST_FORMAT);
        changed[at] ^= 1;
        expect_refusal(changed, size, "");
        release_scratch();
    }
    expect_refusal(format("%s%s", FIRST_FORMAT, FIRST_FORMAT), 2 * size, "edited");
    expect_refusal("darknet-turbo tuning 2\n{}", 25, "its format is 2");
    expect_refusal("\xFF\xFE"
                   "d\0a\0",
                   6, "UTF-16");
}

TEST(tuning_file_that_cannot_be_used_is_replaced) {
    dnt_tuning_place other = *place_with(FIRST_FORMAT, strlen(FIRST_FORMAT));
    snprintf(other.identity, sizeof other.identity, "Pretend Card, kernels 2");
    OK(store_one(&other, "third", "even 0"));
    CHECK(read_whole(&other)->count == 1);
}

TEST(tuning_file_outlasts_a_failed_write) {
    const dnt_tuning_place *place = place_with(FIRST_FORMAT, strlen(FIRST_FORMAT));
    char *draft = format("%s.new", place->path);
    CHECK(symlink("/dev/full", draft) == 0);
    FAILS(store_one(place, "third", "even 0"), DNT_BAD_FILE, "No space left");
    CHECK(read_whole(place)->count == 2 && access(draft, F_OK) != 0);

    dnt_tuning_place below_a_file;
    set_variable("DARKNET_TURBO_TUNING", format("%s/folder", write_text("plain", "")));
    dnt_find_tuning_place(pretend_card(), &below_a_file);
    CHECK(read_whole(&below_a_file)->count == 0);
    FAILS(store_one(&below_a_file, "third", "even 0"), DNT_BAD_FILE,
          "plain/folder: Not a directory");
}

enum { WRITERS = 4, CHOICES_EACH = 10 };

typedef struct {
    const dnt_tuning_place *place;
    int number, failures;
    pthread_t thread;
} writer;

static void *write_and_read(void *argument) {
    writer *w = argument;
    for (int i = 0; i < CHOICES_EACH; i++) {
        char task[32];
        snprintf(task, sizeof task, "task %d of %d", i, w->number);
        w->failures += store_one(w->place, task, "odd 1") != DNT_OK;
        dnt_tuning_file file;
        w->failures += dnt_read_tuning(w->place, &file) || !dnt_find_choice(&file.tuning, task);
        dnt_free_tuning_file(&file);
    }
    return NULL;
}

TEST(tuning_file_loses_nothing_to_writers_at_the_same_time) {
    const dnt_tuning_place *place = fresh_place();
    writer writers[WRITERS];
    for (int i = 0; i < WRITERS; i++) {
        writers[i] = (writer){place, .number = i};
        CHECK(pthread_create(&writers[i].thread, NULL, write_and_read, &writers[i]) == 0);
    }
    int failures = 0;
    for (int i = 0; i < WRITERS; i++)
        failures += pthread_join(writers[i].thread, NULL) + writers[i].failures;
    CHECK(failures == 0 && read_whole(place)->count == (size_t)WRITERS * CHOICES_EACH);
}
