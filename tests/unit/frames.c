/* dnt_frame: planes, pitches, crops and colours, and the thinned copies that carry them. */
#include "darknet_turbo_queue.h"
#include "engine/thinning.h"
#include "support/models.h"

/* What a format is, said without the library's help. */
typedef struct {
    int planes, row_bytes[3], rows[3];
} layout;

static layout layout_of(dnt_format format, int width, int height) {
    int pairs = (width + 1) / 2, half = (height + 1) / 2;
    if (format == DNT_I420) return (layout){3, {width, pairs, pairs}, {height, half, half}};
    if (format == DNT_PLANAR_RGB)
        return (layout){3, {width, width, width}, {height, height, height}};
    if (format == DNT_NV12 || format == DNT_NV21)
        return (layout){2, {width, 2 * pairs}, {height, half}};
    return (layout){1, {(int)dnt_row_bytes(format, width)}, {height}};
}

static size_t plane_bytes(const dnt_frame *frame, int plane) {
    layout l = layout_of(frame->format, frame->width, frame->height);
    return (l.rows[plane] - 1) * frame->pitches[plane] + l.row_bytes[plane];
}

/* Each plane is an allocation that ends with its last sample, so a sanitizer sees a stray read. */
static dnt_frame random_frame(void) {
    dnt_frame frame = {.size = sizeof frame,
                       .width = random_int(1, PICK(8, 70, 400)),
                       .height = random_int(1, PICK(8, 70, 300)),
                       .format = random_int(DNT_RGB, DNT_PLANAR_RGB),
                       .matrix = random_int(DNT_BT601, DNT_BT709),
                       .full_range = random_int(0, 1)};
    layout l = layout_of(frame.format, frame.width, frame.height);
    for (int plane = 0; plane < l.planes; plane++) {
        frame.pitches[plane] = l.row_bytes[plane] + PICK(0, 1, 37);
        frame.planes[plane] = random_picture((int)plane_bytes(&frame, plane), 1, DNT_GRAY).pixels;
    }
    if (random_int(0, 1)) {
        int left = random_int(0, frame.width - 1), top = random_int(0, frame.height - 1);
        frame.crop = (dnt_crop){left, top, random_int(1, frame.width - left),
                                random_int(1, frame.height - top)};
    }
    describe_case("format %d, %dx%d, crop %dx%d at %d, %d", frame.format, frame.width, frame.height,
                  frame.crop.width, frame.crop.height, frame.crop.left, frame.crop.top);
    return frame;
}

static int byte_at(const dnt_frame *frame, int plane, int column, int row) {
    return ((const uint8_t *)frame->planes[plane])[row * frame->pitches[plane] + column];
}

static dnt_colour colour_at(const dnt_frame *f, int x, int y) {
#define FIRST(column) byte_at(f, 0, column, y)
#define CHROMA(plane, column) byte_at(f, plane, column, y / 2)
#define YUV(y, u, v) dnt_apply_gains(dnt_gains_of(f->matrix, f->full_range), y, u, v)
    int pair = x / 2;
    switch (f->format) {
    case DNT_RGB: return (dnt_colour){FIRST(3 * x), FIRST(3 * x + 1), FIRST(3 * x + 2)};
    case DNT_BGR: return (dnt_colour){FIRST(3 * x + 2), FIRST(3 * x + 1), FIRST(3 * x)};
    case DNT_RGBA: return (dnt_colour){FIRST(4 * x), FIRST(4 * x + 1), FIRST(4 * x + 2)};
    case DNT_BGRA: return (dnt_colour){FIRST(4 * x + 2), FIRST(4 * x + 1), FIRST(4 * x)};
    case DNT_GRAY: return (dnt_colour){FIRST(x), FIRST(x), FIRST(x)};
    case DNT_PLANAR_RGB: return (dnt_colour){FIRST(x), byte_at(f, 1, x, y), byte_at(f, 2, x, y)};
    case DNT_I420: return YUV(FIRST(x), CHROMA(1, pair), CHROMA(2, pair));
    case DNT_NV12: return YUV(FIRST(x), CHROMA(1, 2 * pair), CHROMA(1, 2 * pair + 1));
    case DNT_NV21: return YUV(FIRST(x), CHROMA(1, 2 * pair + 1), CHROMA(1, 2 * pair));
    case DNT_YUYV: return YUV(FIRST(2 * x), FIRST(4 * pair + 1), FIRST(4 * pair + 3));
    default: return YUV(FIRST(2 * x + 1), FIRST(4 * pair), FIRST(4 * pair + 2));
    }
}

