/* Heads, decoding and NMS against their CPU definitions. */
#include "gpu/device.h"

typedef struct {
    dnt_head host, device;
    dnt_type type;
    int batch;
    size_t count;
    float *raw;
    char *stored; /* on the device */
} head_case;

static head_case random_head(void) {
    need_gpu();
    dnt_head head = {
        sizeof head,
        PICK(DNT_YOLO, DNT_YOLO, DNT_GAUSSIAN_YOLO, DNT_REGION, DNT_REGION_INTERLEAVED),
        random_int(1, 15),
        random_int(1, 15),
        random_int(1, 5),
        PICK(1, 3, 20, 80, 150)};
    for (int i = 0; i < 2 * head.anchors; i++)
        head.anchor_sizes[i / 2][i % 2] = random_real(0.05f, 0.5f);
    if (head.kind < DNT_REGION) head.scale_x_y = (float)PICK(0, 10, 12, 20) / 10;
    if (head.kind == DNT_YOLO) head.new_coords = PICK(0, 1);
    if (head.kind == DNT_GAUSSIAN_YOLO) head.corner = (float)PICK(0, 1, -1) / 2;
    if (head.kind >= DNT_REGION) head.softmax = PICK(0, 1, 1);
    head_case made = {head, head, PICK(DNT_F16, DNT_F32), PICK(0, 1, 1, 2, 3)};
    if (head.kind >= DNT_REGION && PICK(0, 0, 1)) {
        int *parents = scratch(head.classes * sizeof(int));
        for (int c = 0; c < head.classes; c++)
            parents[c] = c == 0 ? -1 : PICK(0, 0, 1) ? random_int(-1, c - 1) : parents[c - 1];
        made.host.parents = parents;
        made.device.parents = to_device(parents, head.classes * sizeof(int));
    }
    size_t skew = PICK(0, 0, 1);
    made.count = (size_t)made.batch * dnt_head_boxes(&head) * dnt_head_entries(&head);
    made.raw = random_floats(made.count + skew, head.new_coords ? 0 : -4, head.new_coords ? 1 : 3);
    made.stored = to_device(stored_as(made.raw, made.count + skew, made.type),
                            (made.count + skew) * dnt_type_bytes(made.type));
    made.raw += skew;
    made.stored += skew * dnt_type_bytes(made.type);
    describe_case("kind %d, %dx%dx%d, %d classes, softmax %d, tree %d, type %d", head.kind,
                  head.width, head.height, head.anchors, head.classes, head.softmax,
                  made.host.parents != NULL, made.type);
    return made;
}

TEST(gpu_activate_head) {
    for (int i = 0; i < cases(150); i++) {
        head_case c = random_head();
        size_t bytes = (c.count + 1) * dnt_type_bytes(c.type);
        float *expected = scratch(c.count * sizeof(float));
        void *output = to_device(poisoned(bytes), bytes);
        dnt_head_input input = dnt_planar_head(&c.host, c.raw, DNT_F32);
        OK(dnt_cpu_activate_head(&input, c.batch, expected, DNT_F32, NULL));
        OK(dnt_activate_head(&c.device, c.stored, output, c.type, c.batch, NULL));
        float *actual = floats_from_device(output, c.count + 1, c.type);
        for (size_t at = 0; at < c.count; at++)
            NEAR(actual[at], expected[at], c.type == DNT_F16 ? 6e-4 : 2e-6);
        CHECK(isnan(actual[c.count]));
        release_scratch();
    }
}

static int by_origin(const void *first, const void *second) {
    const dnt_box *a = first, *b = second;
    return a->origin != b->origin ? a->origin - b->origin : a->class_id - b->class_id;
}

static dnt_box *sorted(dnt_box *boxes, int count) {
    qsort(boxes, count, sizeof *boxes, by_origin);
    return boxes;
}

static dnt_box_lists host_lists(int batch, int capacity) {
    return (dnt_box_lists){scratch((size_t)batch * capacity * sizeof(dnt_box)),
                           scratch(batch * sizeof(int)), capacity};
}

static dnt_box_lists lists_to_device(dnt_box_lists lists, int batch) {
    return (dnt_box_lists){to_device(lists.boxes, (size_t)batch * lists.capacity * sizeof(dnt_box)),
                           to_device(lists.counts, batch * sizeof(int)), lists.capacity};
}

/* A box may be missing from one side only if its score is at the threshold. */
static void check_same_lists(dnt_box_lists device, dnt_box_lists host, size_t picture,
                             float threshold) {
    int count = *(int *)from_device(device.counts + picture, sizeof(int)),
        wanted = host.counts[picture];
    const dnt_box *a = sorted(from_device(device.boxes + picture * device.capacity,
                                          count * sizeof(dnt_box)),
                              count),
                  *a_end = a + count;
    const dnt_box *b = sorted(host.boxes + picture * host.capacity, wanted), *b_end = b + wanted;
    while (a < a_end || b < b_end) {
        int order = a == a_end ? 1 : b == b_end ? -1 : by_origin(a, b);
        if (order != 0) NEAR((order < 0 ? a : b)->score, threshold, 2e-6);
        for (int i = 0; order == 0 && i < 6; i++)
            NEAR(((const float *)a)[i], ((const float *)b)[i], 1e-5);
        a += order <= 0;
        b += order >= 0;
    }
}

