/* One picture through a YOLOv3:  yolov3 models/shapes-v3.cfg models/shapes-v3.weights
 * models/shapes.jpg */
#include <darknet_turbo.h>
#include <stb/stb_image.h>
#include <stdio.h>

int main(int count, char **words) {
    dnt_picture picture = {.format = DNT_RGB};
    unsigned char *pixels =
        count == 4 ? stbi_load(words[3], &picture.width, &picture.height, NULL, 3) : NULL;
    if (!pixels) {
        fputs("usage: yolov3 CFG WEIGHTS PICTURE\n", stderr);
        return 2;
    }
    picture.pixels = pixels;

    dnt_detector *detector;
    int failed = dnt_open(words[1], words[2], NULL, &detector) || dnt_detect(detector, &picture, 1);
    if (failed) fprintf(stderr, "%s\n", dnt_error());

    int found;
    const dnt_box *boxes = dnt_boxes(detector, 0, &found);
    for (int i = 0; i < found; i++)
        printf("class %d, %.0f%%, centre %.3f %.3f, size %.3f %.3f\n", boxes[i].class_id,
               100 * boxes[i].score, boxes[i].x, boxes[i].y, boxes[i].width, boxes[i].height);
    dnt_close(detector);
    stbi_image_free(pixels);
    return failed;
}