static dnt_crop crop_of(const dnt_frame *frame) {
    return frame->crop.width ? frame->crop : (dnt_crop){0, 0, frame->width, frame->height};
}

static dnt_picture cut_out_as_rgb(const dnt_frame *frame) {
    dnt_crop crop = crop_of(frame);
    uint8_t *pixels = scratch(3 * (size_t)crop.width * crop.height), *next = pixels;
    for (int y = 0; y < crop.height; y++)
        for (int x = 0; x < crop.width; x++, next += 3) {
            dnt_colour colour = colour_at(frame, crop.left + x, crop.top + y);
            memcpy(next, (uint8_t[]){colour.r, colour.g, colour.b}, 3);
        }
    return (dnt_picture){pixels, crop.width, crop.height, DNT_RGB};
}

/* `of_crop` are fractions of the crop, and `found` of the frame. */
static void check_boxes_of_crop(box_list found, box_list of_crop, const dnt_frame *frame) {
    dnt_crop crop = crop_of(frame);
    CHECK(found.count > 0 && found.count == of_crop.count);
    for (int i = 0; i < found.count; i++) {
        dnt_box a = found.boxes[i], b = of_crop.boxes[i];
        CHECK(a.score == b.score && a.origin == b.origin);
        double slack = 1e-3 * (1 + fabsf(b.x) + fabsf(b.y) + b.width + b.height);
        NEAR(a.x * frame->width, crop.left + b.x * crop.width, slack);
        NEAR(a.y * frame->height, crop.top + b.y * crop.height, slack);
        NEAR(a.width * frame->width, b.width * crop.width, slack);
        NEAR(a.height * frame->height, b.height * crop.height, slack);
    }
}

static void release_device_memory(void *memory) {
    need_gpu()->memory->release(DNT_DEVICE_MEMORY, memory);
}

typedef enum { ORDINARY, PINNED, ON_CARD } residence;

static dnt_frame moved(dnt_frame frame, residence to, const dnt_detector *detector) {
    const dnt_backend *backend = detector->model->backend;
    for (int plane = 0; to != ORDINARY && plane < 3 && frame.planes[plane]; plane++) {
        size_t bytes = plane_bytes(&frame, plane);
        void *memory;
        OK(to == PINNED ? dnt_allocate_pinned(detector, bytes, &memory)
                        : backend->memory->allocate(DNT_DEVICE_MEMORY, bytes, &memory));
        at_end(to == PINNED ? dnt_free_pinned : release_device_memory, memory);
        OK(backend->memory->copy(memory, frame.planes[plane], bytes, NULL));
        OK(backend->streams->finish(NULL));
        frame.planes[plane] = memory;
    }
    frame.on_device = to == ON_CARD;
    return frame;
}

/* One frame is read in place, and several are uploaded. */
ON_BOTH(frames, of_any_layout_and_place_equal_their_rgb) {
    dnt_options options = revealing_options(mode);
    options.batch = 3;
    dnt_detector *detector = open_detector(trained_model("shapes-v2"), options),
                 *plain = open_detector(trained_model("shapes-v2"), options);
    for (int round = 0; round < cases(200); round++) {
        dnt_frame frames[7];
        dnt_picture pictures[COUNT(frames)];
        int count = PICK(1, 1, 2, COUNT(frames));
        for (int i = 0; i < count; i++) {
            frames[i] = random_frame();
            pictures[i] = cut_out_as_rgb(&frames[i]);
            frames[i] = moved(frames[i], random_int(0, mode == DNT_CPU ? PINNED : ON_CARD), plain);
        }
        OK(dnt_detect_frames(detector, frames, count));
        OK(dnt_detect(plain, pictures, count));
        for (int i = 0; i < count; i++)
            check_boxes_of_crop(boxes_of(detector, i), boxes_of(plain, i), &frames[i]);
    }
}

static dnt_queue *open_steady_queue(dnt_options options) {
    return open_queue(open_detector(trained_model("shapes-v2"), options),
                      (dnt_queue_options){.batch = 7, .card_count = 1, .same_bits = 1});
}

static dnt_result *through(dnt_queue *queue, dnt_frame frame) {
    dnt_result *result;
    OK(dnt_queue_submit(queue, &frame, 0, DNT_FOREVER) ||
       dnt_queue_receive(queue, 0, DNT_FOREVER, &result));
    return result;
}

