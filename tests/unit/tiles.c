/* Tiles: where they lie, how their boxes merge, and the ways through the library. */
#include "darknet_turbo_queue.h"
#include "engine/seams.h"
#include "support/memory.h"
#include "support/models.h"

static dnt_grid grid_for(int width, int height, dnt_crop area, int tile, float overlap) {
    dnt_frame frame = {.width = width, .height = height, .crop = area};
    return dnt_grid_of(&frame, (dnt_tiling){tile, tile, overlap, 1});
}

TEST(tiles_cover_their_area_and_stay_within_it) {
    dnt_grid uhd = grid_for(3840, 2160, (dnt_crop){0}, 416, 0.2f);
    CHECK(uhd.crops == 12 * 7 + 1 && dnt_crop_at(&uhd, 13).left == 333 &&
          dnt_crop_at(&uhd, 13).top == 333);
    for (int round = 0; round < cases(2000); round++) {
        dnt_crop area = {random_int(0, 9), 0, random_int(1, 500), 1};
        int tile = random_int(16, 100), end = area.left;
        float overlap = random_real(0, 0.9f);
        dnt_grid grid = grid_for(600, 1, area, tile, overlap);
        CHECK((grid.crops == 1) == (area.width <= tile));
        for (int i = 0; i < grid.across.count; i++) {
            dnt_crop crop = dnt_crop_at(&grid, i);
            CHECK(crop.width == dnt_min(tile, area.width) && crop.left + crop.width > end);
            CHECK(i ? end - crop.left >= (int)(overlap * tile) : crop.left == area.left);
            end = crop.left + crop.width;
        }
        CHECK(end == area.left + area.width &&
              dnt_crop_at(&grid, grid.crops - 1).width == area.width);
    }
}

enum { SIDE = 1024, ORIGINS = 1000 };

typedef struct {
    dnt_grid grid;
    box_list found;
} scene;

static scene empty_scene(int tile, float overlap) {
    return (scene){grid_for(SIDE, SIDE, (dnt_crop){0}, tile, overlap),
                   {scratch(20000 * sizeof(dnt_box)), 0}};
}

static dnt_box box_of(dnt_crop object, float score, int class_id) {
    return (dnt_box){(float)(2 * object.left + object.width) / 2 / SIDE,
                     (float)(2 * object.top + object.height) / 2 / SIDE,
                     (float)object.width / SIDE,
                     (float)object.height / SIDE,
                     score,
                     1,
                     class_id};
}

/* As a faultless network would report the part of it that is in the crop. */
static void see(scene *s, int crop_index, dnt_crop object, float score, int class_id) {
    dnt_crop crop = dnt_crop_at(&s->grid, crop_index),
             part = {dnt_max(crop.left, object.left), dnt_max(crop.top, object.top)};
    part.width = dnt_min(crop.left + crop.width, object.left + object.width) - part.left;
    part.height = dnt_min(crop.top + crop.height, object.top + object.height) - part.top;
    if (part.width <= 0 || part.height <= 0) return;
    s->found.boxes[s->found.count] = box_of(part, score, class_id);
    s->found.boxes[s->found.count].origin = crop_index * ORIGINS + s->found.count % ORIGINS;
    s->found.count++;
}

static int merge(scene *s, bool across_classes) {
    dnt_sort_boxes(s->found.boxes, s->found.count);
    dnt_suppression nms = {.rule = {0.45f, 0}, .across_classes = across_classes};
    OK(dnt_merge_at_seams(&s->grid, ORIGINS, nms, s->found.boxes, &s->found.count));
    return s->found.count;
}

static bool is_at(dnt_box box, dnt_crop object) {
    dnt_box expected = box_of(object, 0, 0);
    return box.x == expected.x && box.y == expected.y && box.width == expected.width &&
           box.height == expected.height;
}

/* Each object has a cell to itself, and may span many tiles. */
TEST(tiles_merge_the_parts_of_each_object_into_its_box) {
    for (int round = 0; round < cases(300); round++, release_scratch()) {
        scene s = empty_scene(random_int(90, 600), (float[]){0, 0.1f, 0.2f, 0.5f}[round % 4]);
        int cells = PICK(1, 2, 5, 8), cell = SIDE / cells, crops = s.grid.crops - random_int(0, 1);
        describe_case("round %d: tiles of %d, %d cells", round, s.grid.across.tile, cells);
        dnt_crop objects[64];
        for (int i = 0; i < cells * cells; i++) {
            int width = random_int(20, cell * 3 / 4), height = random_int(20, cell * 3 / 4);
            objects[i] =
                (dnt_crop){i % cells * cell + random_int(0, cell * 3 / 4 - width),
                           i / cells * cell + random_int(0, cell * 3 / 4 - height), width, height};
            for (int crop = 0; crop < crops; crop++)
                see(&s, crop, objects[i], random_real(0.3f, 1), 0);
        }
        CHECK(merge(&s, false) == cells * cells);
        for (int i = 0, matches; i < cells * cells; i++) {
            for (int b = matches = 0; b < s.found.count; b++)
                matches += is_at(s.found.boxes[b], objects[i]);
            CHECK(matches == 1);
        }
    }
}

