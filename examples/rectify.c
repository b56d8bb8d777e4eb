/* A camera that hangs askew: straightens its frame, detects, and cuts out each object, all on the
 * GPU. The picture stands in for the frame, and the cuts come down only to be saved.
 *
 *   rectify CFG WEIGHTS PICTURE DEGREES FOLDER */
#include <cuda_runtime_api.h>
#include <darknet_turbo_image.h>
#include <math.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <stdio.h>
#include <stdlib.h>

enum { CUT_SIDE = 96 };

static void must(int succeeded, const char *reason) {
    if (succeeded) return;
    fprintf(stderr, "rectify: %s\n", reason);
    exit(1);
}

static void check(dnt_status status) {
    must(status == DNT_OK, dnt_error());
}

static dnt_image new_image(int width, int height) {
    dnt_image image = {NULL, width, height, 3, DNT_U8, 0};
    must(!cudaMallocPitch(&image.pixels, &image.pitch, 3 * (size_t)width, height), "no GPU memory");
    return image;
}

static int clamp(float value, int low, int high) {
    return (int)fminf(fmaxf(value, (float)low), (float)high);
}

static dnt_image region_of(dnt_image whole, dnt_box box) {
    float width = (float)whole.width, height = (float)whole.height;
    int left = clamp((box.x - box.width / 2) * width, 0, whole.width - 1),
        top = clamp((box.y - box.height / 2) * height, 0, whole.height - 1);
    dnt_image part = whole;
    part.pixels = (char *)whole.pixels + top * whole.pitch + 3 * (size_t)left;
    part.width = clamp((box.x + box.width / 2) * width, left + 1, whole.width) - left;
    part.height = clamp((box.y + box.height / 2) * height, top + 1, whole.height) - top;
    return part;
}

static void save(dnt_image cut, const char *path) {
    unsigned char pixels[CUT_SIDE][CUT_SIDE][3];
    must(!cudaMemcpy2D(pixels, sizeof *pixels, cut.pixels, cut.pitch, sizeof *pixels, CUT_SIDE,
                       cudaMemcpyDeviceToHost),
         "the download failed");
    must(stbi_write_png(path, CUT_SIDE, CUT_SIDE, 3, pixels, 0), "cannot write in that folder");
}

int main(int count, char **words) {
    must(count == 6, "expected CFG WEIGHTS PICTURE DEGREES FOLDER");
    dnt_detector *detector;
    check(dnt_open(words[1], words[2], NULL, &detector));
    int width, height;
    unsigned char *pixels = stbi_load(words[3], &width, &height, NULL, 3);
    must(pixels != NULL, "cannot read the picture");
    dnt_image frame = new_image(width, height), level = new_image(width, height),
              cut = new_image(CUT_SIDE, CUT_SIDE);
    size_t row = 3 * (size_t)width;
    must(!cudaMemcpy2D(frame.pixels, frame.pitch, pixels, row, row, height, cudaMemcpyHostToDevice),
         "the upload failed");
    stbi_image_free(pixels);

    double angle = strtod(words[4], NULL) * M_PI / 180, c = cos(angle), s = sin(angle),
           x = width / 2.0, y = height / 2.0;
    const double about_centre[] = {c, s, x - c * x - s * y, -s, c, y + s * x - c * y};
    check(dnt_image_warp_affine(frame, level, about_centre, DNT_IMAGE_LINEAR, DNT_REPLICATE, NULL,
                                NULL));
    /* The detector has a stream of its own, so its picture must be complete. */
    must(!cudaStreamSynchronize(NULL), "the warp failed");
    check(dnt_detect(detector, &(dnt_picture){level.pixels, width, height, DNT_RGB, 1, level.pitch},
                     1));

    int found;
    const dnt_box *boxes = dnt_boxes(detector, 0, &found);
    for (int i = 0; i < found; i++) {
        check(dnt_image_resize(region_of(level, boxes[i]), cut, DNT_IMAGE_AREA, NULL));
        char path[4096];
        snprintf(path, sizeof path, "%s/%d-class-%d.png", words[5], i, boxes[i].class_id);
        save(cut, path);
        puts(path);
    }
    cudaFree(frame.pixels);
    cudaFree(level.pixels);
    cudaFree(cut.pixels);
    dnt_close(detector);
    return 0;
}
