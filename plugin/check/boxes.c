/* From a network's last tensors to boxes. */
#include "check/subjects.h"

#include "check/data.h"
#include "cpu/reference/reference.h"

#include <stdlib.h>

enum { BATCH = 2 };
static const float OVERLAP = 0.45f;

typedef struct {
    dnt_head_input host, device;
} twin_head;

static const struct {
    dnt_head head;
    bool has_tree;
} HEADS[] = {
    {.head = {.kind = DNT_YOLO, 13, 11, 3, 80}},
    {.head = {.kind = DNT_YOLO, 7, 9, 4, 1, .new_coords = 1, .scale_x_y = 2}},
    {.head = {.kind = DNT_GAUSSIAN_YOLO, 5, 7, 3, 10, .scale_x_y = 1.2f, .corner = 0.5f}},
    {.head = {.kind = DNT_REGION, 9, 7, 5, 20, .softmax = 1}},
    {.head = {.kind = DNT_REGION_INTERLEAVED, 7, 5, 2, 150, .softmax = 1}},
    {.head = {.kind = DNT_REGION_INTERLEAVED, 3, 5, 3, 3}},
    {.head = {.kind = DNT_REGION_INTERLEAVED, 5, 5, 3, 21, .softmax = 1}, .has_tree = true},
};
/* Each is asked in both types, and both as darknet's planes and as a program's tensor. */
enum { HEAD_QUESTIONS = 4 * DNT_COUNT(HEADS) };

static void add_tree(dnt_exam *exam, twin_head *twin) {
    enum { SIBLINGS = 3 };
    int classes = twin->host.head.classes, *parents = dnt_borrow(exam, classes * sizeof *parents);
    for (int c = 0; c < classes; c++)
        parents[c] = c / SIBLINGS - 1;
    twin->host.head.parents = parents;
    twin->device.head.parents = dnt_send(exam, parents, classes * sizeof *parents);
}

static twin_head begin_head(dnt_exam *exam, const char *family, int number) {
    int which = number / 4 % DNT_COUNT(HEADS);
    dnt_head head = HEADS[which].head;
    head.size = sizeof head;
    for (int anchor = 0; anchor < head.anchors; anchor++)
        for (int side = 0; side < 2; side++)
            head.anchor_sizes[anchor][side] = dnt_random_between(&exam->seed, 0.05f, 0.5f);
    dnt_type type = number % 2 ? DNT_F32 : DNT_F16;
    bool is_planar = number / 2 % 2;
    int channels = head.anchors * dnt_head_entries(&head);
    dnt_tensor raw = {NULL,       BATCH,    head.height,
                      head.width, channels, dnt_round_up(channels, DNT_CHANNEL_PACK),
                      type,       0};
    dnt_begin_case(exam, family, "a head of kind %d on %dx%d cells, %d classes, as %s in %s",
                   head.kind, head.width, head.height, head.classes,
                   is_planar ? "planes" : "a tensor", dnt_type_name(type));

    twin_head twin;
    twin.host = twin.device =
        is_planar ? dnt_planar_head(&head, NULL, type) : dnt_tensor_head(&head, raw);
    size_t count = BATCH * twin.host.picture_step;
    twin.host.data = head.new_coords ? dnt_any_values(exam, type, count, 0, 1)
                                     : dnt_any_values(exam, type, count, -4, 3);
    twin.device.data = dnt_send(exam, twin.host.data, count * dnt_type_bytes(type));
    if (HEADS[which].has_tree) add_tree(exam, &twin);
    return twin;
}

/* The operator keeps the type of its planes, and the drop-in fetches a tensor's head in fp32. */
static void ask_activation(dnt_exam *exam, int number) {
    twin_head twin = begin_head(exam, "head", number);
    dnt_type type = twin.host.cell_step == 1 ? twin.host.type : DNT_F32;
    size_t count = BATCH * dnt_head_floats(&twin.host.head);
    float *expected = dnt_borrow(exam, count * sizeof *expected);
    void *result = dnt_result_room(exam, type, count);
    dnt_must(exam, dnt_cpu_activate_head(&twin.host, BATCH, expected, DNT_F32, NULL));
    dnt_must(exam, exam->backend->detection->activate_head(&twin.device, BATCH, result, type,
                                                           exam->stream));
    dnt_expect_result(exam, result, type, expected, count,
                      (dnt_tolerance){.relative = type == DNT_F16 ? 6e-4f : 2e-6f});
}