/* The tiles 0 and 1 share the columns from 320 to 400. */
TEST(tiles_keep_neighbours_and_classes_apart) {
    const dnt_crop left = {300, 50, 60, 100}, right = {345, 50, 70, 100},
                   large = {100, 20, 500, 300};
    scene s = empty_scene(400, 0.2f);
    for (int crop = 0; crop < 2; crop++) {
        see(&s, crop, left, crop ? 0.9f : 0.6f, 0);
        see(&s, crop, right, crop ? 0.5f : 0.8f, 0);
    }
    CHECK(merge(&s, false) == 2 && is_at(s.found.boxes[0], left) && is_at(s.found.boxes[1], right));
    CHECK(s.found.boxes[0].score == 0.9f && s.found.boxes[1].score == 0.8f);

    for (int across = 0; across < 2; across++) {
        s = empty_scene(400, 0.2f);
        see(&s, 0, left, 0.6f, 0);
        see(&s, 1, left, 0.9f, 1);
        CHECK(merge(&s, across) == 2 - across && s.found.boxes->class_id == 1);
    }

    /* Within a large box, a part that a tile has cut goes, and a whole small object stays. */
    s = empty_scene(400, 0.2f);
    see(&s, s.grid.crops - 1, large, 0.9f, 0);
    see(&s, 0, right, 0.5f, 0);
    see(&s, 0, (dnt_crop){150, 50, 40, 40}, 0.4f, 0);
    CHECK(merge(&s, false) == 2 && s.found.boxes[1].score == 0.4f);
}

static dnt_options tiled_options(dnt_mode mode, int batch) {
    dnt_options options = options_for(mode);
    options.tiles = 1;
    options.batch = batch;
    options.tile_width = options.tile_height = 300;
    return options;
}

ON_BOTH(tiles, give_the_same_boxes_by_every_way) {
    model_files model = trained_model("shapes-v3");
    dnt_picture large = load_picture("models/shapes.jpg"), small = large;
    small.pitch = 3 * (size_t)large.width;
    small.width = small.height = 300;
    dnt_detector *single = open_detector(model, tiled_options(mode, 1)),
                 *batched = open_detector(model, tiled_options(mode, 4));
    CHECK(are_identical(detect_one(single, small),
                        detect_one(open_detector(model, options_for(mode)), small)));
    dnt_picture pictures[] = {large, small, large, {0}, large};
    FAILS(dnt_detect(single, pictures, 5), DNT_BAD_ARGUMENT, "picture 3");
    FAILS(dnt_detect(batched, pictures, 5), DNT_BAD_ARGUMENT, "picture 3");
    for (int i = 0; i < 5; i++)
        if (i != 3) check_agreement(boxes_of(batched, i), boxes_of(single, i));
    CHECK(are_identical(boxes_of(single, 0), boxes_of(single, 4)));

    OK(dnt_submit(batched, pictures, 3));
    memset(pictures, 0, sizeof pictures);
    OK(dnt_collect(batched));
    for (int i = 0; i < 3; i++)
        check_agreement(boxes_of(batched, i), boxes_of(single, i));

    dnt_queue *queue;
    OK(dnt_queue_open(single, &(dnt_queue_options){sizeof(dnt_queue_options), .batch = 5}, &queue));
    for (int i = 0; i < 3; i++) {
        dnt_frame frame = dnt_frame_of(i == 1 ? small : large);
        OK(dnt_queue_submit(queue, &frame, i, DNT_FOREVER));
    }
    for (int i = 0; i < 3; i++) {
        dnt_result *result;
        OK(dnt_queue_receive(queue, i, DNT_FOREVER, &result));
        check_agreement((box_list){(dnt_box *)result->boxes, result->count}, boxes_of(single, i));
        dnt_result_free(result);
    }
    dnt_queue_close(queue);
}