/* The queue copies pixels on the CPU too, and its bits do not depend on the batch. Without NMS
 * nothing is merged. */
ON_BOTH(frames, give_each_tile_its_own_pixels_from_a_shared_copy) {
    int largest = 0;
    for (int round = 0; round < cases(60); round++, release_scratch()) {
        dnt_options options = revealing_options(mode);
        options.fit = DNT_STRETCH;
        dnt_queue *plain = open_steady_queue(options);
        options.tiles = 1;
        options.tile_width = PICK(0, 17, 45, 130);
        options.tile_height = PICK(0, 31, 100);
        options.tile_overlap = random_real(0, 0.6f);
        dnt_detector *detector = open_detector(trained_model("shapes-v2"), options);
        dnt_frame frame = random_frame();
        dnt_grid grid = dnt_grid_of(&frame, detector->pipeline.tiling);
        dnt_result *tiled =
            through(open_steady_queue(options),
                    moved(frame, random_int(0, mode == DNT_CPU ? PINNED : ON_CARD), detector));
        int matched = 0, origins = detector->pipeline.tiling.origins;
        for (int i = 0; i < grid.crops; i++) {
            dnt_frame crop = dnt_cut_frame(frame, &grid, i);
            dnt_result *alone = through(plain, dnt_frame_of(cut_out_as_rgb(&crop)));
            for (const dnt_box *a = alone->boxes; a < alone->boxes + alone->count; a++)
                for (const dnt_box *b = tiled->boxes; b < tiled->boxes + tiled->count; b++)
                    matched += b->origin == i * origins + a->origin && b->class_id == a->class_id &&
                               b->score == a->score;
            dnt_result_free(alone);
        }
        int count = tiled->count;
        dnt_result_free(tiled);
        CHECK(matched == count && count >= grid.crops);
        largest = dnt_max(largest, grid.crops);
    }
    CHECK(is_quick_run() || largest > 14);
}

TEST(frames_give_the_same_input_thinned_as_whole) {
    for (int round = 0; round < cases(400); round++, release_scratch()) {
        dnt_frame frame = random_frame();
        dnt_fitting fitting = {PICK(1, 7, 32, 96), PICK(1, 9, 32), .letterbox = random_int(0, 1)};
        if (round % 50 == 0) {
            frame = dnt_frame_of(random_picture(4000, 5, frame.format));
            fitting = (dnt_fitting){.width = 1100, .height = 2};
        }
        fitting.resize = PICK(DNT_RESIZE_DARKNET, DNT_RESIZE_OPENCV);
        dnt_source whole = dnt_input_of(&frame, fitting).source, thin = dnt_thinned(&whole);
        size_t bytes = dnt_thinned_bytes(&thin);
        dnt_place_planes(&thin, at_end(free, aligned_alloc(64, bytes)));
        int middle = random_int(0, DNT_BANDS);
        dnt_thin(&whole, &thin, middle, DNT_BANDS);
        dnt_thin(&whole, &thin, 0, middle);
        for (int i = 0; i < fitting.width * fitting.height; i++) {
            float a[4], b[4];
            dnt_input_pixel(&whole, i % fitting.width, i / fitting.width, 4, a);
            dnt_input_pixel(&thin, i % fitting.width, i / fitting.width, 4, b);
            CHECK(a[0] == b[0] && a[1] == b[1] && a[2] == b[2] && a[3] == b[3]);
        }
    }
}

/* From the weights of red and blue in each standard's luma. */
TEST(frames_have_the_colours_of_their_standards) {
    for (int round = 0; round < cases(20000); round++) {
        int matrix = random_int(0, 1), full = random_int(0, 1), top = full ? 255 : 235;
        int y = random_int(full ? 0 : 16, top), u = random_int(0, 255), v = random_int(0, 255);
        double kr = matrix ? 0.2126 : 0.299, kb = matrix ? 0.0722 : 0.114;
        double luma = full ? y : (y - 16) * 255.0 / 219, gain = full ? 2 : 255.0 / 112;
        double r = luma + gain * (1 - kr) * (v - 128), b = luma + gain * (1 - kb) * (u - 128),
               g = (luma - kr * r - kb * b) / (1 - kr - kb);
        dnt_colour colour = dnt_apply_gains(dnt_gains_of(matrix, full), y, u, v);
        NEAR(colour.r, fmin(fmax(r, 0), 255), 0.75);
        NEAR(colour.g, fmin(fmax(g, 0), 255), 0.75);
        NEAR(colour.b, fmin(fmax(b, 0), 255), 0.75);
    }
}