static size_t box_bytes(dnt_box_lists lists) {
    return (size_t)BATCH * lists.capacity * sizeof(dnt_box);
}

static dnt_box_lists empty_lists(dnt_exam *exam, int capacity) {
    dnt_box_lists lists = {NULL, dnt_borrow(exam, BATCH * sizeof(int)), capacity};
    lists.boxes = dnt_borrow(exam, box_bytes(lists));
    return lists;
}

static dnt_box_lists send_lists(dnt_exam *exam, dnt_box_lists lists) {
    return (dnt_box_lists){dnt_send(exam, lists.boxes, box_bytes(lists)),
                           dnt_send(exam, lists.counts, BATCH * sizeof(int)), lists.capacity};
}

static int compare_ints(int a, int b) {
    return (a > b) - (a < b);
}

static int in_order_of_origin(const void *first, const void *second) {
    const dnt_box *a = first, *b = second;
    int order = compare_ints(a->origin, b->origin);
    return order ? order : compare_ints(a->class_id, b->class_id);
}

static void expect_box(dnt_exam *exam, dnt_box box, dnt_box wanted) {
    const float pairs[][2] = {{box.x, wanted.x},         {box.y, wanted.y},
                              {box.width, wanted.width}, {box.height, wanted.height},
                              {box.score, wanted.score}, {box.objectness, wanted.objectness}};
    for (int i = 0; i < DNT_COUNT(pairs); i++)
        dnt_expect(exam, i, pairs[i][0], pairs[i][1], 1e-5f * (1 + fabsf(pairs[i][1])));
}

/* Rounding may put a score on either side of the threshold. */
static void expect_borderline(dnt_exam *exam, dnt_box box, float threshold, const char *fault) {
    if (!(fabsf(box.score - threshold) <= 2e-6f))
        dnt_fail_case(exam, "box %d of class %d, which scores %g, is %s", box.origin, box.class_id,
                      box.score, fault);
}

static void expect_boxes(dnt_exam *exam, dnt_box *boxes, int count, dnt_box *wanted,
                         int wanted_count, float threshold) {
    qsort(boxes, count, sizeof *boxes, in_order_of_origin);
    qsort(wanted, wanted_count, sizeof *wanted, in_order_of_origin);
    int next = 0;
    for (int i = 0; i < wanted_count; i++) {
        while (next < count && in_order_of_origin(&boxes[next], &wanted[i]) < 0)
            expect_borderline(exam, boxes[next++], threshold, "extra");
        if (next < count && in_order_of_origin(&boxes[next], &wanted[i]) == 0)
            expect_box(exam, boxes[next++], wanted[i]);
        else
            expect_borderline(exam, wanted[i], threshold, "missing");
    }
    while (next < count)
        expect_borderline(exam, boxes[next++], threshold, "extra");
}

static void expect_lists(dnt_exam *exam, dnt_box_lists device, dnt_box_lists host,
                         float threshold) {
    const int *counts = dnt_fetch(exam, device.counts, BATCH * sizeof(int));
    dnt_box *boxes = dnt_fetch(exam, device.boxes, box_bytes(device));
    for (size_t picture = 0, start = 0; picture < BATCH; picture++, start += host.capacity) {
        if (counts[picture] < 0 || counts[picture] > host.capacity)
            dnt_fail_case(exam, "it counts %d boxes of %d", counts[picture], host.capacity);
        else
            expect_boxes(exam, boxes + start, counts[picture], host.boxes + start,
                         host.counts[picture], threshold);
    }
}

static void ask_decoding(dnt_exam *exam, int number) {
    twin_head twin = begin_head(exam, "decode", number);
    const dnt_head *head = &twin.host.head;
    const dnt_correction corrections[BATCH] = {{0, 0, 1, 1}, {0, 0.125f, 1, 4.0f / 3}};
    dnt_decoding host = {
        &twin.host,  1,
        BATCH,       dnt_has_softmax(head) ? 0.02f : 0.25f,
        corrections, .found = empty_lists(exam, dnt_head_boxes(head) * head->classes)};
    dnt_decoding device = host;
    device.heads = &twin.device;
    device.found = send_lists(exam, host.found);
    dnt_must(exam, dnt_cpu_decode(&host, NULL));
    dnt_must(exam, exam->backend->detection->decode(&device, exam->stream));
    expect_lists(exam, device.found, host.found, host.threshold);
}