ON_BOTH(tiles, fail_a_picture_alone_if_one_tile_is_not_finite) {
    dnt_options options = tiled_options(mode, 3);
    options.tile_width = options.tile_height = 16;
    options.tile_overlap = 0;
    options.fit = DNT_STRETCH;
    hear_warnings(&options);
    dnt_detector *detector = open_detector(red_amplifier(1e30f, 1), options);
    uint8_t *black = scratch(3 * 16 * 64), *spotted = scratch(3 * 16 * 64);
    memset(spotted + 3 * 16 * 16, 255, 3 * 16 * 16);
    dnt_picture pictures[] = {{spotted, 16, 64}, {black, 16, 64}};
    FAILS(dnt_detect(detector, pictures, 2), DNT_NOT_FINITE, "picture 0");
    CHECK(dnt_picture_status(detector, 1) == DNT_OK && boxes_of(detector, 1).count > 0);
}

/* Untouched pages take no memory, so the picture itself costs little. */
ON_BOTH(tiles, take_a_huge_picture_in_bounded_memory) {
    enum { VAST = 20000, COPIES = 3 };
    if (is_quick_run()) SKIP("too slow under a sanitizer");
    dnt_picture photo = load_picture("models/shapes.jpg"),
                huge = {scratch(3UL * VAST * VAST), VAST, VAST};
    dnt_options options = tiled_options(mode, mode == DNT_CPU ? 1 : 32);
    options.tile_width = options.tile_height = 640;
    options.threshold = 0.5f;
    box_list expected = detect_one(open_detector(trained_model("shapes-v3"), options), photo);
    const dnt_crop places[COPIES] = {{0, 0}, {9900, 12345}, {VAST - 640, VAST - 480}};
    for (int i = 0; i < COPIES; i++)
        for (size_t y = 0; y < 480; y++)
            memcpy((char *)huge.pixels + 3 * ((places[i].top + y) * VAST + places[i].left),
                   (const char *)photo.pixels + y * 3 * 640, 3UL * 640);

    memory_use before = memory_in_use(mode);
    dnt_detector *detector = open_detector(trained_model("shapes-v3"), options);
    box_list found = detect_one(detector, huge);
    dnt_queue *queue;
    dnt_result *result;
    dnt_frame frame = dnt_frame_of(huge);
    OK(dnt_queue_open(detector, NULL, &queue) || dnt_queue_submit(queue, &frame, 0, 0) ||
       dnt_queue_receive(queue, 0, DNT_FOREVER, &result));
    memory_use after = memory_in_use(mode);
    check_agreement((box_list){(dnt_box *)result->boxes, result->count}, found);
    dnt_result_free(result);
    dnt_queue_close(queue);
    NEAR(after.gpu - before.gpu, 0, 300e6);
    NEAR(after.host - before.host, 0, 50e6);

    int refound = 0;
    for (int i = 0; i < COPIES; i++)
        for (const dnt_box *e = expected.boxes; e < expected.boxes + expected.count; e++)
            for (const dnt_box *b = found.boxes; b < found.boxes + found.count; b++)
                refound += b->class_id == e->class_id &&
                           dnt_iou((dnt_rect){b->x * VAST - (float)places[i].left,
                                              b->y * VAST - (float)places[i].top, b->width * VAST,
                                              b->height * VAST},
                                   (dnt_rect){e->x * 640, e->y * 480, e->width * 640,
                                              e->height * 480}) > 0.5f;
    EXPECT(expected.count > 3 && refound >= 0.9 * COPIES * expected.count, "%d of 3 x %d", refound,
           expected.count);
}

TEST(tiles_that_are_wrong_are_refused) {
    model_files model = trained_model("shapes-v2");
    dnt_options options;
    dnt_detector *detector;
#define REFUSED(change, words)                                                                     \
    options = tiled_options(DNT_CPU, 1);                                                           \
    (change);                                                                                      \
    FAILS(dnt_open(model.cfg, model.weights, &options, &detector), DNT_BAD_ARGUMENT, words)
    REFUSED(options.tile_width = 3, "16 pixels or more, not 3");
    REFUSED(options.tile_height = -1, "not -1");
    REFUSED(options.tile_overlap = 0.95f, "from 0 to 0.9");
    REFUSED(options.tile_overlap = NAN, "from 0 to 0.9");
    options = tiled_options(DNT_CPU, 1);
    options.tile_width = options.tile_height = 16;
    dnt_picture unread = {&options, 8000, 8000};
    FAILS(dnt_detect(open_detector(model, options), &unread, 1), DNT_BAD_ARGUMENT,
          "tiles, and the limit is 65536");
}
