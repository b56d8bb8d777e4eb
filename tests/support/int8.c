#include "support/int8.h"

dnt_frame *shapes_frames(void) {
    dnt_frame *frames = scratch(SHAPES_FRAMES * sizeof *frames);
    dnt_picture picture = load_picture("models/shapes.jpg");
    for (int i = 0; i < SHAPES_FRAMES; i++) {
        frames[i] = dnt_frame_of(picture);
        frames[i].crop = (dnt_crop){3 * i, 2 * i, picture.width - 5 * i, picture.height - 3 * i};
    }
    return frames;
}

static char *copied(const char *path, const char *name) {
    size_t size;
    const char *bytes = read_file_whole(path, &size);
    return write_file(name, bytes, size);
}

model_files calibrated_shapes(void) {
    model_files files = trained_model("shapes-v3");
    files.weights = copied(files.weights, "calibrated.weights");
    copied("tests/released/version-1.int8", "calibrated.weights" DNT_CALIBRATION_SUFFIX);
    return files;
}