typedef struct {
    int boxes, classes;
} crowd;

static const crowd CROWDS[] = {{1, 1}, {33, 3}, {301, 80}, {1501, 1}, {5003, 2}};

static crowd begin_crowd(dnt_exam *exam, const char *family, int number) {
    crowd size = CROWDS[number % DNT_COUNT(CROWDS)];
    dnt_begin_case(exam, family, "%d boxes and %d classes", size.boxes, size.classes);
    return size;
}

static dnt_rect *any_rects(dnt_exam *exam, int count) {
    dnt_rect *rects = (dnt_rect *)dnt_any_floats(exam, 4 * (size_t)count, 0, 1);
    for (int i = 0; i < count; i++) {
        rects[i].w *= 0.4f;
        rects[i].h *= 0.4f;
    }
    return rects;
}

/* Coarse, so that many tie. */
static float any_score(dnt_exam *exam) {
    return (float)dnt_any_int(exam, 1, 128) / 128;
}

static void ask_nms_of_lists(dnt_exam *exam, int number) {
    crowd size = begin_crowd(exam, "nms of lists", number);
    dnt_box_lists found = empty_lists(exam, size.boxes), kept = empty_lists(exam, size.boxes);
    const dnt_rect *rect = any_rects(exam, BATCH * size.boxes);
    for (int i = 0; i < BATCH * size.boxes; i++, rect++)
        found.boxes[i] =
            (dnt_box){rect->x,         rect->y, rect->w,          rect->h,
                      any_score(exam), 1,       i % size.classes, BATCH * size.boxes - i};
    for (int picture = 0; picture < BATCH; picture++)
        found.counts[picture] = size.boxes / (picture + 1);
    dnt_box_lists device_kept = send_lists(exam, kept);
    dnt_suppression host = {size.classes, {OVERLAP, 0}, NULL, number % 3 == 2}, device = host;
    if (number % 4 == 2) {
        host.thresholds = dnt_any_floats(exam, size.classes, 0, 0.5f);
        device.thresholds = dnt_send(exam, host.thresholds, size.classes * sizeof(float));
    }
    dnt_must(exam, exam->backend->detection->suppress(send_lists(exam, found), device_kept, BATCH,
                                                      device, exam->stream));
    dnt_must(exam, dnt_cpu_suppress(found, kept, BATCH, host, NULL));
    expect_lists(exam, device_kept, kept, -1);
}

static void ask_nms_of_tables(dnt_exam *exam, int number) {
    crowd size = begin_crowd(exam, "nms of tables", number);
    size_t cells = (size_t)size.boxes * size.classes;
    const float *rects = (const float *)any_rects(exam, size.boxes);
    float *scores = dnt_borrow(exam, cells * sizeof *scores), beta = number % 2 ? 0.6f : 0;
    for (size_t i = 0; i < cells; i++)
        scores[i] = DNT_ANY(exam, false, true) ? any_score(exam) : 0;
    float *result = dnt_result_room(exam, DNT_F32, cells);
    dnt_must(exam,
             exam->backend->memory->copy(result, scores, cells * sizeof *scores, exam->stream));
    dnt_must(exam, exam->backend->operators->nms_sort(
                       dnt_send(exam, rects, size.boxes * sizeof(dnt_rect)), result, size.boxes,
                       size.classes, OVERLAP, beta, exam->stream));
    dnt_must(exam, exam->backend->streams->finish(exam->stream));
    dnt_must(exam, dnt_cpu_nms_sort(rects, scores, size.boxes, size.classes, OVERLAP, beta, NULL));
    dnt_expect_result(exam, result, DNT_F32, scores, cells, (dnt_tolerance){0});
}

const dnt_subject dnt_head_activation_subject = {"head", ask_activation, HEAD_QUESTIONS};
const dnt_subject dnt_decoding_subject = {"decode", ask_decoding, HEAD_QUESTIONS};
const dnt_subject dnt_nms_of_lists_subject = {"nms of lists", ask_nms_of_lists, DNT_COUNT(CROWDS)};
const dnt_subject dnt_nms_of_tables_subject = {"nms of tables", ask_nms_of_tables,
                                               DNT_COUNT(CROWDS)};
