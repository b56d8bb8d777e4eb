/* The image operators have no reference on the CPU, so each is asked what a line of C can answer.
 */
#include "check/subjects.h"

#include "check/data.h"

enum { WIDTH = 67, HEIGHT = 23, CHANNELS = 3, VALUES = WIDTH * HEIGHT * CHANNELS };
enum { LEFT = 5, TOP = 2, MASK_WIDTH = 5, MASK_HEIGHT = 3 };

typedef enum { ADD, SWAP, PAD, FLIP, ENLARGE, SHIFT, DILATE, OPERATIONS } operation;

static dnt_status operate(const dnt_exam *exam, operation what, dnt_image source,
                          dnt_image target) {
    static const double shift[] = {1, 0, LEFT, 0, 1, TOP};
    const dnt_image_operators *images = exam->images;
    dnt_stream stream = exam->stream;
    switch (what) {
    case ADD: return images->add(source, source, target, stream);
    case SWAP: return images->convert(source, target, DNT_BGR_TO_RGB, stream);
    case PAD: return images->pad(source, target, LEFT, TOP, DNT_REPLICATE, NULL, stream);
    case FLIP: return images->flip(source, target, DNT_FLIP_BOTH, stream);
    case ENLARGE: return images->resize(source, target, DNT_IMAGE_NEAREST, stream);
    case SHIFT:
        return images->warp_affine(source, target, shift, DNT_IMAGE_LINEAR, DNT_REPLICATE, NULL,
                                   stream);
    default: return images->dilate(source, target, NULL, MASK_WIDTH, MASK_HEIGHT, stream);
    }
}

/* The edges repeat. */
static float sample(const float *source, int x, int y, int c) {
    x = dnt_min(dnt_max(x, 0), WIDTH - 1);
    y = dnt_min(dnt_max(y, 0), HEIGHT - 1);
    return source[(y * WIDTH + x) * CHANNELS + c];
}

static float largest_around(const float *source, int x, int y, int c) {
    float largest = 0;
    for (int dy = -MASK_HEIGHT / 2; dy <= MASK_HEIGHT / 2; dy++)
        for (int dx = -MASK_WIDTH / 2; dx <= MASK_WIDTH / 2; dx++)
            largest = fmaxf(largest, sample(source, x + dx, y + dy, c));
    return largest;
}

static float answer(operation what, const float *source, int x, int y, int c) {
    switch (what) {
    case ADD: return 2 * sample(source, x, y, c);
    case SWAP: return sample(source, x, y, CHANNELS - 1 - c);
    case PAD:
    case SHIFT: return sample(source, x - LEFT, y - TOP, c);
    case FLIP: return sample(source, WIDTH - 1 - x, HEIGHT - 1 - y, c);
    case ENLARGE: return sample(source, x / 2, y / 2, c);
    default: return largest_around(source, x, y, c);
    }
}

static void ask_image(dnt_exam *exam, int number) {
    static const char *const names[] = {"add",    "convert",     "pad",   "flip",
                                        "resize", "warp_affine", "dilate"};
    if (!exam->images) return;
    operation what = number / 2 % OPERATIONS;
    dnt_type type = number % 2 ? DNT_F32 : DNT_U8;
    dnt_begin_case(exam, "image", "dnt_image_%s of %dx%dx%d in %s", names[what], WIDTH, HEIGHT,
                   CHANNELS, dnt_type_name(type));
    float brightest = type == DNT_U8 ? 255 : 1;
    const void *pixels = dnt_any_values(exam, type, VALUES, 0, brightest);
    dnt_image source = {dnt_send(exam, pixels, VALUES * dnt_type_bytes(type)), WIDTH, HEIGHT,
                        CHANNELS, .type = type};
    int growth = what == PAD || what == ENLARGE ? 2 : 1, count = growth * growth * VALUES;
    dnt_image target = {dnt_result_room(exam, type, count), growth * WIDTH, growth * HEIGHT,
                        CHANNELS, .type = type};
    dnt_must(exam, operate(exam, what, source, target));

    const float *values = dnt_as_floats(exam, pixels, type, VALUES);
    float *expected = dnt_borrow(exam, count * sizeof *expected);
    for (int i = 0; i < count; i++) {
        int pixel = i / CHANNELS;
        expected[i] =
            answer(what, values, pixel % target.width, pixel / target.width, i % CHANNELS);
        if (type == DNT_U8) expected[i] = fminf(expected[i], brightest);
    }
    dnt_expect_result(exam, target.pixels, type, expected, count,
                      (dnt_tolerance){.absolute = 1e-6f});
}

const dnt_subject dnt_image_operators_subject = {"image", ask_image, 2 * OPERATIONS};

const dnt_image_operators *dnt_cuda_image_operators(void) {
#ifdef DNT_WITH_CUDA
    static const dnt_image_operators operators = {
        dnt_image_add,    dnt_image_convert,     dnt_image_pad,   dnt_image_flip,
        dnt_image_resize, dnt_image_warp_affine, dnt_image_dilate};
    return &operators;
#else
    return NULL;
#endif
}
