/* Several pictures at once through a YOLOv2, letterboxed as pjreddie's darknet does:
 *   yolov2 models/shapes-v2.cfg models/shapes-v2.weights PICTURE... */
#include <darknet_turbo.h>
#include <stb/stb_image.h>
#include <stdio.h>

enum { MOST_PICTURES = 16 };

int main(int count, char **words) {
    dnt_options options = DNT_DEFAULT_OPTIONS;
    options.batch = count - 3;
    options.fit = DNT_LETTERBOX;
    options.threshold = 0.5f;
    if (options.batch < 1 || options.batch > MOST_PICTURES) {
        fprintf(stderr, "usage: yolov2 CFG WEIGHTS PICTURE... (up to %d)\n", MOST_PICTURES);
        return 2;
    }
    dnt_picture pictures[MOST_PICTURES] = {0};
    for (int i = 0; i < options.batch; i++)
        pictures[i].pixels =
            stbi_load(words[3 + i], &pictures[i].width, &pictures[i].height, NULL, 3);

    dnt_detector *detector;
    int failed = dnt_open(words[1], words[2], &options, &detector) ||
                 dnt_detect(detector, pictures, options.batch);
    if (failed) fprintf(stderr, "%s\n", dnt_error());

    for (int i = 0, found; i < options.batch; i++) {
        const dnt_box *boxes = dnt_boxes(detector, i, &found);
        for (int b = 0; b < found; b++)
            printf("%s: class %d, %.0f%%, centre %.0f %.0f\n", words[3 + i], boxes[b].class_id,
                   100 * boxes[b].score, boxes[b].x * (float)pictures[i].width,
                   boxes[b].y * (float)pictures[i].height);
        stbi_image_free((void *)pictures[i].pixels);
    }
    dnt_close(detector);
    return failed;
}