TEST(frames_fill_in_planes_and_pitches_that_are_zero) {
    dnt_detector *detector = open_detector(trained_model("shapes-v2"), revealing_options(DNT_CPU));
    dnt_picture picture = random_picture(90, 70, DNT_I420);
    box_list expected = detect_one(detector, picture);
    const uint8_t *u = (const uint8_t *)picture.pixels + (size_t)90 * 70, *v = u + (size_t)45 * 35;
    for (int given = 0; given < 16; given++) {
        dnt_frame frame = dnt_frame_of(picture);
        frame.planes[1] = given & 1 ? u : NULL;
        frame.planes[2] = given & 2 ? v : NULL;
        frame.pitches[0] = given & 4 ? 90 : 0;
        frame.pitches[1] = given & 8 ? 45 : 0;
        OK(dnt_detect_frames(detector, &frame, 1));
        CHECK(are_identical(boxes_of(detector, 0), expected));
    }
}

TEST(frames_that_are_wrong_are_refused_alone) {
    dnt_detector *detector = open_detector(trained_model("shapes-v2"), revealing_options(DNT_CPU));
    dnt_frame frames[3], *bad = &frames[1];
#define REFUSED(change, words)                                                                     \
    frames[0] = frames[1] = frames[2] = dnt_frame_of(random_picture(40, 30, DNT_NV12));            \
    (change);                                                                                      \
    FAILS(dnt_detect_frames(detector, frames, 3), DNT_BAD_ARGUMENT, words);                        \
    CHECK(!boxes_of(detector, 1).count &&                                                          \
          are_identical(boxes_of(detector, 0), boxes_of(detector, 2)))
    REFUSED(bad->size = 0, "picture 1: the frame's size");
    REFUSED(bad->pitches[1] = 39, "a pitch of 39");
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange) */
    REFUSED(bad->matrix = 7, "matrix 7");
    REFUSED(bad->crop = ((dnt_crop){1, 0, 40, 30}), "not within 40x30");
    REFUSED(bad->crop = ((dnt_crop){-1, 0, 5, 5}), "not within");
    REFUSED(bad->crop = ((dnt_crop){INT32_MAX, 0, INT32_MAX, 5}), "not within");
    REFUSED(bad->crop.left = 3, "is empty");
    REFUSED(bad->stream = (void *)detector, "runs on the CPU");
    frames->size += 8;
    FAILS(dnt_detect_frames(detector, frames, 3), DNT_BAD_ARGUMENT, "a later version");
    void *memory;
    FAILS(dnt_allocate_pinned(detector, SIZE_MAX, &memory), DNT_NO_MEMORY, "memory");
    CHECK(!memory);
}

/* The pixels arrive on a stream that is busy for milliseconds first. */
TEST(frames_wait_for_their_stream_or_event) {
    enum { BUSY_BYTES = 1 << 28 };
    const dnt_backend *gpu = need_gpu();
    dnt_detector *detector = open_detector(trained_model("shapes-v2"), revealing_options(DNT_FP16));
    dnt_stream stream;
    dnt_event event;
    void *busy;
    OK(gpu->streams->open(&stream) || gpu->streams->open_event(&event) ||
       gpu->memory->allocate(DNT_DEVICE_MEMORY, BUSY_BYTES, &busy));
    at_end(release_device_memory, busy);
    for (int round = 0; round < 8; round++) {
        dnt_picture picture = random_picture(900, 700, DNT_RGB);
        box_list expected = detect_one(detector, picture);
        dnt_frame source = moved(dnt_frame_of(picture), ON_CARD, detector),
                  late = moved(dnt_frame_of(random_picture(900, 700, DNT_RGB)),
                               round & 1 ? PINNED : ON_CARD, detector);
        for (int i = 0; i < 50; i++)
            OK(gpu->memory->clear(busy, BUSY_BYTES, stream));
        OK(gpu->memory->copy((void *)late.planes[0], source.planes[0], plane_bytes(&late, 0),
                             stream));
        OK(gpu->streams->record(event, stream));
        late.stream = round & 2 ? stream : NULL;
        late.event = round & 2 ? NULL : event;
        OK(dnt_detect_frames(detector, (dnt_frame[]){late, source}, round & 4 ? 2 : 1));
        CHECK(are_identical(boxes_of(detector, 0), expected));
    }
    gpu->streams->close_event(event);
    gpu->streams->close(stream);
}
