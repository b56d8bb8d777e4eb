/* Calls every function of release 1.0.0's darknet_turbo.h.
 *
 *   detector CFG WEIGHTS PIXELS WIDTH HEIGHT
 *
 * PIXELS is a file of packed RGB. It prints each box's class and rectangle. */
#include <darknet_turbo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REQUIRE(condition) require(condition, #condition)

static void require(int holds, const char *condition) {
    if (holds) return;
    fprintf(stderr, "%s: %s\n", condition, dnt_error());
    exit(1);
}

/* At the end of a page, so that a library that reads today's longer struct crashes. */
static dnt_options *guarded_options(void) {
    size_t page = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    dnt_options *options = (dnt_options *)(pages + page) - 1;
    *options = (dnt_options)DNT_DEFAULT_OPTIONS;
    return options;
}

static dnt_picture read_picture(char **words) {
    static char pixels[1 << 22];
    FILE *file = fopen(words[0], "rb");
    REQUIRE(file && fread(pixels, 1, sizeof pixels, file) > 0 && fclose(file) == 0);
    return (dnt_picture){
        pixels, (int)strtol(words[1], NULL, 10), (int)strtol(words[2], NULL, 10), DNT_RGB, 0, 0};
}

int main(int count, char **words) {
    REQUIRE(count == 6 && dnt_version()[0] == DNT_VERSION[0]);
    dnt_detector *first, *second;
    REQUIRE(dnt_open("absent.cfg", words[2], NULL, &first) == DNT_BAD_FILE && !first);
    REQUIRE(strstr(dnt_error(), "absent.cfg") != NULL);

    dnt_options *options = guarded_options();
    options->batch = 2;
    REQUIRE(dnt_open(words[1], words[2], options, &first) == DNT_OK);
    REQUIRE(dnt_share(first, options, &second) == DNT_OK);
    REQUIRE(dnt_get(first, DNT_INPUT_CHANNELS) == 3 && dnt_get(first, DNT_MODE) != DNT_AUTO);
    dnt_picture picture = read_picture(words + 3), pictures[] = {picture, picture};
    REQUIRE(dnt_detect(first, pictures, 2) == DNT_OK);
    REQUIRE(dnt_submit(second, pictures, 2) == DNT_OK && dnt_collect(second) == DNT_OK);

    int found, found_again;
    const dnt_box *boxes = dnt_boxes(first, 1, &found), *again = dnt_boxes(second, 1, &found_again);
    REQUIRE(found == found_again && memcmp(boxes, again, found * sizeof *boxes) == 0);
    for (const dnt_box *b = boxes; b < boxes + found; b++)
        printf("%d %f %f %f %f\n", b->class_id, b->x, b->y, b->width, b->height);
    dnt_close(first);
    dnt_close(second);
    return 0;
}