TEST(gpu_decode_head) {
    int total = 0;
    for (int i = 0; i < cases(100); i++) {
        head_case c = random_head();
        float threshold = (float)PICK(1, 250, 700) / 1000;
        dnt_box_lists host = host_lists(c.batch, dnt_head_boxes(&c.host) * c.host.classes),
                      device = lists_to_device(host, c.batch);
        dnt_head_input input = dnt_planar_head(&c.host, c.raw, DNT_F32);
        OK(dnt_cpu_decode(&(dnt_decoding){&input, 1, c.batch, threshold, .found = host}, NULL));
        OK(dnt_decode_head(&c.device, c.stored, c.type, c.batch, threshold, device.boxes,
                           device.capacity, device.counts, NULL));
        for (int picture = 0; picture < c.batch; picture++)
            check_same_lists(device, host, picture, threshold);
        total += c.batch ? host.counts[0] : 0;

        dnt_box_lists cramped = lists_to_device(host_lists(c.batch, 1), c.batch);
        OK(dnt_decode_head(&c.device, c.stored, c.type, c.batch, threshold, cramped.boxes, 1,
                           cramped.counts, NULL));
        CHECK(memcmp(from_device(cramped.counts, c.batch * sizeof(int)),
                     from_device(device.counts, c.batch * sizeof(int)),
                     c.batch * sizeof(int)) == 0);
        release_scratch();
    }
    CHECK(total > (is_quick_run() ? 0 : 1000));
}

static dnt_rect random_rect(void) {
    return (dnt_rect){random_real(0, 1), random_real(0, 1), random_real(0, 0.4f),
                      random_real(0, 0.4f)};
}

/* Few distinct values, so that ties are common. */
static float random_score(void) {
    return (float)random_int(1, 200) / 200;
}

TEST(gpu_nms_operators) {
    need_gpu();
    for (int i = 0; i < cases(40); i++) {
        int count = i < 2 ? 5000 : PICK(0, 1, 2, 31, 33, 300, 1500),
            classes = i < 2 ? 2 : PICK(1, 3, 300);
        describe_case("%d boxes, %d classes, case %d", count, classes, i);
        size_t cells = (size_t)count * classes, floats = 1 + 5 * (size_t)count + cells;
        float *host = scratch(floats * sizeof(float)), beta = (float)PICK(0, 0, 6) / 10;
        size_t boxes = 1, objectness = boxes + 4 * (size_t)count, scores = objectness + count;
        for (int b = 0; b < count; b++)
            ((dnt_rect *)(host + boxes))[b] = random_rect();
        for (size_t at = objectness; at < floats; at++)
            host[at] = random_int(0, 9) < (classes > 3 ? 1 : 9) ? random_score() : 0;
        float *device = to_device(host, floats * sizeof(float));
        if (i % 2) {
            OK(dnt_cpu_nms_obj(host + boxes, host + objectness, host + scores, count, classes,
                               0.45f, NULL));
            OK(dnt_nms_obj(device + boxes, device + objectness, device + scores, count, classes,
                           0.45f, NULL));
        } else {
            OK(dnt_cpu_nms_sort(host + boxes, host + scores, count, classes, 0.45f, beta, NULL));
            OK(dnt_nms_sort(device + boxes, device + scores, count, classes, 0.45f, beta, NULL));
        }
        CHECK(memcmp(from_device(device, floats * sizeof(float)), host, floats * sizeof(float)) ==
              0);
        release_scratch();
    }
}

TEST(gpu_nms_of_decoded_boxes) {
    const dnt_backend *gpu = need_gpu();
    for (int i = 0; i < cases(15); i++) {
        int batch = PICK(1, 3),
            capacity = i == 1 || i == 2 ? 14000
                       : i == 0         ? 500
                                        : PICK(1, 40, 2048, 5000),
            classes = i < 2 ? 3 : PICK(1, 3, 80);
        dnt_box_lists found = host_lists(batch, capacity), kept = host_lists(batch, capacity),
                      device_kept = lists_to_device(kept, batch);
        for (int b = 0; b < batch * capacity; b++) {
            dnt_rect rect = random_rect();
            found.boxes[b] = (dnt_box){rect.x,
                                       rect.y,
                                       rect.w,
                                       rect.h,
                                       random_score(),
                                       1,
                                       random_int(0, classes - 1),
                                       batch * capacity - b};
            /* One box for two classes with one score, which only the class can order. */
            if (classes > 1 && b % 2) {
                found.boxes[b] = found.boxes[b - 1];
                found.boxes[b].class_id = (found.boxes[b].class_id + 1) % classes;
            }
        }
        for (int picture = 0; picture < batch; picture++)
            found.counts[picture] = picture ? random_int(0, capacity + 1) : capacity;
        dnt_suppression host = {classes, {0.45f, 0}, NULL, i % 3 == 2}, device = host;
        if (i % 2 && capacity > 1) {
            host.thresholds = random_floats(classes, 0, 0.6f);
            device.thresholds = to_device(host.thresholds, classes * sizeof(float));
        }
        OK(dnt_cpu_suppress(found, kept, batch, host, NULL));
        OK(gpu->detection->suppress(lists_to_device(found, batch), device_kept, batch, device,
                                    NULL));
        CHECK(kept.counts[0] > 0);
        for (int picture = 0; picture < batch; picture++)
            check_same_lists(device_kept, kept, picture, -1);
        release_scratch();
    }
}
